"""Scattered vectors, from particle tracks or a solver's mesh, moved to an even grid."""

from itertools import product

import numpy as np
from scipy import sparse
from scipy.ndimage import binary_dilation
from scipy.spatial import KDTree

from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.grid import Array, nodes_of
from flowfit.fields.geometry.holes import fluid_grid, in_fluid

NEIGHBOURS = 30
"""Scattered points in the polynomial around a node: a cubic in a plane, a quadratic in a volume."""
UNMEASURED = 0.1
"""The weight of a node that no scattered point is nearest to, beside one with a point."""
FINEST = 4
"""Nodes for each scattered point at most, where a graded mesh would ask for more."""
NODES_PER_PASS = 20_000
FEWEST = 4 * NEIGHBOURS
"""Scattered vectors at one time that make a field."""
PER_BIN, FEWEST_BINS = 64, 64
"""Sparser vectors are pooled over all times, about so many to a bin, in at least so many bins."""


def to_bins(positions: Array, values: Array, times: Array) -> tuple[tuple[Array, ...], Array]:
    """Return the lines of even bins, and the k-th value in each bin as the k-th field.

    Their mean and stresses obey the equation of a mean flow, averaged over a bin.
    """
    low, sides = positions.min(0), np.ptp(positions, axis=0)
    if len(positions) < PER_BIN * FEWEST_BINS or not sides.all():
        raise FlowfitError(
            f"A pressure needs {FEWEST} scattered vectors at one time, or {PER_BIN * FEWEST_BINS:,}"
            f" in all for a mean, over an area. There are {len(positions):,} in all. "
            "--pipeline=viscosity, with assumed_viscosity, fits a network through sparser ones."
        )
    width = (sides.prod() * PER_BIN / len(positions)) ** (1 / len(sides))
    counts = np.ceil(sides / width).astype(int)
    index = np.minimum((positions - low) / sides * counts, counts - 1).astype(int)
    bins = np.ravel_multi_index(tuple(index.T[::-1]), counts[::-1])
    order, sizes = np.lexsort((times, bins)), np.bincount(bins)
    rank = np.arange(len(bins)) - np.repeat(sizes.cumsum() - sizes, sizes)
    depth = 2 * int(np.median(sizes[sizes > 0]))
    fields = np.full((values.shape[1], depth, counts.prod()), np.nan, np.float32)
    used = order[rank < depth]
    fields[:, rank[rank < depth], bins[used]] = values[used].T
    lines = (
        a + (np.arange(n) + 0.5) * side / n for a, side, n in zip(low, sides, counts, strict=True)
    )
    return tuple(lines), fields.reshape(-1, depth, *counts[::-1])


def to_even_grid(
    positions: Array, values: Array, rows: list[np.ndarray]
) -> tuple[tuple[Array, ...], Array]:
    """Return an even grid's lines, and on it each column of `values`, then a relative sigma."""
    fullest = positions[max(rows, key=len)]
    d = positions.shape[1]
    reach = np.median(KDTree(fullest).query(fullest[:: len(fullest) // 2000 + 1], [12])[0])
    wanted = np.ptp(fullest, axis=0).prod() * 11 / (np.pi * (d + 1) / 3 * reach**d)
    lines = fluid_grid(fullest, int(min(wanted, FINEST * len(fullest))))[0]
    nodes = nodes_of(lines)
    fields = np.full((values.shape[1] + 1, len(rows), nodes[..., 0].size), np.nan, np.float32)
    before = None
    for number, own in enumerate(rows):
        if len(own) < NEIGHBOURS:
            continue
        if before is None or not np.array_equal(positions[own], before):
            before = positions[own]
            fluid, matrix, counts = _to_nodes(before, nodes.reshape(-1, d))
        fields[:-1, number, fluid] = (matrix @ values[own]).T
        fields[-1, number, fluid] = np.maximum(counts, UNMEASURED) ** -0.5
    fields = fields.reshape(*fields.shape[:2], *nodes.shape[:-1])
    for field in fields.swapaxes(0, 1):
        # A hole reaches right up to the points, since a polynomial does not reach into a solid.
        field[:, binary_dilation(np.isnan(field[0]), None, 2, mask=~(field[-1] <= 1))] = np.nan
    return lines, fields


def _to_nodes(points: Array, nodes: Array) -> tuple[np.ndarray, sparse.csr_array, np.ndarray]:
    """Return the nodes in the fluid, the matrix from the points to them, and each one's points.

    Each point moves to its nearest node along a local polynomial, so its noise stays its own, and
    the smoothing is left to the filter. A node without a point takes the polynomial's value.
    """
    fluid = np.flatnonzero(in_fluid(points, nodes))
    nodes, tree, d = nodes[fluid], KDTree(points), points.shape[1]
    home = KDTree(nodes).query(points)[1]
    powers = np.array([p for p in product(range(4), repeat=d) if sum(p) <= 5 - d])
    blocks, counts = [], []
    for first in range(0, len(nodes), NODES_PER_PASS):
        here = np.arange(first, min(first + NODES_PER_PASS, len(nodes)))
        distance, near = tree.query(nodes[here], NEIGHBOURS)
        offsets = (points[near] - nodes[here, None]) / distance[:, -1:, None]
        raised = np.stack([np.ones_like(offsets), offsets, offsets**2, offsets**2 * offsets], -1)
        design = np.prod([raised[:, :, axis, powers[:, axis]] for axis in range(d)], 0)
        weighted = design.mT * np.exp(-4 * (offsets**2).sum(-1))[:, None]
        fit = np.linalg.solve(weighted @ design + np.diag(1e-6 * powers.sum(1)), weighted)
        own = home[near] == here[:, None]
        share = own / np.maximum(own.sum(1, keepdims=True), 1)
        weights = fit[:, 0] + share - (share[:, None] @ design @ fit)[:, 0]
        starts = np.arange(len(here) + 1) * NEIGHBOURS
        shape = len(here), len(points)
        blocks.append(sparse.csr_array((weights.ravel(), near.ravel(), starts), shape))
        counts.append(own.sum(1))
    return fluid, sparse.vstack(blocks, "csr"), np.concatenate(counts)

"""Where the fluid is: between the data, and never in a hole or outside them."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation
from scipy.spatial import KDTree

from flowfit.fields.geometry.grid import Array, distinct_places, find_grid, nodes_of

WIDEST_GAP = 1.6
"""A point is in a hole if the nearest datum is farther than this many times that datum's distance
to its sixth neighbour (ninth in 3D). Random points rarely leave a wider gap."""
JUMP = 2.5
"""A step of a grid that is this many times as long as one beside it may span a solid."""


def in_cells(places: Array, *others: Array) -> list[Array]:
    """Return all positions counted in the cells of the grid of `places`, so that a long cell is
    no gap. A sudden jump in the spacing still is one. Scattered points stay as they are."""
    grid = find_grid(places)
    if grid is None:
        return [places, *others]
    counts = []
    for line in grid.lines:
        spacing = np.pad(np.diff(line), 1, constant_values=np.inf)
        jump = spacing[1:-1] / np.minimum(spacing[:-2], spacing[2:])
        counts.append(np.cumsum([0, *np.where(jump > JUMP, jump, 1)]))
    return [
        np.stack([np.interp(*axis) for axis in zip(points.T, grid.lines, counts, strict=True)], 1)
        for points in (places, *others)
    ]


def in_fluid(places: Array, queries: Array) -> NDArray[np.bool_]:
    """Mark the `queries` that are no farther from a datum than the data's spacing there explains.

    The limit follows from the gaps that are usual in these data: narrow for a grid, where it finds
    a mask of a few nodes, and wide for random points, whose chance gaps are no holes.
    """
    places, queries = in_cells(distinct_places(places)[0], queries)
    tree = KDTree(places)
    distance, nearest = tree.query(queries)
    spacing = tree.query(places[nearest], [min(3 * places.shape[1] + 1, len(places))])[0][:, 0]
    gap = distance / spacing
    usual = gap[gap < 1]
    limit = 2.3 * np.quantile(usual, 0.9) if len(usual) else 0.0
    return np.asarray(gap <= np.clip(limit, WIDEST_GAP / 2, WIDEST_GAP))


def fluid_grid(places: Array, nodes: int) -> tuple[tuple[Array, ...], NDArray[np.bool_]]:
    """Return the lines of a grid over distinct `places`, and its fluid nodes on ([z, ]y, x).

    It is the places' own grid, or over scattered ones an even grid of about so many `nodes`.
    """
    if (own := find_grid(places)) is not None:
        lines = own.lines
    else:
        low, sides = places.min(0), np.ptp(places, axis=0)
        counts = np.maximum(sides / (sides.prod() / nodes) ** (1 / len(sides)), 16).astype(int)
        lines = tuple(map(np.linspace, low, low + sides, counts, strict=True))
    crossings = nodes_of(lines)
    inside = in_fluid(places, crossings.reshape(-1, len(lines))).reshape(crossings.shape[:-1])
    if own is not None:
        # On the data's own grid a hole reaches right up to the nodes that hold data.
        inside = ~binary_dilation(~inside, iterations=3, mask=own.rows < 0)
    return lines, inside


def is_cut(lines: tuple[Array, ...], fluid: NDArray[np.bool_]) -> bool:
    """Say whether a gap runs right across a grid between two lines, where no node shows it."""
    places = nodes_of(lines)[fluid]
    for axis, line in enumerate(lines):
        between = nodes_of((*lines[:axis], (line[1:] + line[:-1]) / 2, *lines[axis + 1 :]))
        inside = in_fluid(places, between.reshape(-1, len(lines))).reshape(between.shape[:-1])
        if not np.moveaxis(inside, -1 - axis, 0).reshape(len(line) - 1, -1).any(1).all():
            return True
    return False

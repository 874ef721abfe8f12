"""Values at an export's points to values anywhere in its domain, and NaN in its holes.

A solver's points reach its walls, so a hole here ends at the triangles' edges. `holes.py` serves
measured vectors, which stop short of a body and leave chance gaps.
"""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import label
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import Delaunay, KDTree, QhullError

from flowfit.fields.cases import Values
from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.cells import Outline
from flowfit.fields.geometry.grid import find_grid, levels
from flowfit.fields.geometry.transfer import Transfer, weighted

GAP = 3.5
"""An interval of a lattice this many times as long as both of its neighbours spans a solid."""

NEIGHBOURS = 6

VOID = 1.5
"""A triangle this many times the spacing at its corners spans a hole: exports list no cells."""

SMALLEST_HOLE = 8
"""A gap in the points is a hole only if at least this many of them surround it."""

ON_A_POINT = 0.05
"""A node within this many spacings of a point is never solid."""

FRINGE = 1.25
"""A node outside the triangles is still fluid within this many spacings of a point."""


class Mesh:
    """The points of an export: a lattice, perhaps stretched or with nodes missing, or scattered."""

    def __init__(self, points: Values, name: str) -> None:
        self.points, self.name = points, name
        x, y = (levels(coordinate)[0] for coordinate in points.T)
        if min(len(x), len(y)) < 3:
            raise FlowfitError(
                f"{name} has {len(x)} distinct x and {len(y)} distinct y, so it covers no area. "
                "Export the whole 2D domain."
            )
        self.axes = (x, y)
        self.lattice = None
        if (grid := find_grid(points)) is not None:
            lattice = grid.rows
            # Staggered rows fill half of the crossings too, but leave no cell with four corners.
            there = lattice >= 0
            cells = there[1:, 1:] & there[1:, :-1] & there[:-1, 1:] & there[:-1, :-1]
            lone = ~there[1:-1, 1:-1] & there[1:-1, 2:] & there[1:-1, :-2]
            if cells.sum() >= 0.4 * len(points) and lone.sum() <= 0.01 * len(points):
                self.lattice = lattice

    def weights(self, nodes: Values) -> Transfer:
        """Return the interpolation to `nodes`, (y, x, 2). A node in a hole gets NaN."""
        targets = nodes.reshape(-1, 2)
        corners, weights = self._triangles(nodes) if self.lattice is None else self._cells(targets)
        weights[np.abs(weights) < 1e-3] = 0  # A node on an edge owes nothing to the cell beyond.
        weights /= weights.sum(axis=1, keepdims=True)
        weights[((corners < 0) & (weights != 0)).any(axis=1)] = np.nan
        return weighted(corners.clip(0), weights)

    def rim(self) -> Outline:
        """Return the outline through the outermost points, and those around each hole."""
        kept = self._triangulation.simplices[~self._spans_hole]
        edges = np.sort(np.stack([kept, np.roll(kept, 1, axis=1)], axis=2).reshape(-1, 2))
        edges, uses = np.unique(edges, return_counts=True, axis=0)
        edges, count = edges[uses == 1], len(self.points)
        graph = coo_array((np.ones(len(edges)), edges.T), (count, count))
        loops = connected_components(graph, directed=False)[1][edges[:, 0]]
        used, facets = np.unique(
            edges[np.bincount(loops)[loops] >= SMALLEST_HOLE], return_inverse=True
        )
        return Outline(self.points[used], facets.reshape(-1, 2), exact=False)

    def _cells(self, targets: Values) -> tuple[NDArray[np.intp], Values]:
        assert self.lattice is not None
        indices, shares = [], []
        for line, coordinate in zip(self.axes, targets.T, strict=True):
            position = np.interp(coordinate, line, np.arange(len(line)))
            index = np.minimum(position.astype(int), len(line) - 2)
            share = position - index
            widths = np.pad(np.diff(line), 1, constant_values=np.inf)
            solid = widths[1:-1] > GAP * np.maximum(widths[:-2], widths[2:])
            share[solid[index] & (np.abs(share - 0.5) < 0.499)] = np.nan
            indices.append(index[:, None] + [0, 1])
            shares.append(np.stack([1 - share, share], axis=1))
        corners = self.lattice[indices[1][:, :, None], indices[0][:, None]]
        return corners.reshape(-1, 4), (shares[1][:, :, None] * shares[0][:, None]).reshape(-1, 4)

    def _triangles(self, nodes: Values) -> tuple[NDArray[np.intp], Values]:
        mesh, targets = self._triangulation, nodes.reshape(-1, 2)
        triangle = mesh.find_simplex(targets, tol=1e-4)
        transform = mesh.transform[triangle]
        weights = np.einsum("nij,nj->ni", transform[:, :2], targets - transform[:, 2])
        weights = np.column_stack([weights, 1 - weights.sum(axis=1)])
        corners = mesh.simplices[triangle].astype(np.intp)
        void = (triangle < 0) | self._spans_hole[triangle]
        distance, nearest = KDTree(self.points).query(targets)
        reach = distance / self._spacing[nearest]
        solid = _solid(void.reshape(nodes.shape[:2]), reach.reshape(nodes.shape[:2])).ravel()
        corners[void], weights[void] = nearest[void, None], [1, 0, 0]
        corners[solid] = -1
        return corners, weights

    @cached_property
    def _triangulation(self) -> Delaunay:
        try:
            return Delaunay(self.points)
        except QhullError as error:
            raise FlowfitError(
                f"The points of {self.name} lie on a line. Export the whole 2D domain."
            ) from error

    @cached_property
    def _spans_hole(self) -> NDArray[np.bool_]:
        size = np.minimum(*self._sizes)  # A sliver's circle says nothing of a hole.
        return size > VOID * self._spacing[self._triangulation.simplices].max(axis=1)

    @cached_property
    def _sizes(self) -> tuple[Values, Values]:
        """Each triangle's circumradius, and its longest edge."""
        corners = self.points[self._triangulation.simplices]
        edges = corners - np.roll(corners, 1, axis=1)
        lengths = np.linalg.norm(edges, axis=2)
        twice_area = np.abs(np.linalg.det(edges[:, :2])) + np.finfo(float).tiny ** 0.5
        return lengths.prod(axis=1) / (2 * twice_area), lengths.max(axis=1)

    @cached_property
    def _spacing(self) -> Values:
        """At each point, the reach of its neighbours, or in flat cells its smallest triangle."""
        smallest = np.full(len(self.points), np.inf)
        np.minimum.at(smallest, self._triangulation.simplices, self._sizes[0][:, None])
        reach = KDTree(self.points).query(self.points, [NEIGHBOURS + 1])[0][:, 0]
        return np.maximum(reach, np.nan_to_num(smallest, posinf=0))


def _solid(void: NDArray[np.bool_], reach: Values) -> NDArray[np.bool_]:
    """Return the nodes in `void` that are not just in the fringe around the points.

    `reach` is each node's distance from the nearest point, in spacings. A fringe touches the
    grid's edge and is nowhere deep.
    """
    edge = np.pad(np.zeros(np.subtract(void.shape, 2), bool), 1, constant_values=True)
    regions = label(void & (reach > ON_A_POINT))[0]
    fringes = np.setdiff1d(regions[edge], regions[(reach > FRINGE) & ~edge])
    return (regions > 0) & ~np.isin(regions, fringes)

"""One domain's outline matched to another's, and the smooth map between them that follows.

Bodies are matched by their places. In 2D, corners go to corners and what lies between them keeps
its share of the arc. Other points follow the affine map that fits the body best, and then move to
the nearest point of the other outline. A thin-plate spline carries that motion into the domain.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import RBFInterpolator
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components, depth_first_order
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.cells import Outline
from flowfit.fields.geometry.grid import Array

CONTROLS = {2: 120, 3: 500}
"""Each wall or body steers the map with at most this many points, in 2D and in 3D."""

CORNER = np.radians(40)
"""An outline that turns by more than this at one node has a corner there."""

FITS = 8
"""The affine map of a body is fitted again to the nearest points this many times."""


@dataclass(frozen=True)
class _Part:
    """One closed wall or body. `samples` cover it densely, and evenly by `areas`. Each has its
    facet's unit normal, and `gaps` is how far it is from the next.

    A loop in 2D that is exact also has its nodes anticlockwise, as `ring`.
    """

    nodes: Array
    samples: Array
    areas: Array
    normals: Array
    gaps: Array
    ring: Array | None

    @property
    def centre(self) -> Array:
        return self.areas @ self.samples

    def shape(self, power: float) -> Array:
        """Return a power of the covariance of its points."""
        variances, axes = np.linalg.eigh(np.cov(self.samples.T, aweights=self.areas))
        return axes * variances.clip(1e-9 * variances[-1]) ** power @ axes.T

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.samples)

    def nearest(self, points: Array) -> Array:
        """Return the nearest points on it: straight onto a facet, or else onto its edge."""
        rows = self._tree.query(points)[1]
        along, normals = points - self.samples[rows], self.normals[rows]
        along -= normals * np.vecdot(along, normals)[:, None]
        return (
            self.samples[rows] + along * (np.linalg.norm(along, axis=1) < self.gaps[rows])[:, None]
        )

    def corners(self) -> NDArray[np.intp]:
        if self.ring is None:
            return np.zeros(0, np.intp)
        steps = (np.roll(self.ring, -1, axis=0) - self.ring) @ [1, 1j]
        return np.flatnonzero(np.abs(np.angle(steps / np.roll(steps, 1))) > CORNER)


def _parts(outline: Outline) -> list[_Part]:
    """Return the outer wall, and then the bodies."""
    nodes, facets = outline.nodes, outline.facets
    links = (np.ones(facets.size), (facets.ravel(), np.roll(facets, 1, axis=1).ravel()))
    graph = coo_array(links, (len(nodes), len(nodes))).tocsr()
    labels, dimensions = connected_components(graph, directed=False)[1], nodes.shape[1]
    fine = 16 if dimensions == 2 else 4
    mixes = np.array([m for m in np.ndindex(*[fine + 1] * dimensions) if sum(m) == fine]) / fine
    parts = []
    for label in np.unique(labels[facets[:, 0]]):
        own = facets[labels[facets[:, 0]] == label]
        edges = nodes[own[:, 1:]] - nodes[own[:, :1]]
        areas = np.sqrt(np.abs(np.linalg.det(edges @ edges.mT))).repeat(len(mixes))
        ring = None
        if dimensions == 2 and outline.exact:
            ring = nodes[depth_first_order(graph, own[0, 0], False, False)]
            ring = ring if (ring[:, 0] * np.gradient(ring[:, 1])).sum() > 0 else ring[::-1]
        samples = (mixes @ nodes[own]).reshape(-1, dimensions)
        normals = np.linalg.svd(edges)[2][:, -1].repeat(len(mixes), axis=0)
        gaps = np.linalg.norm(edges, axis=2).max(axis=1).repeat(len(mixes)) / fine
        weights = areas / areas.sum()
        parts.append(_Part(nodes[np.unique(own)], samples, weights, normals, gaps, ring))
    return sorted(parts, key=lambda part: -np.ptp(part.nodes, axis=0).sum())


def _controls(part: _Part) -> Array:
    """Return nodes that are each as far as can be from those before, with the corners first."""
    chosen = [*part.ring[part.corners()]] if part.ring is not None else []
    chosen = chosen or [part.nodes[0]]
    distance = cdist(part.nodes, chosen).min(axis=1)
    while len(chosen) < CONTROLS[part.nodes.shape[1]] and distance.max() > 0:
        chosen.append(part.nodes[distance.argmax()])
        distance = np.minimum(distance, np.linalg.norm(part.nodes - chosen[-1], axis=1))
    return np.array(chosen)


def match(reference: Outline, other: Outline, name: str) -> tuple[Array, Array]:
    """Return points on the `reference`, always the same, and where they lie on the `other`."""
    ours, theirs = _parts(reference), _parts(other)
    if len(ours) != len(theirs):
        raise FlowfitError(
            f"The cases differ in geometry: {name} has {len(theirs) - 1} holes or bodies, and "
            f"others have {len(ours) - 1}. Train one surrogate for each number of bodies."
        )
    apart = cdist(*([part.centre for part in parts] for parts in (ours, theirs)), "sqeuclidean")
    partners = [0, *(1 + linear_sum_assignment(apart[1:, 1:])[1])]
    controls = [_controls(part) for part in ours]
    moved = [
        _follow(controls[k], ours[k], theirs[partner], k == 0) for k, partner in enumerate(partners)
    ]
    return np.concatenate(controls), np.concatenate(moved)


def _follow(points: Array, ours: _Part, theirs: _Part, outer: bool) -> Array:
    if outer:
        scale = np.ptp(theirs.nodes, axis=0) / np.ptp(ours.nodes, axis=0)
        guess = theirs.nodes.min(axis=0) + (points - ours.nodes.min(axis=0)) * scale
    else:
        guess = theirs.centre + (points - ours.centre) @ ours.shape(-0.5) @ theirs.shape(0.5)
        affine = np.insert(points - ours.centre, 0, 1, axis=1)
        for _ in range(FITS):
            guess = affine @ np.linalg.lstsq(affine, theirs.nearest(guess))[0]
    if len(ours.corners()) == len(theirs.corners()) > 0:
        return _along_arcs(points, ours, theirs, guess[: len(ours.corners())])
    return theirs.nearest(guess)


def _along_arcs(points: Array, ours: _Part, theirs: _Part, guessed_corners: Array) -> Array:
    assert ours.ring is not None and theirs.ring is not None
    ring, corners = theirs.ring, theirs.corners()
    turns = [np.roll(corners, -turn) for turn in range(len(corners))]
    corners = min(turns, key=lambda turned: np.square(ring[turned] - guessed_corners).sum())
    (our_ring, our_arc), (their_ring, their_arc) = (
        _arc(ring, own) for ring, own in ((ours.ring, ours.corners()), (theirs.ring, corners))
    )
    arc = our_arc[KDTree(our_ring[:-1]).query(points)[1]]
    return np.column_stack([np.interp(arc, their_arc, axis) for axis in their_ring.T])


def _arc(ring: Array, corners: NDArray[np.intp]) -> tuple[Array, Array]:
    """Return the closed ring from its first corner, and its arc length counted in corners."""
    closed = np.roll(ring, -corners[0], axis=0)[[*range(len(ring)), 0]]
    length = np.r_[0, np.cumsum(np.linalg.norm(np.diff(closed, axis=0), axis=1))]
    ends = length[[*(corners - corners[0]) % len(ring), len(ring)]]
    return closed, np.array(np.interp(length, ends, np.arange(len(ends))))


def carry(controls: Array, moved: Array, points: Array) -> Array:
    """Return where `points` go when the `controls` go to `moved`."""
    kernel = "thin_plate_spline" if controls.shape[1] == 2 else "linear"
    return points + RBFInterpolator(controls, moved - controls, kernel=kernel, degree=1)(points)

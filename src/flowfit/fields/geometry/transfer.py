"""Values at one set of points to values at another, as a few weights for each target."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from flowfit.fields.geometry.grid import Array

NEIGHBOURS = {2: 14, 3: 26}
"""A local quadratic is fitted to this many points in 2D and in 3D: over twice its terms."""

RIDGE = (1e-5, 1e-3)
"""Penalties on the fit's slopes and curvatures, which points along one line cannot settle."""

REACH = 1.5
"""A target is outside the fluid if the nearest source is this many of its spacings away."""

TARGETS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class Transfer:
    """Target k is Σ weights[k] × values[sources[k]]. Its weights are NaN if it has no value."""

    sources: NDArray[np.integer]
    weights: Array

    def __call__(self, values: Array) -> Array:
        """Return (..., target) for `values` of shape (..., source)."""
        # About one of the values, so that a constant stays exact and an offset costs no digits.
        first = values[..., self.sources[:, 0]]
        moved = first + 0 * self.weights[:, 0]
        for sources, weights in zip(self.sources.T[1:], self.weights.T[1:], strict=True):
            moved += weights * (values[..., sources] - first)
        return moved

    def nearest(self, values: Array) -> Array:
        """Return the value of each target's main source. Unlike a fit, it cannot change sign."""
        return values[..., self.sources[:, 0]] + 0 * self.weights[:, 0]


def weighted(sources: NDArray[np.intp], weights: Array) -> Transfer:
    """Return the transfer in which a source without weight, which may be NaN, has no part."""
    order = np.argsort(-np.abs(weights), axis=1)
    sources, weights = np.take_along_axis(sources, order, 1), np.take_along_axis(weights, order, 1)
    return Transfer(np.where(weights == 0, sources[:, :1], sources), weights)


def least_squares(sources: Array, targets: Array, anywhere: bool = True) -> Transfer:
    """Return moving least squares: a quadratic through the nearest sources, exact on each of them.

    Unless `anywhere`, a target that is far from all sources gets NaN.
    """
    from scipy.spatial import KDTree

    tree, dimensions = KDTree(sources), sources.shape[1]
    count = min(len(sources), NEIGHBOURS[dimensions])
    distances, nearest = tree.query(targets, range(1, count + 1))
    pairs = list(combinations_with_replacement(range(dimensions), 2))
    ridge = np.diag(np.repeat([0, *RIDGE], [1, dimensions, len(pairs)]))
    weights = np.empty(nearest.shape)
    for start in range(0, len(targets), TARGETS_AT_ONCE):
        rows = slice(start, start + TARGETS_AT_ONCE)
        radius = distances[rows, -1, None, None] + np.finfo(float).tiny
        offsets = (sources[nearest[rows]] - targets[rows, None]) / radius
        products = [offsets[..., a] * offsets[..., b] for a, b in pairs]
        terms = np.dstack([np.ones(offsets.shape[:2]), offsets, *products])
        squares = np.square(offsets).sum(axis=2, keepdims=True)
        pulled = terms * (1.05 - squares) ** 2 / (squares + 1e-10)
        constant = np.eye(len(ridge))[:, :1]
        weights[rows] = (pulled @ np.linalg.solve(terms.mT @ pulled + ridge, constant))[..., 0]
    if not anywhere:
        spacing = tree.query(sources[nearest[:, 0]], [count])[0][:, 0]
        weights[distances[:, 0] > REACH * spacing] = np.nan
    return Transfer(nearest, weights)


def inverse_distance(sources: Array, targets: Array) -> Transfer:
    """Return a mean of the nearest sources, which stays bounded however far a target is."""
    from scipy.spatial import KDTree

    count = min(len(sources), 2 ** sources.shape[1])
    distances, nearest = KDTree(sources, balanced_tree=False).query(targets, range(1, count + 1))
    weights = 1 / (np.square(distances) + np.finfo(float).tiny ** 0.5)
    return Transfer(nearest, weights / weights.sum(axis=1, keepdims=True))


def multilinear(lines: Sequence[Array], defined: NDArray[np.bool_], targets: Array) -> Transfer:
    """Return interpolation from a grid, on which the nearest `defined` node stands for a solid.

    `lines` run along (x, y[, z]), and `defined` is on ([z, ]y, x).
    """
    from scipy.ndimage import distance_transform_edt

    nearest = distance_transform_edt(~defined, return_distances=False, return_indices=True)
    stand_ins = np.ravel_multi_index(tuple(nearest), defined.shape).ravel().astype(np.int32)
    corners, weights = np.zeros((len(targets), 1), np.int32), np.ones((len(targets), 1), np.float32)
    for line, coordinate in zip(lines[::-1], targets.T[::-1], strict=True):
        position = np.interp(coordinate, line, np.arange(len(line)))[:, None]
        index = np.minimum(position.astype(np.int32), len(line) - 2)
        corners, share = corners * len(line) + index, (position - index).astype(np.float32)
        corners = np.hstack([corners, corners + 1])
        weights = np.hstack([weights * (1 - share), weights * share])
    return Transfer(stand_ins[corners], weights)

"""Tensor-product B-splines over (t, x, y[, z]): their values at scattered points and on grids."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numba import njit
from scipy.interpolate import BSpline
from scipy.sparse import csr_array
from torch import Tensor

from flowfit.fields.geometry.grid import Array
from flowfit.pinn.smooth_flow import Kinematics

DEGREE = 4
"""The splines' degree in space, at which the Laplacian has a continuous slope."""
FIELDS = 4
"""Room for u, v, w and p. A fixed number lets the compiler use vector instructions."""
RUN = (DEGREE + 1) * FIELDS


@dataclass(frozen=True)
class Knots:
    """The splines of `degree` along one axis, on the cells between `edges`."""

    edges: Array
    degree: int

    def __len__(self) -> int:
        return len(self.edges) - 1 + self.degree

    def matrix(self, line: Array, derivative: int = 0) -> Array:
        """Return each spline, or its derivative, at each coordinate of `line`."""
        return BSpline(self._padded, np.eye(len(self)), self.degree)(line, derivative)

    def design(self, coordinate: Array) -> csr_array:
        """Return the same without a derivative, as a sparse matrix of `degree` + 1 values a row."""
        return BSpline.design_matrix(coordinate, self._padded, self.degree, extrapolate=True)

    @property
    def _padded(self) -> Array:
        return np.pad(self.edges, self.degree, "edge")


class Sampler:
    """The matrix B from coefficients to the values at some points, without storing it."""

    def __init__(self, knots: Sequence[Knots], points: Array) -> None:
        self.shape, lead = tuple(map(len, knots)), 4 - len(knots)
        self._strides, self._counts = np.zeros(4, np.int64), np.ones(4, np.int64)
        self._strides[lead:] = FIELDS * np.cumprod([1, *self.shape[:0:-1]])[::-1]
        self._first = np.zeros(len(points), np.int64)
        self._splines = np.ones((len(points), 4, DEGREE + 1), np.float32)
        for axis, (along, coordinate) in enumerate(zip(knots, points.T, strict=True), lead):
            design, count = along.design(coordinate), along.degree + 1
            self._splines[:, axis, :count] = design.data.reshape(-1, count)
            self._first += self._strides[axis] * design.indices[::count]
            self._counts[axis] = count

    @property
    def crowding(self) -> np.ndarray:
        """How many of the points share each one's cell."""
        _, cell, counts = np.unique(self._first, return_inverse=True, return_counts=True)
        return counts[cell]

    def __call__(self, coefficients: Array) -> Array:
        """Return B·c, as (points, `FIELDS`)."""
        values = np.zeros((len(self._first), FIELDS), np.float32)
        self._sweep(np.ascontiguousarray(coefficients, np.float32), values, False)
        return values

    def transposed(self, values: Array) -> Array:
        """Return Bᵀ·v."""
        coefficients = np.zeros((*self.shape, FIELDS), np.float32)
        self._sweep(coefficients, np.ascontiguousarray(values, np.float32), True)
        return coefficients

    def _sweep(self, coefficients: Array, values: Array, back: bool) -> None:
        layout = self._first, self._strides, self._counts, self._splines
        _compiled(*layout, coefficients.ravel(), values, back)


def _products(
    first: np.ndarray,
    strides: np.ndarray,
    counts: np.ndarray,
    splines: np.ndarray,
    coefficients: np.ndarray,
    values: np.ndarray,
    back: bool,
) -> None:
    """Along the last axis a point's coefficients lie side by side, and are taken as one run."""
    run, stride = np.empty(RUN, np.float32), np.uint64(strides[2])
    length = splines.shape[2] * values.shape[1]  # RUN, which the compiler would only unroll.
    for n in range(len(first)):
        for r in range(RUN):
            run[r] = splines[n, 3, r // FIELDS] * values[n, r % FIELDS]
        for i in range(counts[0]):
            for j in range(counts[1]):
                weight = splines[n, 0, i] * splines[n, 1, j]
                at = np.uint64(first[n] + i * strides[0] + j * strides[1])
                if back:
                    for k in range(DEGREE + 1):
                        start, share = at + np.uint64(k) * stride, weight * splines[n, 2, k]
                        for r in range(length):
                            coefficients[start + np.uint64(r)] += share * run[r]
                else:
                    for r in range(RUN):
                        start, total = at + np.uint64(r), np.float32(0)
                        for k in range(DEGREE + 1):
                            total += splines[n, 2, k] * coefficients[start + np.uint64(k) * stride]
                        run[r] += weight * total
        if not back:
            for r in range(RUN):
                values[n, r % FIELDS] += splines[n, 3, r // FIELDS] * run[r]


_compiled = njit(cache=True, nogil=True, fastmath=True)(inspect.unwrap(_products))


def along_axes(matrices: Sequence[Array], array: Array) -> Array:
    """Return `array` with one of `matrices` applied along each of its first axes."""
    for axis, matrix in enumerate(matrices):
        before, after = array.shape[:axis], array.shape[axis + 1 :]
        flat = array.reshape(int(np.prod(before)), array.shape[axis], -1)
        array = (matrix.astype(array.dtype) @ flat).reshape(*before, -1, *after)
    return array


@dataclass(frozen=True)
class SplineFlow:
    """A `SmoothFlow` whose components and pressure are each a spline."""

    knots: tuple[Knots, ...]
    coefficients: Array

    def values(self, points: Array) -> Array:
        return Sampler(self.knots, points)(self.coefficients)[:, : len(self.knots)]

    def on_grid(self, lines: Sequence[Array]) -> Kinematics:
        def derivative(*along: int) -> Tensor:
            axes = enumerate(zip(self.knots, lines, strict=True))
            matrices = [knots.matrix(line, along.count(axis)) for axis, (knots, line) in axes]
            return torch.from_numpy(along_axes(matrices, self.coefficients))

        d = len(lines) - 1
        values, space = derivative(), range(1, d + 1)
        slopes = torch.stack([derivative(k) for k in space], -2)
        return Kinematics(
            velocity=values[..., :d],
            change=derivative(0)[..., :d],
            gradient=slopes[..., :d],
            laplacian=torch.stack([derivative(k, k)[..., :d] for k in space]).sum(0),
            pressure=values[..., d],
            pressure_gradient=slopes[..., d],
        )

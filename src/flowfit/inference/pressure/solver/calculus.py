"""Derivatives and integrals on a tensor grid, even or graded, each as one small matrix per axis.

A scalar lies on (t, [z,] y, x). A vector has a leading axis of components, in the order of the
space axes: (v, u) or (w, v, u). A curl has one entry for each pair of space axes.
"""

from collections.abc import Sequence
from functools import cached_property, reduce
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray

Field = NDArray[Any]
"""Values on the grid, in single precision."""
Mask = NDArray[np.bool_]
Line = NDArray[Any]
"""Coordinates, and other small arrays in double precision."""

REACH = 3
"""Nodes on each side of a stencil's centre, which makes a derivative sixth-order."""
EDGE_NODES = 5
"""Nodes in a stencil that an edge cuts short. A longer one-sided one would magnify noise."""
BLOCK = 32


def along(matrix: Field, values: Field, axis: int) -> Field:
    """Return `matrix` applied along `axis`, which is counted from the end."""
    shape = values.shape
    if axis == -1:
        return (values.reshape(-1, shape[-1]) @ matrix.T).reshape(*shape[:-1], -1)
    stacked = values.reshape(-1, shape[axis], int(np.prod(shape[axis + 1 :])))
    return (matrix @ stacked).reshape(*shape[:axis], -1, *shape[axis + 1 :])


def banded(matrix: Field, values: Field, axis: int) -> Field:
    """Return `along` for a matrix of stencils, whose zeros are skipped a block at a time."""
    if len(matrix) <= 2 * BLOCK:
        return along(matrix, values, axis)
    stacked = values.reshape(-1, len(matrix), int(np.prod(values.shape[axis:][1:])))
    result = np.empty_like(stacked, order="C")
    for first in range(0, len(matrix), BLOCK):
        rows = slice(first, first + BLOCK)
        near = slice(max(first - EDGE_NODES, 0), first + BLOCK + EDGE_NODES)
        if axis == -1:
            np.matmul(stacked[:, near, 0], matrix[rows, near].T, out=result[:, rows, 0])
        else:
            np.matmul(matrix[rows, near], stacked[:, near], out=result[:, rows])
    return result.reshape(values.shape)


def transform(matrices: Sequence[Field], values: Field) -> Field:
    """Apply one matrix along each of the last axes, so that the array stays small for longest."""
    steps = sorted(enumerate(matrices, -len(matrices)), key=lambda step: np.divide(*step[1].shape))
    for axis, matrix in steps:
        values = along(matrix, values, axis)
    return values


def outer_sum(lines: Sequence[NDArray]) -> Field:
    """Return a[i] + b[j] + … on the grid of all `lines`."""
    return reduce(np.add.outer, lines).astype(np.float32)


def _stencil(line: Line, nodes: slice, origin: float, moments: Line) -> Line:
    """Return the weights on `nodes` that give `moments` for the powers of x − origin."""
    powers = np.vander(line[nodes] - origin, increasing=True).T
    return np.linalg.solve(powers, moments[: len(powers)])


def _near(first: int, last: int, count: int) -> slice:
    start, stop = min(first, count - EDGE_NODES), max(last + 1, EDGE_NODES)
    return slice(max(start, 0), min(stop, count))


def derivative_matrix(line: Line) -> Field:
    """Return d/dx at the nodes. Along a line of one node it is zero."""
    matrix = np.zeros((len(line), len(line)), np.float32)
    for i, x in enumerate(line):
        nodes = _near(i - REACH, i + REACH, len(line))
        matrix[i, nodes] = _stencil(line, nodes, x, np.eye(2 * REACH + 1)[1])
    return matrix


def integral_matrix(line: Line) -> Field:
    """Return ∫dx from each node to the next."""
    matrix, order = np.zeros((len(line) - 1, len(line)), np.float32), np.arange(1, 2 * REACH + 1)
    for i, step in enumerate(np.diff(line)):
        nodes = _near(i + 1 - REACH, i + REACH, len(line))
        matrix[i, nodes] = _stencil(line, nodes, line[i], step**order / order)
    return matrix


class Calculus:
    """The operators of the grid whose `lines` are t, [z,] y and x."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = list(lines)
        self.space = range(1 - len(lines), 0)
        self.pairs = list(combinations(self.space, 2))
        self.matrices = [derivative_matrix(line) for line in lines]

    def d(self, values: Field, axis: int, transposed: bool = False) -> Field:
        """Return the derivative along a space axis, or apply its transpose."""
        return banded(self.matrices[axis].T if transposed else self.matrices[axis], values, axis)

    def rate(self, values: Field, transposed: bool = False) -> Field:
        """Return ∂/∂t, or apply its transpose."""
        return self.d(values, -len(self.lines), transposed)

    def gradient(self, scalar: Field, transposed: bool = False) -> Field:
        """Return ∇ of a scalar. `transposed` makes it the transpose of `divergence`."""
        return np.stack([self.d(scalar, axis, transposed) for axis in self.space])

    def divergence(self, vector: Field) -> Field:
        """Return ∂ᵢuᵢ."""
        return reduce(np.add, (self.d(vector[axis], axis) for axis in self.space))

    def curl(self, vector: Field, transposed: bool = False) -> Field:
        """Return Ωᵢⱼ = ∂ⱼuᵢ − ∂ᵢuⱼ. `transposed` makes it the transpose of `rotate`."""
        result = np.empty((len(self.pairs), *vector.shape[1:]), np.float32)
        for entry, (i, j) in zip(result, self.pairs, strict=True):
            np.subtract(self.d(vector[i], j, transposed), self.d(vector[j], i, transposed), entry)
        return result

    def rotate(self, curl: Field, transposed: bool = False) -> Field:
        """Return ∂ⱼΩᵢⱼ, which is ∇²u without divergence. `transposed`: the transpose of `curl`."""
        result = np.zeros((len(self.space), *curl.shape[1:]), np.float32)
        for entry, (i, j) in zip(curl, self.pairs, strict=True):
            result[i] += self.d(entry, j, transposed)
            result[j] -= self.d(entry, i, transposed)
        return result

    def add_cross(self, total: Field, curl: Field, vector: Field) -> Field:
        """Add Ωᵢⱼuⱼ, which is ω × u, to `total` and return it."""
        for entry, (i, j) in zip(curl, self.pairs, strict=True):
            total[i] += entry * vector[j]
            total[j] -= entry * vector[i]
        return total

    def wedge(self, a: Field, b: Field) -> Field:
        """Return aᵢbⱼ − aⱼbᵢ."""
        return np.stack([a[i] * b[j] - a[j] * b[i] for i, j in self.pairs])

    @cached_property
    def _sines(self) -> tuple[list[Field], Field]:
        sines, squares = [], []
        for line in self.lines[1:]:
            k = np.pi * np.arange(1, len(line) + 1) / (len(line) + 1)
            waves = np.sin(np.outer(k, np.arange(1, len(line) + 1))) * np.sqrt(2 / (len(line) + 1))
            sines.append(waves.astype(np.float32))
            squares.append((k / np.diff(line).mean()) ** 2)
        return sines, 1 / outer_sum(squares)

    def inverse_laplacian(self, values: Field) -> Field:
        """Return (−∇²)⁻¹ with zero just beyond the edges, as if the grid were even."""
        sines, inverse = self._sines
        modes = transform(sines, values)
        modes *= inverse
        return transform(sines, modes)


def blur(values: Field, widths: Sequence[float]) -> Field:
    """Return a local mean over the last axes, with a bell of these standard deviations in nodes.

    Its tails are long, so that a mean weighted with it reaches across any gap.
    """
    matrices = []
    for count, width in zip(values.shape[-len(widths) :], widths, strict=True):
        apart = (np.arange(count)[:, None] - np.arange(count)) / width
        bell = np.exp(-np.minimum(apart**2 / 2, 30)) + 1e-4 / (1 + apart**2)
        matrices.append((bell / bell.sum(1, keepdims=True)).astype(np.float32))
    return transform(matrices, values)


def local_mean(values: Field, weights: Field | Mask, widths: Sequence[float]) -> Field:
    """Return `blur` with `weights`."""
    return blur(values * weights, widths) / (blur(weights.astype(np.float32), widths) + 1e-20)

"""Tensor-product B-splines over the data's bounding box, with a quadrature rule in each cell."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import torch
from jaxtyping import Float, Int
from scipy.interpolate import BSpline
from torch import Tensor


@dataclass(frozen=True)
class Axis:
    """Splines of `degree` on `cells` equal cells, with `nodes` Gauss points in each."""

    low: float
    high: float
    cells: int
    degree: int
    nodes: int

    @cached_property
    def quadrature(self) -> tuple[Float[Tensor, "cells nodes"], Float[Tensor, " nodes"]]:
        """The nodes, and their weights, which sum to 1 over the axis."""
        unit, weights = np.polynomial.legendre.leggauss(self.nodes)
        fraction = (np.arange(self.cells)[:, None] + (unit + 1) / 2) / self.cells
        nodes = self.low + fraction * (self.high - self.low)
        return torch.tensor(nodes), torch.tensor(weights / 2 / self.cells)

    @cached_property
    def index(self) -> Int[Tensor, "cells local"]:
        """The splines that are not zero in each cell."""
        return torch.arange(self.cells)[:, None] + torch.arange(self.degree + 1)

    @cached_property
    def derivatives(self) -> Float[Tensor, "order cells nodes local"]:
        """Those splines and their derivatives at the nodes."""
        nodes = self.quadrature[0].numpy()
        if self.degree == 0:
            return torch.ones(1, *nodes.shape, 1)
        knots = np.pad(np.linspace(self.low, self.high, self.cells + 1), self.degree, "edge")
        splines = BSpline(knots, np.eye(self.cells + self.degree), self.degree)
        values = torch.tensor(np.stack([splines(nodes, n) for n in range(self.degree + 1)]))
        return values.take_along_dim(self.index[None, :, None], -1).float()

    def inner(self, zeros: int) -> Tensor:
        """Mark the splines that vanish at both ends, with their first `zeros` - 1 derivatives."""
        number = torch.arange(self.cells + self.degree)
        return (number >= zeros) & (number.flip(0) >= zeros)


@dataclass(frozen=True)
class Lattice:
    """The product of the axes (t, x, y[, z]). Cells, nodes and splines are numbered row-major."""

    axes: tuple[Axis, ...]

    @cached_property
    def _cells(self) -> Int[Tensor, "axes cells"]:
        return torch.cartesian_prod(*(torch.arange(axis.cells) for axis in self.axes)).T

    @cached_property
    def nodes(self) -> Float[Tensor, "cells nodes axes"]:
        """The quadrature's points."""
        within = torch.cartesian_prod(*(torch.arange(axis.nodes) for axis in self.axes)).T
        along = zip(self.axes, self._cells, within, strict=True)
        return torch.stack([a.quadrature[0][cell][:, node] for a, cell, node in along], -1).float()

    @property
    def lines(self) -> list[np.ndarray]:
        """The quadrature's coordinates along each axis."""
        return [axis.quadrature[0].numpy().ravel() for axis in self.axes]

    def by_cell(self, on_grid: Tensor) -> Tensor:
        """Return values at the crossings of `lines` as (cells, nodes, …)."""
        count, rest = len(self.axes), on_grid.shape[len(self.axes) :]
        split = on_grid.reshape(*(n for axis in self.axes for n in (axis.cells, axis.nodes)), -1)
        ordered = split.permute(*range(0, 2 * count, 2), *range(1, 2 * count, 2), 2 * count)
        return ordered.reshape(*self.nodes.shape[:2], *rest)

    @cached_property
    def weights(self) -> Float[Tensor, " nodes"]:
        """The quadrature's weights in any cell; over all cells they sum to 1."""
        return reduce(torch.kron, (axis.quadrature[1] for axis in self.axes)).float()

    @cached_property
    def index(self) -> Int[Tensor, "cells local"]:
        """The splines that are not zero in each cell."""
        index = torch.zeros(self._cells.shape[1], 1, dtype=torch.long)
        for axis, cell in zip(self.axes, self._cells, strict=True):
            index = index[:, :, None] * (axis.cells + axis.degree) + axis.index[cell][:, None]
            index = index.flatten(1)
        return index

    def inner(self, zeros_in_time: int, zeros_in_space: int) -> Tensor:
        """Mark the splines that vanish on the box's faces to these orders."""
        time, *space = self.axes
        marks = [time.inner(zeros_in_time), *(axis.inner(zeros_in_space) for axis in space)]
        return reduce(torch.kron, marks)

    def derivative(self, cells: Tensor, *along: int) -> Float[Tensor, "cells nodes local"]:
        """Return the splines of `cells`, differentiated once along each of the axes `along`."""
        product = torch.ones(len(cells), 1, 1)
        for number, axis in enumerate(self.axes):
            factor = axis.derivatives[along.count(number), self._cells[number, cells]]
            product = product[:, :, None, :, None] * factor[:, None, :, None, :]
            product = product.flatten(3).flatten(1, 2)
        return product

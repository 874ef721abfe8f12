"""Test fields φ for the momentum equation, and how an error in the flow shows through them.

If φ vanishes at the edge of the fluid, an error e in the velocity and e_p in the pressure change
∫ φ·(S ∂u/∂t + u·∇u + E ∇p), to first order, by

    ∫ e·(-S ∂φ/∂t - u·∇φ + (∇u) φ + ∇q) - E ∫ e_p ∇·φ

where q is any field that vanishes at the edge, and tests the divergence. The factors of e and e_p
are the influence of (φ, q). With no measured pressure φ is a curl, so that e_p drops out.
"""

from dataclasses import dataclass
from functools import cache, reduce
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor, nn

from flowfit.fields.geometry.holes import in_fluid
from flowfit.pinn.network import curl_symbol
from flowfit.pinn.problem import Problem
from flowfit.pinn.weak_form.lattice import Axis, Lattice

CELLS = {2: 1500, 3: 600}
"""The fluid is cut into this many cells, by dimension: 5,000 test fields, solved in a second."""
POINTS_PER_CELL = 4
FEWEST_CELLS = 3
"""An axis of space has at least this many cells: fewer hold no curl that vanishes at its ends."""
MOST_CELLS = 200
REFINEMENTS = 5
BLOCKS = (8, 27)
"""Errors are taken as independent only between this many blocks of time, or of space."""


class Design(NamedTuple):
    """The numbers of the test fields that touch some cells, and their values at the nodes.

    The φ come first, and have a `velocity`, `gradient` and `laplacian`. The q follow. `inertia`
    is 0 for the equation of creeping flow, and else 1.
    """

    numbers: Int[Tensor, "cells local"]
    velocity: Float[Tensor, "cells nodes d phi"]
    gradient: Float[Tensor, "cells nodes d d phi"]
    laplacian: Float[Tensor, "cells nodes d phi"]
    q: Float[Tensor, "cells nodes local"]
    influence: Float[Tensor, "cells nodes fields local"]
    inertia: float


@dataclass(frozen=True)
class Splines:
    """Splines that lie wholly in the fluid, as the components of φ (or of its potential) and q.

    `index` numbers the fields that touch each cell; `count` stands for a spline that is left out.
    `blocks` holds each field's block of time and of space.
    """

    problem: Problem
    lattice: Lattice
    fluid: Bool[Tensor, " all_cells"]
    index: Int[Tensor, "all_cells local"]
    count: int
    blocks: tuple[np.ndarray, np.ndarray]

    def design(self, cells: Tensor, velocity: Tensor, gradient: Tensor, inertia: bool) -> Design:
        """Evaluate the fields of `cells` about this flow; `gradient[..., i, j]` is ∂u_j/∂x_i."""
        d, equation = self.problem.dimensions, self.problem.equation
        space = range(1, d + 1)
        # In 3D most splines reach the fluid's edge and are left out, so those are not evaluated.
        index = self.index[cells].unflatten(1, (-1, self.lattice.index.shape[1]))
        used = (index < self.count).any(0)
        derivative = cache(lambda *along: self.lattice.derivative(cells, *along))
        spline = cache(lambda *along: derivative(*along)[..., used[0]])

        def phi(*along: int) -> Tensor:
            if self.problem.has_pressure:
                return torch.einsum("cnl,mj->cnjml", spline(*along), torch.eye(d)).flatten(3)
            slopes = torch.stack([spline(*sorted((*along, k))) for k in space])
            return torch.einsum("kcnl,kmj->cnjml", slopes, curl_symbol(d)).flatten(3)

        value, slopes = phi(), torch.stack([phi(k) for k in space], 2)
        on_velocity = gradient @ value - (velocity[..., None, None] * slopes).sum(2)
        if equation.strouhal:
            on_velocity -= equation.strouhal * phi(0)
        on_pressure = -equation.euler * torch.einsum("cnkkl->cnl", slopes)
        of_phi = torch.cat([on_velocity * inertia, on_pressure[:, :, None]], 2)
        q, *q_slopes = (derivative(*k)[..., used[-1]] for k in [(), *zip(space)])
        of_q = torch.stack([*q_slopes, torch.zeros_like(q)], 2)
        return Design(
            numbers=index[:, used],
            velocity=value,
            gradient=slopes,
            laplacian=reduce(torch.add, (phi(k, k) for k in space)),
            q=nn.functional.pad(q, (value.shape[-1], 0)),
            influence=torch.cat([of_phi, of_q], 3),
            inertia=float(inertia),
        )


def has_room(problem: Problem) -> bool:
    """Say whether the data could fill clearly more than the usual number of cells."""
    return len(problem.points) / POINTS_PER_CELL > 1.5 * CELLS[problem.dimensions]


def lay_splines(problem: Problem, fineness: float) -> Splines:
    """Cover the fluid with splines, in `fineness` times the usual number of cells.

    Where holes and walls leave room for few of them, the cells are made smaller in space.
    """
    wanted = min(
        fineness * CELLS[problem.dimensions],
        min(fineness, 1) * len(problem.points) / POINTS_PER_CELL,
    )
    counts = _cell_counts(problem, wanted)
    splines, share = _splines(problem, counts)
    for _ in range(REFINEMENTS):
        if share * counts.prod() > wanted / 2 or splines.fluid.sum() > 2 * wanted:
            break
        counts[1:] = np.minimum(
            counts[1:] * 2 ** (1 / problem.dimensions) + 0.5, _most_cells(problem)[1:]
        )
        splines, share = _splines(problem, counts)
    return splines


def _most_cells(problem: Problem) -> np.ndarray:
    """Return, for each axis, the number of cells that are as fine as the data can tell apart."""
    distinct = [len(np.unique(column.round(5))) for column in problem.points.T]
    return np.clip(np.array(distinct) // 2, [1, *[FEWEST_CELLS] * problem.dimensions], MOST_CELLS)


def _cell_counts(problem: Problem, cells: float) -> np.ndarray:
    """Return how to cut each axis into near-cubic cells, about `cells` in all."""
    half, most = problem.half_sides, _most_cells(problem)
    fewest = np.minimum([2, *[FEWEST_CELLS] * problem.dimensions], most)
    sides = np.geomspace(half.max(), half.max() / 1e4, 400)[:, None]
    options = np.clip(np.round(half / sides), fewest, most).astype(int)
    # However long the record, space is where the viscous force shows.
    options[:, 0] = np.minimum(options[:, 0], options[:, 1:].max(1))
    return np.asarray(options[np.argmin(abs(options.prod(1) - cells))])


def _splines(problem: Problem, counts: np.ndarray) -> tuple[Splines, float]:
    """Return the splines on `counts` cells, and the share of the box's φ that fit in the fluid."""
    d, curl, unsteady = problem.dimensions, not problem.has_pressure, problem.equation.strouhal > 0
    degree, ends = 3 + curl, abs(problem.points).max(0).tolist()
    instant = Axis(0.0, 0.0, 1, 0, 1)
    space = [Axis(-e, e, int(n), degree, degree) for e, n in zip(ends[1:], counts[1:], strict=True)]
    lattice = Lattice((Axis(-1.0, 1.0, int(counts[0]), 2, 3) if unsteady else instant, *space))
    places = Lattice((instant, *space)).nodes[..., 1:]
    inside = torch.tensor(in_fluid(problem.points[:, 1:], places.flatten(0, 1).numpy()))
    fluid = inside.view(len(places), -1).all(1).repeat(int(counts[0]))

    # φ and its slope vanish on the faces in space, and φ at the first and last times.
    of_phi = lattice.inner(int(unsteady), 2 + curl)
    kept = torch.stack([of_phi] * (curl_symbol(d).shape[1] if curl else d) + [lattice.inner(0, 1)])
    kept[:, lattice.index[~fluid].flatten()] = False
    count = int(kept.sum())
    numbers = torch.full(kept.shape, count)
    numbers.T[kept.T] = torch.arange(count)
    index = numbers[:, lattice.index].transpose(0, 1).flatten(1)
    blocks = _blocks(lattice, kept.T.nonzero()[:, 0].numpy())
    share = float(kept[0].sum() / of_phi.sum())
    return Splines(problem, lattice, fluid, index, count, blocks), share


def _blocks(lattice: Lattice, splines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the block of time and of space in which each of these `splines` is centred."""
    shape = np.array([axis.cells + axis.degree for axis in lattice.axes])
    place = np.array(np.unravel_index(splines, shape)) / shape[:, None]
    cuts = np.ones(len(shape) - 1, int)
    while (
        finer := cuts + np.eye(len(cuts), dtype=int)[np.argmax(shape[1:] / cuts)]
    ).prod() <= BLOCKS[1]:
        cuts = finer
    space = np.ravel_multi_index(tuple((place[1:] * cuts[:, None]).astype(int)), cuts)
    return (place[0] * BLOCKS[0]).astype(int), space

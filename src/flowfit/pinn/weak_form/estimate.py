"""ν from a fitted network, with an error of second order in the network's own.

The network's least-squares ν rests on its third derivatives, and scales that it cannot follow act
as extra viscosity. Instead the defect is weighted with smooth test fields φ_k (`adjoint.py`), and
the network's first-order error is put right from its residuals e at the data:

    m_k(ν) = ∫ φ_k·defect(ν) + ∫ e·influence_k = 0    for the true ν, up to noise

With A the Gram matrix of the influences, mᵀA⁻¹m is the mean square of the least change to the data
that satisfies all these equations. ν minimises it. Its curvature tells whether the data feel ν, and
what is left of it whether they obey the equation.

Vectors that are means over a window of side W lack the stress β (∇u)ᵀ∇u, with β = W²/12, and part
of that passes for viscosity. Where W is unknown, the other part gives β.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from flowfit.pinn.consistency import evaluate
from flowfit.pinn.network import POINTS_PER_PASS
from flowfit.pinn.objective import Objective
from flowfit.pinn.problem import TIME_STEP, Problem
from flowfit.pinn.weak_form.adjoint import Design, Splines, lay_splines
from flowfit.pinn.weak_form.residuals import (
    block_deviation,
    local_means,
    residuals_of,
    shared_variance,
)

NOISE_DRAWS = 3
"""Times that the residuals are given random signs, to see what noise alone would do."""
CHANCE = 2.5
"""Times the effect of independent noise, that correlated noise such as PIV's may reach."""
APART = 10
"""The neighbour, by rank, whose PIV window no longer overlaps a vector's own by much."""
ROUGHNESS = 0.2
"""Of the correction for a window: its standard error, as the stress is a series' first term."""
RIDGE = 1e-7
VALUES_PER_PASS = 300_000


@dataclass(frozen=True)
class Estimate:
    """ν and its standard error in the network's units, and the evidence for them.

    The evidence is in RMS changes to the data, over the velocity's spread. `signal` would explain
    away the viscous force. `misfit` is needed at the best ν, and `noise` is what independent errors
    would make of that. `creeping_misfit` is needed where ν is infinite. `scatter` is the residual
    of held-out velocities, and `unresolved` the part of the residuals that is still a flow.
    `pressure_share` is d ln ν / d ln p. `smoothing` is what an unknown window had added to ν.
    """

    viscosity: float = math.nan
    standard_error: float = math.inf
    signal: float = 0.0
    misfit: float = 0.0
    noise: float = 0.0
    creeping_misfit: float = math.inf
    scatter: float = 0.0
    unresolved: float = 0.0
    pressure_share: float = 0.0
    test_fields: float = 0.0
    smoothing: float = 0.0
    smoothing_error: float = 0.0


class _Flow(NamedTuple):
    """The network's flow at the lattice's nodes, as (cells, nodes, …)."""

    force: Tensor
    laplacian: Tensor
    pressure_gradient: Tensor
    velocity: Tensor
    gradient: Tensor


class _Moments(NamedTuple):
    """Integrals with each test field, times the inverse of `root`, the Cholesky factor of A."""

    root: Tensor
    viscous: Tensor
    slope: Tensor
    defect: Tensor
    pressure: Tensor
    stress: Tensor
    noise: Tensor


@torch.no_grad()
def estimate(
    objective: Objective, problem: Problem, held_out: np.ndarray, fineness: float
) -> Estimate:
    """Return the weak-form estimate about the network of `objective`, which is on the CPU."""
    splines, residuals = lay_splines(problem, fineness), residuals_of(objective, problem, held_out)
    deviation = math.sqrt(residuals.variance[0])
    unresolved = shared_variance(problem.points, residuals.values[:, :-1].numpy(), APART)
    fit = Estimate(
        scatter=deviation * residuals.optimism,
        unresolved=math.sqrt(unresolved),
        test_fields=splines.count,
    )
    if not splines.count:
        return fit

    nodes = splines.lattice.nodes[splines.fluid]
    means, shape = local_means(problem, nodes.flatten(0, 1)), (*nodes.shape[:2], -1)
    draws = np.random.default_rng(0).choice([-1, 1], (NOISE_DRAWS, len(problem.points), 1))
    errors = [residuals.values, *(torch.tensor(draws) * residuals.values)]
    error = torch.stack([means(e).view(shape) for e in errors], -1)
    variance = (residuals.variance / means.confidence).view(shape)
    flow, start = _flow_at(objective, problem, nodes), float(objective.coefficients[0])
    m = _moments(splines, flow, start, error, variance)

    # The best test field is that of the network's viscous force, which is nearly free of noise.
    response = float(m.viscous @ m.slope)
    if not response > 0:
        return fit
    mimicry = float(m.viscous @ m.stress) / response
    beta, beta_error = _window_stress(m, problem.widest_window)
    m = m._replace(defect=m.defect - beta * m.stress)
    shift, reach = float(m.viscous @ m.defect) / response, response / float(m.viscous.norm())
    best = torch.linalg.solve_triangular(m.root.T, m.viscous[:, None] / response, upper=True)
    pulls = means.transposed(_influence(splines, flow, start, shift, best)) * residuals.values
    from_blocks = block_deviation(pulls.sum(1).numpy(), problem) * residuals.optimism
    # What is left of the equations measures the errors at the test fields' own scale.
    misfit = float((m.defect - shift * m.slope).norm())
    from_misfit = misfit / math.sqrt(splines.count) / reach

    noise = float(m.noise.norm()) / math.sqrt(NOISE_DRAWS) * residuals.optimism
    creeping = math.inf
    if misfit > CHANCE * noise and not problem.has_pressure:
        creeping = _creeping_misfit(splines, flow, error, variance)
    unit = deviation / math.sqrt(splines.fluid.float().mean())
    viscosity = start + shift
    return replace(
        fit,
        viscosity=viscosity,
        standard_error=max(from_blocks, from_misfit),
        signal=abs(viscosity) * reach * unit,
        misfit=misfit * unit,
        noise=noise * unit,
        creeping_misfit=creeping * unit,
        pressure_share=float(m.viscous @ m.pressure / response / viscosity),
        smoothing=mimicry * beta,
        smoothing_error=abs(mimicry) * beta_error,
    )


def _window_stress(m: _Moments, widest_window: float) -> tuple[float, float]:
    """Return β and its standard error, from what no viscosity explains of the defect."""
    stress, defect = (
        part - m.slope * (m.viscous @ part) / (m.viscous @ m.slope) for part in (m.stress, m.defect)
    )
    most, size = widest_window**2 / 12, float(stress.norm())
    if not most * size > 0:
        return 0.0, 0.0
    beta = min(max(float(stress @ defect) / size**2, 0.0), most)
    by_chance = CHANCE * float((defect - beta * stress).norm()) / math.sqrt(len(stress)) / size
    return beta, math.hypot(ROUGHNESS * beta, min(by_chance, most / 2))


def _moments(
    splines: Splines, flow: _Flow, viscosity: float, error: Tensor, variance: Tensor
) -> _Moments:
    weights, size = splines.lattice.weights, splines.count + 1  # The last is for those left out.

    def integrate(fields: Tensor, values: Tensor) -> Tensor:
        return torch.einsum("cnjl,cnjk->clk", fields, values * weights[:, None, None])

    defect = flow.force - viscosity * flow.laplacian
    terms = torch.stack([flow.laplacian, flow.laplacian, defect, flow.pressure_gradient], -1)
    gram = torch.zeros(size * size, dtype=torch.float64)
    moments = torch.zeros(size, 5 + NOISE_DRAWS, dtype=torch.float64)
    for part, design in _designs(splines, flow, viscosity):
        index = design.numbers
        scaled = design.influence * (weights[:, None] * variance[part]).sqrt()[..., None]
        scaled = scaled.flatten(1, 2).double()
        pairs = index[:, :, None] * size + index[:, None]
        gram.index_add_(0, pairs.ravel(), (scaled.mT @ scaled).ravel())
        local, through = (
            integrate(design.velocity, terms[part]),
            integrate(design.influence, error[part]),
        )
        local[..., 1] += integrate(design.laplacian, error[part, :, :-1, :1])[..., 0]
        local[..., 2] += through[..., 0]
        stress = torch.einsum("cnl,n->cl", design.stress, weights)
        local = torch.cat([local, stress[..., None], through[..., 1:]], -1)
        moments.index_add_(0, index.ravel(), local.flatten(0, 1).double())
    gram = gram.view(size, size)[:-1, :-1]
    gram.diagonal().mul_(1 + RIDGE).add_(torch.finfo(torch.float32).tiny)
    root = torch.linalg.cholesky(gram)
    whitened = torch.linalg.solve_triangular(root, moments[:-1], upper=False).T
    viscous, slope, defect, pressure, stress = whitened[:5]
    return _Moments(root, viscous, slope, defect, pressure, stress, whitened[5:])


def _influence(splines: Splines, flow: _Flow, start: float, shift: float, best: Tensor) -> Tensor:
    """Return how an error at each node moves ν, for the test field with coefficients `best`."""
    best = torch.cat([best[:, 0], best.new_zeros(1)]).float()
    parts = [
        torch.einsum("cnjl,cl->cnj", design.influence, best[design.numbers])
        for _, design in _designs(splines, flow, start + shift)
    ]
    return (torch.cat(parts) * splines.lattice.weights[:, None]).flatten(0, 1)


def _creeping_misfit(splines: Splines, flow: _Flow, error: Tensor, variance: Tensor) -> float:
    """Return the misfit to ∇p = ∇²u, the equation without inertia."""
    equation = replace(splines.problem.equation, strouhal=0.0)
    steady = replace(splines, problem=replace(splines.problem, equation=equation))
    stokes = _Flow(*map(torch.zeros_like, flow))._replace(laplacian=flow.laplacian)
    return float(_moments(steady, stokes, 1.0, error, variance).defect.norm())


def _designs(splines: Splines, flow: _Flow, viscosity: float) -> Iterator[tuple[slice, Design]]:
    """Yield runs of the fluid's cells, each with its test fields."""
    cells = splines.fluid.nonzero()[:, 0]
    run = max(1, VALUES_PER_PASS // (flow.velocity.shape[1] * splines.index.shape[1]))
    for first in range(0, len(cells), run):
        part = slice(first, first + run)
        yield part, splines.design(cells[part], flow.velocity[part], flow.gradient[part], viscosity)


def _flow_at(objective: Objective, problem: Problem, nodes: Tensor) -> _Flow:
    """Evaluate the network with a short centred step, whatever scheme trained it."""
    equation = replace(problem.equation, time_step=TIME_STEP, scheme="midpoint")
    passes = []
    for points in nodes.flatten(0, 1).split(POINTS_PER_PASS):
        _, state, terms = evaluate(objective.network, equation, points[:0], points)
        gradient = state.gradient.transpose(0, 1)
        passes.append(
            (terms.force, state.laplacian, terms.pressure_gradient, state.velocity, gradient)
        )
    return _Flow(*(torch.cat(p).unflatten(0, nodes.shape[:2]) for p in zip(*passes, strict=True)))

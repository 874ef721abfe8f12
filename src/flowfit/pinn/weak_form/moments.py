"""The momentum equation against test fields, with an error of second order in the fit's own.

Coefficients fitted point by point rest on a flow's highest derivatives, and scales that the flow
misses act as extra viscosity. Instead the equation is weighted with smooth test fields φ_k
(`adjoint.py`), and the flow's first-order error is put right from its residuals e at the data:

    m_k(c) = ∫ φ_k·(inertia + ∇p − Σ c_j F_j) + ∫ e·influence_k = 0    for the true c, up to noise

With A the Gram matrix of the influences, mᵀA⁻¹m is the mean square of the least change to the data
that satisfies all these equations. Each half of the data gives its own m. Their noise is
independent, so it drops out of the product m₁ᵀA⁻¹m₂, and their difference measures it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy.linalg import cholesky_banded, lapack
from torch import Tensor

from flowfit.fields.geometry.grid import Array
from flowfit.pinn.equation import Force, Stress
from flowfit.pinn.problem import Problem
from flowfit.pinn.smooth_flow import Kinematics, SmoothFlow, mean_kinematics
from flowfit.pinn.weak_form.adjoint import BLOCKS, Design, Splines, lay_splines
from flowfit.pinn.weak_form.residuals import ErrorField, Residuals, error_field
from flowfit.runtime.threads import single_threads

RIDGE = 1e-7
LOCAL = 10.0
"""A residual that both halves share in a cell weighs this many times as much as noise does."""
VALUES_PER_PASS = 300_000


@dataclass(frozen=True)
class Products:
    """The matrices of m₁ᵀA⁻¹m₂, and of the same form in (m₁ − m₂)/2, over the velocity's variance.

    Their rows are the correction from the residuals alone, and then with their parts of it inertia,
    pressure and each term, per SI unit of its coefficient. `cross` is
    kept apart by blocks of time and of space. `count` is the number of test fields.
    """

    cross: Array
    noise: Array
    count: int


def products(
    problem: Problem,
    halves: Sequence[Sequence[SmoothFlow]],
    residuals: Residuals,
    terms: Sequence[Force | Stress],
    about: Sequence[float],
    fineness: float = 1.0,
    inertia: bool = True,
) -> Products | None:
    """Return the products for the flows of each half, or None if no test field fits in the fluid.

    The weights A are those of the first `terms` with the coefficients `about`, in the problem's
    units. A poor guess there costs precision, and adds no bias.
    """
    splines = lay_splines(problem, fineness)
    if not splines.count:
        return None
    lattice, weights = splines.lattice, splines.lattice.weights
    cells = splines.fluid.nonzero()[:, 0]

    def on_lattice(half: int) -> tuple[Kinematics, ErrorField]:
        mean = mean_kinematics([flow.on_grid(lattice.lines) for flow in halves[half]])
        motion = Kinematics(*(lattice.by_cell(part)[splines.fluid] for part in mean))
        return motion, error_field(splines, residuals, half)

    with single_threads() as threads:
        motions, (first, second) = zip(*threads.map(on_lattice, (0, 1)), strict=True)
        flow, gram = mean_kinematics(motions), _Gram(splines)
        deviation = (weights[:, None] * _variance(residuals, first, second)).sqrt()[..., None]

        def integrate(part: slice) -> tuple[Tensor, Tensor, tuple[Tensor, Tensor]]:
            design = splines.design(cells[part], flow.velocity[part], flow.gradient[part], inertia)
            influence, local = _influence(design, terms, about), []
            for motion, error in zip(motions, (first.lumped, second.lumped), strict=True):
                own = Kinematics(*(m[part] for m in motion))
                correction = torch.einsum("cnjl,cnj->cl", influence, error[part] * weights[:, None])
                integrals = _integrals(problem, design, own, error[part], weights, terms)
                local.append(torch.cat([correction[..., None], integrals], -1))
            weighed = (influence * deviation[part]).flatten(1, 2).double()
            by_field = torch.stack(local, 2).flatten(0, 1).double()
            return design.numbers.ravel(), by_field, gram.entries(design.numbers, weighed)

        run = max(1, VALUES_PER_PASS // (len(weights) * splines.index.shape[1]))
        runs, moments = (slice(start, start + run) for start in range(0, len(cells), run)), None
        for numbers, local, entries in threads.map(integrate, runs):
            if moments is None:  # The last row is for the splines that are left out.
                moments = local.new_zeros(splines.count + 1, *local.shape[1:])
            moments.index_add_(0, numbers, local)
            gram.band.index_add_(0, *entries)
        assert moments is not None
        whitened = gram.whiten(moments[:-1].flatten(1).numpy())
    unit = np.sqrt(residuals.variance[0] / splines.fluid.float().mean().item())
    return _by_block(unit * whitened.reshape(splines.count, 2, -1), splines)


def _variance(residuals: Residuals, first: ErrorField, second: ErrorField) -> Tensor:
    """Where both halves leave the same residual the flow is unresolved, and counts for less."""
    variance = 2 * torch.tensor(residuals.variance).float() / (first.confidence + second.confidence)
    return variance + LOCAL * (first.mean * second.mean).mean(1, keepdim=True).clamp(min=0)


def _influence(design: Design, terms: Sequence[Force | Stress], about: Sequence[float]) -> Tensor:
    influence = design.influence.clone()
    for coefficient, term in zip(about, terms, strict=False):
        assert isinstance(term, Force)
        influence[:, :, :-1, : design.velocity.shape[-1]] -= coefficient * term.force(design)
    return influence


class _Gram:
    """The lower band of A: a test field overlaps only those whose numbers are near its own."""

    def __init__(self, splines: Splines) -> None:
        index, self.count = splines.index, splines.count
        self.width = int((index.where(index < self.count, -1).amax(1) - index.amin(1)).max()) + 1
        self.band = torch.zeros(self.count * self.width + 1, dtype=torch.float64)

    def entries(self, numbers: Tensor, influence: Tensor) -> tuple[Tensor, Tensor]:
        """Return where some cells' products go, and those. Any off the band go to a spare place."""
        row, column = numbers[:, :, None], numbers[:, None]
        kept = (column <= row) & (row < self.count)
        places = torch.where(kept, column * (self.width - 1) + row, len(self.band) - 1)
        return places.ravel(), (influence.mT @ influence).ravel()

    def whiten(self, moments: Array) -> Array:
        """Return L⁻¹m, where A = LLᵀ."""
        band = self.band[:-1].view(self.count, -1).numpy().T
        band[0] = band[0] * (1 + RIDGE) + np.finfo(np.float32).tiny
        root = cholesky_banded(band, overwrite_ab=True, lower=True, check_finite=False)
        return np.asarray(lapack.dtbtrs(root, moments, uplo="L")[0])


def _by_block(whitened: Array, splines: Splines) -> Products:
    """A whitened equation holds what its test field adds to those before it, so it stays local."""
    first, second = whitened.swapaxes(0, 1)
    each = first[:, :, None] * second[:, None]
    cross = np.zeros((BLOCKS[0], BLOCKS[1], *each.shape[1:]))
    np.add.at(cross, splines.blocks, (each + each.mT) / 2)
    return Products(cross, (first - second).T @ (first - second) / 4, splines.count)


def _integrals(
    problem: Problem,
    design: Design,
    flow: Kinematics,
    error: Tensor,
    weights: Tensor,
    terms: Sequence[Force | Stress],
) -> Tensor:
    """Return each local test field's integral with inertia, pressure and the terms."""
    equation, scales = problem.equation, problem.scales

    def against(fields: Tensor, values: Tensor) -> Tensor:
        weighted = values.flatten(2, -2) * weights[:, None, None]
        sums = fields.flatten(1, -2).mT @ weighted.flatten(1, 2)
        return torch.nn.functional.pad(sums, (0, 0, 0, design.numbers.shape[1] - sums.shape[1]))

    velocity_error = error[:, :, :-1, None]
    divergence = flow.gradient.diagonal(0, -2, -1).sum(-1)
    inertia = against(design.velocity, flow.inertia(equation.strouhal)[..., None]) * design.inertia
    inertia += against(design.influence[:, :, :-1], velocity_error)
    inertia -= against(design.q[:, :, None], divergence[..., None, None])
    pressure = against(design.influence[:, :, -1:], error[:, :, -1:, None])
    if problem.has_pressure:
        pressure += against(design.velocity, equation.euler * flow.pressure_gradient[..., None])
    columns = [inertia, pressure]
    for term in terms:
        if isinstance(term, Force):
            work = against(design.velocity, term.force(flow)[..., None])
            work += against(term.force(design), velocity_error)
        else:
            work = -against(design.gradient, term.stress(flow.gradient, scales.rate))
        columns.append(work / term.unit(scales.length, scales.speed))
    return torch.cat(columns, -1)

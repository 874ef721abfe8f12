"""Move the filtered velocity to the nearest one that obeys continuity and the vorticity equation.

To the filter's cost are added μ‖∇·u‖² and λ‖∇ × a(u)‖², each under (−∇²)⁻¹ so that long waves
count. The equations hold only where the data bear them out: a real plane may be far from planar.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from flowfit.inference.pressure.settings import Effort
from flowfit.inference.pressure.solver.calculus import Field, Mask, blur, outer_sum
from flowfit.inference.pressure.solver.conjugate import solve
from flowfit.inference.pressure.solver.momentum import RotationalForm
from flowfit.inference.pressure.solver.smoothing import Smoothed, filtered, stiffness

EXPLAINED = 3.0
"""A defect up to this many times the power that noise gives it is put down to noise."""
SURPRISE = 3.0
"""Equations that move long waves by this many times the power that noise does are loosened."""
WEAKEST = 0.1
"""Equations with less weight than this beside the data are not worth imposing."""

Equation = Callable[[Field], RotationalForm]
Fitted = tuple[RotationalForm, list[Field]]


class _Equations:
    """The two penalties, linear around one velocity."""

    def __init__(
        self, fit: Smoothed, around: RotationalForm, trust: list[Field], strength: float
    ) -> None:
        self.fit, self.around, self.trust = fit, around, trust
        spectrum = fit.spectrum
        in_time, *in_space = spectrum.slopes(around.on)
        speeds = (around.u**2).reshape(len(in_space), -1).mean(1)
        rates = outer_sum([in_time, *(u2 * k2 for u2, k2 in zip(speeds, in_space, strict=True))])
        rates += (around.viscosity * outer_sum(in_space) + around.friction) ** 2 + (
            around.vorticity**2
        ).mean() / 2
        self.mu = strength
        self.lam = strength / float(np.average(rates, weights=spectrum.gain))
        self.inverse = 1 / (1 / spectrum.gain + self.lam * rates + self.mu / 10)

    def pull(self, u: Field, acceleration: Field) -> Field:
        """Return half the gradient of the penalties, for this velocity and its acceleration."""
        on, (continuity, vorticity) = self.around.on, self.trust
        sources = continuity * on.inverse_laplacian(continuity * on.divergence(u))
        spin = vorticity * on.inverse_laplacian(vorticity * on.curl(acceleration))
        total = self.around.response_transposed(on.rotate(self.lam * spin, transposed=True))
        total += on.gradient(self.mu * sources, transposed=True)
        return total

    def matrix(self, amplitudes: Field) -> Field:
        spectrum = self.fit.spectrum
        u = spectrum.to_nodes(amplitudes)
        total = self.pull(u, self.around.response(u))
        total += self.fit.weights * u
        return spectrum.to_waves(total) + amplitudes / spectrum.ratio

    def correction(self, u: Field, acceleration: Field, steps: int, spent: Field | float) -> Field:
        """Return the change of amplitudes that the penalties ask of `u`.

        `spent` is half the gradient of the filter's cost there, which is zero at its own result.
        """
        right = -self.fit.spectrum.to_waves(self.pull(u, acceleration)) - spent
        return solve(self.matrix, right, lambda residual: self.inverse * residual, steps, 1e-4)


def assimilate(fit: Smoothed, fluid: Mask, equation: Equation, effort: Effort) -> Fitted:
    """Return the equation around the fitted velocity, and draws of that velocity's error.

    The equations are imposed where noise explains their defect, and more loosely until the data
    agree. The vorticity equation is not imposed on a mean, whose stresses are themselves uncertain.
    """
    around = equation(fit.spectrum.to_nodes(fit.amplitudes))
    on, errors = around.on, _draw_errors(fit, effort)
    divergences = [on.divergence(u)[None] for u in (around.u, errors[0])]
    curls = [on.curl(a) for a in (around.acceleration(), around.response(errors[0]))]
    laminar = fluid & (around.forcing is None)
    trust = [_trust(divergences, fluid, effort.strength), _trust(curls, laminar, effort.strength)]
    while effort.strength > WEAKEST:
        surprise, fitted = _impose(fit, equation, trust, errors, effort)
        if surprise <= SURPRISE:
            return fitted
        effort = replace(effort, steps=effort.steps // 2, strength=effort.strength / surprise**2)
    return around, errors


def assimilate_steady(
    fit: Smoothed, fluid: Mask, equation: Equation, effort: Effort
) -> Fitted | None:
    """Return the same with the equations imposed everywhere, or None if the data disagree."""
    trust = [fluid.astype(np.float32)] * 2
    surprise, fitted = _impose(fit, equation, trust, _draw_errors(fit, effort), effort)
    return fitted if surprise <= SURPRISE else None


def _impose(
    fit: Smoothed, equation: Equation, trust: list[Field], errors: list[Field], effort: Effort
) -> tuple[float, Fitted]:
    """Take Gauss-Newton steps, and put the draws of the error through the last of them.

    The number returned is how far long waves moved, over how far they move in the draws, squared.
    """
    to_nodes, change = fit.spectrum.to_nodes, np.zeros_like(fit.amplitudes)
    around = equation(to_nodes(fit.amplitudes))
    for _ in range(effort.passes):
        penalties = _Equations(fit, around, trust, effort.strength)
        spent = stiffness(fit.spectrum, fit.weights, change)
        change += penalties.correction(around.u, around.acceleration(), effort.steps, spent)
        around = equation(to_nodes(fit.amplitudes + change))
    widths = [2.0, *(max(count / 16, 3.0) for count in fit.weights.shape[1:])]
    moved, explained, fitted = (blur(fit.weights * to_nodes(change), widths) ** 2).sum(), 0.0, []
    for error in errors:
        response = penalties.around.response(error)
        shift = to_nodes(penalties.correction(error, response, effort.steps, 0.0))
        explained += (blur(fit.weights * shift, widths) ** 2).sum() / len(errors)
        fitted.append(error + shift)
    return float(moved / (explained + 1e-30)), (around, fitted)


def _draw_errors(fit: Smoothed, effort: Effort) -> list[Field]:
    """Return what the filter would get wrong of random flows with this spectrum and this noise."""
    spectrum, rng, errors = fit.spectrum, np.random.default_rng(0), []
    for _ in range(effort.draws):
        noise = rng.standard_normal((len(fit.amplitudes), *fit.weights.shape), np.float32)
        lost = rng.standard_normal(fit.amplitudes.shape, np.float32) / np.sqrt(spectrum.ratio)
        right = (spectrum.to_waves(np.sqrt(fit.weights) * noise) + lost) * fit.noise**0.5
        errors.append(spectrum.to_nodes(filtered(spectrum, fit.weights, right, effort.steps)))
    return errors


def _trust(defects: list[Field], where: Mask, strength: float) -> Field:
    """Return 1 where noise explains an equation's defect, and less the more it does not.

    `defects` are that of the filtered velocity, and that of a draw of its error.
    """
    widths = [4.0] * where.ndim
    seen, expected = (blur((part**2).sum(0) * where, widths) for part in defects)
    excess = np.maximum(seen / (expected + 1e-30) - EXPLAINED, 0)
    return where / np.sqrt(1 + strength * excess)

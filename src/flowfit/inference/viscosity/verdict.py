"""From the networks' estimates to a viscosity with an interval, or to the reason for none."""

import math
from dataclasses import astuple, dataclass, field

import numpy as np

from flowfit.fields.results import Verdict, Viscosity
from flowfit.inference.viscosity.pipes import is_parallel
from flowfit.pinn.ensemble import Ensemble
from flowfit.pinn.problem import Problem
from flowfit.pinn.weak_form.estimate import CHANCE, Estimate

TWO_SIDED_95 = 1.96
HIDDEN = 0.3
"""Errors that mimic viscosity leave no misfit, so they are taken as this fraction of those that
do. It was chosen on PIV and on coarse CFD grids."""
SMOOTHING = 2.5e-3
"""Times (wavenumber · window)³: the change in the velocity that mimics a viscous force when a PIV
window smooths it. Fitted to rendered images with windows of 16 to 32 px."""
FLOOR = 1e-3
"""Relative standard error that no fit can see, such as a fine solver's numerical viscosity."""
WIDEST = 0.25
"""An interval of a larger relative half-width than this is no answer."""
POOR = 0.15
"""The equation does not hold if its unexplained misfit exceeds this share of the viscous signal."""
NEGLIGIBLE = 1e-3
"""A signal or misfit below this fraction of the velocity's spread may be the fit's own error."""
MOSTLY_NOISE = 0.5
"""Vectors are no flow if a fit leaves more than this share of their mean square."""
LOST = 0.3
"""Networks that miss more than this fraction of the velocity's spread have lost the flow."""
SHORT = 20.0
"""The Strouhal number of a record in which the eddies move by a twentieth of the view."""

CHANNEL_ADVICE = "In a microchannel, measure the pressure drop and give channel.*."


@dataclass(frozen=True)
class Evidence:
    """The networks' mean `estimate`, and the relative standard errors that make up the interval:
    those of the data, and those that longer training would lessen."""

    estimate: Estimate
    of_data: dict[str, float]
    of_training: dict[str, float] = field(default_factory=dict)

    @property
    def errors(self) -> dict[str, float]:
        """All standard errors, by their source."""
        return self.of_data | self.of_training

    @property
    def half_width(self) -> float:
        """Of the 95% interval, relative."""
        return TWO_SIDED_95 * math.hypot(*self.errors.values())


def weigh(ensemble: Ensemble) -> Evidence:
    """Combine the networks' estimates."""
    mean = Estimate(*np.mean([astuple(m.estimates[-1]) for m in ensemble.members], 0).tolist())
    if not mean.signal > 0:
        return Evidence(mean, {"noise in the data": math.inf})
    first, last = np.array([[e.viscosity for e in m.estimates] for m in ensemble.members]).T
    size = abs(mean.viscosity)
    of_training = {
        "choice of network and lattice": float(last.std(ddof=1)) / size,
        "unfinished training": float(np.sqrt(np.mean((last - first) ** 2))) / size,
        "scales that the network misses": mean.unresolved**2 / mean.signal,
    }
    of_data = {
        "noise in the data": mean.standard_error / size,
        "errors that mimic viscosity": math.hypot(HIDDEN * _excess(mean, 1.0) / mean.signal, FLOOR),
    }
    if window := ensemble.problem.window:
        smoothing = SMOOTHING * (ensemble.problem.wavenumber * window) ** 3 / mean.signal
        of_data["smoothing by the PIV window"] = smoothing
    if ensemble.problem.widest_window:
        source = f"smoothing by a PIV window, after a correction of {-mean.smoothing / size:+.1%}"
        of_data[source] = mean.smoothing_error / size
    return Evidence(mean, of_data, of_training)


def judge(ensemble: Ensemble, planar: bool) -> Viscosity:
    """Return the verdict and, where there is one, the kinematic viscosity with its interval."""
    evidence, problem = weigh(ensemble), ensemble.problem
    parallel = not planar and is_parallel(ensemble, evidence.estimate)
    if refusal := _refusal(evidence, problem, parallel):
        return refusal
    viscosity, margin = evidence.estimate.viscosity * problem.scales.viscosity, evidence.half_width
    return Viscosity(
        Verdict.IDENTIFIED,
        "The data obey the momentum equation, and feel its viscous term well above their errors.",
        kinematic_viscosity=viscosity,
        interval=(viscosity * (1 - margin), viscosity * (1 + margin)),
    )


def _excess(estimate: Estimate, times_noise: float) -> float:
    return math.sqrt(max(estimate.misfit**2 - (times_noise * estimate.noise) ** 2, 0))


def _refusal(evidence: Evidence, problem: Problem, parallel: bool) -> Viscosity | None:
    found, velocity = evidence.estimate, problem.values[:, :-1]
    if found.scatter**2 > MOSTLY_NOISE * np.mean(velocity**2) and velocity.any():
        return Viscosity(
            Verdict.POOR_FIT,
            "No smooth flow explains even half of these vectors: they are noise, or too far apart "
            "to follow the flow. Check them, or record finer fields with a shorter field_interval.",
        )
    poor = max(_excess(found, CHANCE), found.unresolved**2) > max(POOR * found.signal, NEGLIGIBLE)
    if parallel and not (poor and found.unresolved > LOST):
        return Viscosity(Verdict.NOT_IDENTIFIABLE, _parallel_reason(problem))
    if found.test_fields < 1:
        return Viscosity(
            Verdict.NOT_IDENTIFIABLE,
            "The fluid is nowhere wide enough, in points, to test the equation. Measure at least "
            "a dozen points across it, or give only its wider parts.",
        )
    if poor:
        if found.creeping_misfit < max(CHANCE * found.noise, found.misfit / 4):
            return Viscosity(
                Verdict.NOT_IDENTIFIABLE,
                "This is a creeping flow: its viscous force is a pure gradient, which the unknown "
                "pressure absorbs, so any large viscosity fits. Measure the pressure. "
                + CHANNEL_ADVICE,
            )
        return Viscosity(Verdict.POOR_FIT, _poor_fit_reason(found, problem))
    if not (found.signal > NEGLIGIBLE and evidence.half_width < WIDEST):
        return Viscosity(Verdict.NOT_IDENTIFIABLE, _wide_interval_reason(evidence, problem))
    if found.viscosity <= 0:
        return Viscosity(
            Verdict.POOR_FIT,
            "The best viscosity is negative: the flow gains energy. Check the order of the frames, "
            "the signs of velocity and pressure, and whether a force drives the fluid.",
        )
    return None


def _parallel_reason(problem: Problem) -> str:
    pipe = "A pipe's mid-plane fits the planar equation exactly, at twice the true viscosity."
    if problem.has_pressure:
        return f"The flow is parallel. {pipe} If it lies between wide plates, give planar=true."
    return (
        "The flow is parallel, so an unknown pressure gradient absorbs its steady viscous force. "
        f"Measure the pressure, or a flow with eddies. {CHANNEL_ADVICE} "
        "If it is unsteady and truly planar, give planar=true."
    )


def _poor_fit_reason(found: Estimate, problem: Problem) -> str:
    causes = ["one plane of a 3D flow"] * (problem.dimensions == 2)
    if problem.equation.strouhal > SHORT:
        causes += ["a record too short for the flow to change (record for longer), or a wrong dt"]
    elif problem.equation.strouhal:
        causes += ["fields too far apart, or a wrong dt or field_interval"]
    else:
        causes += [
            "one snapshot or the mean of an unsteady flow (record it, and give field_interval)"
        ]
    causes += ["a wrong density or pressure unit (try use_pressure=false)"] * problem.has_pressure
    causes += ["a body force", "a grid too coarse for the flow"]
    causes += ["more detail than the network holds (try --env=thorough, or a smaller region)"]
    return (
        f"The data would have to change by {max(found.misfit, found.unresolved):.1%} of their "
        "spread to be a laminar flow that the network can follow: too much beside the "
        f"{found.signal:.1%} that viscosity accounts for. Likely causes: {'; '.join(causes)}."
    )


def _wide_interval_reason(evidence: Evidence, problem: Problem) -> str:
    of_data = TWO_SIDED_95 * math.hypot(*evidence.of_data.values())
    if evidence.estimate.signal > NEGLIGIBLE and of_data < WIDEST:
        return (
            f"The networks have not settled on a viscosity to within {WIDEST:.0%}, though the data "
            "may allow it. Train for longer, with --env=thorough or more pinn.steps, or give a "
            "smaller region."
        )
    ways = ["a slower or smaller flow with eddies", "more and finer vectors"]
    ways += ["a longer record" if problem.equation.strouhal else "its change over time"]
    ways += ["the pressure too"] * (not problem.has_pressure)
    return (
        f"The data do not fix the viscosity to within {WIDEST:.0%}: the viscous force is absent, "
        "below their errors, unresolved, or absorbed by the pressure. "
        f"Measure {', or '.join(ways)}. If the report's misfit is still falling at the last step, "
        "first try --env=thorough."
    )

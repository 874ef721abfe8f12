"""What is likely wrong with an experiment that fits the equation poorly, or says little."""

import math

from flowfit.fields.results import TWO_SIDED_95
from flowfit.inference.viscosity.fit import Fit
from flowfit.inference.viscosity.fluid import UNSEEN_FRICTION, WIDEST, Rheology
from flowfit.inference.viscosity.regression import MISSED
from flowfit.pinn.problem import Problem

SHORT = 20.0
"""At this Strouhal number the eddies move by only a twentieth of the view during the record."""
ROUGH = 0.1
"""A window is too large to correct for if the next term is this fraction of the correction."""
STEADY_CLOCK = 2e-3
"""Fields whose speeds flicker by less than this fraction show no jitter."""


def _marks(fluid: Rheology, problem: Problem) -> list[str]:
    """Return the faults that have left a mark of their own in the data."""
    best, surveys = fluid.best, fluid.best.evidence.surveys
    divergence, flicker = (
        max(getattr(s, name) for s in surveys) for name in ("divergence", "flicker")
    )
    marks = {
        "PIV windows too large for these eddies": best.roughness > ROUGH,
        f"timing jitter (whole fields flicker in speed by {flicker:.1%})": flicker
        > max(best.misfit / 3, STEADY_CLOCK),
        f"motion out of the plane (the divergence is {divergence:.1%} of the gradient)": (
            problem.dimensions == 2 and divergence > max(best.excess / 2, 2 * best.noise)
        ),
    }
    return [cause for cause, seen in marks.items() if seen]


def also_seen(fluid: Rheology, problem: Problem) -> str:
    """Return a sentence to append on such faults, or nothing."""
    seen = "; ".join(_marks(fluid, problem))
    return f" They also show {seen}." if seen else ""


def why_poor(fluid: Rheology, problem: Problem) -> str:
    """Return how far the data are from obeying the equation, and the likely causes."""
    evidence, causes = fluid.best.evidence, _marks(fluid, problem)
    missed, unsteady = evidence.rms("unresolved"), problem.equation.strouhal > 0
    suspects = {
        "a record too short for the flow to change (record for longer), or a wrong dt": (
            problem.equation.strouhal > SHORT
        ),
        "one snapshot or the mean of an unsteady flow (record it, and give field_interval)": (
            not unsteady
        ),
        "fields too far apart in time": evidence.rms("between_fields") > fluid.best.excess / 10,
        "noise that overlapping PIV windows share (give several fields)": (
            problem.widest_window and not (unsteady or problem.twinned)
        ),
        "more detail than the points resolve": missed > fluid.best.excess,
        "a force on the fluid, such as buoyancy from a temperature gradient": True,
        "a tilted camera": not problem.has_pressure,
        "a wrong dt or field_interval": unsteady,
        "a wrong density or pressure unit (try use_pressure=false)": problem.has_pressure,
        "a coarse mesh": problem.has_pressure,
    }
    causes += [cause for cause, possible in suspects.items() if possible]
    return (
        f"The data would have to change by {max(fluid.best.misfit, missed):.1%} of their spread to "
        f"obey the equation: too much beside the {fluid.signal:.1%} that viscosity accounts for. "
        f"Likely causes, in order: {'; '.join(causes)}."
    )


def why_wide(fit: Fit, fluid: Rheology, errors: dict[str, float]) -> str:
    """Return what to do about an interval that is too wide, from its relative `errors`."""
    problem = fit.pieces[0].problem
    of_data = TWO_SIDED_95 * math.hypot(
        *(e for k, e in errors.items() if k not in (MISSED, UNSEEN_FRICTION))
    )
    if of_data < WIDEST and MISSED in errors and fit.curves:
        return (
            f"The networks have not settled on a viscosity to within {WIDEST:.0%}, though the data "
            "may allow it. Train for longer, with --env=thorough or more pinn.steps."
        )
    ways = ["a slower or smaller flow with eddies", "more and finer vectors"]
    ways += ["a longer record" if problem.equation.strouhal else "its change over time"]
    ways += ["the pressure too"] * (not problem.has_pressure)
    return (
        f"The data do not fix the viscosity to within {WIDEST:.0%}: the viscous force is absent, "
        f"below their errors, unresolved, or absorbed by the pressure. "
        f"Measure {', or '.join(ways)}.{also_seen(fluid, problem)}"
    )

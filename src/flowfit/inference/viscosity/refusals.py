"""Why the momentum equation gives no viscosity, with the likely cause and the way out."""

import math

import numpy as np

from flowfit.fields.results import TWO_SIDED_95, Verdict, Viscosity
from flowfit.inference.viscosity.causes import also_seen, why_poor, why_wide
from flowfit.inference.viscosity.evidence import CHANCE, FRICTION, Evidence
from flowfit.inference.viscosity.fit import LOST, Fit
from flowfit.inference.viscosity.fluid import UNSEEN_FRICTION, WIDEST, Rheology
from flowfit.inference.viscosity.regression import BEYOND_DOUBT, Regression
from flowfit.pinn.problem import Problem

POOR = 0.15
"""The equation does not hold if its unexplained misfit exceeds this share of the viscous signal."""
NEGLIGIBLE = 1e-3
"""A signal or misfit below this fraction of the velocity's spread may be the fit's own error."""
MOSTLY_NOISE = 0.5
"""Vectors are no flow if a fit leaves more than this share of their mean square."""
PRESSURE_DRIVEN = 0.7
"""In a pipe the pressure supplies at least this share of ν. In a round vortex it supplies none."""
DRIFT = 0.1
"""Pieces contradict each other if their viscosities differ beyond doubt, and by this fraction."""

CHANNEL_ADVICE = "In a microchannel, measure the pressure drop and give channel.*."


def is_poor(fluid: Rheology) -> bool:
    """Say whether the data depart from the equation by too much beside the viscous force."""
    best = fluid.best
    unexplained = math.sqrt(max(best.excess**2 - (CHANCE**2 - 1) * best.noise**2, 0))
    missed = best.evidence.rms("unresolved") ** 2
    return max(unexplained, missed) > max(POOR * fluid.signal, NEGLIGIBLE)


def refusal(fit: Fit, fluid: Rheology | None, planar: bool) -> Viscosity | None:
    """Return the first reason that there is against a number. Without test fields no `fluid` is."""
    evidence, problem = fit.evidence, fit.pieces[0].problem
    assert evidence is not None
    velocity = problem.values[:, :-1]
    if (
        fluid
        and velocity.any()
        and evidence.rms("scatter") ** 2 > MOSTLY_NOISE * np.mean(velocity**2)
    ):
        return Viscosity(
            Verdict.POOR_FIT,
            "No smooth flow explains even half of these vectors: they are noise, or too far apart "
            "to follow the flow. Check them, or record finer fields with a shorter field_interval.",
        )
    if not planar and _is_parallel(evidence, fluid):
        return Viscosity(Verdict.NOT_IDENTIFIABLE, _parallel(problem))
    if fluid is None:
        return Viscosity(
            Verdict.NOT_IDENTIFIABLE,
            "The fluid is nowhere wide enough, in points, to test the equation. Measure at least "
            "a dozen points across it, or give only its wider parts.",
        )
    value, errors = fluid.errors(float(evidence.rates([0.5])[0]))
    own = TWO_SIDED_95 * math.hypot(*(e for k, e in errors.items() if k != UNSEEN_FRICTION))
    wide = not (fluid.signal > NEGLIGIBLE and own < WIDEST)
    if (wide or is_poor(fluid)) and all(witness.creeping for witness in evidence.witnesses):
        return Viscosity(
            Verdict.NOT_IDENTIFIABLE,
            "This is a creeping flow: its viscous force is a pure gradient, which the unknown "
            "pressure absorbs, so any large viscosity fits. Measure the pressure. "
            + CHANNEL_ADVICE,
        )
    if is_poor(fluid):
        return Viscosity(Verdict.POOR_FIT, why_poor(fluid, problem))
    if wide:
        return Viscosity(Verdict.NOT_IDENTIFIABLE, why_wide(fit, fluid, errors))
    joint = fluid.with_friction
    if value <= 0 or (
        joint
        and -joint.coefficient(FRICTION) > 2 * BEYOND_DOUBT * joint.error(joint.gradient(FRICTION))
    ):
        return Viscosity(
            Verdict.POOR_FIT,
            f"The best {'viscosity' if value <= 0 else 'friction'} is negative: the flow gains "
            "energy. Check the order of the frames, the signs of velocity and pressure, and "
            "whether a force drives the fluid.",
        )
    if not TWO_SIDED_95 * math.hypot(*errors.values()) < WIDEST:
        return Viscosity(
            Verdict.NOT_IDENTIFIABLE,
            "These eddies are of too nearly one size, for their errors, to tell viscosity from "
            "friction with a floor or the air: both slow them alike. Give friction=0 if nothing "
            "rubs on the flow, or its known value in 1/s. Or measure eddies of several sizes."
            + also_seen(fluid, problem),
        )
    return _drift(fluid.best)


def _is_parallel(evidence: Evidence, fluid: Rheology | None) -> bool:
    """Say whether the plane could be the mid-plane of a pipe, straight or bent."""
    if fluid and evidence.rms("unresolved") > LOST:
        return False
    driven = fluid is not None and fluid.best.pressure_share() > PRESSURE_DRIVEN
    return all(seen.straight or (seen.developed and driven) for seen in evidence.surveys)


def _drift(pooled: Regression) -> Viscosity | None:
    if len(pooled.evidence.witnesses) < 2:
        return None
    model = pooled.fixed_model()
    for witness in pooled.evidence.witnesses:
        own = Regression(pooled.evidence.only(witness), model)
        apart = abs(own.parameters[0] - pooled.parameters[0])
        if apart > max(2 * BEYOND_DOUBT * own.error(own.unit(0)), DRIFT * pooled.parameters[0]):
            return Viscosity(
                Verdict.POOR_FIT,
                f"One piece of the record gives a viscosity {apart / pooled.parameters[0]:.0%} "
                "from that of the whole, far beyond its errors. The temperature, the fluid or the "
                "timing may have changed. Measure the parts of the record one by one.",
            )
    return None


def _parallel(problem: Problem) -> str:
    pipe = "A pipe's mid-plane fits the planar equation exactly, at twice the true viscosity."
    if problem.has_pressure:
        return f"The flow is parallel. {pipe} If it lies between wide plates, give planar=true."
    return (
        "The flow is parallel, so an unknown pressure gradient absorbs its steady viscous force. "
        f"Measure the pressure, or a flow with eddies. {CHANNEL_ADVICE} "
        "If it is unsteady and truly planar, give planar=true."
    )

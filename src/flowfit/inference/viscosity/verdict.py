"""From a fit to a viscosity with an interval, to a flow curve, or to the reason for neither."""

from dataclasses import replace

import numpy as np
import xarray as xr

from flowfit.fields.results import TWO_SIDED_95, Verdict, Viscosity
from flowfit.inference.channel.measure import profile_viscosity
from flowfit.inference.rheology import with_laws
from flowfit.inference.viscosity.evidence import FRICTION, Evidence
from flowfit.inference.viscosity.fit import Experiment, Fit
from flowfit.inference.viscosity.fluid import SLIGHT, Rheology, fluid_of
from flowfit.inference.viscosity.reading import read
from flowfit.inference.viscosity.refusals import CHANNEL_ADVICE, refusal
from flowfit.inference.viscosity.regression import Regression

CIRCULAR = 0.05
"""The answer may move by this much when the viscosity assumed in deriving a pressure is doubled."""
FEWEST_RATES = 8
"""A flow curve needs a usable band at this many of its rates."""
ASSUMED_FOR_PRESSURE = "viscosity assumed for the pressure"
BEADS_ADVICE = (
    "If the tracers are beads of a few micrometres or less, their Brownian motion gives the "
    "viscosity: add beads.diameter and temperature, or use --pipeline=brownian."
)
NO_CURVE = Viscosity(
    Verdict.POOR_FIT,
    "The viscosity is not constant, but these data give no curve of it against the shear rate. "
    "It may vary with the temperature or the composition, or the data are too noisy.",
)


def conclude(experiment: Experiment, fit: Fit) -> Viscosity:
    """Return the verdict, with its assumptions and any numbers."""
    attrs = experiment.samples.attrs
    if not fit.pieces and fit.data.objection:
        answer = fit.data.objection
    elif fit.evidence is None:
        answer = profile_viscosity(experiment.samples, experiment.channel, experiment.density)
    else:
        answer = fit.data.objection or _by_momentum(experiment, fit, fit.evidence)
        answer = replace(answer, assumptions=_assumptions(experiment, fit, answer))
    if attrs.get("varying_viscosity") and answer.verdict is Verdict.IDENTIFIED:
        answer = replace(NO_CURVE, assumptions=answer.assumptions, method=answer.method)
    if "window" in attrs and answer.verdict in (Verdict.NOT_IDENTIFIABLE, Verdict.POOR_FIT):
        answer = replace(answer, reason=f"{answer.reason} {BEADS_ADVICE}")
    assumed = tuple(attrs.get("assumed", "").splitlines())
    return replace(answer, assumptions=(*assumed, *answer.assumptions), assumed=assumed)


def fluid_in(experiment: Experiment, evidence: Evidence) -> Rheology | None:
    """Return the simplest fluid that fits, or None where the equation could not be tested."""
    if not evidence.witnesses:
        return None
    varying = bool(experiment.samples.attrs.get("varying_viscosity"))
    return fluid_of(evidence, experiment.known_friction, varying)


def _by_momentum(experiment: Experiment, fit: Fit, evidence: Evidence) -> Viscosity:
    moved = 0.0
    if fit.control is not None:
        doubled, first = (read(e, experiment.known_friction) for e in (fit.control, evidence))
        moved = abs(doubled.viscosity / first.viscosity - 1)
        if not moved <= CIRCULAR:
            return Viscosity(
                Verdict.NOT_IDENTIFIABLE,
                f"The answer moves by {moved:.0%} when the viscosity assumed in deriving the "
                "pressure is doubled: the fit hands the assumption back. Measure the pressure, or "
                f"fit the velocity alone with pinn.derive_pressure=false. {CHANNEL_ADVICE}",
            )
    fluid = fluid_in(experiment, evidence)
    if refused := refusal(fit, fluid, experiment.planar):
        return refused
    assert fluid is not None
    value, parts = fluid.errors(float(evidence.rates([0.5])[0]))
    parts |= {ASSUMED_FOR_PRESSURE: moved} if moved else {}
    answer = _curve(fluid) if fluid.best.model.degree else _constant(fluid, value, parts)
    if answer.verdict is Verdict.POOR_FIT:
        return answer
    answer = replace(answer, parts=parts, sensitivity=_sensitivity(fit.data.samples, fluid.best))
    if fluid.found_friction:
        friction = fluid.best.coefficient(FRICTION)
        margin = TWO_SIDED_95 * fluid.best.error(fluid.best.gradient(FRICTION))
        answer = replace(
            answer, friction=friction, friction_interval=(friction - margin, friction + margin)
        )
    if (density := experiment.density) is None or answer.interval is None:
        return answer
    low, high = answer.interval
    return replace(
        answer, dynamic_viscosity=density * value, dynamic_interval=(density * low, density * high)
    )


def _constant(fluid: Rheology, value: float, parts: dict[str, float]) -> Viscosity:
    margin, sloped = TWO_SIDED_95 * float(np.linalg.norm(list(parts.values()))), fluid.sloped
    variation = 2 * (abs(sloped.parameters[1]) + TWO_SIDED_95 * sloped.error(sloped.unit(1)))
    low, high = fluid.best.evidence.rates([0.05, 0.95])
    limit = (
        f"by less than {max(variation, SLIGHT):.0%}" if variation < 1 else "by an unknown amount"
    )
    return Viscosity(
        Verdict.IDENTIFIED,
        "The data obey the momentum equation, and feel its viscous term well above their errors. "
        f"Over their shear rates, {low:.3g} to {high:.3g} 1/s, the viscosity varies {limit}.",
        kinematic_viscosity=value,
        interval=(value * (1 - margin), value * (1 + margin)),
    )


def _curve(fluid: Rheology) -> Viscosity:
    curve = fluid.curve()
    values = curve["kinematic_viscosity"]
    if len(values) < FEWEST_RATES or (
        max(curve["low"]) < min(curve["high"]) and np.ptp(values) < SLIGHT * values[0]
    ):
        return NO_CURVE
    return Viscosity(
        Verdict.NON_NEWTONIAN,
        f"The fluid {'thins' if values[-1] < values[0] else 'thickens'} with shear: the data obey "
        "the momentum equation only with a viscosity that depends on the shear rate.",
        flow_curve=with_laws(curve, "kinematic_viscosity"),
    )


def _assumptions(experiment: Experiment, fit: Fit, answer: Viscosity) -> tuple[str, ...]:
    samples = fit.data.samples
    kind = "three-dimensional" if "z" in samples else "planar"
    steady = "" if "t" in samples else "steady, "
    fluid = "depends on the shear rate alone" if answer.flow_curve else "is constant"
    friction: tuple[str, ...] = ()
    if experiment.friction is not None:
        friction = (f"The friction is {experiment.friction:g} 1/s, as given.",)
    elif answer.parts and answer.friction is None and "z" not in samples:
        friction = ("No friction with a floor was found.",)
    return (
        f"The flow is {steady}laminar, incompressible and {kind}.",
        f"The density is constant, the viscosity {fluid}, and no body force acts.",
        *friction,
    )


def _sensitivity(samples: xr.Dataset, best: Regression) -> dict[str, float]:
    """ν is a length times a speed where inertia balances it, and p·length/speed where p does."""
    given = {}
    if friction := best.model.friction:
        more = Regression(best.evidence, replace(best.model, friction=1.01 * friction))
        given["friction"] = round(100 * float(more.parameters[0] / best.parameters[0] - 1), 2)
    if "window" in samples.attrs:
        return {"pixel_size": 2.0, "dt": -1.0} | given
    share = round(best.pressure_share(), 2) if "p" in samples else 0.0
    scales = {"length": 1.0, "velocity": round(1 - 2 * share, 2)}
    if applied := samples.attrs.get("calibrated_by", "").split():
        settings = {"pixel_size": sum(scales.values()), "dt": -scales["velocity"]}
        scales = {name: settings[name] for name in applied}
    return scales | ({"pressure": share, "density": -share} if "p" in samples else {}) | given

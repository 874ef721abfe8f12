"""Which fluid the evidence shows: one viscosity or a flow curve, with friction or without."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from flowfit.fields.geometry.grid import Array
from flowfit.fields.results import TWO_SIDED_95
from flowfit.inference.viscosity.evidence import FRICTION, Evidence
from flowfit.inference.viscosity.regression import (
    BEYOND_DOUBT,
    NOISE,
    Regression,
    regress,
)

SLIGHT = 0.02
"""A viscosity that varies by less than this over the data's shear rates counts as constant."""
CERTAIN = 4.0
"""A fluid is called non-Newtonian if its slope is this many standard errors from zero. A slope
that is only likely widens the interval instead."""
HIGHEST_DEGREE = 4
"""log ν is a polynomial in log γ̇, of the lowest degree from 2 to this that the data accept."""
CURVE_POINTS = 25
WIDEST = 0.25
"""An interval of a larger relative half-width than this is no answer."""
UNSEEN_FRICTION = "friction that cannot be ruled out"
LIKELY_SLOPE = "likely change with the shear rate"


@dataclass(frozen=True)
class Rheology:
    """The `best` model. `with_friction` is the same with friction fitted, where that was neither
    `found` nor ruled out, and the interval must allow for it. `sloped` lets ν vary in any case.
    """

    best: Regression
    sloped: Regression
    found_friction: bool = False
    with_friction: Regression | None = None

    @property
    def signal(self) -> float:
        """The change to the data, over their spread, that would explain the viscous force away."""
        alone = Regression(self.best.evidence, replace(self.best.fixed_model(), degree=0))
        return float(abs(self.best.parameters[0]) / alone.leverage(alone.unit(0)))

    def errors(self, rate: float) -> tuple[float, dict[str, float]]:
        """Return ν at a shear rate, and its relative standard errors by source."""

        def at(regression: Regression) -> tuple[float, Array]:
            values, gradients = regression.viscosity(np.array([rate]))
            return float(values[0]), gradients[0]

        value, gradient = at(self.best)
        errors = self.best.errors(gradient)
        if not self.best.model.degree and _certainty(self.sloped, 1) > BEYOND_DOUBT:
            errors[LIKELY_SLOPE] = abs(value * float(self.sloped.parameters[1])) / TWO_SIDED_95
        own = math.hypot(*errors.values())
        if self.with_friction is not None:
            other, gradient = at(self.with_friction)
            # Friction can only lower ν. A fit that wants less than none shows a driving force.
            reach = max(
                value - other + TWO_SIDED_95 * self.with_friction.error(gradient), other - value
            )
            errors[UNSEEN_FRICTION] = math.sqrt(max((reach / TWO_SIDED_95) ** 2 - own**2, 0))
        return value, {
            k: error / (abs(value) or math.nan) for k, error in errors.items() if error > 0
        }

    def half_width(self, rate: float) -> float:
        """Return the relative half-width of the 95% interval at a shear rate."""
        return TWO_SIDED_95 * math.hypot(*self.errors(rate)[1].values())

    def curve(self) -> dict[str, Any]:
        """Return ν and its band at the rates that the data hold, where the band is an answer."""
        evidence, model = self.best.evidence, self.best.model
        lowest, highest = evidence.rates([0.05, 0.95])
        rates = np.geomspace(lowest, highest, CURVE_POINTS)
        values = self.best.viscosity(rates)[0]
        finer = Regression(evidence, replace(model, degree=model.degree + 1)).viscosity(rates)[0]
        margins = np.hypot([self.half_width(rate) for rate in rates], finer / values - 1)
        columns = {
            "shear_rate": rates,
            "kinematic_viscosity": values,
            "low": values * (1 - margins),
            "high": values * (1 + margins),
        }
        return {name: column[margins < WIDEST].tolist() for name, column in columns.items()}


def fluid_of(evidence: Evidence, friction: float | None, varying: bool) -> Rheology:
    """Return the simplest fluid that the evidence accepts.

    A `friction` of None is tested. A solver's export has none unless the data show it, and one
    that is `varying` has no constant viscosity.
    """
    sloped = _sloped(evidence, friction)
    degree = 0
    if varying or (_certainty(sloped, 1) > CERTAIN and 2 * abs(sloped.parameters[1]) > SLIGHT):
        degree = 2
        while (
            degree < HIGHEST_DEGREE
            and _certainty(regress(evidence, degree + 1, friction), degree + 1) > BEYOND_DOUBT
        ):
            degree += 1
    if friction is not None:
        return Rheology(regress(evidence, degree, friction), sloped)
    joint = regress(evidence, degree, None)
    if joint.shows(FRICTION):
        return Rheology(joint, sloped, found_friction=True)
    if evidence.solver:
        return Rheology(regress(evidence, degree, 0.0), sloped)
    by_noise = joint.errors(joint.gradient(FRICTION))[NOISE]
    likely = joint.coefficient(FRICTION) > 1.5 * by_noise
    return Rheology(
        joint if likely else regress(evidence, degree, 0.0), sloped, with_friction=joint
    )


def may_vary(evidence: Evidence, friction: float | None) -> bool:
    """Say whether the viscosity is likely to change with the shear rate."""
    return bool(evidence.witnesses) and _certainty(_sloped(evidence, friction), 1) > BEYOND_DOUBT


def _sloped(evidence: Evidence, friction: float | None) -> Regression:
    """Friction and thinning can pass for each other, so a slope must survive both ways."""
    sloped = regress(evidence, 1, friction)
    if friction is not None or sloped.shows(FRICTION):
        return sloped
    return min(sloped, regress(evidence, 1, 0.0), key=lambda one: _certainty(one, 1))


def _certainty(regression: Regression, parameter: int) -> float:
    """Return how many standard errors a parameter lies from zero."""
    return float(
        abs(regression.parameters[parameter]) / regression.error(regression.unit(parameter))
    )

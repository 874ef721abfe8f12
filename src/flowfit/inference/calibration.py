"""The part of a viscosity's interval that comes from settings given with an uncertainty."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from flowfit.fields.results import TWO_SIDED_95, Viscosity
from flowfit.fields.units import Uncertain

PART = "calibration of "
"""The part of an interval that an uncertain setting adds is named by this and the setting."""


def sensitivities(viscosity: Viscosity) -> tuple[Mapping[str, float], Mapping[str, float]]:
    """Return those of ν and of μ = ρν. The momentum equation measures ν, and other methods μ."""
    measured, kinematic = viscosity.sensitivity, viscosity.method == "momentum"
    converted = {**measured, "density": measured.get("density", 0) + (1 if kinematic else -1)}
    return (measured, converted) if kinematic else (converted, measured)


def calibrated(viscosity: Viscosity, settings: Mapping[str, Any]) -> Viscosity:
    """Return `viscosity` with wider intervals, and a part for each of the `Uncertain` `settings`.

    Settings go by the names in `sensitivity`, and their errors are taken as independent.
    """
    if not viscosity.sensitivity:
        return viscosity
    errors = {name: s.relative for name, s in settings.items() if isinstance(s, Uncertain)}
    measured = viscosity.sensitivity
    of_nu, of_mu = sensitivities(viscosity)

    def margin(sensitivity: Mapping[str, float]) -> float:
        return TWO_SIDED_95 * math.hypot(*(sensitivity.get(n, 0) * e for n, e in errors.items()))

    curve = viscosity.flow_curve
    if curve:
        kinematic = "kinematic_viscosity" in curve
        values = curve["kinematic_viscosity" if kinematic else "dynamic_viscosity"]
        rows, added = (
            zip(values, curve["low"], curve["high"], strict=True),
            margin(of_nu if kinematic else of_mu),
        )
        low, high = zip(*(_wider(value, ends, added) for value, *ends in rows), strict=True)
        curve = curve | {"low": list(low), "high": list(high)}
    parts = {PART + n: abs(measured[n]) * e for n, e in errors.items() if measured.get(n)}
    exact = [name for name, change in measured.items() if change and name not in errors]
    left_out = f"The interval takes as exact: {', '.join(exact)}."
    # A friction is a rate, which only the clock's calibration moves.
    of_rate = margin({"dt": 1.0})
    return replace(
        viscosity,
        interval=_wider(viscosity.kinematic_viscosity, viscosity.interval, margin(of_nu)),
        dynamic_interval=_wider(
            viscosity.dynamic_viscosity, viscosity.dynamic_interval, margin(of_mu)
        ),
        friction_interval=_wider(viscosity.friction, viscosity.friction_interval, of_rate),
        flow_curve=curve,
        parts=viscosity.parts | parts,
        assumptions=(*viscosity.assumptions, *[left_out] * bool(exact)),
    )


def _wider(value: float | None, ends: Any, margin: float) -> Any:
    """Return the interval `ends` about `value`, with a relative half-width added in quadrature."""
    if value is None or ends is None or not margin:
        return ends
    below, above = (math.hypot(end - value, margin * value) for end in ends)
    return max(value - below, 0.0), value + above

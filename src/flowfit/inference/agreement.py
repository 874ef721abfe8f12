"""One answer from two methods, each of which is a check on the other."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from flowfit.fields.results import TWO_SIDED_95, Verdict, Viscosity
from flowfit.fields.units import Uncertain
from flowfit.inference.calibration import PART, sensitivities

APART = 3.0
"""Two methods disagree if they lie this many standard errors of their difference apart."""
NAMES = {"momentum": "momentum equation", "channel": "channel's pressure drop"}


def combined(flow: Viscosity, beads: Viscosity | None, settings: Mapping[str, Any]) -> Viscosity:
    """Return the narrower of two `calibrated` answers, with both as its `methods`.

    `settings` are those of the calibration, which moves the two by different amounts.
    """
    if beads is None:
        return flow
    return replace(
        _leading(flow, beads, settings), methods={flow.method: flow, beads.method: beads}
    )


def _leading(flow: Viscosity, beads: Viscosity, settings: Mapping[str, Any]) -> Viscosity:
    if flow.verdict is Verdict.NON_NEWTONIAN:
        return flow
    if beads.verdict is not Verdict.IDENTIFIED:
        if flow.verdict is Verdict.IDENTIFIED:
            return flow
        return replace(flow, reason=f"{flow.reason} The beads give none either. {beads.reason}")
    if flow.verdict is not Verdict.IDENTIFIED:
        return beads
    narrower = min(flow, beads, key=lambda answer: math.hypot(*answer.parts.values()))
    if not (flow.dynamic_viscosity and beads.dynamic_viscosity):
        unchecked = " The two methods cannot be compared without a density."
        return replace(narrower, reason=narrower.reason + unchecked)
    ratio = beads.dynamic_viscosity / flow.dynamic_viscosity
    error = _error_of_ratio(flow, beads, settings)
    if abs(math.log(ratio)) <= APART * error:
        return narrower
    return Viscosity(
        Verdict.POOR_FIT,
        f"The beads give {ratio:.2f} times the viscosity that the {NAMES[flow.method]} gives, "
        f"where their errors allow ±{TWO_SIDED_95 * error:.1%}. Check beads.diameter, temperature, "
        "the distance from the wall, and the calibration of both.",
        assumptions=(*flow.assumptions, *beads.assumptions),
        method=narrower.method,
    )


def _error_of_ratio(flow: Viscosity, beads: Viscosity, settings: Mapping[str, Any]) -> float:
    own = [e for a in (flow, beads) for name, e in a.parts.items() if not name.startswith(PART)]
    of_flow, of_beads = (sensitivities(answer)[1] for answer in (flow, beads))
    shared = [
        (of_beads.get(name, 0) - of_flow.get(name, 0)) * value.relative
        for name, value in settings.items()
        if isinstance(value, Uncertain)
    ]
    return math.hypot(*own, *shared)

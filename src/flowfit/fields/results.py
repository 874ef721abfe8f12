"""The answer of a viscosity measurement."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

TWO_SIDED_95 = 1.96
"""A 95% interval reaches this many standard errors to each side."""


class Verdict(StrEnum):
    """Whether the data determine the viscosity."""

    IDENTIFIED = "identified"
    NOT_IDENTIFIABLE = "not_identifiable"
    POOR_FIT = "poor_fit"
    NON_NEWTONIAN = "non_newtonian"


@dataclass(frozen=True)
class Viscosity:
    """A verdict with its reason and, only where it is `IDENTIFIED`, the numbers.

    `kinematic_viscosity` and its 95% `interval` are in m²/s, the dynamic ones in Pa·s. `parts` are
    the relative standard errors behind them, by source. `sensitivity` maps a setting to the per
    cent by which the answer moves when that setting is 1% larger. Where two methods were tried,
    `methods` holds the answer of each. `friction` is in 1/s. A fluid that is `NON_NEWTONIAN` has a
    `flow_curve` in place of the numbers. What is `assumed` about the source, such as its units,
    stands among the `assumptions` and in the answer's own sentence.
    """

    verdict: Verdict
    reason: str
    kinematic_viscosity: float | None = None
    interval: tuple[float, float] | None = None
    dynamic_viscosity: float | None = None
    dynamic_interval: tuple[float, float] | None = None
    assumptions: tuple[str, ...] = ()
    sensitivity: dict[str, float] = field(default_factory=dict)
    method: Literal["momentum", "channel", "brownian"] = "momentum"
    parts: dict[str, float] = field(default_factory=dict)
    diffusivity: float | None = None
    friction: float | None = None
    friction_interval: tuple[float, float] | None = None
    flow_curve: dict[str, Any] | None = None
    assumed: tuple[str, ...] = ()
    methods: dict[str, "Viscosity"] = field(default_factory=dict)

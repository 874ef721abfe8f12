"""The answer of a viscosity measurement."""

from dataclasses import dataclass, field
from enum import StrEnum


class Verdict(StrEnum):
    """Whether the data determine the viscosity."""

    IDENTIFIED = "identified"
    NOT_IDENTIFIABLE = "not_identifiable"
    POOR_FIT = "poor_fit"


@dataclass(frozen=True)
class Viscosity:
    """A verdict with its reason and, only where it is `IDENTIFIED`, the numbers.

    `kinematic_viscosity` and its 95% `interval` are in m²/s, the dynamic ones in Pa·s. Calibration
    lies outside the intervals: `sensitivity` maps a setting to the per cent by which the answer
    moves when that setting is 1% larger.
    """

    verdict: Verdict
    reason: str
    kinematic_viscosity: float | None = None
    interval: tuple[float, float] | None = None
    dynamic_viscosity: float | None = None
    dynamic_interval: tuple[float, float] | None = None
    assumptions: tuple[str, ...] = ()
    sensitivity: dict[str, float] = field(default_factory=dict)

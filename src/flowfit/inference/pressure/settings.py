"""The fluid, and how hard the solver works. No smoothing and no boundary is set anywhere."""

from dataclasses import dataclass
from math import inf

from flowfit.fields.errors import FlowfitError
from flowfit.fields.ranges import check_ranges

MOSTLY_ERROR = 0.5
"""From this uncertainty on, over the pressure's own variation, a pressure is no result."""


@dataclass(frozen=True)
class Fluid:
    """Kinematic `viscosity`, `density`, and a shallow layer's `friction` on its floor, in SI."""

    viscosity: float
    density: float
    friction: float = 0.0

    def __post_init__(self) -> None:
        for name in ("viscosity", "density"):
            if not 0 < (value := getattr(self, name) or 0) < inf:
                raise FlowfitError(f"{name}={value} must be a number above zero.")
        check_ranges(self, "", friction=(0, inf))


@dataclass(frozen=True)
class Effort:
    """Steps of conjugate gradients, the equations' weight beside the data's, draws of the error,
    and passes of Gauss and Newton's method."""

    steps: int
    strength: float
    draws: int
    passes: int


@dataclass(frozen=True)
class PressureSettings:
    """`effort` multiplies the solver's steps, and the draws from which the uncertainty follows."""

    effort: int = 1

    def __post_init__(self) -> None:
        check_ranges(self, "pressure", effort=(1, 10))

    def for_window(self, fields: int) -> Effort:
        """Few fields hold few samples of the error, so they get more draws."""
        return Effort(16 * self.effort, 20.0, self.effort * max(1, 8 // fields), 1)

    def for_steady(self, nodes: int) -> Effort:
        """A steady field has no neighbours in time to lean on, and leans on the equations."""
        steps = self.effort * min(max(4_000_000 // nodes, 30), 200)
        return Effort(steps, min((steps / 6) ** 2, 100.0), 6, 3)


DEFAULTS = PressureSettings()

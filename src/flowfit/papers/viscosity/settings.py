"""Settings of the temporal-consistency paper's studies."""

from dataclasses import dataclass
from typing import Literal

from flowfit.fields.errors import FlowfitError
from flowfit.fields.ranges import check_ranges

LIMITS = {
    "time_steps": (1e-4, 1.0),
    "slices": (2, 1000),
    "noises": (0.0, 1.0),
    "points": (50, 200_000),
    "dimensions": (2, 3),
    "effort": (1e-3, 100),
}


@dataclass(frozen=True)
class ViscosityStudySettings:
    """`conf/base/parameters_pinn.yml` explains each setting."""

    time_steps: tuple[float, ...] = (0.01, 0.02, 0.05, 0.1, 0.2)
    slices: tuple[int, ...] = (4, 8, 16)
    noises: tuple[float, ...] = (0.01, 0.05, 0.1)
    points: tuple[int, ...] = (4096, 1024, 256)
    dimensions: tuple[int, ...] = (2, 3)
    scheme: Literal["midpoint", "backward_euler"] = "backward_euler"
    effort: float = 0.25

    def __post_init__(self) -> None:
        check_ranges(self, "viscosity_studies", **LIMITS)
        for name in LIMITS:
            if getattr(self, name) == ():
                raise FlowfitError(f"viscosity_studies.{name} is empty. Give one or more values.")

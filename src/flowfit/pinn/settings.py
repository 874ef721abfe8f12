"""Settings of the physics-informed network."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

from flowfit.fields.errors import FlowfitError
from flowfit.fields.ranges import check_ranges

LIMITS = {
    "layers": (1, 32),
    "width": (4, 1024),
    "steps": (20, 10_000_000),
    "batch": (16, 65_536),
    "networks": (2, 64),
    "learning_rate": (1e-6, 1.0),
    "time_step": (1e-15, math.inf),
}
PAPER_SIZES = {
    "plane": {"layers": 8, "width": 128, "steps": 100_000},
    "volume": {"layers": 10, "width": 200, "steps": 360_000},
    "derived pressure": {"layers": 8, "width": 128, "steps": 800_000},
}
STAGES = (0.2, 0.5, 1.0)
"""Training may end after these shares of its steps."""
FEWEST_STAGED = 1500
"""A training of fewer steps than this runs to its end."""
SECONDS_PER_PRODUCT = 7e-10
"""One core's seconds for each weight, collocation point and step in 2D; 3D takes 1.5 times that."""


@dataclass(frozen=True)
class PinnSettings:
    """The network and its training. `conf/base/parameters_pinn.yml` explains each setting."""

    layers: int = 4
    width: int = 48
    steps: int = 3000
    batch: int = 256
    networks: int = 2
    activation: Literal["sine", "swish"] = "sine"
    optimizer: Literal["soap", "adam"] = "soap"
    learning_rate: float = 1.5e-2
    loss: Literal["balanced", "paper"] = "balanced"
    scheme: Literal["midpoint", "backward_euler"] = "midpoint"
    time_step: float | None = field(default=None, metadata={"unit": "s"})
    derive_pressure: bool = False
    train: Literal["when_needed", "always"] = "when_needed"

    def __post_init__(self) -> None:
        papers = [name for name in PAPER_SIZES["plane"] if getattr(self, name) == 0]
        check_ranges(self, "pinn", **{k: ends for k, ends in LIMITS.items() if k not in papers})

    @property
    def stages(self) -> tuple[int, ...]:
        """The steps after which the rate has fallen to zero, so that training may end there."""
        staged = self.optimizer == "soap" and self.loss == "balanced" and self.train != "always"
        shares = STAGES if staged and self.steps >= FEWEST_STAGED else (1,)
        return tuple(round(share * self.steps) for share in shares)

    def sized(self, dimensions: int) -> "PinnSettings":
        """Return the settings with each size that is 0 set to the paper's for such data."""
        kind = (
            "volume" if dimensions == 3 else "derived pressure" if self.derive_pressure else "plane"
        )
        layers, width, steps = (getattr(self, k) or v for k, v in PAPER_SIZES[kind].items())
        return replace(self, layers=layers, width=width, steps=steps)

    def core_hours(self, dimensions: int) -> float:
        """Return about how long one network takes on one core."""
        s = self.sized(dimensions)
        products = s.layers * s.width**2 * s.batch * s.steps * dimensions / 2
        return products * SECONDS_PER_PRODUCT / 3600


PAPER = PinnSettings(
    layers=0,
    width=0,
    steps=0,
    batch=1024,
    activation="swish",
    optimizer="adam",
    learning_rate=2.5e-3,
    loss="paper",
    scheme="backward_euler",
    train="always",
)


def check_route(settings: PinnSettings, assumed_viscosity: float | None) -> None:
    """Refuse to derive a pressure without the viscosity that it needs."""
    if settings.derive_pressure and assumed_viscosity is None:
        raise FlowfitError(
            "pinn.derive_pressure=true derives the pressure from the velocity, which takes a "
            "viscosity. Give assumed_viscosity, such as 1e-6 m^2/s for water."
        )

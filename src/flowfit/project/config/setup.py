"""The top-level settings: what the data are, and how the run is named."""

from dataclasses import dataclass, field
from math import inf
from pathlib import Path
from typing import Literal

from flowfit.fields.errors import FlowfitError
from flowfit.fields.ranges import check_ranges
from flowfit.formats.settings import FrameChoice, ReadSettings
from flowfit.inference.brownian.settings import BeadSettings, check_temperature
from flowfit.inference.channel.settings import ChannelSettings

MAX_SEED = 2**31 - 1
"""Leaves room for the offsets that are added to it, under every generator's limit."""


@dataclass(frozen=True)
class Setup(ReadSettings):
    """What a node gets for `params:setup`: in SI, and None where not given."""

    source: Path | None = None
    example: Literal["decaying_water", "microchannel"] = "decaying_water"
    study: str | None = None
    model: str | None = None
    seed: int = 0
    executor: str = "local"
    assumed_viscosity: float | None = field(default=None, metadata={"unit": "m^2/s"})
    friction: float | None = field(default=None, metadata={"unit": "1/s"})
    planar: bool = False
    temperature: float | None = field(default=None, metadata={"unit": "K"})
    exposure: float | None = field(default=None, metadata={"unit": "s"})
    beads: BeadSettings = field(default_factory=BeadSettings)
    nd2: FrameChoice = field(default_factory=FrameChoice)
    channel: ChannelSettings = field(default_factory=ChannelSettings)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_temperature(self.temperature)
        check_ranges(self, "", seed=(0, MAX_SEED), friction=(0, inf))
        if self.assumed_viscosity is not None and self.assumed_viscosity <= 0:
            raise FlowfitError(f"assumed_viscosity={self.assumed_viscosity:g} must be above 0.")
        if self.executor != "local" and ":" not in self.executor:
            raise FlowfitError(
                f"executor={self.executor} is neither local nor a Dask scheduler's address, "
                "such as tcp://head:8786."
            )

"""The settings of the group `channel`: a rectangular microchannel and its pressure drop."""

from dataclasses import dataclass, field
from typing import NamedTuple

from flowfit.fields.errors import FlowfitError
from flowfit.fields.units import Uncertain


class Channel(NamedTuple):
    """The settings of a channel that is given."""

    depth: float
    width: float
    pressure_gradient: float
    focal_height: float
    offset: float


@dataclass(frozen=True)
class ChannelSettings:
    """In SI, and all or none. `depth` is along the line of sight.

    `pressure_gradient` is the measured drop per length, `focal_height` the image plane's height
    above the floor, and `offset` the distance of the view's centre from the channel's axis.
    """

    depth: float | None = field(default=None, metadata={"unit": "m"})
    width: float | None = field(default=None, metadata={"unit": "m"})
    pressure_gradient: float | None = field(default=None, metadata={"unit": "Pa/m"})
    focal_height: float | None = field(default=None, metadata={"unit": "m"})
    offset: float | None = field(default=None, metadata={"unit": "m"})

    def __post_init__(self) -> None:
        missing = [f"channel.{name}" for name, value in vars(self).items() if value is None]
        if len(missing) == len(vars(self)):
            return
        if missing:
            raise FlowfitError(
                f"The channel model also needs {', '.join(missing)}. Give all five settings of "
                "the channel, or none."
            )
        depth, width, gradient, height, offset = self.values()
        for name, value in (("depth", depth), ("width", width)):
            if value <= 0:
                raise FlowfitError(f"channel.{name}={value:g} m is not positive.")
        if gradient == 0:
            raise FlowfitError(
                "channel.pressure_gradient=0 drives no flow. Give the measured drop."
            )
        if not 0 < height < depth:
            raise FlowfitError(
                f"channel.focal_height={height:g} m is not between the floor and the ceiling, at "
                f"channel.depth={depth:g} m. A bare number is in metres; give a unit, as in 20 um."
            )
        if abs(offset) >= width / 2:
            raise FlowfitError(
                f"channel.offset={offset:g} m puts the view's centre outside a channel of "
                f"channel.width={width:g} m. Give the distance from the axis, not from a wall."
            )

    @property
    def given(self) -> bool:
        """Whether there is a channel."""
        return self.depth is not None

    @property
    def by_name(self) -> dict[str, float | None]:
        """The settings under their full names."""
        return {f"channel.{name}": value for name, value in vars(self).items()}

    @property
    def stated_errors(self) -> dict[str, float]:
        """The standard errors that were given with its lengths, in metres."""
        lengths = {k: v for k, v in vars(self).items() if k != "pressure_gradient"}
        return {k: abs(v * v.relative) for k, v in lengths.items() if isinstance(v, Uncertain)}

    def values(self) -> Channel:
        """Return the five settings of a channel that is given."""
        return Channel(*map(float, vars(self).values()))

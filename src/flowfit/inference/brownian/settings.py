"""The settings of the group `beads`, and Stokes and Einstein's relation for such beads."""

import math
from dataclasses import dataclass, field

from flowfit.fields.errors import FlowfitError

BOLTZMANN = 1.380649e-23
DIAMETERS = (1e-9, 1e-3)
"""A bead's diameter outside these, in metres, is taken for a missing unit."""
TEMPERATURES = (150.0, 2000.0)
"""A temperature outside these, in kelvin, is taken for a missing unit."""


@dataclass(frozen=True)
class BeadSettings:
    """The beads' mean `diameter`, and the image plane's `height` above the nearest wall, in m."""

    diameter: float | None = field(default=None, metadata={"unit": "m"})
    height: float | None = field(default=None, metadata={"unit": "m"})

    def __post_init__(self) -> None:
        if self.diameter is not None and not DIAMETERS[0] <= self.diameter < DIAMETERS[1]:
            raise FlowfitError(
                f"beads.diameter={self.diameter:g} m is no size for a diffusing bead. A bare "
                "number is in metres; give a unit, as in 1 um."
            )
        if self.height is not None and not (self.diameter or 0) <= self.height < 1:
            raise FlowfitError(
                f"beads.height={self.height:g} m must be at least a bead's diameter, and under "
                "1 m. Focus farther from the wall, and give a unit, as in 20 um."
            )


def check_temperature(temperature: float | None) -> None:
    """Refuse what must be degrees Celsius or Fahrenheit, given as kelvin."""
    if temperature is not None and not TEMPERATURES[0] <= temperature <= TEMPERATURES[1]:
        raise FlowfitError(
            f"temperature={temperature:g} K is not that of a liquid. A bare number is in kelvin; "
            "give a unit, as in 23 degC."
        )


def stokes_einstein(diffusivity: float, diameter: float, temperature: float) -> float:
    """Return μ = kT / (3π d D). It gives D for μ just as well."""
    return BOLTZMANN * temperature / (3 * math.pi * diameter * diffusivity)


def wall_mobility(diameter: float, heights: tuple[float, ...]) -> float:
    """Return the diffusivity along parallel walls at these distances, over that far from any.

    Each wall adds its own drag, from Faxén's series in the radius over the distance.
    """
    ratios = [diameter / 2 / height for height in heights]
    alone = [1 - 9 / 16 * r + r**3 / 8 - 45 / 256 * r**4 - r**5 / 16 for r in ratios]
    return 1 / (1 + sum(1 / mobility - 1 for mobility in alone))

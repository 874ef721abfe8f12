"""What is known of the beads and their fluid, and Stokes and Einstein's relation for such beads."""

import math
from dataclasses import dataclass, field

from flowfit.fields.errors import FlowfitError

BOLTZMANN = 1.380649e-23
DIAMETERS = (1e-9, 1e-3)
"""A bead's diameter outside these, in metres, is taken for a missing unit."""
TEMPERATURES = (150.0, 2000.0)
"""A temperature outside these, in kelvin, is taken for a missing unit."""
EXAMPLES = {
    "beads.diameter": "1 um",
    "temperature": "23 degC",
    "dt": "40 ms",
    "pixel_size": "0.35 um",
}
"""What a viscosity needs, each with a value to show its form."""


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


@dataclass(frozen=True)
class BeadExperiment:
    """What is known of the sample, in SI. `depth` is a channel's, whose ceiling drags too."""

    beads: BeadSettings
    temperature: float | None
    dt: float | None
    pixel_size: float | None
    density: float | None = None
    exposure: float | None = None
    depth: float | None = None

    def __post_init__(self) -> None:
        check_temperature(self.temperature)
        if missing := [name for name in EXAMPLES if name not in self.calibration]:
            raise FlowfitError(
                f"A viscosity from beads needs {' and '.join(missing)}. Give "
                f"{','.join(f'{name}={EXAMPLES[name]}' for name in missing)} with your own values."
            )
        if self.exposure is not None and not 0 <= self.exposure <= 1.05 * self.calibration["dt"]:
            raise FlowfitError(
                f"exposure={self.exposure:g} s does not fit between frames that are "
                f"dt={self.dt:g} s apart. Give a unit, as in 10 ms, or leave it out."
            )

    @property
    def calibration(self) -> dict[str, float]:
        """The values that are given, by their settings' names."""
        names = ("temperature", "dt", "pixel_size", "density")
        values = {f"beads.{name}": value for name, value in vars(self.beads).items()}
        values |= {name: getattr(self, name) for name in names}
        return {name: value for name, value in values.items() if value is not None}

    def mobility(self, height_factor: float = 1.0) -> float:
        """Return the diffusivity in the image plane over that far from any wall."""
        if self.beads.height is None:
            return 1.0
        height = self.beads.height * height_factor
        walls = (height, self.depth - height) if self.depth and self.depth > height else (height,)
        return wall_mobility(self.calibration["beads.diameter"], walls)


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

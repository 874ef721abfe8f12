"""What a user may have to say about a file that the file does not say itself."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from flowfit.fields.errors import FlowfitError
from flowfit.fields.recording import SEQUENCINGS, check_choice, check_positive
from flowfit.fields.samples import STRESSES

QUANTITIES = (*"xyztuvwp", "uncertainty", "temperature", *STRESSES, "u_rms", "v_rms", "w_rms")
FRAME_ORDERS = ("ascending", "descending")
FORMS = {"valid_flag": (r"-?\d+( +-?\d+)*", "0"), "axes": ("[txyz ]+", "tyx")}

AGREEMENT = 1e-3
"""A setting within this share of the file's value differs by rounding, and gets no note."""

APPLIED = "The setting {} scales the vectors."
CALIBRATIONS = {
    "pixel_size": ("m", "a pixel's length"),
    "dt": ("s", "the time between the frames of a pair"),
}


@dataclass(frozen=True)
class Units:
    """The units of a file's columns, such as `mm`, `ms`, `px/frame` and `kPa`."""

    length: str | None = None
    time: str | None = None
    velocity: str | None = None
    pressure: str | None = None


@dataclass(frozen=True)
class ReadSettings:
    """How to read vector files and CFD exports. Numbers are in SI.

    `columns` maps a quantity to the file's name for it, or to its column's number from 1.
    `valid_flag` holds the values of a flag that mark a valid vector, and `axes` the order of an
    array's axes, such as `tyx`. Each is needed only where the file leaves it open.
    """

    dt: float | None = field(default=None, metadata={"unit": "s"})
    pixel_size: float | None = field(default=None, metadata={"unit": "m"})
    field_interval: float | None = field(default=None, metadata={"unit": "s"})
    density: float | None = field(default=None, metadata={"unit": "kg/m^3"})
    use_pressure: bool = True
    units: Units = Units()
    columns: dict[str, str | int] = field(default_factory=dict)
    sequencing: str | None = None
    frame_order: str | None = None
    valid_flag: int | str | None = None
    axes: str | None = None

    def __post_init__(self) -> None:
        check_positive(self, "dt", "pixel_size", "field_interval", "density")
        for quantity in self.columns:
            if quantity not in QUANTITIES:
                raise FlowfitError(
                    f"columns.{quantity} is not a setting. "
                    f"The columns that can be named are {', '.join(QUANTITIES)}."
                )
        for name, (form, example) in FORMS.items():
            if not re.fullmatch(f"None|{form}", text := str(getattr(self, name))):
                raise FlowfitError(f"{name}={text} is not of the form {name}={example}.")
        check_choice("sequencing", self.sequencing, (None, *SEQUENCINGS))
        check_choice("frame_order", self.frame_order, (None, *FRAME_ORDERS))


@dataclass(frozen=True)
class FrameChoice:
    """Which frames of an ND2 file to take, counted from 1. A channel may also go by its name."""

    channel: int | str | None = None
    height: int | None = None
    position: int | None = None


DEFAULTS = ReadSettings()


def settle(
    name: str, unit: str, given: float | None, stated: float | None, notes: list[str]
) -> float | None:
    """Return the setting if it is given, else what the file states, and say which in `notes`."""
    if stated is None:
        return given
    if given is None:
        notes.append(f"{name} is {stated:.6g} {unit}, as the file states.")
        return stated
    if abs(given / stated - 1) > AGREEMENT:
        notes.append(
            f"{name}={given:.6g} {unit} disagrees with the file's {stated:.6g} {unit}; "
            "the setting was used."
        )
    return given


def calibration(
    name: str, settings: ReadSettings, stated: Mapping[str, float | None], notes: list[str]
) -> float:
    """Return `pixel_size` or `dt` for vectors that are still in pixels or per frame."""
    value = settle(name, CALIBRATIONS[name][0], getattr(settings, name), stated[name], notes)
    if value is None:
        lacking = [n for n in stated if not (getattr(settings, n) or stated[n])]
        needs = (f"{n}, {CALIBRATIONS[n][1]}" for n in lacking[lacking.index(name) :])
        raise FlowfitError(f"The vectors are in pixels or per frame. Set {', and '.join(needs)}.")
    if getattr(settings, name):
        notes.append(APPLIED.format(name))
    return value


def correction(
    name: str, settings: ReadSettings, stated: Mapping[str, float | None], notes: list[str]
) -> float:
    """Return the factor by which a setting overrules the `pixel_size` or `dt` of scaled vectors."""
    applied = stated[name]
    if applied is None or getattr(settings, name) is None:
        return 1.0
    return calibration(name, settings, stated, notes) / applied

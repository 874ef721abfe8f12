"""What every flow format is read into: named columns, with all that the file says about them."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Values = NDArray[Any]

NO_UNIT = ("", "-", "1", "null", "none", "n/a", "a.u.", "dimensionless")

_BRACKETED = re.compile(r"(.+?)\s*(?:\[([^\[\]]*)\]|\(((?:[^()]|\([^()]*\))*)\))")
_COMPONENT = re.compile(r".*(\S\[[0-2]\]|[(\[][ijkxyzXYZ][)\]])")
_LENGTH = r"(?:[kcmuµμn]?m|px|pix|pixels?)"
_TIME = r"(?:[muµμ]?s|sec|frame|deltat|dt)"
_TRAILING = re.compile(
    rf"(.+?)(?:\s+in\s+|\s*[\s_/]\s*)"
    rf"(?:({_LENGTH})(?:(?:/|_per_|_|p)({_TIME}))?|({_TIME}|k?pa))",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Column:
    """One quantity. `unit` is empty where none is stated; `fault` says why it is unusable."""

    name: str
    unit: str
    values: Values
    fault: str | None = None


@dataclass(frozen=True)
class Export:
    """One field, or several that a time column tells apart, as the file holds them.

    Unstated units are SI for `cfd` and `table`, and asked for with `piv`. `remarks` is the file's
    text besides the data. `dt` and `pixel_size` are what the file states. `parameters` are a
    sweep's, each with its unit. `aside` says what a field is that is no step of a series.

    `mesh` is a pyvista dataset without data, if the file has one. Row i is then its cell i if
    `on_cells`, and else its point i.
    """

    name: str
    program: str
    columns: tuple[Column, ...]
    kind: Literal["cfd", "table", "piv"] = "cfd"
    y_axis: Literal["up", "down", "down in pixels"] = "up"
    remarks: str = ""
    dt: float | None = None
    pixel_size: float | None = None
    parameters: dict[str, tuple[float, str]] = field(default_factory=dict)
    aside: str = ""
    axisymmetric: bool = False
    mesh: Any = None
    on_cells: bool = False
    notes: tuple[str, ...] = ()

    @property
    def rows(self) -> int:
        """The number of points."""
        return len(self.columns[0].values) if self.columns else 0

    @property
    def calibration(self) -> dict[str, float | None]:
        """What the file states of the settings with these names."""
        return {"pixel_size": self.pixel_size, "dt": self.dt}


def bracketed_unit(label: str) -> tuple[str, str]:
    """Return name and unit from `u [m/s]` or `u (m/s)`."""
    label = label.strip().strip('"').strip()
    if (match := _BRACKETED.fullmatch(label)) and not _COMPONENT.fullmatch(label):
        unit = clean_unit(match[2] or match[3] or "")
        return match[1].removesuffix(f"({unit})").strip(" /"), unit  # Dantec: x (mm)[mm]
    return label, ""


def split_unit(label: str) -> tuple[str, str]:
    """Return name and unit from those forms, and from `U m/s` or `u_mm_per_s`."""
    name, unit = bracketed_unit(label)
    if not unit and (match := _TRAILING.fullmatch(name)):
        return match[1], "/".join(filter(None, match.groups()[1:]))
    return name, unit


def clean_unit(unit: object) -> str:
    """Return a unit as text, empty if it says nothing."""
    text = (unit.decode(errors="replace") if isinstance(unit, bytes) else str(unit)).strip()
    text = text.partition(" since ")[0]  # NetCDF's time has an origin, which does not matter.
    text = re.sub(r"^([kcmuµμ]?m)[.·*]?s(\^?-1|⁻¹)$", r"\1/s", text)  # Not per millisecond.
    return "" if text.lower() in NO_UNIT else text


def labelled(label: str, values: ArrayLike) -> Column:
    """Return the column that `label` names, with any unit that it holds."""
    name, own_unit = split_unit(label)
    return Column(name, own_unit, np.ravel(values))


def constant(name: str, unit: str, value: float, rows: int) -> Column:
    """Return a column of one value, which takes no memory."""
    return Column(name, unit, np.broadcast_to(float(value), rows))


def descends(y: Values) -> bool:
    """Say whether a grid's y falls from each row of vectors to the next, in the file's order."""
    steps = np.diff(y)
    falls, rises = np.count_nonzero(steps < 0), np.count_nonzero(steps > 0)
    # Where y varies fastest it rises once for each column; in shuffled rows, every other time.
    return bool(falls > 0 and rises <= falls / 3)

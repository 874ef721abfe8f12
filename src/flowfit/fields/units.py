"""Quantities and units as users and their programs write them, to SI."""

import math
import re
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from flowfit.fields.errors import FlowfitError

if TYPE_CHECKING:
    import pint

Quantity = float | str
"""A bare number in SI, or a string with a unit such as `5 ms`."""

PIXEL = re.compile(r"(?<![a-z])(pixels?|pix|px)(?![a-z])", re.IGNORECASE)
"""Never left to pint, for which `px` is a 96th of an inch."""

QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?:\s*/\s*\d+\.?\d*)?)\s*(.*)")
UNIT = re.compile(r"(?:1\s*/\s*)?(?:(?:[^\W\d]|[°%*·/() ⁻])(?:(?:\^|\*\*)-?\d)?)+")
"""Names and small powers only: pint would evaluate any arithmetic, and drop commas."""

CASELESS = {"pa": "Pa", "kpa": "kPa", "hpa": "hPa", "degc": "degC", "degf": "degF"}


PLUS_MINUS = re.compile(r"±|\+\s*/?\s*-")


class Uncertain(float):
    """A number with its standard uncertainty, as a share of it: `Uncertain(41e-6, 0.005)`.

    It serves wherever a number does. A viscosity's interval includes it.
    """

    relative: float

    def __new__(cls, value: float, relative: float = 0.0) -> Self:
        number = super().__new__(cls, value)
        number.relative = relative
        return number

    def to_archive(self) -> dict[str, float]:
        """Return what an archive keeps."""
        return {"value": float(self), "relative": self.relative}

    @classmethod
    def from_archive(cls, value: float, relative: float) -> Self:
        """Return the number that an archive kept."""
        return cls(value, relative)


@cache
def _registry() -> "pint.UnitRegistry[float]":
    import pint  # Half a second, which a run without quantities need not pay.

    return pint.UnitRegistry()


def to_si(value: Quantity, unit: str, name: str) -> float:
    """Return `value` in the SI `unit`. `name` is the setting or column that an error names.

    With `± 0.5%` or `+- 0.02 um` after it, the number is `Uncertain`.
    """
    if isinstance(value, Uncertain):
        return value
    if isinstance(value, str) and PLUS_MINUS.search(value):
        return _uncertain(value, unit, name)
    try:
        number = float(value)
    except ValueError:
        number = _parse(str(value), unit, name)
    if not math.isfinite(number):
        raise FlowfitError(f"{name}={value} is not a finite number.")
    return number


def convert(values: Any, unit: str, target: str, name: str) -> Any:
    """Return a number or an array that is in `unit` in the unit `target`."""
    line = _conversion(unit, target)
    if line is None:
        raise FlowfitError(f"{name} is in {unit}, which cannot be converted to {target}.")
    slope, offset = line
    return values if line == (1.0, 0.0) else values * slope + offset


def factor(unit: str, target: str) -> float | None:
    """Return the size of `unit` in `target`, or None unless it is a unit of that kind."""
    line = _conversion(unit, target)
    return None if line is None else line[0]


def is_unit(text: str) -> bool:
    """Say whether `text` is a physical unit as it is spelled."""
    return _unit(text) is not None


def _uncertain(text: str, unit: str, name: str) -> Uncertain:
    """A unit that is written once, as in `1.00 ± 0.02 um`, holds for both numbers."""
    bare = re.sub(r"^\s*\(([^()]*)\)", r"\1", text)
    value, error = (QUANTITY.fullmatch(part.strip()) for part in PLUS_MINUS.split(bare, 1))
    if not (value and error) or PLUS_MINUS.search(error[2]) or error[1].startswith("-"):
        raise FlowfitError(f"{name}={text} cannot be read. Write it as 41 um ± 0.5%, or ± 0.2 um.")
    is_share = error[2].startswith("%")
    own = value[2] or error[2].removeprefix("%")
    number = to_si(f"{value[1]} {own}", unit, name)
    amount, its_unit = (value[1], own) if is_share else (error[1], error[2] or own)
    # An uncertainty is a difference, in which the zero of a scale such as Celsius's has no part.
    size = abs(_parse(f"{amount} {its_unit}", unit, name) - _parse(f"0 {its_unit}", unit, name))
    size *= _parse(error[1], unit, name) / 100 if is_share else 1
    if number == 0:  # An offset from an axis, which moves nothing to first order.
        return Uncertain(0.0)
    if not size < abs(number):
        raise FlowfitError(f"{name}={text} is less certain than its own size. Check the units.")
    return Uncertain(number, size / abs(number))


def _parse(text: str, unit: str, name: str) -> float:
    if "," in text:
        raise FlowfitError(f"{name}={text} holds a comma. Write the number with a decimal point.")
    if match := QUANTITY.fullmatch(re.sub(r"\s*/\s*(pixel|pix|px|frame)\s*$", "", text)):
        top, _, bottom = match[1].partition("/")
        if (line := _conversion(match[2] or unit, unit)) and float(bottom or 1):
            return float(top) / float(bottom or 1) * line[0] + line[1]
    raise FlowfitError(
        f"{name}={text} cannot be read as a quantity in {unit}. "
        f"Give a bare number in {unit}, or a number with a unit of that kind."
    )


def _unit(text: str) -> Any:
    text = re.sub(r"(?<=[a-zA-Z])(-?\d)", r"^\1", text.strip())  # m2 s-1
    if PIXEL.search(text) or not UNIT.fullmatch(text):
        return None
    try:
        return _registry().parse_units(text)
    except Exception:  # pint's parser raises many unrelated types.
        return None


@cache
def _conversion(unit: str, target: str) -> tuple[float, float] | None:
    """Return slope and offset. `MM` and `M/S` are read in lower case, where alone they fit."""
    if unit == target:
        return 1.0, 0.0
    goal = _unit(target)
    for spelling in (unit, CASELESS.get(unit.lower(), unit.lower())):
        start = _unit(spelling)
        if start is not None and goal is not None and start.is_compatible_with(goal):
            zero, one = (float(_registry().convert(x, start, goal)) for x in (0.0, 1.0))
            return one - zero, zero
    return None

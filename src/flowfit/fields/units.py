"""Quantities as users type them, to SI."""

import math
from functools import cache
from typing import TYPE_CHECKING

from flowfit.fields.errors import FlowfitError

if TYPE_CHECKING:
    import pint

Quantity = float | str
"""A bare number in SI, or a string with a unit such as `5 ms`."""


@cache
def _registry() -> "pint.UnitRegistry[float]":
    import pint  # Half a second, which a run without quantities need not pay.

    return pint.UnitRegistry()


def to_si(value: Quantity, unit: str, name: str) -> float:
    """Return `value` in the SI `unit`. `name` is the setting or column that an error names."""
    try:
        number = float(value)
    except ValueError:
        number = _convert(str(value), unit, name)
    if not math.isfinite(number):
        raise FlowfitError(f"{name}={value} is not a finite number.")
    return number


def _convert(text: str, unit: str, name: str) -> float:
    if "," in text:  # pint drops commas, and would read "0,5 ms" as 5 ms.
        raise FlowfitError(f"{name}={text} holds a comma. Write the number with a decimal point.")
    try:
        return float(_registry().Quantity(text).to(unit).magnitude)
    except Exception as error:  # pint's parser raises many unrelated types.
        raise FlowfitError(
            f"{name}={text} cannot be read as a quantity in {unit}. "
            f"Give a bare number in {unit}, or a number with a unit of that kind."
        ) from error

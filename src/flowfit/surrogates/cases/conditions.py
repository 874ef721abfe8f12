"""Parameters to inputs: walls' values or gradients on their nodes, initial values inside."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from flowfit.fields.cases import PLACES, Layout, Parameter, Values
from flowfit.fields.errors import FlowfitError

GRADIENT = "gradient"

LOGARITHMIC_RATIO = 5.0
"""A parameter is logarithmic only if its largest value is this many times its smallest."""


def describe_parameter(
    name: str, values: Values, unit: str, fields: Sequence[str], imposed: Mapping[str, str]
) -> Parameter:
    """Return the parameter that took `values`: a constant channel, unless it is `imposed`.

    A declaration is a field, its places, and `gradient` if it is one: `T left right gradient`.
    """
    low, high = float(values.min()), float(values.max())
    default, two_valued = low if low == high else None, len(np.unique(values)) == 2
    parameter = Parameter(name, low, high, name, unit=unit, default=default, two_valued=two_valued)
    if name not in imposed:
        return replace(parameter, logarithmic=_spread_by_ratio(values))
    words = imposed[name].split()
    places = tuple(word for word in words if word in PLACES)
    field = " ".join(word for word in words if word not in (*PLACES, GRADIENT))
    if field not in fields or not places or (GRADIENT in words and "initial" in places):
        raise FlowfitError(
            f"fluidgan.imposed.{name} is `{imposed[name]}`. Give one of the fields "
            f"({', '.join(fields)}), then where it is imposed ({', '.join(PLACES)}), then "
            f"`{GRADIENT}` if it is a wall's gradient."
        )
    # A gradient has another unit and size than a value, and would drown it in a shared channel.
    channel = f"{field} {GRADIENT}" if GRADIENT in words else field
    return replace(parameter, channel=channel, places=places)


def _spread_by_ratio(values: Values) -> bool:
    """Say whether a sweep stepped by factors, as over a Rayleigh number, rather than by sums."""
    levels = np.unique(values)
    if levels[0] <= 0 or levels[-1] < LOGARITHMIC_RATIO * levels[0] or len(levels) < 3:
        return False
    even = np.linspace(0, 1, len(levels))
    logarithmic, linear = (
        np.abs((scale - scale[0]) / np.ptp(scale) - even).sum()
        for scale in (np.log(levels), levels)
    )
    return bool(logarithmic < linear)


def patterns(layout: Layout) -> Values:
    """Return the input channels for a unit of each parameter, as (parameter, channel, y, x).

    A corner between two walls of one channel holds their mean.
    """
    filled = np.zeros((len(layout.parameters), len(layout.inputs), *layout.shape))
    taken: dict[tuple[str, str], str] = {}
    for pattern, parameter in zip(filled, layout.parameters, strict=True):
        for place in parameter.places or PLACES:
            holder = taken.setdefault((parameter.channel, place), parameter.name)
            if holder != parameter.name:
                raise FlowfitError(
                    f"Both {holder} and {parameter.name} set `{parameter.channel} {place}`. "
                    "Leave one of them out of fluidgan.imposed."
                )
            pattern[layout.inputs.index(parameter.channel)][PLACES[place]] = 1
    return filled / np.maximum(filled.sum(axis=0), 1)


def lay_out(layout: Layout, conditions: Values, unit_patterns: Values) -> Values:
    """Return the input channels, flattened, of each row of `conditions`."""
    values = np.array(conditions, float).reshape(len(conditions), -1)
    if not layout.parameters:
        return np.nan_to_num(values, copy=False)
    for column, parameter in zip(values.T, layout.parameters, strict=True):
        if parameter.logarithmic:
            np.log(column, out=column)
    return values @ unit_patterns.reshape(len(unit_patterns), -1)

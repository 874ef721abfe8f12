"""Named columns of conditions, as a user gives them, to the arrays that a surrogate takes."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np

from flowfit.fields.cases import Layout, Values
from flowfit.fields.errors import FlowfitError

ENCODED = "inputs"
"""The column of a surrogate that has no parameters."""

TIME = re.compile(r"t(_s)?|(?i:((flow|physical|solution)[-_ ]?)?time(_s)?)")
"""What tables call the time. T is a temperature."""


def question_columns(layout: Layout) -> list[str]:
    """Return the names of the columns that the surrogate can be asked with."""
    names = [parameter.name for parameter in layout.parameters] or [ENCODED]
    return names if layout.steady else [*names, "t"]


def meant_column(header: str, layout: Layout) -> str:
    """Return the column that a table's `header` means, case and spacing aside; or the header."""

    def bare(name: str) -> str:
        return re.sub(r"[\s_-]", "", name).casefold()

    known = question_columns(layout)
    alike = [n for n in known if bare(n) == bare(header) or (n == "t" and TIME.fullmatch(header))]
    return alike[0] if len(alike) == 1 else header


def parse_questions(columns: Mapping[str, Any], layout: Layout) -> tuple[Values, Values]:
    """Return the conditions and the times of the questions. A single value serves them all."""
    known = question_columns(layout)
    expected = f"The surrogate takes {', '.join(known)}."
    for name in columns:
        if name not in known:
            nearest = get_close_matches(str(name), known, 1)
            hint = f" Did you mean {nearest[0]}?" if nearest else ""
            steady = " It is steady, so leave the time out." if name == "t" else ""
            raise FlowfitError(f"The questions have a column {name}. {expected}{steady or hint}")
    defaults = {p.name: p.default for p in layout.parameters if p.default is not None}
    given = defaults | dict(columns)
    if missing := [name for name in known if name not in given]:
        raise FlowfitError(f"The questions lack {', '.join(missing)}. {expected}")
    arrays = {name: _numbers(name, given[name], layout) for name in known}
    lengths = {len(array) for array in arrays.values()}
    if 0 in lengths or len(lengths - {1}) > 1:
        counts = ", ".join(f"{name} {len(arrays[name])}" for name in columns)
        raise FlowfitError(
            f"The questions' columns hold these numbers of values: {counts}. Give each one value, "
            "or one for every question."
        )
    count = max(lengths)
    arrays = {
        name: array if len(array) == count else array.repeat(count, axis=0)
        for name, array in arrays.items()
    }
    for parameter in layout.parameters:
        if parameter.logarithmic and arrays[parameter.name].min() <= 0:
            raise FlowfitError(
                f"{parameter.name} = {arrays[parameter.name].min():g} must be above 0: the "
                f"surrogate was trained on its logarithm, over the range {parameter.low:g} to "
                f"{parameter.high:g}."
            )
    times = np.zeros(count) if layout.steady else arrays.pop("t")
    return np.stack(list(arrays.values()), 1) if layout.parameters else arrays[ENCODED], times


def _numbers(name: str, values: Any, layout: Layout) -> Values:
    encoded = name == ENCODED and not layout.parameters
    shape = (len(layout.inputs), *layout.shape) if encoded else ()
    try:
        array = np.array(values, float, ndmin=len(shape) + 1)
    except (TypeError, ValueError) as error:
        raise FlowfitError(f"The questions' {name} must be numbers: {error}.") from error
    if array.shape[1:] != shape:
        wanted = f"(sample, channel, y, x) = (any, {str(shape)[1:]}" if encoded else "one dimension"
        raise FlowfitError(f"The questions' {name} has shape {array.shape}, but needs {wanted}.")
    finite = np.isfinite(array)
    if encoded:
        finite |= np.isnan(array) & ~layout.defined.all(axis=0)
    if not finite.all():
        raise FlowfitError(
            f"Question {np.argwhere(~finite)[0, 0] + 1} has no finite value for {name}. Give one."
        )
    return array

"""Named columns of conditions, as a user gives them, to the arrays that a surrogate takes."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flowfit.fields.cases import Layout, Values
from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.cells import Geometry
from flowfit.fields.geometry.transfer import Transfer
from flowfit.surrogates.cells.placement import Placement

FILE = "file"
"""The column that holds a mesh or points to answer at."""

ENCODED = "inputs"
"""The column of a surrogate that has no parameters."""

TIME = re.compile(r"t(_s)?|(?i:((flow|physical|solution)[-_ ]?)?time(_s)?)")
"""What tables call the time. T is a temperature."""


class Questions(NamedTuple):
    """Each question's conditions and time, and where it is to be answered if it says."""

    conditions: Values
    times: Values
    geometries: tuple[Geometry | None, ...]

    def take(self, rows: np.ndarray) -> "Questions":
        """Return some of the questions."""
        geometries = tuple(self.geometries[row] for row in rows)
        return Questions(self.conditions[rows], self.times[rows], geometries)

    def placed(self, placement: Placement) -> Iterator[tuple[Geometry, Transfer | None]]:
        """Yield each question's points and the way to them. The times of one case share both."""
        for row, (conditions, asked) in enumerate(
            zip(self.conditions, self.geometries, strict=True)
        ):
            again = row and asked is self.geometries[row - 1]
            if not (again and (placement.fixed or (conditions == self.conditions[row - 1]).all())):
                placed = placement(conditions, asked, f"question {row + 1}")
            yield placed


def accept_questions(
    columns: dict[str, Any], layout: Layout, placement: Placement | None, fields: bool = True
) -> Questions:
    """Return the questions in `columns`. Only those that ask for `fields` need points."""
    geometries: list[Geometry | None] = [None]
    if placement and FILE in columns:
        geometries = list(_geometries(columns.pop(FILE), placement.reference))
    elif placement and placement.morph and (fields or placement.shape_parameters):
        raise FlowfitError(
            f"The cases differ in shape, so each question needs a `{FILE}` with its mesh or points."
        )
    if placement and (morph := placement.morph) and placement.shape_parameters:
        shapes = [morph.amounts(morph.moved(one, "a question")) for one in geometries if one]
        columns = columns | dict(zip(placement.shape_parameters, np.transpose(shapes), strict=True))
    conditions, times = parse_questions(columns, layout)
    count = max(len(times), len(geometries))
    if {len(times), len(geometries)} - {1, count}:
        raise FlowfitError(f"There are {len(times)} questions, but {len(geometries)} files.")
    rows = np.arange(count) % len(times)
    return Questions(conditions[rows], times[rows], tuple(geometries * (count // len(geometries))))


def _geometries(files: Any, like: Geometry) -> Iterator[Geometry]:
    """Yield what each of `files` stands for: a path, or (point, axis) in metres."""
    from flowfit.formats.sweeps.places import read_geometry

    single = isinstance(files, str | Path | Geometry) or np.ndim(next(iter(files), 0)) == 1
    read: dict[str, Geometry] = {}
    for one in [files] if single else files:
        if isinstance(one, str | Path):
            read[str(one)] = one = read.get(str(one)) or read_geometry(Path(one), like)
        elif not isinstance(one, Geometry):
            one = Geometry(np.array(one, float), like.axes)
        if one.points.shape[1:] != (len(like.axes),) or not np.isfinite(one.points).all():
            raise FlowfitError(
                f"A question's points need {len(like.axes)} finite coordinates each."
            )
        yield one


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

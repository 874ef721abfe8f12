"""Which vectors a file marks as rejected, masked or replaced. A replaced vector is not data."""

import re
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from flowfit.fields.errors import FlowfitError
from flowfit.formats.columns.names import Roles, key
from flowfit.formats.export import Column, Export, Values

Mask = NDArray[np.bool_]

NAMED = "(is|in|flag|mask|vector)?({})(vectors?|flag|mask)?"
KEPT: dict[str, Callable[[Values], Mask]] = {
    "vectortype|typevector": lambda flag: (flag == 1) | (flag == 3),
    NAMED.format(
        "invalid|outliers?|spurious|bad|rejected|masked|replaced|interp(olated)?|nan|solid"
    ): lambda flag: flag == 0,
    NAMED.format("valid(ity)?|good|fluid|chc|iblank|vtkvalidpoint"): lambda flag: flag > 0,
}
"""The names of columns that settle which of their values mark a valid vector. The first wins."""

UNSETTLED = re.compile(r".*(flags?|mask|status)|\d+")
"""The names of columns in which 1 means valid in one program and invalid in another."""

MAX_FLAG_LEVELS = 8
"""A column with more distinct values than this is a measurement, and no flag."""

PLACEHOLDER = 1e9
"""A number this large stands for no value, as the 9.99e9 or 1e30 that programs write."""

FILLERS = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 32767, 32768)
"""A component that is one of these, with either sign, stands for no value too."""


def rejected_rows(
    export: Export, roles: Roles, notes: list[str], valid_flag: int | str | None = None
) -> tuple[Mask, list[Column]]:
    """Return the rows that the file rejects, and the columns that say so. An empty flag is 0."""
    rejected, flags = np.zeros(export.rows, bool), []
    used = {column.name for column in roles.values()}
    for column in (column for column in export.columns if column.name not in used):
        name = key(column.name)
        if kept := next((KEPT[form] for form in KEPT if re.fullmatch(form, name)), None):
            rejected |= ~kept(np.nan_to_num(column.values))
            flags.append(column)
        elif UNSETTLED.fullmatch(name) and _is_flag(column.values):
            flag = np.nan_to_num(column.values)
            valid = _valid_levels(export, column.name, flag[_moving(export, roles)], valid_flag)
            rejected |= ~np.isin(flag, valid or flag)
            notes += [f"In column {column.name}, {level:g} marks a valid row." for level in valid]
            flags.append(column)
    return rejected, flags


def without_number(rows: dict[str, Values]) -> Mask:
    """Return the rows in which a position, a time or a velocity is missing or a placeholder."""
    missing = np.zeros(len(rows["u"]), bool)
    for role in rows.keys() & {*"xyzt", "field"}:
        missing |= ~np.isfinite(rows[role])
    for role in rows.keys() & {*"uvw"}:
        large = np.flatnonzero(~((rows[role] < min(FILLERS)) & (rows[role] > -min(FILLERS))))
        size = np.abs(rows[role][large])
        missing[large] |= ~(size < PLACEHOLDER) | np.isin(size.round(3), FILLERS)
    return missing


def _is_flag(values: Values) -> bool:
    levels = np.unique(np.nan_to_num(values))
    return len(levels) <= MAX_FLAG_LEVELS and np.array_equal(levels, levels.round())


def _moving(export: Export, roles: Roles) -> Mask:
    """Return the rows that hold a vector other than zero, which is what a flag decides on."""
    if not {"u", "v"} <= roles.keys():
        return np.zeros(export.rows, bool)
    u, v = roles["u"].values.real, roles["v"].values.real
    return np.asarray(~without_number({"u": u, "v": v}) & ((u != 0) | (v != 0)))


def _valid_levels(export: Export, name: str, flag: Values, given: int | str | None) -> list[float]:
    """Return the values that mark a valid row: as set, or the only one that any vector has."""
    if given is not None:
        return [float(level) for level in str(given).split()]
    levels, counts = np.unique(flag, return_counts=True)
    if len(levels) > 1:
        held = ", ".join(f"{a:g} ({n:,} vectors)" for a, n in zip(levels, counts, strict=True))
        raise FlowfitError(
            f"In {export.name}, column {name} holds {held}, and programs differ in which means "
            "valid. Set valid_flag to that value; for several, put blanks between them."
        )
    return list(levels)

"""One export's flow as rows in SI with y up: which columns hold it, and which rows are valid."""

from collections import Counter
from collections.abc import Callable, Mapping

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.fields.samples import STRESSES
from flowfit.fields.units import PIXEL
from flowfit.formats.columns.flags import PLACEHOLDER, rejected_rows, without_number
from flowfit.formats.columns.names import Roles, by_key, numbers, recognise, require
from flowfit.formats.columns.rows import AXES, Rows
from flowfit.formats.columns.scales import Conversions
from flowfit.formats.columns.stresses import DEVIATIONS, is_mean, stress_columns
from flowfit.formats.export import Column, Export
from flowfit.formats.faults import listed
from flowfit.formats.settings import ReadSettings

DRIVING_PRESSURES = ("prgh",)
"""Pressures without their hydrostatic part. They replace `p`, since our equation has no gravity."""

MEAN_PRESSURES = ("prghmean", "pmean", "meanpressure", "meanstaticpressure")
"""Time means of the pressure, which replace `p` beside a time mean of the velocity."""

ODD_IN_Y = ("y", "v", "uv", "vw")
"""The quantities that change their sign when y does."""


def flow_roles(export: Export, mapping: Mapping[str, str | int]) -> Roles:
    """Return the columns of a flow, or ask for those that their names leave open."""
    roles = recognise(export, mapping)
    require(export, roles, "uv")
    require(export, roles, "xy")
    index = by_key(export.columns)
    pressures = MEAN_PRESSURES * is_mean(roles["u"]) + DRIVING_PRESSURES
    if "p" not in mapping and (name := next(filter(index.get, pressures), None)):
        roles["p"] = index[name][0]
    named = {role: (column.name, column.unit) for role, column in roles.items()}
    unsettled = export.kind == "table" and "t" not in roles and "temperature" not in mapping
    if unsettled and named.get("temperature") == ("T", "") and roles["x"].name == "X":
        raise FlowfitError(
            f"{export.name} has a column T without a unit, which may be a time or a temperature. "
            "Set columns.t=T or columns.temperature=T."
        )
    return stress_columns(index, roles) | roles


def in_si(
    export: Export, roles: Roles, settings: ReadSettings, notes: list[str], dropped: Counter[str]
) -> Rows:
    """Return all rows, those without a valid vector as NaN, and count the latter in `dropped`."""
    notes += export.notes
    rejected, flags = rejected_rows(export, roles, notes, settings.valid_flag)
    scales = Conversions(export, roles, settings, notes)
    size_of = _sizes(scales)
    used = _without_empty({role: roles[role] for role in size_of if role in roles}, notes)
    rows = {role: numbers(export, column) for role, column in used.items()}
    sizes = {role: size_of[role](column) for role, column in used.items()}
    in_pixels = PIXEL.fullmatch(scales.unit("length", roles["y"]))
    if export.y_axis == "down" or (export.y_axis == "down in pixels" and in_pixels):
        sizes |= {role: -sizes[role] for role in ODD_IN_Y if role in sizes}
        notes.append("y points down in the file, so y and v were negated.")
    _note_columns(export, used, flags, notes)
    empty = without_number(rows) & ~rejected
    dropped["that the file marks as rejected, masked or replaced"] += int(rejected.sum())
    dropped["without a number for position, time or velocity"] += int(empty.sum())
    invalid = rejected | empty
    for role in rows.keys() - {*AXES, "field"}:
        missing = invalid | (rows[role] >= PLACEHOLDER) | (rows[role] <= -PLACEHOLDER)
        rows[role] = np.where(missing, np.nan, rows[role]) if missing.any() else rows[role]
    rows |= {role: rows[role] * size for role, size in sizes.items() if size != 1}
    squares = {DEVIATIONS[role]: rows.pop(role) ** 2 for role in DEVIATIONS.keys() & rows}
    return rows | squares


def _sizes(scales: Conversions) -> dict[str, Callable[[Column], float]]:
    """Return, for each quantity that is wanted, what gives the size of its unit in SI."""
    size_of: dict[str, Callable[[Column], float]] = dict.fromkeys("xyz", scales.length)
    size_of |= dict.fromkeys(("u", "v", "w", "uncertainty"), scales.velocity)
    size_of |= dict.fromkeys(DEVIATIONS, scales.deviation)
    size_of |= dict.fromkeys(STRESSES, scales.stress) | {"t": scales.time}
    if "field" in scales.roles and not scales.roles["field"].fault:
        size_of["field"] = lambda column: 1.0
    if scales.settings.use_pressure:
        size_of["p"] = scales.pressure
    return size_of


def _without_empty(roles: Roles, notes: list[str]) -> Roles:
    """Leave out optional columns that hold no number, such as the w of a planar measurement."""

    def is_empty(column: Column) -> bool:
        return not column.fault and all(np.isnan(column.values[:n]).all() for n in (1, None))

    if is_empty(roles["u"]):  # A blank field of a series, whose columns must match the others'.
        return roles
    empty = [role for role in roles if role not in ("x", "y", "v") and is_empty(roles[role])]
    notes += [f"Column {roles[role].name} holds no number, and was not used." for role in empty]
    return {role: column for role, column in roles.items() if role not in empty}


def _note_columns(export: Export, used: Roles, flags: list[Column], notes: list[str]) -> None:
    sources = (
        f"{role} from {column.name} [{column.unit}]".removeprefix(f"{column.name} from ")
        for role, column in used.items()
    )
    notes.append(f"Columns: {', '.join(sources)}.".replace(" []", ""))
    names = {"", *(column.name for column in (*used.values(), *flags))}
    if unused := [column.name for column in export.columns if column.name not in names]:
        notes.append(f"Other columns: {listed(dict.fromkeys(unused))}.")

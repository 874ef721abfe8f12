"""Vector files and CFD exports to the samples that a viscosity is fitted to."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.fields.samples import UNITS, make_samples, summarised
from flowfit.fields.units import PIXEL
from flowfit.fields.velocity import UNKNOWN_TIME
from flowfit.formats.columns.flags import PLACEHOLDER, rejected_rows, without_number
from flowfit.formats.columns.names import Roles, numbers, recognise, require
from flowfit.formats.columns.planes import flatten
from flowfit.formats.columns.regime import not_laminar_planar
from flowfit.formats.columns.rows import Rows, tidy
from flowfit.formats.columns.scales import Conversions
from flowfit.formats.export import Column, Export
from flowfit.formats.faults import listed
from flowfit.formats.limits import check_points
from flowfit.formats.readers import NETCDF, read_exports
from flowfit.formats.series import check_one_case, join, one_series
from flowfit.formats.settings import DEFAULTS, ReadSettings
from flowfit.formats.velocity import velocity_samples


@dataclass
class _Record:
    """What happened while reading."""

    notes: list[str] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)


def read_samples(files: Sequence[Path], settings: ReadSettings = DEFAULTS) -> xr.Dataset:
    """Return the flow in one file or a series, in SI with y up (see `fields.samples`)."""
    record = _Record()
    files = one_series(files, record.notes)
    if files[0].suffix.lower() in NETCDF and len(files) == 1:
        from flowfit.formats.arrays.netcdf import own_velocity

        if (velocity := own_velocity(files[0])) is not None:
            return velocity_samples(velocity, settings)
    name, program, rows, attrs, in_seconds = _gather(files, settings, record)
    notes = record.notes
    rows = tidy(name, rows, notes)
    samples = make_samples(**{column: rows[column] for column in UNITS if column in rows})
    if "t" in rows and not in_seconds:
        samples["t"].attrs["units"] = UNKNOWN_TIME
    notes += [
        f"Dropped {count:,} row{'s' * (count != 1)} {why}."
        for why, count in record.dropped.items()
        if count
    ]
    samples = samples.assign_attrs(attrs, notes="\n".join(dict.fromkeys(notes)))
    return summarised(samples, f" from {name} ({program})")


def _exports(files: Sequence[Path], settings: ReadSettings) -> Iterator[Export]:
    """Yield file by file, so that a missing setting is met at the first of thousands."""
    first: list[Export] = []
    for path in files:
        exports = read_exports(path, settings.columns)
        if not first:
            first = exports[:1]
            require(first[0], recognise(first[0], settings.columns), "uv")
            rows = sum(export.rows for export in exports) * len(files)
            check_points(str(path.parent) if files[1:] else path.name, rows)
        check_one_case(files, first + exports)
        yield from exports


def _gather(
    files: Sequence[Path], settings: ReadSettings, record: _Record
) -> tuple[str, str, Rows, dict[str, Any], bool]:
    """Return name, program, valid rows in SI, attributes, and whether `t` is in seconds."""
    notes, parts = record.notes, []
    for export in _exports(files, settings):
        roles = recognise(export, settings.columns)
        scales = Conversions(export, roles, settings, notes)
        parts.append((export.name, _in_si(scales, record)))
    name = export.name if len(files) < 2 else f"{files[0].name} to {files[-1].name}"
    if not any(len(part["x"]) for _, part in parts):
        reasons = "; ".join(f"{count:,} {why}" for why, count in record.dropped.items() if count)
        raise FlowfitError(f"{name} holds no valid vector ({reasons or 'it has no rows'}).")
    rows, in_seconds = join(files, parts, _field_interval(export, settings), notes)
    rows = _complete(name, flatten(name, rows, notes), notes)
    attrs: dict[str, Any] = {}
    # A table without a pressure is as likely to come from PIV as from a solver.
    if export.kind == "piv" or (export.kind == "table" and "p" not in roles):
        attrs["unknown_window"] = 1
    if reason := not_laminar_planar(export, roles, plane="z" not in rows):
        attrs["not_laminar_planar"] = reason
    return name, export.program, rows, attrs, in_seconds


def _field_interval(export: Export, settings: ReadSettings) -> float | None:
    """Return the setting, which for consecutive frames is `dt` unless it is given."""
    consecutive = settings.sequencing == "consecutive"
    if settings.field_interval or not consecutive or export.kind == "cfd":
        return settings.field_interval
    has_times = any(column.name == "t" for column in export.columns)
    return settings.dt or (None if has_times else export.dt)


def _in_si(scales: Conversions, record: _Record) -> Rows:
    """Return the valid rows of one export."""
    export, notes = scales.export, record.notes
    notes += export.notes
    require(export, scales.roles, "uv")
    require(export, scales.roles, "xy")
    rejected, flags = rejected_rows(export, scales.roles, notes)
    roles = _without_empty(scales.roles, notes)
    size_of: dict[str, Callable[[Column], float]] = dict.fromkeys("xyz", scales.length)
    size_of |= dict.fromkeys(("u", "v", "w", "uncertainty"), scales.velocity) | {"t": scales.time}
    if "field" in roles and not roles["field"].fault:
        size_of["field"] = lambda column: 1.0
    if scales.settings.use_pressure:
        size_of["p"] = scales.pressure
    rows = {role: numbers(export, roles[role]) for role in size_of if role in roles}
    sizes = {role: size_of[role](roles[role]) for role in rows}
    in_pixels = PIXEL.fullmatch(scales.unit("length", roles["y"]))
    if export.y_axis == "down" or (export.y_axis == "down in pixels" and in_pixels):
        sizes["y"], sizes["v"] = -sizes["y"], -sizes["v"]
        notes.append("y points down in the file, so y and v were negated.")
    _note_columns(scales, {role: roles[role] for role in sizes}, [c.name for c in flags])
    valid = ~(rejected | without_number(rows))
    if "p" in rows:
        rows["p"] = np.where(np.abs(rows["p"]) < PLACEHOLDER, rows["p"], np.nan)
    flagged, kept = int(np.count_nonzero(rejected)), int(np.count_nonzero(valid))
    record.dropped["that the file marks as rejected, masked or replaced"] += flagged
    record.dropped["without a number for position, time or velocity"] += len(valid) - kept - flagged
    for role, size in sizes.items():
        values = rows[role] if kept == len(valid) else rows[role][valid]
        rows[role] = values if size == 1 else values * size
    return rows


def _without_empty(roles: Roles, notes: list[str]) -> Roles:
    """Leave out optional columns that hold no number, such as the w of a planar measurement."""

    def is_empty(column: Column) -> bool:
        return not column.fault and all(np.isnan(column.values[:n]).all() for n in (1, None))

    if is_empty(roles["u"]):  # A blank field of a series, whose columns must match the others'.
        return roles
    empty = [role for role in roles if role not in ("x", "y", "v") and is_empty(roles[role])]
    notes += [f"Column {roles[role].name} holds no number, and was not used." for role in empty]
    return {role: column for role, column in roles.items() if role not in empty}


def _note_columns(scales: Conversions, used: Roles, flags: list[str]) -> None:
    sources = (
        (role if role == column.name else f"{role} from {column.name}")
        + (f" [{column.unit}]" if column.unit else "")
        for role, column in used.items()
    )
    scales.notes.append(f"Columns: {', '.join(sources)}.")
    names = {column.name for column in used.values()} | {*flags}
    if unused := [c.name for c in scales.export.columns if c.name and c.name not in names]:
        scales.notes.append(f"Other columns: {listed(dict.fromkeys(unused))}.")


def _complete(name: str, rows: Rows, notes: list[str]) -> Rows:
    """Drop a time that does not vary, and refuse a velocity that lacks a component."""
    for axis, component in zip("xyz", "uvw", strict=True):
        if axis in rows and component not in rows:
            raise FlowfitError(
                f"{name} varies along {'three axes' if 'z' in rows else 'two axes'}, but lacks the "
                "velocity along one of them. Export all components, or name the third with "
                "columns.w."
            )
    if "t" in rows and np.ptp(rows["t"]) == 0:
        del rows["t"]
    if "p" in rows and (missing := np.count_nonzero(np.isnan(rows["p"]))):
        notes.append(f"{missing:,} rows have no pressure.")
    return rows

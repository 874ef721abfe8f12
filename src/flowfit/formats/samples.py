"""Vector files and CFD exports to the samples that a viscosity is fitted to."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.fields.samples import UNITS, make_samples
from flowfit.fields.units import PIXEL
from flowfit.fields.velocity import UNKNOWN_TIME
from flowfit.formats.columns import Roles, not_laminar_planar, numbers, recognise, require
from flowfit.formats.export import Export
from flowfit.formats.faults import listed
from flowfit.formats.flags import PLACEHOLDER, rejected_rows
from flowfit.formats.limits import check_points
from flowfit.formats.planes import flatten
from flowfit.formats.readers import read_exports
from flowfit.formats.rows import Rows, tidy
from flowfit.formats.scales import Scales
from flowfit.formats.series import check_one_case, join, one_series
from flowfit.formats.settings import ReadSettings

DEFAULTS = ReadSettings()
LENGTHS = ("window", "view_centre")
"""Attributes of a velocity field that are in the unit of x."""


@dataclass
class _Record:
    """What happened while reading."""

    notes: list[str] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)


def read_samples(files: Sequence[Path], settings: ReadSettings = DEFAULTS) -> xr.Dataset:
    """Return the flow in one file or a series, in SI with y up (see `fields.samples`)."""
    record = _Record()
    files = one_series(files, record.notes)
    return _assemble(files, _exports(files, settings), settings, record)


def velocity_samples(velocity: xr.Dataset, settings: ReadSettings = DEFAULTS) -> xr.Dataset:
    """Return the samples of a velocity field, as `read_samples` would from its file."""
    from flowfit.formats.netcdf import from_velocity

    return _assemble([], [from_velocity("The velocity field", velocity)], settings, _Record())


def _exports(files: Sequence[Path], settings: ReadSettings) -> Iterator[Export]:
    """Yield file by file, so that a missing setting is met at the first of thousands."""
    first: list[Export] = []
    for path in files:
        exports = read_exports(path, settings.columns)
        if not first:
            first = exports[:1]
            rows = sum(export.rows for export in exports) * len(files)
            check_points(str(path.parent) if files[1:] else path.name, rows)
        check_one_case(files, first + exports)
        yield from exports


def _assemble(
    files: Sequence[Path], exports: Iterable[Export], settings: ReadSettings, record: _Record
) -> xr.Dataset:
    notes, parts = record.notes, []
    for export in exports:
        roles = recognise(export, settings.columns)
        scales = Scales(export, roles, settings, notes)
        parts.append((export.name, _in_si(scales, record)))
    name = export.name if len(files) < 2 else f"{files[0].name} to {files[-1].name}"
    if not any(len(part["x"]) for _, part in parts):
        reasons = "; ".join(f"{count:,} {why}" for why, count in record.dropped.items() if count)
        raise FlowfitError(f"{name} holds no valid vector ({reasons or 'it has no rows'}).")
    rows, in_seconds = join(files, parts, _field_interval(export, settings), notes)
    del parts
    rows = _complete(name, flatten(name, rows, notes), notes)
    rows = tidy(name, rows, notes)
    samples = make_samples(**{column: rows[column] for column in UNITS if column in rows})
    if "t" in rows and not in_seconds:
        samples["t"].attrs["units"] = UNKNOWN_TIME
    notes += [f"Dropped {count:,} rows {why}." for why, count in record.dropped.items() if count]
    notes[:0] = _summary(name, export.program, samples)
    samples.attrs["notes"] = "\n".join(dict.fromkeys(notes))
    if reason := not_laminar_planar(export, roles, plane="z" not in rows):
        samples.attrs["not_laminar_planar"] = reason
    for key, value in export.attrs.items():
        samples.attrs[key] = value * scales.length(roles["x"]) if key in LENGTHS else value
    return samples


def _field_interval(export: Export, settings: ReadSettings) -> float | None:
    """Return the setting, which for consecutive frames is `dt` unless it is given."""
    consecutive = export.attrs.get("sequencing", settings.sequencing) == "consecutive"
    if settings.field_interval or not consecutive or export.kind == "cfd":
        return settings.field_interval
    has_times = any(column.name == "t" for column in export.columns)
    return settings.dt or (None if has_times else export.dt)


def _in_si(scales: Scales, record: _Record) -> Rows:
    """Return the valid rows of one export."""
    export, roles, notes = scales.export, scales.roles, record.notes
    notes += export.notes
    require(export, roles, "uv")
    require(export, roles, "xy")
    rejected, flags = rejected_rows(export, roles, notes)
    sizes = {role: scales.length(roles[role]) for role in "xyz" if role in roles}
    sizes |= {r: scales.velocity(roles[r]) for r in ("u", "v", "w", "uncertainty") if r in roles}
    if "t" in roles:
        sizes["t"] = scales.time(roles["t"])
    elif "field" in roles:
        sizes["field"] = 1.0
    if "p" in roles and scales.settings.use_pressure and not np.isnan(roles["p"].values).all():
        sizes["p"] = scales.pressure(roles["p"])
    in_pixels = PIXEL.fullmatch(scales.unit("length", roles["y"]))
    if export.y_axis == "down" or (export.y_axis == "down in pixels" and in_pixels):
        sizes["y"], sizes["v"] = -sizes["y"], -sizes["v"]
        notes.append("y points down in the file, so y and v were negated.")
    _note_columns(scales, {role: roles[role] for role in sizes}, [c.name for c in flags])
    rows = {role: numbers(export, roles[role]) for role in sizes}
    valid = ~rejected
    for role, values in rows.items():
        if role in ("u", "v", "w"):
            valid &= np.abs(values) < PLACEHOLDER
        elif role not in ("p", "uncertainty"):
            valid &= np.isfinite(values)
    flagged, kept = int(rejected.sum()), int(valid.sum())
    record.dropped["that the file marks as rejected, masked or replaced"] += flagged
    record.dropped["without a number for position, time or velocity"] += len(valid) - kept - flagged
    for role, size in sizes.items():
        values = rows[role] if kept == len(valid) else rows[role][valid]
        rows[role] = values if size == 1 else values * size
    return rows


def _note_columns(scales: Scales, used: Roles, flags: list[str]) -> None:
    sources = (
        f"{role} from {column.name}{f' [{column.unit}]' if column.unit else ''}"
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
    if np.ptp(rows["t"]) == 0:
        del rows["t"]
    if "p" in rows and np.isinf(rows["p"]).any():
        rows["p"] = np.where(np.isinf(rows["p"]), np.nan, rows["p"])
    if "p" in rows and (missing := int(np.isnan(rows["p"]).sum())):
        notes.append(f"{missing:,} rows have no pressure.")
    return rows


def _summary(name: str, program: str, samples: xr.Dataset) -> list[str]:
    times = len(np.unique(samples["t"].values)) if "t" in samples else 1
    ranges = (
        f"{column} {np.fmin.reduce(v.values):.4g} to {np.fmax.reduce(v.values):.4g} {v.units}"
        for column, v in samples.items()
    )
    return [
        f"Read {samples.sizes['point']:,} points at {times:,} time{'s' * (times != 1)} "
        f"from {name} ({program}).",
        f"Ranges: {'; '.join(ranges)}.",
    ]

"""Vector files and CFD exports to one flow in SI: as scattered samples, or on its grid."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.fields.samples import UNITS, make_samples, summarised
from flowfit.fields.velocity import UNKNOWN_TIME
from flowfit.formats import gridded
from flowfit.formats.columns.convert import flow_roles, in_si
from flowfit.formats.columns.planes import flatten
from flowfit.formats.columns.regime import regime
from flowfit.formats.columns.remarks import SI
from flowfit.formats.columns.rows import Rows, tidy
from flowfit.formats.columns.scales import TAKEN_AS_SI
from flowfit.formats.columns.stresses import is_mean
from flowfit.formats.export import Export
from flowfit.formats.limits import check_points
from flowfit.formats.readers import read_exports, read_velocity
from flowfit.formats.series import Part, check_one_case, join, one_series, without_statistics
from flowfit.formats.settings import APPLIED, CALIBRATIONS, DEFAULTS, ReadSettings
from flowfit.formats.velocity import velocity_in_si, velocity_samples


@dataclass
class _Flow:
    """The fields read so far, and what happened to them. A rejected vector's `u` is NaN."""

    files: list[Path]
    notes: list[str]
    parts: list[Part] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    attrs_if_plane: dict[bool, dict[str, Any]] = field(default_factory=dict)
    program: str = ""
    interval: float | None = None

    @property
    def name(self) -> str:
        return " to ".join(dict.fromkeys((self.parts[0][0], self.parts[-1][0])))


def read_samples(files: Sequence[Path], settings: ReadSettings = DEFAULTS) -> xr.Dataset:
    """Return the flow in one file or a series, in SI with y up (see `fields.samples`)."""
    if velocity := read_velocity(files):
        return velocity_samples(velocity, settings)
    flow = _read(files, settings, np.float64)
    return _described(_samples(flow), flow)


def read_gridded(files: Sequence[Path], settings: ReadSettings = DEFAULTS) -> xr.Dataset:
    """Return the same flow on `(t, [z,] y, x)` in single precision; as samples if it has no grid.

    A long series takes little more memory than its values. A missing vector is NaN.
    """
    if velocity := read_velocity(files):
        return summarised(velocity_in_si(velocity, settings))
    flow = _read(files, settings, np.float32)
    data = gridded.from_parts(flow.files, flow.parts, flow.interval, flow.notes)
    return _described(data or gridded.from_samples(_samples(flow)), flow)


def _read(files: Sequence[Path], settings: ReadSettings, precision: type) -> _Flow:
    notes: list[str] = []
    flow = _Flow(one_series(files, notes), notes)
    for export in _exports(flow, settings):
        roles = flow_roles(export, settings.columns)
        rows = in_si(export, roles, settings, notes, flow.dropped)
        flow.parts.append((export.name, gridded.compact(rows, flow.parts, precision)))
    if sum(len(rows["u"]) for _, rows in flow.parts) == flow.dropped.total():
        reasons = "; ".join(f"{count:,} {why}" for why, count in (+flow.dropped).items())
        raise FlowfitError(f"{flow.name} holds no valid vector ({reasons or 'it has no rows'}).")
    if export.kind == "piv":
        flow.parts = without_statistics(flow.parts, notes)
    if export.kind == "cfd" and is_mean(roles["u"]) and len(flow.parts) > 1:
        flow.parts = flow.parts[-1:]
        notes.append("A solver's mean is a running one, so only its last time was read.")
    flow.attrs_if_plane = {plane: regime(export, roles, plane=plane) for plane in (True, False)}
    flow.program = export.program
    consecutive = settings.sequencing == "consecutive" and export.kind != "cfd"
    dt = settings.dt or (None if "t" in roles else export.dt)
    flow.interval = settings.field_interval or (dt if consecutive else None)
    return flow


def _exports(flow: _Flow, settings: ReadSettings) -> Iterator[Export]:
    """Yield file by file, so that a missing setting is met at the first of thousands."""
    first: list[Export] = []
    for path in flow.files:
        exports = read_exports(path, settings.columns, settings.axes)
        aside = exports[0].aside
        if aside and (len(flow.files) > 1 or aside not in ("mean", "start")):
            flow.notes.append(f"{path.name} holds the series' {aside}, and was not used.")
            continue
        first = first or exports[:1]
        check_points(path.name, sum(export.rows for export in exports) * len(flow.files))
        yield exports[0]  # A file without a flow is told so before it is told of its cases.
        check_one_case(flow.files, first + exports)
        yield from exports[1:]
    if not first:
        raise FlowfitError(
            f"{path.name} holds the {aside} of a series. Give its single fields, or one mean."
        )


def _samples(flow: _Flow) -> xr.Dataset:
    name, notes = flow.name, flow.notes
    parts = [(part, _valid(rows)) for part, rows in flow.parts]
    flow.parts = [(part, {}) for part, _ in parts]  # So that each column is freed when replaced.
    rows, in_seconds = join(flow.files, parts, flow.interval, notes)
    del parts
    rows = flatten(name, rows, notes)
    if "t" in rows and np.ptp(rows["t"]) == 0:
        del rows["t"]
    rows = tidy(name, rows, notes)
    samples = make_samples(**{column: rows[column] for column in UNITS if column in rows})
    if "t" in rows and not in_seconds:
        samples["t"].attrs["units"] = UNKNOWN_TIME
    return samples


def _valid(rows: Rows) -> Rows:
    valid = np.isfinite(rows["u"])
    return rows if valid.all() else {column: values[valid] for column, values in rows.items()}


def _described(data: xr.Dataset, flow: _Flow) -> xr.Dataset:
    if "v" not in data or ("z" in data and "w" not in data):
        raise FlowfitError(
            f"{flow.name} lacks the velocity along one of the axes on which it varies. Export all "
            "components, or name the third with columns.w."
        )
    notes = flow.notes + [
        f"Dropped {count:,} row{'s' * (count != 1)} {why}."
        for why, count in (+flow.dropped).items()
    ]
    attrs = flow.attrs_if_plane["z" not in data]
    if kinds := [kind for kind in SI if TAKEN_AS_SI.format(kind) in notes]:
        attrs["assumed"] = TAKEN_AS_SI.format(" or ".join(kinds))
        notes = [attrs["assumed"], *(n for n in notes if n not in map(TAKEN_AS_SI.format, SI))]
    if applied := [name for name in CALIBRATIONS if APPLIED.format(name) in notes]:
        attrs["calibrated_by"] = " ".join(applied)
    data = data.assign_attrs(attrs, notes="\n".join(dict.fromkeys(notes)))
    return summarised(data, f" from {flow.name} ({flow.program})")

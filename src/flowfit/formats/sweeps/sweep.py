"""A sweep of simulations: exports listed in cases.csv, or one COMSOL export with parameters."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.fields.units import convert
from flowfit.formats.columns.flags import rejected_rows
from flowfit.formats.columns.names import key, numbers, recognise, require
from flowfit.formats.columns.planes import flatten
from flowfit.formats.columns.rows import Rows, tidy
from flowfit.formats.columns.scales import Conversions
from flowfit.formats.export import Export
from flowfit.formats.faults import listed
from flowfit.formats.limits import check_points
from flowfit.formats.listing import list_source
from flowfit.formats.readers import read_exports
from flowfit.formats.series import CASES, flow_files, join, one_series
from flowfit.formats.settings import DEFAULTS, ReadSettings
from flowfit.formats.sweeps.conditions import FILE, read_conditions

FIELD_NAMES = {"u": "u", "v": "v", "w": "w", "p": "p", "temperature": "T"}
KINDS = {"u": "velocity", "v": "velocity", "w": "velocity", "p": "pressure"}
BOOKKEEPING = re.compile(
    r"(node|cell|point|patch|element)(number|id)s?|vtk.*|index|id|pointsmagnitude|celltype|blockname|"
)
"""Columns that describe the mesh and not the solution."""

LABEL = re.compile(r"(case|run|sim|simulation|dp|designpoint)?(id|no|nr|number|index|#)?")
"""Columns of cases.csv that only number the cases."""


@dataclass(frozen=True)
class Simulation:
    """One simulation: x and y in m, t in s if it varies, and its fields in their own units."""

    name: str
    parameters: dict[str, float]
    data: xr.Dataset


@dataclass(frozen=True)
class Sweep:
    """Cases that all have the same parameters and fields, in the same units."""

    cases: tuple[Simulation, ...]
    parameter_units: dict[str, str]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _Entry:
    name: str
    parameters: dict[str, tuple[float, str]]
    files: list[Path]
    exports: list[Export]


def read_sweep(files: Sequence[Path], settings: ReadSettings = DEFAULTS) -> Sweep:
    """Return the cases in `files`."""
    notes: list[str] = []
    table = next((path for path in files if path.name.lower() == CASES), None)
    entries = _listed(table, files, settings, notes) if table else _parametric(files, notes)
    cases: list[Simulation] = []
    units: dict[str, str] = {}
    field_units: dict[str, str] = {}
    points = 0
    for entry in entries:
        units = units or {name: unit for name, (_, unit) in entry.parameters.items()}
        values = {
            name: _in_unit(value, unit, units.get(name, unit), f"{name} in case {entry.name}")
            for name, (value, unit) in entry.parameters.items()
        }
        case = Simulation(entry.name, values, _data(entry, settings, field_units, notes))
        _check_alike(cases[0] if cases else case, case)
        check_points("The sweep", points := points + case.data.sizes["point"])
        cases.append(case)
    fields = (f"{name} [{unit}]" if unit else name for name, unit in field_units.items())
    fields = (label for label in fields if label.partition(" ")[0] in cases[0].data)
    summary = (
        f"Read {len(cases):,} cases with {points:,} points in all. "
        f"Parameters: {listed(units)}. Fields: {listed(fields)}."
    )
    return Sweep(tuple(cases), units, (summary, *dict.fromkeys(notes)))


def _listed(
    table: Path, files: Sequence[Path], settings: ReadSettings, notes: list[str]
) -> Iterator[_Entry]:
    frame = read_conditions(table)
    parameters = [name for name in frame if frame[name].dtype.kind == "f"]
    parameters = [n for n in parameters if not (LABEL.fullmatch(key(n)) and frame[n].is_unique)]
    if FILE not in frame or not parameters:
        raise FlowfitError(
            f"{table.name} needs a column named {FILE} and a column of numbers for each "
            f"parameter, but it holds {listed(frame.columns)}."
        )
    if len(twice := frame[FILE][frame[FILE].duplicated()]):
        raise FlowfitError(f"{table.name} lists {twice.iloc[0]} twice. Give each case one row.")
    sources = [_find(table, name) for name in frame[FILE]]
    if text := [name for name in frame if name != FILE and name not in parameters]:
        notes.append(
            f"Columns of {table.name} that are no parameters, and not used: {listed(text)}."
        )
    if unlisted := sorted(set(files).difference([table], *sources)):
        notes.append(f"Not listed in {table.name}, and not used: {listed(unlisted)}.")
    for source, row in zip(sources, frame.to_dict("records"), strict=True):
        paths = one_series(source, notes)
        exports = [export for path in paths for export in read_exports(path, settings.columns)]
        if len({tuple(export.parameters.items()) for export in exports}) > 1:
            raise FlowfitError(
                f"{row[FILE]} holds several cases, and {table.name} gives it one row. Export one "
                "case to a file, or name that export alone as the source."
            )
        values = {name: (row[name], frame.attrs["units"].get(name, "")) for name in parameters}
        yield _Entry(row[FILE], values, paths, exports)


def _find(table: Path, name: str) -> tuple[Path, ...]:
    """Return a case's file, or the files of its folder or glob, which are its times."""
    try:
        return list_source(table.parent / Path(name.replace("\\", "/")).expanduser())
    except FlowfitError as error:
        raise FlowfitError(
            f"{table.name} lists {name}, which is not in {table.parent}. Correct the name, or "
            "remove the row."
        ) from error


def _parametric(files: Sequence[Path], notes: list[str]) -> Iterator[_Entry]:
    seen: dict[str, Path] = {}
    for path in flow_files(files, notes):
        cases: dict[str, list[Export]] = {}
        for export in read_exports(path):
            name = ", ".join(f"{n}={value:.12g}" for n, (value, _) in export.parameters.items())
            cases.setdefault(name, []).append(export)
        for name, exports in cases.items():
            if not name or seen.setdefault(name, path) != path:
                fault = f"states {name}, as {seen[name].name} does" if name else "states none"
                raise FlowfitError(
                    f"Each case needs parameters of its own, but {path.name} {fault}. Put a "
                    f"{CASES} beside the exports, with a column named {FILE} and one column for "
                    "each parameter."
                )
            yield _Entry(name, exports[0].parameters, [path], exports)


def _data(
    entry: _Entry, settings: ReadSettings, units: dict[str, str], notes: list[str]
) -> xr.Dataset:
    """Return a case's fields in `units`, to which those not yet met are added."""
    parts = [(e.name, _fields(e, settings, units, notes)) for e in entry.exports]
    rows, in_seconds = join(entry.files, parts, settings.field_interval, notes)
    if not len(rows["x"]):
        raise FlowfitError(f"{entry.name} holds no row with a position. Export it again.")
    if "t" not in rows or np.ptp(rows["t"]) == 0:
        rows.pop("t", None)
    elif not in_seconds:
        raise FlowfitError(
            f"{entry.name} holds several fields and does not state their times. Set field_interval."
        )
    rows = flatten(entry.name, rows, notes)
    if "z" in rows:
        raise FlowfitError(
            f"{entry.exports[0].name} is a 3D export, and a surrogate is 2D. Export one plane."
        )
    all_units = units | {"x": "m", "y": "m", "t": "s"}
    rows = tidy(entry.name, rows, notes)
    return xr.Dataset({n: ("point", v, {"units": all_units[n]}) for n, v in rows.items()})


def _fields(
    export: Export, settings: ReadSettings, units: dict[str, str], notes: list[str]
) -> Rows:
    roles = recognise(export, settings.columns)
    require(export, roles, "xy")
    scales = Conversions(export, roles, settings, notes)
    notes += export.notes
    rows = {a: numbers(export, roles[a]) * scales.length(roles[a]) for a in "xyz" if a in roles}
    if "t" in roles:
        rows["t"] = numbers(export, roles["t"]) * scales.time(roles["t"])
    elif "field" in roles:
        rows["field"] = numbers(export, roles["field"])
    placed = np.all([np.isfinite(values) for values in rows.values()], axis=0)
    if not placed.all():
        notes.append(f"Dropped {np.sum(~placed):,} rows of {export.name} without a position.")
    rejected, flags = rejected_rows(export, roles, notes)
    fields = {name: roles[role] for role, name in FIELD_NAMES.items() if role in roles}
    known = {column.name for column in (*roles.values(), *flags)}
    for column in export.columns:
        if column.name in known or BOOKKEEPING.fullmatch(key(column.name)):
            continue
        if not np.isfinite(column.values).any():
            notes.append(f"Column {column.name} holds no plain number, and was not used.")
        else:
            name = re.sub(r"[^\w.-]+", "_", column.name)
            fields[f"{name}_" if name in rows or name in (*fields, "z", "t") else name] = column
    if not fields:
        raise FlowfitError(f"{export.name} holds positions and no field. Export the fields too.")
    for name, column in fields.items():
        unit = getattr(settings.units, KINDS.get(name, ""), None) or column.unit
        values = np.where(rejected, np.nan, numbers(export, column))
        # One unit for all components, since a plane of a 3D mesh may rename them.
        for kin in "uvw" if name in roles and KINDS.get(name) == "velocity" else [name]:
            units.setdefault(kin, unit)
        rows[name] = _in_unit(values, unit, units[name], f"{name} in {export.name}")
    return {name: values[placed] for name, values in rows.items()}


def _in_unit(values: Any, unit: str, first: str, name: str) -> Any:
    if bool(unit) != bool(first):
        raise FlowfitError(
            f"{name} is in {unit or 'no stated unit'}, but the first case has it in "
            f"{first or 'no stated unit'}. State its unit in every case."
        )
    return convert(values, unit, first, name)


def _check_alike(first: Simulation, case: Simulation) -> None:
    for ours, theirs in ((first.parameters, case.parameters), (first.data, case.data)):
        if set(ours) != set(theirs):
            raise FlowfitError(
                f"Case {first.name} has {listed(ours)}, but {case.name} has {listed(theirs)}. "
                "Export the same quantities for each case."
            )

"""A sweep of simulations: exports listed in cases.csv, or one COMSOL export with parameters."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.cells import Geometry
from flowfit.formats.columns.names import key
from flowfit.formats.export import Export
from flowfit.formats.faults import listed
from flowfit.formats.limits import check_points
from flowfit.formats.listing import list_source
from flowfit.formats.readers import read_exports
from flowfit.formats.series import CASES, flow_files, one_series
from flowfit.formats.settings import DEFAULTS, ReadSettings
from flowfit.formats.sweeps.conditions import FILE, read_conditions
from flowfit.formats.sweeps.simulation import in_unit, read_simulation
from flowfit.runtime.context import IN_PROCESS, Runtime

LABEL = re.compile(r"(case|run|sim|simulation|dp|designpoint)?(id|no|nr|number|index|#)?")
"""A column of cases.csv with such a name may only number the cases."""

ALSO_QUANTITIES = ("dp", "id")
"""These may be a pressure drop or an inner diameter, unless they count in steps of about one."""


@dataclass(frozen=True)
class Simulation:
    """One simulation: x, y and any z in m, t in s if it varies, and its fields in their own
    units, in the export's order."""

    name: str
    parameters: dict[str, float]
    data: xr.Dataset
    geometry: Geometry | None = None
    path: str = ""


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
    among: int


def read_sweep(
    files: Sequence[Path],
    settings: ReadSettings = DEFAULTS,
    outputs: Sequence[str] = (),
    runtime: Runtime = IN_PROCESS,
) -> Sweep:
    """Return the cases in `files`. Their parameters include the `outputs`."""
    notes: list[str] = []
    table = next((path for path in files if path.name.lower() == CASES), None)
    entries = (
        _listed(table, files, settings, outputs, notes) if table else _parametric(files, notes)
    )
    cases: list[Simulation] = []
    units: dict[str, str] = {}
    field_units: dict[str, str] = {}
    points = 0
    for entry in entries:
        units = units or {name: unit for name, (_, unit) in entry.parameters.items()}
        values = {
            name: in_unit(value, unit, units.get(name, unit), f"{name} in case {entry.name}")
            for name, (value, unit) in entry.parameters.items()
        }
        like = cases[0].geometry if cases else None
        read = read_simulation(entry.files, entry.exports, settings, field_units, notes, like)
        case = Simulation(entry.name, values, *read, str(entry.files[0]))
        _check_alike(cases[0] if cases else case, case)
        check_points("The sweep", points := points + case.data.sizes["point"])
        cases.append(case)
        runtime.progress("Reading the cases", len(cases), max(len(cases), entry.among))
    fields = (f"{name} [{unit}]" if unit else name for name, unit in field_units.items())
    fields = (label for label in fields if label.partition(" ")[0] in cases[0].data)
    parameters = listed(name for name in units if name not in outputs)
    summary = (
        f"Read {len(cases):,} cases with {points:,} points in all. "
        f"Parameters: {parameters}. Fields: {listed(fields)}."
    )
    return Sweep(tuple(cases), units, (summary, *dict.fromkeys(notes)))


def _listed(
    table: Path,
    files: Sequence[Path],
    settings: ReadSettings,
    outputs: Sequence[str],
    notes: list[str],
) -> Iterator[_Entry]:
    frame = read_conditions(table, outputs)
    parameters = [name for name in frame if frame[name].dtype.kind == "f"]
    parameters = [n for n in parameters if n in outputs or not _numbers_the_cases(frame, n)]
    if missing := [name for name in outputs if name not in parameters]:
        raise FlowfitError(
            f"fluidgan.outputs names {listed(missing)}, but the columns of numbers in "
            f"{table.name} are {listed(parameters)}."
        )
    if FILE not in frame:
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
    holders = {parent for source in sources for parent in source[0].parents}
    if unlisted := sorted(set(files).difference([table], holders, *sources)):
        notes.append(f"Not listed in {table.name}, and not used: {listed(unlisted)}.")
    unused: list[str] = []
    series = [one_series(source, unused) for source in sources]
    notes += [note + " Other cases have such files too." * bool(unused[1:]) for note in unused[:1]]
    for paths, row in zip(series, frame.to_dict("records"), strict=True):
        exports = [
            export
            for path in paths
            for export in read_exports(path, settings.columns, settings.axes)
        ]
        exports = [export for export in exports if not export.aside] or exports
        if len({tuple(export.parameters.items()) for export in exports}) > 1:
            raise FlowfitError(
                f"{row[FILE]} holds several cases, and {table.name} gives it one row. Export one "
                "case to a file, or name that export alone as the source."
            )
        values = {name: (row[name], frame.attrs["units"].get(name, "")) for name in parameters}
        yield _Entry(row[FILE], values, paths, exports, len(frame))


def _numbers_the_cases(frame: pd.DataFrame, name: str) -> bool:
    values = frame[name]
    bare = name not in frame.attrs["units"] and values.is_unique and not (values % 1).any()
    counts = key(name) not in ALSO_QUANTITIES or np.ptp(values) < 2 * len(values)
    return bool(LABEL.fullmatch(key(name)) and bare and counts)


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
            yield _Entry(name, exports[0].parameters, [path], exports, len(cases))


def _check_alike(first: Simulation, case: Simulation) -> None:
    for ours, theirs in ((first.parameters, case.parameters), (first.data, case.data)):
        if set(ours) != set(theirs):
            raise FlowfitError(
                f"Case {first.name} has {listed(ours)}, but {case.name} has {listed(theirs)}. "
                "Export the same quantities for each case."
            )

"""One case's exports to its fields, row for row in the export's own order."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.cells import Geometry
from flowfit.fields.units import convert
from flowfit.formats.columns.flags import rejected_rows
from flowfit.formats.columns.names import key, numbers, recognise, require
from flowfit.formats.columns.planes import TURNS, flatten
from flowfit.formats.columns.rows import ROW, Rows, tidy
from flowfit.formats.columns.scales import Conversions
from flowfit.formats.export import Export
from flowfit.formats.series import join
from flowfit.formats.settings import ReadSettings
from flowfit.formats.sweeps.meshes import keep_mesh

FIELD_NAMES = {"u": "u", "v": "v", "w": "w", "p": "p", "temperature": "T"}
KINDS = {"u": "velocity", "v": "velocity", "w": "velocity", "p": "pressure"}
BOOKKEEPING = re.compile(
    r"(node|cell|point|patch|element)(number|id)s?|vtk.*|index|id|pointsmagnitude|celltype|blockname|"
)
"""Columns that describe the mesh and not the solution."""

LARGE, SINGLE_LOSS = 200_000, 1e-6
"""A field of more rows than this is kept in single precision, if that loses under this share of
its spread."""


def read_simulation(
    files: Sequence[Path],
    exports: Sequence[Export],
    settings: ReadSettings,
    units: dict[str, str],
    notes: list[str],
    like: Geometry | None,
) -> tuple[xr.Dataset, Geometry]:
    """Return a case's fields in `units`, to which those not yet met are added, and its first
    frame's geometry. That shares its memory with `like`, where they agree."""
    name = exports[0].name
    parts = [(export.name, _fields(export, settings, units, notes)) for export in exports]
    rows, in_seconds = join(files, parts, settings.field_interval, notes)
    if not len(rows["x"]):
        raise FlowfitError(f"{name} holds no row with a position. Export it again.")
    if "t" not in rows or np.ptp(rows["t"]) == 0:
        rows.pop("t", None)
    elif not in_seconds:
        raise FlowfitError(
            f"{name} holds several fields and does not state their times. Set field_interval."
        )
    rows, axes = _in_plane(name, rows, notes)
    export = exports[0]
    if export.mesh is None:
        tidy(name, dict(rows), [])  # It refuses rows that hide several cases or planes.
    first = rows["t"] == rows["t"].min() if "t" in rows else slice(None)
    points = np.column_stack([rows[axis][first] for axis in "xyz"[: len(axes)]])
    if like is not None and np.array_equal(points, like.points):
        points = like.points
    if "t" not in rows:
        rows |= dict(zip("xyz", points.T, strict=False))
    mesh = None
    if export.mesh is not None and export.rows == len(points):
        metres = Conversions(export, recognise(export, settings.columns), settings, []).length(
            export.columns[0]
        )
        mesh = keep_mesh(export.mesh, export.on_cells, metres, like.mesh if like else None)
    units = units | dict.fromkeys("xyz", "m") | {"t": "s"}
    data = {n: ("point", own, {"units": units.get(n, "")}) for n, own in rows.items()}
    return xr.Dataset(data), Geometry(points, axes, mesh)


def _in_plane(name: str, rows: Rows, notes: list[str]) -> tuple[Rows, str]:
    """Return all the rows, named as 2D if nothing varies along one axis; and the axes left."""
    flat = flatten(name, rows | {ROW: np.arange(len(rows["x"]))}, notes)
    kept = flat.pop(ROW)
    if "z" in flat or "z" not in rows:
        return flat, "xyz" if "z" in flat else "xy"

    def mismatch(axes: str) -> float:
        return sum(np.abs(rows[a][kept] - flat[b]).max() for a, b in zip(axes, "xy", strict=True))

    axes = min(("xy", "xz", "yz"), key=mismatch)
    names = TURNS["xyz".strip(axes) or "y"]
    turned = {names.get(column, column): values for column, values in rows.items()}
    return {column: turned[column] for column in flat}, axes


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
    rejected, flags = rejected_rows(export, roles, notes, settings.valid_flag)
    fields = {name: roles[role] for role, name in FIELD_NAMES.items() if role in roles}
    known = {column.name for column in (*roles.values(), *flags)}
    for column in export.columns:
        if column.name in known or BOOKKEEPING.fullmatch(key(column.name)):
            continue
        if not np.isfinite(column.values).any():
            notes.append(f"Column {column.name} holds no plain number, and was not used.")
        else:
            name = re.sub(r"[^\w.-]+", "_", column.name)
            fields[
                f"{name}_"
                if name in rows or name in (*fields, "z", "t", "cell", "sample", ROW)
                else name
            ] = column
    if not fields:
        raise FlowfitError(f"{export.name} holds positions and no field. Export the fields too.")
    for name, column in fields.items():
        unit = getattr(settings.units, KINDS.get(name, ""), None) or column.unit
        values = np.where(rejected, np.nan, numbers(export, column))
        # One unit for all components, since a plane of a 3D mesh may rename them.
        for kin in "uvw" if name in roles and KINDS.get(name) == "velocity" else [name]:
            units.setdefault(kin, unit)
        rows[name] = _compact(in_unit(values, unit, units[name], f"{name} in {export.name}"))
    return {name: values[placed] for name, values in rows.items()}


def in_unit(values: Any, unit: str, first: str, name: str) -> Any:
    if bool(unit) != bool(first):
        raise FlowfitError(
            f"{name} is in {unit or 'no stated unit'}, but the first case has it in "
            f"{first or 'no stated unit'}. State its unit in every case."
        )
    return convert(values, unit, first, name)


def _compact(values: np.ndarray) -> np.ndarray:
    values = np.where(np.isfinite(values), values, np.nan)
    if len(values) <= LARGE:
        return values
    single = values.astype(np.float32)
    return (
        single if np.nanmax(np.abs(single - values)) <= SINGLE_LOSS * np.nanstd(values) else values
    )

"""VTK files and other meshes, through pyvista."""

import logging
import math
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from flowfit.fields.errors import FlowfitError
from flowfit.formats.columns.names import recognise
from flowfit.formats.export import Column, Export, constant, split_unit
from flowfit.formats.faults import cut_off, import_extra
from flowfit.formats.limits import check_points

SUFFIXES = (".vtk", ".vtu", ".vtp", ".vts", ".vtr", ".vti", ".vtm", ".pvtu", ".pvd", ".vtkhdf")
LOST_DATA = re.compile(r"error|wrong|unexpected|premature|mismatch|end of file", re.IGNORECASE)
HEADER_BYTES = 4096
"""A file's title and the size of its first grid lie within so many bytes of its start."""

TITLE = re.compile(r"\A# vtk DataFile.*\n(.*)")
TIME_NAMES = ("TimeValue", "TIME", "Time", "time")


@contextmanager
def pyvista_for(path: Path) -> Iterator[Any]:
    """Yield pyvista, raising what VTK would only log before going on with part of the data."""
    pyvista = import_extra("pyvista", "vtk", path)
    with ExitStack() as stack:
        stack.enter_context(pyvista.vtk_verbosity("off"))
        log = stack.enter_context(pyvista.VtkErrorCatcher(send_to_logging=False))
        logging.root.addFilter(_is_not_pyvista)  # Its readers also log to the root logger.
        stack.callback(logging.root.removeFilter, _is_not_pyvista)
        yield pyvista
    faults = [*log.error_events, *(e for e in log.warning_events if LOST_DATA.search(e.alert))]
    if faults:
        raise ValueError(faults[0].alert)


def _is_not_pyvista(record: logging.LogRecord) -> bool:
    return "pyvista" not in record.pathname


def read(path: Path) -> list[Export]:
    """Return the mesh, once for each of its times."""
    with path.open("rb") as file:
        header = file.read(HEADER_BYTES).decode(errors="replace")
    _check_size(path, header)
    with pyvista_for(path) as pyvista:
        reader = pyvista.get_reader(path, force_ext=path.suffix.lower())
        exports = []
        for time in getattr(reader, "time_values", None) or [None]:
            if time is not None:
                reader.set_active_time_value(time)
            mesh = reader.read()
            if re.search(r"(?m)^ASCII\s*$", header):
                _check_last_array(path, mesh)
            exports.append(to_export(path.name, "VTK", mesh, time))
            check_points(path.name, sum(export.rows for export in exports))
    remarks = "".join(TITLE.findall(header))
    return [_as_foam_wrote(replace(export, remarks=remarks), path) for export in exports]


def _as_foam_wrote(export: Export, path: Path) -> Export:
    """foamToVTK writes the initial guess too, and a steady solver's iteration as the time."""
    named = {column.name: column.values for column in export.columns}
    if not {"U:0", "t"} <= named.keys() or not (step := re.search(r"_(\d+)$", path.stem)):
        return export
    counter = constant("timestep", "", int(step[1]), export.rows)
    return replace(export, columns=(*export.columns, counter), aside="start" * (not named["t"][0]))


def read_tecplot(path: Path, time: float | None) -> Export:
    """Return a Tecplot file's values at the centres of its cells."""
    with pyvista_for(path) as pyvista:
        mesh = pyvista.TecplotReader(path).read().combine().point_data_to_cell_data()
        return to_export(path.name, "Tecplot", mesh, time)


def to_export(name: str, program: str, mesh: Any, time: float | None) -> Export:
    """Return the values in the cells if the velocity is there, as a solver's own; else at nodes."""
    blocks = list(mesh.recursive_iterator()) if hasattr(mesh, "n_blocks") else [mesh]
    blocks = [block for block in blocks if getattr(block, "n_points", 0)]
    if not blocks:
        raise FlowfitError(f"{name} holds no points: it is empty or cut off. Export it again.")
    check_points(name, sum(block.n_points for block in blocks))
    stated = {**blocks[0].field_data, **mesh.field_data}
    times = [stated[key][0] for key in TIME_NAMES if key in stated] if time is None else [time]
    grid = _joined(blocks)
    in_cells = Export(name, program, _columns(grid.cell_data), on_cells=True)
    export = max((in_cells, Export(name, program, _columns(grid.point_data))), key=_worth)
    places = grid.cell_centers().points if export.on_cells else grid.points
    columns = [Column(f"Points:{i}", "", np.array(x)) for i, x in enumerate(places.T)]
    columns += [*export.columns, *(constant("t", "", t, len(places)) for t in times[:1])]
    geometry = grid.copy(deep=False)
    geometry.clear_data()
    return _with_whole_cells(replace(export, columns=tuple(columns), mesh=geometry))


def _joined(blocks: list[Any]) -> Any:
    """Return the blocks as one grid, without the boundary patches, which repeat its surface."""
    if len(blocks) == 1:
        return blocks[0]
    import pyvista

    top = max(block.max_cell_dimensionality for block in blocks)
    return pyvista.MultiBlock([b for b in blocks if b.max_cell_dimensionality == top]).combine()


def _worth(export: Export) -> float:
    return math.inf if "u" in recognise(export, {}) else len(export.columns) - export.on_cells / 2


def _columns(arrays: Any) -> tuple[Column, ...]:
    columns: list[Column] = []
    for label in (label for label in arrays if arrays[label].dtype.kind in "fiub"):
        (name, unit), values = split_unit(label), np.array(arrays[label])
        parts = values.reshape(len(values), -1).T
        names = [name] if len(parts) == 1 else [f"{name}:{i}" for i in range(len(parts))]
        columns += map(Column, names, [unit] * len(parts), parts, strict=True)
    return tuple(columns)


def _with_whole_cells(export: Export) -> Export:
    """Join the pieces into which foamToVTK splits a polyhedron, at the apex that they share.

    The pieces have the same `cellID` and values. The apex is the solver's own centre of the cell.
    """
    numbers = {column.name: column.values for column in export.columns}.get("cellID", np.empty(0))
    if not export.on_cells or len(np.unique(numbers)) == len(numbers):
        return export
    keys = pd.DataFrame(dict(enumerate([numbers, *(c.values for c in export.columns[3:])])))
    cell = keys.groupby(list(keys), dropna=False).ngroup().to_numpy()
    _, first, pieces = np.unique(cell, return_index=True, return_counts=True)
    grid = export.mesh.cast_to_unstructured_grid()
    sizes = np.diff(grid.GetCells().GetOffsetsArray())
    corners = {"cell": cell.repeat(sizes), "n": grid.cell_connectivity}
    commonest = pd.DataFrame(corners).value_counts().reset_index().drop_duplicates("cell")
    apexes = grid.points[commonest.sort_values("cell")["n"]]
    columns = [replace(column, values=column.values[first]) for column in export.columns]
    for column, apex in zip(columns, apexes.T, strict=False):
        column.values[pieces > 1] = apex[pieces > 1]
    return replace(export, columns=tuple(columns), mesh=None)


def _check_size(path: Path, header: str) -> None:
    for sizes in re.findall(r'(?:NumberOfPoints="|\bPOINTS|\bDIMENSIONS)([\d ]+)', header):
        check_points(path.name, math.prod(map(int, sizes.split())))
    if found := re.search(r'WholeExtent="([-\d ]+)"', header):
        low, high = np.array(found[1].split(), float).reshape(3, 2).T
        check_points(path.name, int(np.prod(high - low + 1)))


def _check_last_array(path: Path, mesh: Any) -> None:
    """VTK fills what a legacy text file lacks with whatever is in memory, and says nothing."""
    text = path.read_bytes()
    start = max(match.start() for match in re.finditer(rb"(?im)^(?!nan|inf)[a-z]", text))
    record, _, values = text[start:].partition(b"\n")
    words, count = record.split(), len(values.split())
    if words[0] in (b"SCALARS", b"LOOKUP_TABLE", b"VECTORS", b"NORMALS"):
        width = 3 if words[0] in (b"VECTORS", b"NORMALS") else 1
        sizes = mesh.n_points, mesh.n_cells
        whole = any(0 < width * n <= count and count % (width * n) == 0 for n in sizes)
    elif re.fullmatch(rb"\S+ +\d+ +\d+ +\S+\s*", record):  # An array of a FIELD.
        whole = count >= int(words[1]) * int(words[2])
    else:
        return
    if not whole:
        raise cut_off(path, f"its last array ends after {count:,} numbers")

"""VTK files and other meshes, through pyvista. Connectivity is left out."""

import logging
import math
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.formats.columns.names import recognise
from flowfit.formats.export import Column, Export, constant, split_unit
from flowfit.formats.faults import cut_off, import_extra
from flowfit.formats.limits import check_points

SUFFIXES = (".vtk", ".vtu", ".vtp", ".vts", ".vtr", ".vti", ".vtm", ".pvtu", ".pvd", ".vtkhdf")
LOST_DATA = re.compile(r"error|wrong|unexpected|premature|mismatch|end of file", re.IGNORECASE)
HEADER_BYTES = 4096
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
    if "pivlab" in header.partition("DATASET")[0].lower():  # Its vectors may be in pixels.
        return [replace(export, kind="piv") for export in exports]
    return exports


def read_tecplot(path: Path) -> Export:
    """Return a Tecplot file's values at the centres of its cells."""
    with pyvista_for(path) as pyvista:
        mesh = pyvista.TecplotReader(path).read().combine().point_data_to_cell_data()
        return to_export(path.name, "Tecplot", mesh, None)


def to_export(name: str, program: str, mesh: Any, time: float | None) -> Export:
    """Return the values in the cells if the velocity is there, as a solver's own; else at nodes."""
    blocks = list(mesh.recursive_iterator()) if hasattr(mesh, "n_blocks") else [mesh]
    blocks = [block for block in blocks if block is not None and block.n_points]
    if not blocks:
        raise FlowfitError(f"{name} holds no points: it is empty or cut off. Export it again.")
    check_points(name, sum(block.n_points for block in blocks))
    for holder in (mesh, blocks[0]):
        stated = [holder.field_data[key] for key in TIME_NAMES if key in holder.field_data]
        time = float(stated[0][0]) if time is None and stated else time
    if len(blocks) > 1:  # Boundary patches repeat the volume's surface.
        top = max(block.max_cell_dimensionality for block in blocks)
        blocks = [block for block in blocks if block.max_cell_dimensionality == top]
    in_cells = Export(name, program, _columns(blocks, "cell_data"))
    at_nodes = Export(name, program, _columns(blocks, "point_data"))
    export = max((in_cells, at_nodes), key=_worth)
    if time is not None:
        export = replace(export, columns=(*export.columns, constant("t", "", time, export.rows)))
    return export


def _worth(export: Export) -> float:
    return math.inf if "u" in recognise(export, {}) else len(export.columns)


def _columns(blocks: list[Any], where: str) -> tuple[Column, ...]:
    data = [getattr(block, where) for block in blocks]
    labels = [label for label in data[0] if all(label in arrays for arrays in data)]
    if where == "cell_data" and not labels:
        return ()
    places = [b.cell_centers().points if where == "cell_data" else b.points for b in blocks]
    columns = [Column(f"Points:{i}", "", x) for i, x in enumerate(np.concatenate(places).T)]
    for label in labels:
        values = np.concatenate([arrays[label] for arrays in data])
        name, unit = split_unit(label)
        if values.dtype.kind not in "fiub":
            continue
        if values.ndim == 1:
            columns.append(Column(name, unit, values))
        else:
            components = values.reshape(len(values), -1).T
            columns += [Column(f"{name}:{i}", unit, part) for i, part in enumerate(components)]
    return tuple(columns)


def _check_size(path: Path, header: str) -> None:
    if found := re.search(r'NumberOfPoints="\s*(\d+)|\bPOINTS (\d+)', header):
        check_points(path.name, int(found[1] or found[2]))
    if found := re.search(r"\bDIMENSIONS (\d+) (\d+) (\d+)", header):
        check_points(path.name, int(found[1]) * int(found[2]) * int(found[3]))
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
        whole = any(n and count and count % (width * n) == 0 for n in (mesh.n_points, mesh.n_cells))
    elif len(words) == 4 and words[1].isdigit() and words[2].isdigit():  # An array of a FIELD.
        whole = count >= int(words[1]) * int(words[2])
    else:
        return
    if not whole:
        raise cut_off(path, f"its last array ends after {count:,} numbers")

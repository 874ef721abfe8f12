"""The mesh or the points at which a question is to be answered. They need hold no solution."""

from pathlib import Path
from typing import Any

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.cells import Geometry
from flowfit.formats.columns.names import numbers, recognise, require
from flowfit.formats.columns.scales import Conversions
from flowfit.formats.faults import reading
from flowfit.formats.meshes.vtk import SUFFIXES, pyvista_for
from flowfit.formats.readers import read_exports
from flowfit.formats.settings import DEFAULTS, ReadSettings
from flowfit.formats.sweeps.meshes import keep_mesh


def read_geometry(path: Path, like: Geometry, settings: ReadSettings = DEFAULTS) -> Geometry:
    """Return what `path` holds, along the axes of `like`. A mesh is in the unit of its mesh."""
    path = path.parent if path.suffix == ".foam" else path
    if not path.exists():
        raise FlowfitError(f"A question names {path}, which does not exist. Correct its `file`.")
    if path.is_dir() or path.suffix.lower() in SUFFIXES:
        with reading(path, "a mesh"), pyvista_for(path) as pyvista:
            mesh = _bare_mesh(pyvista, path)
        on_cells = like.mesh.on_cells if like.mesh else len(mesh.cell_data) >= len(mesh.point_data)
        on_cells = on_cells and mesh.max_cell_dimensionality > 1
        mesh.clear_data()
        kept = keep_mesh(mesh, on_cells, like.mesh.metres if like.mesh else 1.0, like.mesh)
        points = np.array(mesh.cell_centers().points if on_cells else mesh.points, float)
        points = kept.metres * points[:, ["xyz".index(axis) for axis in like.axes]]
        return Geometry(points, like.axes, kept if mesh.max_cell_dimensionality > 1 else None)
    export = read_exports(path, settings.columns, settings.axes)[0]
    roles = recognise(export, settings.columns)
    axes = like.axes if "z" in roles else "xyz"[: len(like.axes)]
    require(export, roles, axes)
    scales = Conversions(export, roles, settings, [])
    columns = [numbers(export, roles[axis]) * scales.length(roles[axis]) for axis in axes]
    return Geometry(np.column_stack(columns), like.axes)


def _bare_mesh(pyvista: Any, path: Path) -> Any:
    if path.is_dir():
        reader = pyvista.OpenFOAMReader(path / "system" / "controlDict")
        reader.disable_all_cell_arrays()
        reader.cell_to_point_creation = False
        return reader.read()["internalMesh"]
    mesh = pyvista.read(path)
    if not hasattr(mesh, "n_blocks"):
        return mesh
    return max(mesh.recursive_iterator(), key=lambda b: (b.max_cell_dimensionality, b.n_cells))

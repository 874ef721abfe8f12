"""A sweep's meshes: kept from the exports, read for a question, and written with an answer."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from flowfit.fields.cases import Values
from flowfit.fields.geometry.cells import Connectivity, Geometry, Outline
from flowfit.formats.faults import import_extra

VECTOR = "U"
"""The velocity's name in a file for ParaView."""

FLAT_FACE = 0.5
"""A face of a 2D case lies in its plane if the cosine between their normals is above this."""


def keep_mesh(mesh: Any, on_cells: bool, metres: float, like: Connectivity | None) -> Connectivity:
    """Return a pyvista mesh in a form that can be stored. It shares what it can with `like`."""
    from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridWriter

    mesh = mesh.cast_to_unstructured_grid()
    key = hashlib.sha256(np.ascontiguousarray(mesh.cell_connectivity).data).hexdigest()
    nodes = np.array(mesh.points)
    if like is not None and like.key == key:
        nodes = like.nodes if np.array_equal(nodes, like.nodes) else nodes
        return Connectivity(like.content, key, nodes, on_cells, metres)
    writer = vtkXMLUnstructuredGridWriter()
    writer.SetInputData(mesh)
    writer.SetCompressionLevel(1)
    writer.WriteToOutputStringOn()
    writer.Write()
    content = np.frombuffer(writer.GetOutputString().encode(), np.uint8)
    return Connectivity(content, key, nodes, on_cells, metres)


def _restored(mesh: Connectivity) -> Any:
    pyvista = import_extra("pyvista", "vtk", Path("the mesh"))
    from vtkmodules.vtkIOXML import vtkXMLUnstructuredGridReader

    reader = vtkXMLUnstructuredGridReader()
    reader.ReadFromInputStringOn()
    reader.SetInputString(mesh.content.tobytes().decode())
    reader.Update()
    restored = pyvista.wrap(reader.GetOutput())
    restored.points = mesh.nodes
    return restored


def mesh_outline(geometry: Geometry) -> Outline:
    """Return the boundary of a geometry that has a mesh. A 2D case may be one cell thick."""
    assert geometry.mesh is not None
    mesh, axes = _restored(geometry.mesh), ["xyz".index(axis) for axis in geometry.axes]
    surface = mesh.extract_surface(algorithm="dataset_surface").clean().triangulate()
    if len(axes) == 3:
        return Outline(surface.points * geometry.mesh.metres, surface.regular_faces.astype(np.intp))
    normal = 3 - sum(axes)
    height = surface.points[surface.regular_faces, normal]
    flat = np.abs(surface.face_normals[:, normal]) > FLAT_FACE
    floor = surface.regular_faces[flat & (height.mean(axis=1) <= (height.min() + height.max()) / 2)]
    edges = np.sort(np.stack([floor, np.roll(floor, 1, axis=1)], axis=2).reshape(-1, 2))
    edges, uses = np.unique(edges, return_counts=True, axis=0)
    used, facets = np.unique(edges[uses == 1], return_inverse=True)
    nodes = np.array(surface.points[used][:, axes], float) * geometry.mesh.metres
    return Outline(nodes, facets.reshape(-1, 2))


def write_vtu(
    geometry: Geometry, fields: Mapping[str, Values], time: float | None, path: Path
) -> None:
    """Write `fields` on the mesh, with the velocity also as a vector along the export's axes."""
    assert geometry.mesh is not None
    mesh = _restored(geometry.mesh)
    data = mesh.cell_data if geometry.mesh.on_cells else mesh.point_data
    order = geometry.axes + "".join(axis for axis in "xyz" if axis not in geometry.axes)
    if "u" in fields:
        components = dict(zip(order, "uvw", strict=True))
        data[VECTOR] = np.column_stack([fields.get(components[a], 0 * fields["u"]) for a in "xyz"])
    for name, values in fields.items():
        data[name] = values
    if time is not None:
        mesh.field_data["TimeValue"] = [time]
    mesh.save(path)

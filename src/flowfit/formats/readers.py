"""Which reader a flow file goes to: by its extension if it is binary, else by its first lines."""

from collections.abc import Mapping
from pathlib import Path

from flowfit.fields.errors import FlowfitError
from flowfit.formats.export import Export
from flowfit.formats.faults import reading
from flowfit.formats.foreign import refuse_foreign
from flowfit.formats.listing import is_foam_case, is_image
from flowfit.formats.meshes import openfoam
from flowfit.formats.meshes import vtk as meshes
from flowfit.formats.tables import plain, tecplot
from flowfit.formats.tables.layout import read_head
from flowfit.formats.vendors import comsol, dantec, davis, insight, pivlab

NETCDF = (".nc", ".nc4", ".cdf")
TEXT_FORMATS = (comsol, davis, dantec, insight, tecplot, pivlab)


def read_exports(path: Path, mapping: Mapping[str, str | int] | None = None) -> list[Export]:
    """Return all that a vector file or a CFD export holds, as it holds it."""
    if path.is_dir():
        if not is_foam_case(path):
            raise FlowfitError(f"{path} is a folder, and not an OpenFOAM case. Name a file.")
        with reading(path, "an OpenFOAM case"):
            return openfoam.read(path)
    refuse_foreign([path])
    if is_image(path):
        raise FlowfitError(
            f"{path.name} is an image or a video. Images go to --pipeline=piv_viscosity."
        )
    suffix = path.suffix.lower()
    if suffix in meshes.SUFFIXES:
        with reading(path, "a VTK file"):
            return meshes.read(path)
    # h5py and scipy.io take a while to import, which a table need not wait for.
    if suffix in NETCDF:
        from flowfit.formats.arrays import netcdf

        with reading(path, "NetCDF"):
            return netcdf.read(path)
    if suffix in (".h5", ".hdf5", ".hdf", ".he5", ".mat"):
        from flowfit.formats.arrays import hdf5, matlab

        with reading(path, "a MATLAB file" if suffix == ".mat" else "HDF5"):
            return (matlab.read if suffix == ".mat" else hdf5.read)(path, mapping or {})
    with reading(path, "a table"):
        head = read_head(path)
        reader = next((module for module in TEXT_FORMATS if module.matches(head)), plain)
        exports: list[Export] = reader.read(head)
    return exports

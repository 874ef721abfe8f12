"""Which reader a flow file goes to: by its extension if it is binary, else by its first lines."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.formats.export import Export
from flowfit.formats.faults import reading
from flowfit.formats.foreign import refuse_foreign
from flowfit.formats.listing import is_image
from flowfit.formats.meshes import openfoam, vtk
from flowfit.formats.tables import plain, tecplot
from flowfit.formats.tables.layout import read_head
from flowfit.formats.vendors import comsol, dantec, davis, insight, openpiv, pivlab

NETCDF = (".nc", ".nc4", ".cdf")
ARRAYS = (".h5", ".hdf5", ".hdf", ".he5", ".mat")
TEXT_FORMATS = (comsol, davis, tecplot)
PIV_PROGRAMS = (pivlab, dantec, insight, davis, openpiv)


def read_exports(
    path: Path, mapping: Mapping[str, str | int] | None = None, axes: str | None = None
) -> list[Export]:
    """Return all that a vector file or a CFD export holds. The settings are `columns`, `axes`."""
    if path.is_dir():
        with reading(path, "an OpenFOAM case"):
            return openfoam.read(path)
    refuse_foreign([path])
    if is_image(path):
        raise FlowfitError(
            f"{path.name} is an image or a video. Images go to --pipeline=piv_viscosity."
        )
    suffix = path.suffix.lower()
    if suffix in vtk.SUFFIXES:
        with reading(path, "a VTK file"):
            return list(map(_interpreted, vtk.read(path)))
    # h5py and scipy.io take a while to import, which a table need not wait for.
    if suffix in NETCDF:
        from flowfit.formats.arrays import netcdf

        with reading(path, "NetCDF"):
            return netcdf.read(path)
    if suffix in ARRAYS:
        from flowfit.formats.arrays import hdf5, matlab

        kind, read = ("a MATLAB file", matlab.read) if suffix == ".mat" else ("HDF5", hdf5.read)
        with reading(path, kind):
            return read(path, mapping or {}, axes)
    with reading(path, "a table"):
        head = read_head(path)
        reader = next((module for module in TEXT_FORMATS if module.matches(head)), plain)
        return list(map(_interpreted, reader.read(head)))


def read_velocity(files: Sequence[Path]) -> xr.Dataset | None:
    """Return the velocity field if `files` is one that flowfit's PIV wrote, else None."""
    if len(files) > 1 or files[0].suffix.lower() not in NETCDF:
        return None
    from flowfit.formats.arrays import netcdf

    with reading(files[0], "NetCDF"):
        return netcdf.own_velocity(files[0])


def _interpreted(export: Export) -> Export:
    """Return an export as the PIV program that wrote it means it, if one did."""
    programs = (module for module in PIV_PROGRAMS if module.MARK.search(export.remarks))
    return next((module.interpret(export) for module in programs), export)

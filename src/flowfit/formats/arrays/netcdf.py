"""NetCDF 3 and 4, whose axes have names, and flowfit's own velocity.nc."""

import math
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.fields.velocity import UNKNOWN_TIME, Flag, to_samples
from flowfit.formats.arrays import hdf5
from flowfit.formats.export import Column, Export, clean_unit
from flowfit.formats.limits import check_points

OWN_VERSION = 1
CARRIED = ("window", "view_centre", "ensemble", "sequencing")


def read(path: Path) -> list[Export]:
    """Return the variables that lie on the grid of the largest one."""
    if is_hdf5 := h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:  # xarray loads the coordinates on opening.
            hdf5.datasets(path, file)
    engine = "h5netcdf" if is_hdf5 else "scipy"
    with xr.open_dataset(path, engine=engine, decode_times=False, decode_timedelta=False) as data:
        check_points(path.name, data["u"].size if "u" in data else 0)
        if _is_own(data):
            return [from_velocity(path.name, data)]
        variables = {str(n): v for n, v in data.variables.items() if v.dtype.kind in "fiubc"}
        grid = dict(max(variables.values(), key=lambda variable: variable.size).sizes)
        variables = {n: v for n, v in variables.items() if set(v.dims) <= grid.keys()}
        points = math.prod(grid.values())
        check_points(path.name, points, points * len(variables))
        counters = [dim for dim in grid if dim in ("t", "time", "frame") and dim not in variables]
        if counters:
            variables["frame"] = xr.Variable(counters[0], np.arange(grid[counters[0]]))
        columns = tuple(
            Column(name, _unit(variable), variable.set_dims(grid).values.ravel())
            for name, variable in variables.items()
        )
    return [Export(path.name, "NetCDF", columns, kind="table")]


def from_velocity(name: str, velocity: xr.Dataset) -> Export:
    """Return the valid vectors of a velocity field (see `fields.velocity`)."""
    if (version := int(velocity.attrs.get("format_version", OWN_VERSION))) > OWN_VERSION:
        raise FlowfitError(f"{name} has the newer format version {version}. Update flowfit.")
    samples = to_samples(velocity)
    columns = [Column(str(n), _unit(v), v.values) for n, v in samples.variables.items()]
    columns = [replace(c, name="frame", unit="") if c.unit == UNKNOWN_TIME else c for c in columns]
    missing = velocity["u"].size - samples.sizes["point"]
    notes = str(velocity.attrs.get("notes", "")).splitlines()
    if missing:
        notes.append(f"{missing:,} of {velocity['u'].size:,} vectors are rejected or masked.")
    length, _, duration = _unit(velocity["u"].variable).partition("/")
    return Export(
        name,
        "flowfit",
        tuple(columns),
        kind="piv",
        dt=velocity.attrs.get("pair_time") if duration == "s" else None,
        pixel_size=velocity.attrs.get("pixel") if length == "m" else None,
        attrs={key: velocity.attrs[key] for key in CARRIED if key in velocity.attrs},
        notes=tuple(notes),
    )


def _is_own(data: xr.Dataset) -> bool:
    if not {"u", "v", "flag"} <= data.keys() or data.keys() & {"p", "w"}:
        return False
    if set(data["u"].dims) != {"t", "y", "x"} or "units" not in data["u"].attrs:
        return False
    if "pair_time" in data.attrs:
        return True
    return not (data["u"].notnull() & (data["flag"] != Flag.VALID)).any()  # Another's flags.


def _unit(variable: xr.Variable) -> str:
    return clean_unit(variable.attrs.get("units", variable.attrs.get("unit", "")))

"""NetCDF 3 and 4, whose axes have names, and flowfit's own velocity.nc."""

import math
import re
from pathlib import Path

import h5py
import xarray as xr

from flowfit.formats.arrays import hdf5
from flowfit.formats.arrays.axes import by_field
from flowfit.formats.export import Column, Export, clean_unit
from flowfit.formats.limits import check_points

SERIES = re.compile(r"t|time.*|(frame|step|snapshot|field)s?", re.IGNORECASE)
"""The names of a dimension that counts fields."""


def _open(path: Path) -> xr.Dataset:
    if is_hdf5 := h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:  # xarray loads the coordinates on opening.
            hdf5.datasets(path, file)
    engine = "h5netcdf" if is_hdf5 else "scipy"
    return xr.open_dataset(path, engine=engine, decode_times=False, decode_timedelta=False)


def own_velocity(path: Path) -> xr.Dataset | None:
    """Return the velocity field in a file that flowfit's PIV wrote; None for any other."""
    with _open(path) as data:
        if not {"pair_time", "window"} <= data.attrs.keys():
            return None
        check_points(path.name, data["u"].size)
        velocity = data.transpose("t", "y", "x").load()
    whole = {name for name, v in velocity.variables.items() if "units" in v.attrs or name == "flag"}
    if lacking := sorted({*"uvtyx", "flag"} - whole):
        raise ValueError(f"it lacks {lacking[0]}, or its unit")
    return velocity


def read(path: Path) -> list[Export]:
    """Return the variables that lie on the grid of the largest one."""
    with _open(path) as data:
        variables = {str(n): v for n, v in data.variables.items() if v.dtype.kind in "fiubc"}
        grid = dict(max(variables.values(), key=lambda variable: variable.size).sizes)
        variables = {n: v for n, v in variables.items() if set(v.dims) <= grid.keys()}
        check_points(path.name, math.prod(grid.values()), sum(v.size for v in variables.values()))
        times = [dim for dim in grid if SERIES.fullmatch(str(dim))]
        columns = [
            Column(name, _unit(variable), variable.set_dims(grid).values)
            for name, variable in variables.items()
        ]
        remarks = hdf5.remarks([data, *variables.values()])
    blank = Export(path.name, "NetCDF", (), kind="table", remarks=remarks)
    return by_field(blank, columns, set(map(list(grid).index, times)))


def _unit(variable: xr.Variable) -> str:
    return clean_unit(variable.attrs.get("units", variable.attrs.get("unit", "")))

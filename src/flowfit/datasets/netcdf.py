"""Labelled fields as NetCDF."""

from pathlib import Path
from typing import NewType

import xarray as xr

from flowfit.datasets.stored import FORMAT_VERSION, StoredDataset

# Kedro-Viz picks its viewer by the name of the return type.
TablePreview = NewType("TablePreview", dict[str, list])


class NetCDFDataset(StoredDataset):
    """An `xarray.Dataset`."""

    def read(self) -> xr.Dataset:
        return xr.load_dataset(self.path, engine="h5netcdf", decode_timedelta=False)

    def write(self, data: xr.Dataset, path: Path) -> None:
        # By way of memory, because HDF5 crashes the process when the disk fills under it.
        versioned = data.assign_attrs(format_version=FORMAT_VERSION)
        path.write_bytes(versioned.to_netcdf(engine="h5netcdf"))

    def preview(self) -> TablePreview:
        """Return each variable's shape and unit, for Kedro-Viz."""
        with xr.open_dataset(self.path, engine="h5netcdf", decode_timedelta=False) as data:
            rows = [
                [
                    name,
                    ", ".join(f"{axis}: {n}" for axis, n in v.sizes.items()),
                    v.attrs.get("units", ""),
                ]
                for name, v in data.variables.items()
            ]
        columns = ["variable", "shape", "unit"]
        return TablePreview({"index": list(range(len(rows))), "columns": columns, "data": rows})

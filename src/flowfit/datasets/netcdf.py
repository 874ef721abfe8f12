"""Labelled fields as NetCDF."""

from pathlib import Path

import pandas as pd
import xarray as xr
from kedro_datasets._typing import TablePreview

from flowfit.datasets.stored import FORMAT_VERSION, StoredDataset
from flowfit.runtime.files import require_room

LARGE_BYTES = 100e6
"""A field larger than this is written with no copy in memory, and read only as it is used."""


class NetCDFDataset(StoredDataset):
    """An `xarray.Dataset`."""

    def read(self) -> xr.Dataset:
        if self.path.stat().st_size > LARGE_BYTES:
            return self._open()
        with self._open() as data:
            return data.load()

    def write(self, data: xr.Dataset, path: Path) -> None:
        # HDF5 crashes the process when the disk fills under it, so it never gets to see that.
        versioned = data.assign_attrs(format_version=FORMAT_VERSION)
        if data.nbytes <= LARGE_BYTES:
            path.write_bytes(versioned.to_netcdf(engine="h5netcdf"))
        else:
            require_room(path.parent, data.nbytes)
            versioned.to_netcdf(path, engine="h5netcdf")

    def _open(self) -> xr.Dataset:
        return xr.open_dataset(self.path, engine="h5netcdf", decode_timedelta=False, cache=False)

    def preview(self) -> TablePreview:
        """Return each variable's shape and unit, for Kedro-Viz."""
        with self._open() as data:
            rows = [(key, str(v.shape), v.attrs.get("units")) for key, v in data.variables.items()]
        table = pd.DataFrame(rows, columns=["variable", "shape", "unit"]).fillna("")
        return TablePreview(table.to_dict(orient="split"))

"""Questions that a surrogate can answer, as a file to edit: a table, or HDF5 for encoded inputs."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from flowfit.fields.cases import Layout
from flowfit.formats.sweeps.hdf5_channels import TIME, write_inputs
from flowfit.surrogates.cases.splits import Split

ROWS = 3


def make_template(split: Split) -> pd.DataFrame | xr.DataArray:
    """Return the conditions of a few training cases, each at its last time."""
    layout, few = split.training.layout, split.training.at_most(ROWS)
    read = [few.read(position, slice(-1, None)) for position in range(len(few))]
    conditions = np.stack([case.conditions for case in read])
    times = np.concatenate([case.times for case in read])
    if layout.parameters:
        return _table(conditions, times, layout)
    channels = {name: conditions[:, index] for index, name in enumerate(layout.inputs)}
    channels[TIME] = np.broadcast_to(times[:, None, None], conditions[:, 0].shape)
    stacked = np.stack([channels[name] for name in layout.channels], axis=-1)
    return xr.DataArray(
        stacked, {"channel": list(layout.channels)}, ("sample", "y", "x", "channel")
    )


def _table(conditions: np.ndarray, times: np.ndarray, layout: Layout) -> pd.DataFrame:
    headers = [f"{p.name} [{p.unit}]" if p.unit else p.name for p in layout.parameters]
    table = pd.DataFrame(conditions, columns=headers)
    return table if layout.steady else table.assign(**{"t [s]": times})


def write_template(template: pd.DataFrame | xr.DataArray, folder: Path) -> None:
    """Write template.csv or template.h5 into a new `folder`."""
    folder.mkdir()
    if isinstance(template, pd.DataFrame):
        template.to_csv(folder / "template.csv", index=False, float_format="%.8g")
    else:
        write_inputs(template.values, template["channel"].values.tolist(), folder / "template.h5")

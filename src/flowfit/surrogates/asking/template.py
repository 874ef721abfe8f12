"""Questions that a surrogate can answer, as a file to edit: a table, or HDF5 for encoded inputs."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from flowfit.fields.cases import Cases
from flowfit.formats.sweeps.hdf5_channels import TIME, write_inputs
from flowfit.runtime.files import spreadsheet_safe
from flowfit.surrogates.asking.questions import FILE
from flowfit.surrogates.cases.splits import Split
from flowfit.surrogates.cells.cases import CellCases

ROWS = 3


def make_template(split: Split) -> pd.DataFrame | xr.DataArray:
    """Return the conditions of a few training cases, each at its last time."""
    layout, few = split.training.layout, split.training.at_most(ROWS)
    read = [few.read(position, slice(-1, None)) for position in range(len(few))]
    conditions = np.stack([case.conditions for case in read])
    times = np.concatenate([case.times for case in read])
    if layout.parameters:
        return _table(conditions, times, few)
    channels = {name: conditions[:, index] for index, name in enumerate(layout.inputs)}
    channels[TIME] = np.broadcast_to(times[:, None, None], conditions[:, 0].shape)
    stacked = np.stack([channels[name] for name in layout.channels], axis=-1)
    return xr.DataArray(
        stacked, {"channel": list(layout.channels)}, ("sample", "y", "x", "channel")
    )


def _table(conditions: np.ndarray, times: np.ndarray, cases: Cases) -> pd.DataFrame:
    layout = cases.layout
    table = pd.DataFrame(conditions, columns=[parameter.header for parameter in layout.parameters])
    if isinstance(cases, CellCases) and cases.placement.morph:
        table = table.iloc[:, : table.shape[1] - len(cases.placement.shape_parameters)]
        table.insert(0, FILE, [cases.solutions[index].path for index in cases.indices])
    return table if layout.steady else table.assign(**{"t [s]": times})


def write_template(template: pd.DataFrame | xr.DataArray, folder: Path) -> None:
    """Write template.csv or template.h5 into a new `folder`."""
    folder.mkdir()
    if isinstance(template, pd.DataFrame):
        spreadsheet_safe(template).to_csv(folder / "template.csv", index=False, float_format="%.8g")
    else:
        write_inputs(template.values, template["channel"].values.tolist(), folder / "template.h5")

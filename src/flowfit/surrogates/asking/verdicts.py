"""The judge's map of some fields, on the grid or on the cells that they came on."""

from typing import TYPE_CHECKING

import numpy as np
import xarray as xr

from flowfit.fields.cases import Values
from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.transfer import least_squares, multilinear
from flowfit.surrogates.asking.questions import Questions

if TYPE_CHECKING:
    from flowfit.surrogates.surrogate import Surrogate


def judge_grid(surrogate: "Surrogate", asked: Questions, frames: Values) -> xr.Dataset:
    """Return the verdict on `frames`, which are (sample, field, y, x)."""
    realism = surrogate.realism(asked.conditions, asked.times, frames)
    return _verdict(realism, ("y", "x")).assign_coords(surrogate.layout.labelled(frames[:0]).coords)


def judge_cells(surrogate: "Surrogate", asked: Questions, frames: Values) -> xr.Dataset:
    """Return the verdict on (sample, field, cell), which the judge sees on its own grid."""
    layout, placement, to_grid = surrogate.layout, surrogate.placement, surrogate.to_grid
    assert placement is not None and to_grid is not None
    fluid = np.array(layout.defined.any(axis=0))
    from_grid = multilinear(layout.lines, fluid, placement.reference.points)
    realism = np.full(frames[:, 0].shape, np.nan)
    for row, (geometry, way) in enumerate(asked.placed(placement)):
        count, (conditions, times, _) = len(geometry.points), asked.take(np.array([row]))
        if count > frames.shape[2] or np.isfinite(frames[row, :, count:]).any():
            raise FlowfitError(f"Sample {row + 1} needs a value of each field at {count:,} cells.")
        fields = frames[row, :, :count]
        if way:
            carried = placement.carried(conditions[0], geometry, f"question {row + 1}")
            fields = least_squares(geometry.points, carried)(fields)
        grid = to_grid(fields).reshape(1, *layout.defined.shape)
        own = from_grid(surrogate.realism(conditions, times, grid).ravel())
        realism[row, :count] = way.nearest(own) if way else own
    return _verdict(realism, ("cell",))


def _verdict(realism: Values, dimensions: tuple[str, ...]) -> xr.Dataset:
    mapped = xr.DataArray(realism, dims=("sample", *dimensions))
    return xr.Dataset({"realism": mapped, "score": mapped.mean(dimensions)})

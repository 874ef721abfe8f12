"""Gridded velocity, as `velocity.nc` holds it.

`u`, `v`, `uncertainty` and `flag` lie on `(t, y, x)`. x points right and y up, both ascending.
`uncertainty` is one standard deviation of each component. A vector whose flag is not `VALID` is
NaN. Every variable has a `units` attribute: m, s and m/s, or px, frame and px/frame. Where the
times are unknown, `t` counts the fields and its unit is `field`. With a mask for each frame,
`solid` is the share of each cell that the masks cover.

| Attribute | Holds |
|---|---|
| `window`, `pixel`, `view_centre` | The last window's side, a pixel's, and the image's centre |
| `pair_time` | From a pair's first frame to its second: `dt`, or 1 frame |
| `pairs`, `ensemble` | How many pairs there were; 1 if the only field is their mean, else 0 |
| `denoised` | 1 if each field was fitted as a whole, so that it is smoothed by no fixed window |
| `sequencing` | How frames were paired |
| `notes`, `advice` | What was done, and how to record better, one item to a line |
"""

from enum import IntEnum

import numpy as np
import xarray as xr

UNKNOWN_TIME = "field"


class Flag(IntEnum):
    """Why a vector is missing."""

    VALID = 0
    MASKED = 1
    NO_TRACERS = 2
    WEAK_PEAK = 3
    OUTLIER = 4


def to_samples(velocity: xr.Dataset) -> xr.Dataset:
    """Return the valid vectors as scattered samples (see `fields.samples`), attributes kept."""
    names = [name for name in ("u", "v", "uncertainty") if name in velocity]
    valid = (velocity["u"].notnull() & velocity["v"].notnull()).transpose("t", "y", "x").values
    variables = {
        name: ("point", velocity[name].transpose("t", "y", "x").values[valid], velocity[name].attrs)
        for name in names
    }
    for axis, index in zip(("t", "y", "x"), np.nonzero(valid), strict=True):
        variables[axis] = ("point", velocity[axis].values[index], velocity[axis].attrs)
    return xr.Dataset(variables, attrs=velocity.attrs)

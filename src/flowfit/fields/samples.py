"""Scattered flow samples: what every reader returns and the viscosity fit takes.

An `xarray.Dataset` whose variables all lie on the dimension `point`, each with a `units` attribute.

| Variable | Unit | Present |
|---|---|---|
| `x`, `y`, `u`, `v` | m, m/s | Always, and finite |
| `z`, `w` | m, m/s | Both, in 3D. `w` alone is the out-of-plane velocity of a plane |
| `t` | s, or `field` where the fields' times are unknown | Unless there is one field |
| `p` | m^2/s^2: pressure over density | Where the source has one; may hold NaN |
| `uncertainty` | m/s, one standard deviation of each component | Where the source has one |
| `uu`, `uv`, `vv`, `ww`, `uw`, `vw` | m^2/s^2: ⟨u′u′⟩ and so on | Each as `p` is |

| Attribute | Holds |
|---|---|
| `notes` | What was read, assumed and dropped, one sentence to a line |
| `assumed` | What had to be assumed to read the data, such as SI, one sentence to a line |
| `axisymmetric`, `turbulent_mean`, `varying_viscosity` | 1 where the source's columns show it |
| `calibrated_by` | Which of the settings `pixel_size` and `dt` scaled the vectors, if any |
| `not_laminar_planar` | Why the laminar planar equation does not govern these data, if so |
| `window` | Side in metres of the PIV window that each vector averages over. Absent otherwise |
| `unknown_window` | 1 where the vectors may come from another PIV program, with its smoothing |
"""

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

STRESSES = ("uu", "uv", "vv", "ww", "uw", "vw")

UNITS = {
    "t": "s",
    **dict.fromkeys(("x", "y", "z"), "m"),
    **dict.fromkeys(("u", "v", "w", "uncertainty"), "m/s"),
    **dict.fromkeys(("p", *STRESSES), "m^2/s^2"),
}


def make_samples(**columns: ArrayLike) -> xr.Dataset:
    """Return samples from arrays in SI, named as in `UNITS`, that broadcast against each other."""
    arrays = np.broadcast_arrays(*(np.asarray(column, float) for column in columns.values()))
    return xr.Dataset(
        {
            name: ("point", array.ravel(), {"units": UNITS[name]})
            for name, array in zip(columns, arrays, strict=True)
        }
    )


def summarised(flow: xr.Dataset, origin: str = "") -> xr.Dataset:
    """Return samples, or a flow on a grid, with its size and ranges at the top of its notes."""
    points = int(flow["u"].count())
    times = len(pd.unique(flow["t"].values)) if "t" in flow else 1
    ranges = (
        f"{v.name} {np.fmin.reduce(v.values, None):.4g} to {np.fmax.reduce(v.values, None):.4g} "
        f"{v.units}"
        for v in (flow[name] for name in UNITS if name in flow)
    )
    return flow.assign_attrs(
        notes=f"Read {points:,} points at {times:,} time{'s' * (times != 1)}{origin}.\n"
        f"Ranges: {'; '.join(ranges)}.\n{flow.attrs['notes']}".strip()
    )

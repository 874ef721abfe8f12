"""Any flow as fields on (t, [z,] y, x), without jumps in the spacing."""

import numpy as np
import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.grid import Array, distinct_places, find_grid, levels
from flowfit.fields.geometry.holes import JUMP
from flowfit.fields.samples import STRESSES
from flowfit.fields.velocity import UNKNOWN_TIME, Flag
from flowfit.inference.pressure.scattered import FEWEST, to_bins, to_even_grid

AXES = ("t", "z", "y", "x")
WIDEST_JUMP = 64
"""Blank lines put between two strips at most."""


def space_of(flow: xr.Dataset) -> list[str]:
    """Return the names of the space axes, in the order in which fields are stored."""
    return [axis for axis in AXES[1:] if axis in flow.variables]


def components_of(flow: xr.Dataset) -> list[str]:
    """Return the names of the velocity along each of `space_of`."""
    return ["uvw"["xyz".index(axis)] for axis in space_of(flow)]


def cleaned_of(flow: xr.Dataset) -> list[str]:
    """Return `components_of`, and after them a stereo plane's third."""
    return components_of(flow) + ["w"] * ("w" in flow and "z" not in flow.variables)


def velocity_of(flow: xr.Dataset) -> Array:
    """Return the velocity on (component, t, [z,] y, x), with NaN for anything that is no number."""
    velocity = np.array([flow[name].values for name in components_of(flow)], np.float32)
    velocity[:, ~np.isfinite(velocity).all(0)] = np.nan
    return velocity


def stress_of(flow: xr.Dataset) -> Array | None:
    """Return the tensor of Reynolds stresses that the source gives, if it gives all of them."""
    names = [["".join(sorted(a + b)) for b in components_of(flow)] for a in components_of(flow)]
    if not all(name in flow for row in names for name in row):
        return None
    return np.array([[flow[name].values for name in row] for row in names], np.float32)


def on_grid(flow: xr.Dataset) -> xr.Dataset:
    """Return samples on their own grid or an even one, and gridded fields with ascending axes."""
    for name, unit in {"x": "m", "u": "m/s"}.items():
        if (stated := flow[name].attrs.get("units", unit)) != unit:
            raise FlowfitError(f"{name} is in {stated}, not {unit}. Give pixel_size and dt.")
    if "u_rms" in flow and "v_rms" in flow:
        flow = flow.assign(uu=flow["u_rms"] ** 2, vv=flow["v_rms"] ** 2)
    if "flag" in flow:
        flow = flow.assign(masked=flow["flag"] == Flag.MASKED)
    if "x" not in flow.dims:
        flow = _from_points(flow)
    if "t" not in flow.dims:
        flow = flow.expand_dims("t") if "t" in flow.coords else flow.expand_dims(t=[0.0])
    flow = flow.assign_coords(t=flow["t"].assign_attrs({"units": "s"} | flow["t"].attrs))
    flow = flow.transpose("t", *space_of(flow), ...)
    unsorted = [axis for axis in flow["u"].dims if (np.diff(flow[axis]) < 0).any()]
    return flow.sortby(unsorted) if unsorted else flow


def with_blank_lines(line: Array) -> Array:
    """Return `line` with nodes put into each step that is far longer than the one beside it."""
    steps = np.diff(line)
    if len(steps) < 2:
        return line
    beside = np.minimum(np.r_[np.inf, steps[:-1]], np.r_[steps[1:], np.inf])
    ratio = steps / beside
    counts = np.where(ratio > JUMP, np.minimum(ratio.round(), WIDEST_JUMP), 1).astype(int)
    pieces = (a + step * np.arange(n) / n for a, step, n in zip(line, steps, counts, strict=False))
    return np.concatenate([*pieces, line[-1:]])


def _from_points(samples: xr.Dataset) -> xr.Dataset:
    space = space_of(samples)
    names = [name for name in (*"uvw", *STRESSES) if name in samples]
    positions = np.column_stack([samples[axis].values for axis in space[::-1]])
    t = samples["t"].values if "t" in samples else np.zeros(len(positions))
    times, field = levels(t)
    clock = samples["t"].attrs if "t" in samples else {"units": "s"}
    places, place = distinct_places(positions)
    if (grid := find_grid(places)) is not None and len(t) > 0.1 * len(times) * len(places):
        lines, fields = grid.lines, {}
        for name in [*names, "uncertainty"] if "uncertainty" in samples else names:
            fields[name] = np.full((len(times), *grid.shape), np.nan, np.float32)
            fields[name][field, *(index[place] for index in grid.index[::-1])] = samples[
                name
            ].values
        attrs = samples.attrs
    elif (fullest := np.bincount(field).max()) < FEWEST:
        lines, stacked = to_bins(positions, samples[names].to_dataarray().values.T, t)
        fields = dict(zip(names, stacked, strict=True))
        times, clock = np.arange(float(stacked.shape[1])), {"units": UNKNOWN_TIME}
        attrs = samples.attrs | {"pooled": f"no time has more than {fullest} vectors"}
    else:
        values = np.column_stack([samples[name].values for name in names])
        rows = np.split(np.argsort(field, kind="stable"), np.cumsum(np.bincount(field))[:-1])
        lines, stacked = to_even_grid(positions, values, rows)
        fields = dict(zip([*names, "uncertainty"], stacked, strict=True))
        attrs = samples.attrs | {"scattered": 1}
    coords = {
        axis: (axis, line, {"units": "m"}) for axis, line in zip(space[::-1], lines, strict=True)
    }
    coords["t"] = ("t", times, clock)
    return xr.Dataset({n: (("t", *space), v) for n, v in fields.items()}, coords, attrs)

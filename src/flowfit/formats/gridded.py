"""A flow's rows as arrays on (t, [z,] y, x), without a row for each point of a long series."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from flowfit.fields.geometry.grid import find_grid
from flowfit.fields.samples import UNITS
from flowfit.fields.velocity import UNKNOWN_TIME
from flowfit.formats.columns.planes import flatten
from flowfit.formats.columns.rows import AXES, Rows
from flowfit.formats.export import Values
from flowfit.formats.series import Part, join

POSITIONS = ("x", "y", "z")
STAMPS = ("t", "field")


def compact(rows: Rows, earlier: Sequence[Part], precision: type) -> Rows:
    """Return a field that shares its positions with the one before, and holds its time once."""
    last = earlier[-1][1] if earlier else {}
    for column, values in rows.items():
        if column in STAMPS:
            rows[column] = np.broadcast_to(values[0], len(values)) if _is_one(values) else values
        elif column not in POSITIONS:
            rows[column] = values.astype(precision, copy=False)
        elif np.array_equal(values, last.get(column, ())):
            rows[column] = last[column]
    return rows


def from_parts(
    files: Sequence[Path], parts: Sequence[Part], interval: float | None, notes: list[str]
) -> xr.Dataset | None:
    """Return compact fields, which it takes over, if each is one time on one grid; else None."""
    name, last = parts[-1]
    shared = all(rows.get(a) is last.get(a) for _, rows in parts for a in POSITIONS)
    stamped = all(_is_one(rows[c]) for _, rows in parts for c in STAMPS if c in rows)
    if not (shared and stamped and np.isfinite([last[a] for a in POSITIONS if a in last]).all()):
        return None
    plane = flatten(name, dict(last), notes)
    grid = find_grid(np.column_stack([plane[axis] for axis in POSITIONS if axis in plane]))
    stamps = [(part, {c: values[:1] for c, values in rows.items()}) for part, rows in parts]
    joined, in_seconds = join(files, stamps, interval, notes)
    times, steps = np.unique(joined.get("t", 0.0), return_inverse=True)
    unturned = plane["x"] is last["x"] and plane["y"] is last["y"] and len(times) == len(parts)
    if not (grid and unturned and np.count_nonzero(grid.rows >= 0) == len(plane["x"])):
        return None
    arrays = {}
    for column in (column for column in UNITS if column in plane and column not in AXES):
        arrays[column] = np.full((len(times), *grid.shape), np.nan, np.float32)
        for step, (_, rows) in zip(np.ravel(steps), parts, strict=True):
            arrays[column][step][grid.index[::-1]] = rows.pop(column)
    return _dataset(arrays, (*grid.lines, times), "s" if in_seconds else UNKNOWN_TIME)


def from_samples(samples: xr.Dataset) -> xr.Dataset:
    """Return samples on their grid in space and time, or as they are if they have none."""
    t = samples.get("t", xr.zeros_like(samples["x"]).assign_attrs(units="s"))
    grid = find_grid(np.column_stack([*(samples[a] for a in POSITIONS if a in samples), t]))
    if grid is None:
        return samples
    arrays = {str(c): np.full(grid.shape, np.nan, np.float32) for c in samples if c not in AXES}
    for column, array in arrays.items():
        array[grid.index[::-1]] = samples[column].values
    return _dataset(arrays, grid.lines, t.attrs["units"])


def _is_one(values: Values) -> bool:
    return bool(values.min() == values.max())


def _dataset(arrays: Rows, lines: Sequence[Values], time_unit: str) -> xr.Dataset:
    """`lines` run along x, y[, z] and t."""
    axes = (*POSITIONS[: len(lines) - 1], "t")
    units = UNITS | {"t": time_unit}
    return xr.Dataset(
        {column: (axes[::-1], array, {"units": units[column]}) for column, array in arrays.items()},
        {
            axis: (axis, line, {"units": units[axis]})
            for axis, line in zip(axes, lines, strict=True)
        },
    )

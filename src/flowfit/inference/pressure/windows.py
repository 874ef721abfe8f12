"""A record cut into overlapping windows for the solver, and their results put back together."""

import io
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import numpy as np
import xarray as xr
from scipy.ndimage import median_filter

from flowfit.fields.errors import FlowfitError
from flowfit.inference.pressure.gridding import (
    cleaned_of,
    space_of,
    stress_of,
    velocity_of,
    with_blank_lines,
)
from flowfit.inference.pressure.settings import Fluid, PressureSettings
from flowfit.inference.pressure.solver.calculus import Line
from flowfit.inference.pressure.solver.loops import Sightings, sighting
from flowfit.inference.pressure.solver.window import Solved, Window

VECTORS_PER_WINDOW = 1_750_000
"""This bounds a worker's memory. A window has from `SHORTEST` to `LONGEST` fields all the same."""
SHORTEST, LONGEST = 12, 64
AMPLE = 24
"""The ends of a window are its worst part, so it may be three times as large to have this many."""
MOST_PER_WINDOW = 16_000_000
"""A worker needs about 4 GB for this many vectors in a plane, and 7 GB in a volume."""
OVERLAP = 4
"""A window sees up to this many fields beyond each end of those that it returns."""
LONGEST_PAUSE = 8
"""A step of over this many times the median of those around it cuts the record."""
LARGE = 10_000_000
"""The results of a record with more vectors than this are kept on disk as they come."""
DENOISED = 8.0
"""The error of denoised vectors is alike over about this many nodes, and adds up in long waves."""
PARTS = ("noise", "model", "grid")
"""The parts of the uncertainty, which add as squares."""
SUMS = ("pressure", *PARTS, "vectors", "outliers", "nodes")
ATTRIBUTES = {
    "p": {"units": "Pa", "long_name": "pressure, less its mean over the region"},
    "p_uncertainty": {"units": "Pa", "long_name": "one standard deviation of p"},
    "region": {"units": "1", "long_name": "connected region of fluid, 1 for the largest"},
    **{name: {"units": "m/s", "long_name": f"cleaned velocity {name}"} for name in "uvw"},
}


def check_size(flow: xr.Dataset) -> None:
    """Refuse fields of which the shortest window would be too large."""
    most = MOST_PER_WINDOW // min(flow.sizes["t"], SHORTEST)
    if (nodes := flow["u"][0].size) > most:
        raise FlowfitError(
            f"A field has {nodes:,} nodes, and a pressure of {flow.sizes['t']:,} such fields takes "
            f"{most:,} at most. Crop the view, or export a coarser grid."
        )


def spans(flow: xr.Dataset) -> Iterator[tuple[slice, slice]]:
    """Yield the fields that each window sees, and those that it returns. None spans a pause."""
    steps = np.diff(flow["t"].values)
    cuts = np.flatnonzero(steps > LONGEST_PAUSE * median_filter(steps, 11, mode="mirror")) + 1
    fitting = VECTORS_PER_WINDOW / flow["u"][0].size
    longest = int(np.clip(max(fitting, min(3 * fitting, AMPLE)), SHORTEST, LONGEST))
    overlap = min(OVERLAP, longest // 6)
    for start, stop in pairwise([0, *cuts, flow.sizes["t"]]):
        count = max(-(-(stop - start - 2 * overlap) // (longest - 2 * overlap)), 1)
        for first, last in pairwise(np.linspace(start, stop, count + 1).astype(int).tolist()):
            yield slice(max(first - overlap, start), min(last + overlap, stop)), slice(first, last)


def make_window(part: xr.Dataset, kept: Line, fluid: Fluid, settings: PressureSettings) -> Window:
    """Return the fields `part` for the solver. Its result is at the times `kept`."""
    shape = part["u"].shape
    masked = part["masked"].values == 1 if "masked" in part else np.zeros(shape, bool)
    sigma = part["uncertainty"].values if "uncertainty" in part else np.zeros(shape, np.float32)
    stated = np.isfinite(sigma) & (sigma > 0)
    usual = float(np.median(sigma[stated])) if stated.any() else 1.0
    weights = (usual / np.maximum(np.where(stated, sigma, usual), usual)).astype(np.float32) ** 2
    in_si = stated.any() and "scattered" not in part.attrs
    noise = in_si * usual**2 * (DENOISED if part.attrs.get("denoised") else 1)
    lines = [part[axis].values.astype(float) for axis in part["u"].dims]
    fields = np.searchsorted(lines[0], kept)
    vectors = velocity_of(part), weights, float(noise), masked
    solid = np.nan_to_num(part["solid"].values) if "solid" in part else None
    third = part["w"].values.astype(np.float32) if len(cleaned_of(part)) == len(lines) else None
    return Window(lines, *vectors, fluid, settings, fields, stress_of(part), (), solid, third)


def gather(
    flow: xr.Dataset,
    results: Iterable[tuple[int, Solved | None]],
    density: float,
    scratch: Path | None = None,
) -> tuple[xr.Dataset, Sightings]:
    """Return the fields on the grid and times of `flow`, and the holes in them.

    The results come in order, each with its number of fields.
    """
    axes, shape = ("t", *space_of(flow)), flow["u"].shape
    lines = [flow[axis].values for axis in axes[1:]]
    own: Any = np.ix_(*(np.searchsorted(with_blank_lines(line), line) for line in lines))
    blanks: dict[str, Any] = dict.fromkeys(
        ("p", "p_uncertainty", *cleaned_of(flow)), np.float32("nan")
    )
    blanks["region"] = np.int8(0)
    sums, bodies = [], [np.empty(0, sighting(len(lines)))]
    with ExitStack() as stack:
        files = {name: stack.enter_context(_spool(flow["u"].size, scratch)) for name in blanks}
        for count, solved in results:
            parts = [np.broadcast_to(blank, (count, *shape[1:])) for blank in blanks.values()]
            if solved is not None:
                in_pascals = density * solved.pressure, density * solved.uncertainty
                parts = [*in_pascals, *solved.velocity, solved.region]
                bodies.append(solved.bodies)
            for name, part in zip(blanks, parts, strict=True):
                part = part if part.shape[1:] == shape[1:] else part[:, *own]
                files[name].write(np.ascontiguousarray(part, blanks[name].dtype).data)
            sums.append(solved.sums if solved else np.zeros((count, len(SUMS))))
        arrays = {name: _mapped(files[name], blank.dtype) for name, blank in blanks.items()}
    field = xr.Dataset(
        {name: (axes, array.reshape(shape), ATTRIBUTES[name]) for name, array in arrays.items()},
        {a: (a, flow[a].values, {"units": "m", **flow[a].attrs}) for a in axes},
    )
    field["t"].attrs["axis"] = np.bytes_("T")  # ParaView reads only text of a fixed length.
    field["sums"] = xr.DataArray(np.vstack(sums), {"sum": list(SUMS)}, ("t", "sum"))
    return field, np.concatenate(bodies)


def _spool(size: int, scratch: Path | None) -> IO[bytes]:
    if size <= LARGE:
        return io.BytesIO()
    if scratch:
        scratch.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryFile(dir=scratch)


def _mapped(file: IO[bytes], dtype: np.dtype) -> np.ndarray:
    """Return what was written. A file is read as it is used, even after its closing."""
    file.flush()
    if isinstance(file, io.BytesIO):
        return np.frombuffer(file.getvalue(), dtype).copy()
    return np.memmap(file, dtype, "c")

"""A record cut into overlapping windows for the solver, and their results put back together."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import xarray as xr

from flowfit.inference.pressure.gridding import (
    LONGEST_PAUSE,
    components_of,
    space_of,
    velocity_of,
    with_blank_lines,
)
from flowfit.inference.pressure.settings import Fluid, PressureSettings
from flowfit.inference.pressure.solver.calculus import Line
from flowfit.inference.pressure.solver.window import Solved, Window

VECTORS_PER_WINDOW = 2_400_000
"""This bounds a worker's memory. A window has from `SHORTEST` to `LONGEST` fields all the same."""
SHORTEST, LONGEST = 20, 64
OVERLAP = 4
"""A window sees this many fields beyond each end of those that it returns."""
DENOISED = 8.0
"""The error of denoised vectors is alike over about this many nodes, and adds up in long waves."""
SUMS = ("pressure", "noise", "model", "vectors", "outliers", "nodes")
ATTRIBUTES = {
    "p": {"units": "Pa", "long_name": "pressure, less its mean over the region"},
    "p_uncertainty": {"units": "Pa", "long_name": "one standard deviation of p"},
    "region": {"units": "1", "long_name": "connected region of fluid, 1 for the largest"},
    **{name: {"units": "m/s", "long_name": f"cleaned velocity {name}"} for name in "uvw"},
}


def spans(flow: xr.Dataset) -> Iterator[tuple[slice, slice]]:
    """Yield the fields that each window sees, and those that it returns. None spans a pause."""
    steps = np.diff(flow["t"].values)
    cuts = np.flatnonzero(steps >= LONGEST_PAUSE * np.median(steps)) + 1
    longest = int(np.clip(VECTORS_PER_WINDOW // flow["u"][0].size, SHORTEST, LONGEST))
    for start, stop in pairwise([0, *cuts, flow.sizes["t"]]):
        count = max(-(-(stop - start - 2 * OVERLAP) // (longest - 2 * OVERLAP)), 1)
        for first, last in pairwise(np.linspace(start, stop, count + 1).astype(int).tolist()):
            yield slice(max(first - OVERLAP, start), min(last + OVERLAP, stop)), slice(first, last)


def make_window(part: xr.Dataset, kept: Line, fluid: Fluid, settings: PressureSettings) -> Window:
    """Return the fields `part` with blanks for those missing. Its result is at the times `kept`."""
    times = with_blank_lines(part["t"].values, time=True)
    part = part.reindex(t=times) if len(times) > part.sizes["t"] else part
    shape = part["u"].shape
    masked = part["masked"].values == 1 if "masked" in part else np.zeros(shape, bool)
    sigma = part["uncertainty"].values if "uncertainty" in part else np.zeros(shape, np.float32)
    stated = np.isfinite(sigma) & (sigma > 0)
    usual = float(np.median(sigma[stated])) if stated.any() else 1.0
    weights = (usual / np.maximum(np.where(stated, sigma, usual), usual)).astype(np.float32) ** 2
    in_si = stated.any() and "scattered" not in part.attrs
    noise = in_si * usual**2 * (DENOISED if part.attrs.get("denoised") else 1)
    lines = [part[axis].values.astype(float) for axis in part["u"].dims]
    fields = np.searchsorted(times, kept)
    return Window(lines, velocity_of(part), weights, float(noise), masked, fluid, settings, fields)


def gather(
    flow: xr.Dataset, results: Iterable[tuple[int, Solved | None]], density: float
) -> tuple[xr.Dataset, Line]:
    """Return the fields on the grid and times of `flow`, and the rows of the bodies.

    Each result comes with the number of its first field.
    """
    space, names, shape = space_of(flow), components_of(flow), flow["u"].shape
    own = [np.searchsorted(with_blank_lines(flow[a].values), flow[a].values) for a in space]
    arrays = {name: np.full(shape, np.nan, np.float32) for name in ("p", "p_uncertainty", *names)}
    arrays["region"] = np.zeros(shape, np.int8)
    sums, bodies = np.zeros((shape[0], len(SUMS))), [np.empty((0, 2 + 3 * len(names)))]
    for first, solved in results:
        if solved is not None:
            span = slice(first, first + len(solved.sums))
            in_pascals = density * solved.pressure, density * solved.uncertainty
            parts = *in_pascals, *solved.velocity, solved.region
            for array, part in zip(arrays.values(), parts, strict=True):
                array[span] = part if part.shape[1:] == shape[1:] else part[:, *np.ix_(*own)]
            sums[span] = solved.sums
            bodies.append(solved.bodies)
    field = xr.Dataset(
        {name: (("t", *space), array, ATTRIBUTES[name]) for name, array in arrays.items()},
        {
            a: (a, flow[a].values, {"units": "m"} | flow[a].attrs | {"axis": a.upper()})
            for a in ("t", *space)
        }
        | {"sum": list(SUMS)},
    )
    return field.assign(sums=(("t", "sum"), sums)), np.vstack(bodies)

"""A sweep's scattered fields to one grid, which is chosen from the data, and what that costs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy.interpolate import RegularGridInterpolator

from flowfit.fields.cases import Values
from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.mesh import Mesh
from flowfit.runtime.checkpoint import fingerprint

SIDES = (16, 24, 32, 48, 64)
"""The grids that are tried have about this many nodes along each side, if the domain is square."""

GOOD_ENOUGH = 0.005
"""No finer grid is tried once resampling costs less than this relative L2 error."""

LARGEST_KEPT = 104 * 104
"""An export that is itself an even grid is used as it is, up to this many nodes."""

FEWEST_NODES = 8
TRIED_CASES = 5

STRAY_SHARE = 0.002
"""A case may lack a value at this share of the nodes, and still have the others' geometry."""

Grid = tuple[Values, Values]


@dataclass(frozen=True)
class Resampled:
    """`frames` of each case are (time, field, y, x), and NaN wherever any case lacks a value."""

    x: Values
    y: Values
    times: list[Values]
    frames: list[Values]
    defined: NDArray[np.bool_]
    errors: dict[str, float]


class _Resampler:
    """Interpolates one frame after another, keeping the weights while the points stay the same."""

    def __init__(self, grid: Grid, fields: Sequence[str]) -> None:
        self.grid, self.fields, self.key = grid, fields, ""
        self.nodes = np.stack(np.meshgrid(*grid), axis=-1)

    def __call__(self, frame: xr.Dataset, name: str) -> Values:
        points = _points(frame)
        if (key := fingerprint(points)) != self.key:
            self.key, self.mesh = key, Mesh(points, name)
            self.weights = self.mesh.weights(self.nodes)
        values = _values(frame, self.fields).T
        # About the least value, so that a constant field gains no round-off to be judged on.
        least = np.fmin.reduce(values)
        values = self.weights @ (values - least) + least
        return values.T.reshape(len(self.fields), len(self.grid[1]), len(self.grid[0]))

    def surely_solid(self, frame: xr.Dataset, gridded: Values) -> NDArray[np.bool_]:
        """Return the nodes that lack a value by more than remeshing could explain."""
        solid = np.isnan(gridded)
        for nodes, values in zip(solid, _values(frame, self.fields), strict=True):
            if nodes.any() and np.isfinite(values).any():
                nodes[nodes] = self.mesh.clearance(self.nodes[nodes], np.isfinite(values)) > 1
        return solid


def _points(data: xr.Dataset) -> Values:
    return np.column_stack([data["x"].values, data["y"].values])


def _values(data: xr.Dataset, fields: Sequence[str]) -> Values:
    values = np.array([data[name].values for name in fields], float)
    return np.where(np.isfinite(values), values, np.nan)


def _frames(data: xr.Dataset) -> tuple[Values, list[xr.Dataset]]:
    if "t" not in data:
        return np.zeros(1), [data]
    order = np.argsort(data["t"].values, kind="stable")
    times, starts = np.unique(data["t"].values[order], return_index=True)
    return times, [data.isel(point=rows) for rows in np.split(order, starts[1:])]


def resample(
    exports: dict[str, xr.Dataset], fields: Sequence[str], nodes: Sequence[int] = ()
) -> Resampled:
    """Return the named `exports` on a grid of `nodes` along x and y, or on one that suits them."""
    low, high = _common_box(exports)
    tried = _tried_frames(exports)
    for shape in [nodes] if nodes else _candidates(tried, high - low):
        x, y = map(np.linspace, low, high, shape)
        resampler = _Resampler((x, y), fields)
        errors = _round_trip(tried, resampler)
        if errors.max() <= GOOD_ENOUGH:
            break
    times, frames, solids = [], [], {}
    for name, data in exports.items():
        case_times, parts = _frames(data)
        gridded, solids[name] = [], np.zeros((len(fields), len(y), len(x)), bool)
        for part in parts:
            gridded.append(resampler(part, name))
            solids[name] |= resampler.surely_solid(part, gridded[-1])
        times.append(case_times)
        frames.append(np.stack(gridded))
    present = {
        name: np.isfinite(one).max(axis=0) for name, one in zip(exports, frames, strict=True)
    }
    _require_one_geometry(solids, present)
    defined = np.all([np.isfinite(one).all(axis=0) for one in frames], axis=0)
    for name, nodes_defined in zip(fields, defined, strict=True):
        if not nodes_defined[1:-1, 1:-1].any():
            raise FlowfitError(
                f"No interior node has a value of {name} in every case. Leave that column out of "
                "the exports, or set a finer fluidgan.grid."
            )
    for one in frames:
        one[:, ~defined] = np.nan
    return Resampled(x, y, times, frames, defined, dict(zip(fields, errors.tolist(), strict=True)))


def _tried_frames(exports: dict[str, xr.Dataset]) -> dict[str, xr.Dataset]:
    """Return a frame of a few cases, from early ones, whose layers are thinnest, to the last."""
    tried = {}
    for share in np.linspace(0, 1, TRIED_CASES):
        name = list(exports)[int(share * (len(exports) - 1))]
        first, *later = _frames(exports[name])[1]
        tried[name] = later[int(share * (len(later) - 1))] if later else first
    return tried


def _common_box(exports: dict[str, xr.Dataset]) -> tuple[Values, Values]:
    """Return the corners of the box that all exports cover; they may differ by half a cell."""
    boxes = np.array([(p.min(axis=0), p.max(axis=0)) for p in map(_points, exports.values())])
    first = _frames(next(iter(exports.values())))[1][0]
    size = boxes[0, 1] - boxes[0, 0]
    slack = 0.5 * np.sqrt(size.prod() / first.sizes["point"])
    for name, box in zip(exports, boxes, strict=True):
        if np.abs(box - boxes[0]).max() > slack:
            spans = [
                f"x {b[0, 0]:.4g} to {b[1, 0]:.4g}, y {b[0, 1]:.4g} to {b[1, 1]:.4g} m"
                for b in (boxes[0], box)
            ]
            raise _other_geometry(f"{next(iter(exports))} covers {spans[0]}, but {name} {spans[1]}")
    return boxes[:, 0].max(axis=0), boxes[:, 1].min(axis=0)


def _require_one_geometry(
    solids: dict[str, NDArray[np.bool_]], present: dict[str, NDArray[np.bool_]]
) -> None:
    ever_solid = np.any(list(solids.values()), axis=0)
    for name, fluid in present.items():
        if not (fluid & ever_solid).any():
            continue
        clashes = {other: (fluid & solid).any(axis=0).sum() for other, solid in solids.items()}
        other = max(clashes, key=clashes.__getitem__)
        if clashes[other] > max(1, STRAY_SHARE * fluid[0].size):
            raise _other_geometry(
                f"{name} has values at {clashes[other]:,} nodes where {other} has a solid or a hole"
            )


def _other_geometry(fact: str) -> FlowfitError:
    return FlowfitError(
        f"The cases differ in geometry: {fact}. Train one surrogate for each geometry."
    )


def _candidates(tried: dict[str, xr.Dataset], size: Values) -> list[Sequence[int]]:
    """Return grids to try, coarsest first."""
    name, frame = next(iter(tried.items()))
    mesh, aspect = Mesh(_points(frame), name), size[0] / size[1]
    if mesh.lattice is not None:
        steps = [np.diff(levels) for levels in mesh.axes]
        even = all(np.ptp(step) < 0.01 * step.mean() for step in steps)
        if even and mesh.lattice.size <= LARGEST_KEPT and min(mesh.lattice.shape) >= 4:
            return [mesh.lattice.shape[::-1]]
        aspect = len(mesh.axes[0]) / len(mesh.axes[1])
    aspect = np.clip(aspect, 1 / 16, 16)
    stretch = np.array([aspect, 1 / aspect]) ** 0.5
    return [
        np.maximum(FEWEST_NODES, np.rint(side * stretch)).astype(int).tolist() for side in SIDES
    ]


def _round_trip(tried: dict[str, xr.Dataset], resampler: _Resampler) -> Values:
    """Return each field's relative L2 error after going to the grid and back to the points."""
    true, back = [], []
    for name, frame in tried.items():
        gridded = np.moveaxis(resampler(frame, name), (0, 1, 2), (2, 1, 0))
        interpolate = RegularGridInterpolator(resampler.grid, gridded, bounds_error=False)
        back.append(interpolate(_points(frame)).T)
        true.append(_values(frame, resampler.fields))
    truth = np.ma.masked_invalid(np.hstack(true))
    error = np.square(np.ma.masked_invalid(np.hstack(back)) - truth).mean(axis=1)
    return np.sqrt((error / truth.var(axis=1)).filled(0)) * (truth.ptp(axis=1).filled(0) > 0)

"""The fitted pieces as one flow in SI: at any points, or on the data's grid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from flowfit.fields.geometry.grid import Array, distinct_places
from flowfit.fields.geometry.holes import fluid_grid
from flowfit.pinn.pieces import Piece
from flowfit.pinn.problem import axes_of, columns

NODES = {2: 10_000, 3: 32_000}
"""Scattered points are shown on an even grid of about this many nodes, by dimension."""
MOST_VALUES = 2_000_000
"""Times are thinned so that one field holds no more than this many values."""


@dataclass(frozen=True)
class GriddedFlow:
    """Fields on (t, [z,] y, x), with any components last, and the `lines` of those axes.

    `inertia` is ∂u/∂t + u·∇u. The `pressure` is over the density, and has no level.
    """

    lines: tuple[Array, ...]
    fluid: NDArray[np.bool_]
    velocity: Array
    vorticity: Array
    inertia: Array
    laplacian: Array
    pressure: Array


def values_at(pieces: Sequence[Piece], coordinates: Array) -> Array:
    """Return the velocity and the pressure over density at rows of (t, x, …) that were fitted."""
    values = np.full(coordinates.shape, np.nan)
    for piece in pieces:
        scales, points = piece.problem.scales, piece.problem.scales.points(coordinates)
        rows = (abs(points) <= 1.00001 * abs(piece.problem.points).max(0)).all(1)
        if rows.any():
            units = [*[scales.speed] * piece.problem.dimensions, scales.pressure]
            values[rows] = piece.values(points[rows]) * units
    return values


def on_data_grid(pieces: Sequence[Piece], samples: xr.Dataset) -> GriddedFlow:
    """Return the flow on the samples' grid, or on an even one over scattered samples."""
    axes = axes_of(samples)[0]
    space, fluid = fluid_grid(distinct_places(columns(samples, axes))[0], NODES[len(axes)])
    times = np.unique(columns(samples, ["t"]))
    lines = (times[:: len(times) * fluid.size // MOST_VALUES + 1], *space)
    d, spins = len(axes), [(0, 1)] if len(axes) == 2 else [(1, 2), (2, 0), (0, 1)]
    fields = np.full((*map(len, lines), 3 * d + len(spins) + 1), np.nan, np.float32)
    for piece in pieces:
        scales, ends = piece.problem.scales, 1.00001 * abs(piece.problem.points).max(0)
        scaled = [(x - o) / e for x, o, e in zip(lines, scales.origin, scales.extent, strict=True)]
        # One more node on each side fills the seam between two pieces of scattered points.
        box = tuple(
            slice(max(np.searchsorted(x, -end) - 1, 0), np.searchsorted(x, end, "right") + 1)
            for x, end in zip(scaled, ends, strict=True)
        )
        scaled = [x[part] for x, part in zip(scaled, box, strict=True)]
        motion = piece.on_grid(scaled)
        gradient = motion.gradient.numpy() * scales.rate
        parts = [
            motion.velocity.numpy() * scales.speed,
            motion.inertia(piece.problem.equation.strouhal).numpy() * scales.speed * scales.rate,
            motion.laplacian.numpy() * scales.rate / scales.length,
            np.stack([gradient[..., i, j] - gradient[..., j, i] for i, j in spins], -1),
            motion.pressure.numpy()[..., None] * scales.pressure,
        ]
        within = np.meshgrid(
            *(abs(x) <= e for x, e in zip(scaled, ends, strict=True)), indexing="ij"
        )
        own = np.all(within, 0) | np.isnan(fields[box][..., 0])
        fields[box][own] = np.concatenate(parts, -1)[own]
    stored = fields.transpose(0, *range(d, 0, -1), d + 1)
    velocity, inertia, laplacian, vorticity, pressure = np.split(stored, [d, 2 * d, 3 * d, -1], -1)
    fluid &= np.isfinite(velocity).all((0, -1))
    lines = (lines[0], *space[::-1])
    return GriddedFlow(lines, fluid, velocity, vorticity, inertia, laplacian, pressure[..., 0])

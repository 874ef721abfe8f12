"""A long or large record in pieces, each small enough for one fit to follow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr

from flowfit.fields.geometry.grid import Array, levels
from flowfit.pinn.problem import Problem, axes_of, columns, pose
from flowfit.pinn.settings import PinnSettings
from flowfit.pinn.smooth_flow import Kinematics, SmoothFlow, mean_kinematics

MOST_POINTS = {2: 400_000, 3: 150_000}
"""A piece holds at most this many points, by dimension. That bounds a worker's memory."""
FEWEST_POINTS = 10_000
"""No piece is cut off with fewer points than this."""
DENSE = 100_000
"""A piece with more points than this is kept shorter in time than in space. A longer one would
spread its test fields too thinly over space, where the viscous force shows."""
FEWEST_LEVELS = 16
"""A piece keeps at least this many fields, and grid lines along each axis."""
MOST_RADIANS = {2: 32.0, 3: 14.0}
"""A typical wave turns by at most this much across a piece, so that the test fields resolve it."""


@dataclass(frozen=True)
class Piece:
    """A problem and its fitted flows, which take turns to stand for the halves of its data."""

    problem: Problem
    flows: tuple[SmoothFlow, ...]

    @property
    def halves(self) -> tuple[Sequence[SmoothFlow], Sequence[SmoothFlow]]:
        """The flows of each half. A lone flow stands for both."""
        return self.flows[::2], self.flows[1::2] or self.flows

    def values(self, points: Array) -> Array:
        """Return the flows' mean velocity and pressure."""
        return np.asarray(np.mean([flow.values(points) for flow in self.flows], 0))

    def on_grid(self, lines: Sequence[Array]) -> Kinematics:
        """Return the flows' mean motion."""
        return mean_kinematics([flow.on_grid(lines) for flow in self.flows])


def cut(samples: xr.Dataset, settings: PinnSettings, seed: int) -> Iterator[Problem]:
    """Yield the problems of pieces that share no point, by halving the longest side.

    Time counts as the distance that the flow covers in it.
    """
    axes, components = axes_of(samples)
    names, count = ["t"] * ("t" in samples) + axes, samples.sizes["point"]
    some = samples.isel(point=slice(None, None, count // 100_000 * 2 + 1))
    speed = np.sqrt(np.mean(columns(some, components) ** 2))
    lines = {name: levels(samples[name].values)[0] for name in names}
    sides = {
        name: np.ptp(line) * (speed if name == "t" else 1)
        for name, line in lines.items()
        if len(line) >= 2 * FEWEST_LEVELS
    }
    if not sides or count <= MOST_POINTS[len(axes)]:
        problem = pose(samples, settings, seed)
        length = problem.scales.length
        radians = problem.wavenumber * max(sides.values(), default=0) / length
        long = count > DENSE and sides.get("t", 0) > 2 * length
        if (radians <= MOST_RADIANS[len(axes)] and not long) or count < 2 * FEWEST_POINTS:
            yield problem
            return
    name = max(sides, key=sides.__getitem__)
    middle = len(lines[name]) // 2
    first = samples[name].values < lines[name][middle - 1 : middle + 1].mean()
    if not FEWEST_POINTS / 10 < first.sum() < count - FEWEST_POINTS / 10:
        yield pose(samples, settings, seed)
        return
    for rows in (first, ~first):
        yield from cut(samples.isel(point=rows), settings, seed)

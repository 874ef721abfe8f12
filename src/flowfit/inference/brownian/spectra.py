"""The spectrum of a track's steps, in which diffusion is flat and all errors of location are not.

Location noise σ and motion blur correlate each step with its neighbours and with no others. The
sine transform of n steps undoes that exactly: at θ = kπ/(n + 1) its squares have the mean

    2Dτ + (σ² − 2DτR) · 4 sin²(θ/2)

where τ is the frame time, and R runs from 0 for a flash to 1/6 for a shutter that never closes.

Along a stream each bead also has the speed of its height, which wanders as the bead diffuses up
and down. There a cosine transform drops the mean speed, and the wandering adds q / 4 sin²(θ/2).
"""

from dataclasses import dataclass, fields
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

LONGEST_RUN = 100
"""Tracks are cut into runs of at most this many steps."""
EDGES = np.array([1 / 32, 1 / 16, 1 / 8, 1 / 4, 3 / 8, 1 / 2, 5 / 8, 3 / 4, 7 / 8, 1])
"""The upper ends of the bands in which squares are summed, as θ/π."""


@dataclass(frozen=True)
class Spectra:
    """A row for each band of each run: the mean `power` of `count` squares.

    `edge` is the band's upper end. `curvature` and `wander` are the factors of σ² and of q in the
    mean; `wander` is 0 across the stream. `dimness` is the run's location noise beside that of a
    bright bead, as far as its spots can tell.
    """

    track: NDArray[np.int32]
    edge: Array
    count: Array
    curvature: Array
    wander: Array
    dimness: Array
    power: Array

    @property
    def along(self) -> NDArray[np.bool_]:
        """The rows of steps along the stream."""
        return self.wander > 0

    def only(self, keep: NDArray[np.bool_]) -> Spectra:
        """Return the rows to `keep`."""
        return Spectra(*(getattr(self, field.name)[keep] for field in fields(self)))


def runs_of(usable: NDArray[np.bool_]) -> list[NDArray[np.intp]]:
    """Return the runs of two or more `usable` steps, as an array (runs, steps) for each length."""
    index = np.flatnonzero(usable)
    first = np.diff(index, prepend=-2) > 1
    within = index - index[first][np.cumsum(first) - 1]
    cuts = np.flatnonzero(within % LONGEST_RUN == 0)
    lengths = np.diff(cuts, append=len(index))
    starts = index[cuts]
    return [starts[lengths == n, None] + np.arange(n) for n in np.unique(lengths[lengths > 1])]


def spectra_of(
    steps: NDArray, usable: NDArray[np.bool_], track: NDArray, dimness: NDArray
) -> Spectra:
    """Return the spectra of the `usable` `steps`, which are along + i·across."""
    parts = [np.empty((7, 0))]
    for run in runs_of(usable):
        number, dim = track[run[:, :1]], dimness[run].mean(1, keepdims=True)
        for along, component in ((False, steps.imag), (True, steps.real)):
            transform, means, bands = _bands(run.shape[1], along)
            power = (component[run] @ transform) ** 2 @ means
            parts.append(np.reshape(np.broadcast_arrays(number, *bands, dim, power), (7, -1)))
    numbers, *others = np.concatenate(parts, axis=1)
    return Spectra(numbers.astype(np.int32), *others)


@cache
def _bands(steps: int, along: bool) -> tuple[Array, Array, tuple[Array, ...]]:
    """Return the transform, the means over bands, and their edge, count, curvature and wander."""
    period = steps + (not along)
    k = np.arange(1, period)
    angle, place = np.pi * k / period, np.arange(1, steps + 1)[:, None]
    waves = np.cos((place - 0.5) * angle) if along else np.sin(place * angle)
    transform = np.sqrt(2 / period) * waves
    curvature = np.sum(np.diff(transform, axis=0, prepend=0, append=0) ** 2, axis=0)
    wander = along / (4 * np.sin(angle / 2) ** 2)
    band = np.searchsorted(EDGES, k / period)
    used, count = np.unique(band, return_counts=True)
    means = (band[:, None] == used) / count
    return transform, means, (EDGES[used], count, curvature @ means, wander @ means)

"""From tracks to the random walks of single, free beads, less the flow and the stage's drift."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from flowfit.imaging.image import TINY, Where
from flowfit.imaging.spots import places
from flowfit.inference.brownian.diffusion import (
    fit_diffusion,
    mobilities,
    odd_beads,
    typical_mobility,
)
from flowfit.inference.brownian.sorting import late, looks, many_clumps, needless, repeated
from flowfit.inference.brownian.spectra import Spectra, spectra_of
from flowfit.inference.brownian.tracking.advection import Points, fit_advection
from flowfit.inference.brownian.tracking.linking import Drift, Tracks

ONE_BEAD = (0.75, 0.25)
"""The quantile of the spots' light that stands for a single bead: as a rule, and among clumps."""
FEWEST_FOR_DRIFT = 5
"""A frame's mean step is taken for the stage's motion if it has this many beads."""
LONGEST_STEP = 6.0
"""A step of more deviations than this is a wrong link, or two beads that meet."""
FEWEST_STEPS = 50
"""With fewer pairs of successive steps than this, nothing is fitted."""


@dataclass(frozen=True)
class Walks:
    """`steps` go from each spot of the tracks to the next, as along + i·across the stream.

    Only the `used` ones count. `slow` and `fast` mark the steps of beads that are unlike the
    others. Spots that are `clear` are bright enough to follow, and `clumped` ones hold several.
    `lost` is the share of the single, free beads' spots from which no step counts. `contrast` is
    a typical bead's peak over the frames' noise.
    """

    tracks: Tracks
    motion: Drift
    steps: Points
    used: Where
    slow: Where
    fast: Where
    clear: Where
    clumped: Where
    spectra: Spectra
    lost: float
    contrast: float = 1.0

    @property
    def count(self) -> int:
        """The number of all tracks."""
        return int(self.tracks.track[-1]) + 1

    @property
    def speed(self) -> float:
        """The flow's median displacement, in pixels."""
        return float(np.median(abs(self.motion.advection(places(self.tracks.spots[::16])))))

    @property
    def density(self) -> float:
        """The clear spots in a pixel of a frame."""
        frames = self.tracks.spots["frame"].max() + 1
        return float(self.clear.sum() / (frames * np.prod(self.motion.advection.size)))


def free_walks(tracks: Tracks, motion: Drift) -> Walks | None:
    """Return the walks, or None if they hold too few steps."""
    for one_bead in ONE_BEAD:
        walks = _walks(tracks, motion, one_bead)
        if walks is None or not many_clumps(
            tracks.spots["light"][walks.used], walks.steps.imag[walks.used]
        ):
            break
    return walks


def _walks(tracks: Tracks, motion: Drift, one_bead: float) -> Walks | None:
    spots, track = tracks.spots, tracks.track
    place, frame = places(spots), spots["frame"].astype(np.intp)
    linked = np.diff(track, append=-1) == 0
    if linked.sum() < FEWEST_STEPS:
        return None
    moved = np.diff(place, append=place[-1:])
    clear, clumped, dimness = looks(spots, linked, one_bead)
    single = clear & ~clumped
    single &= ~needless(spots["peak"], track, single & linked)
    starts = single & (frame < frame.max()) & ~repeated(frame, linked, moved)
    used = usable = linked & starts & np.roll(single, -1)
    odd = np.zeros(track[-1] + 1, bool)
    for first in (True, False):
        if np.sum(used[1:] & used[:-1]) < FEWEST_STEPS:
            return None
        advection = fit_advection(motion.advection.size, place[used], moved[used])
        motion = replace(motion, advection=advection)
        steps = _own_steps(moved, *motion.at(place), track, frame, used)
        spectra = spectra_of(steps, usable, track, dimness)
        fit = fit_diffusion(spectra.only(~odd[spectra.track]), len(odd))
        ratio, squares = mobilities(spectra, fit)
        slow, fast = odd_beads(ratio / (typical_mobility(ratio, squares) if first else 1), squares)
        odd = slow | fast
        if first:
            starts &= ~late(frame, usable & ~slow[track], steps)
            usable = usable & starts
        else:
            usual = np.maximum(fit.variance + 2 * fit.bend(dimness).clip(0), steps.imag[used].var())
            usable = usable & ((steps.imag**2 < LONGEST_STEP**2 * usual) | fast[track])
        used = usable & ~odd[track]
    if np.sum(used[1:] & used[:-1]) < FEWEST_STEPS:
        return None
    spectra = spectra_of(steps, used, track, dimness)
    lost = float(1 - used.sum() / np.sum(starts & ~odd[track]))
    slow, fast = slow[track] & usable, fast[track] & usable
    return Walks(tracks, motion, steps, used, slow, fast, clear, clumped, spectra, lost)


def _own_steps(
    moved: Points, flow: Points, turn: Points, track: NDArray, frame: NDArray, used: Where
) -> Points:
    """Return the steps less the flow, the stage's motion, and the pump's or the clock's wavering.

    A frame's fit holds a share of each bead's own step, which is made up for.
    """
    steps, speed = (moved - flow) * turn, (flow * turn).real
    along = steps.real - _means(steps.real, track, used)
    count = np.bincount(frame[used], minlength=frame.max() + 1)[frame]
    many, share = count >= FEWEST_FOR_DRIFT, 1 / np.maximum(count, 1)
    across = (steps.imag - many * _means(steps.imag, frame, used)) / np.sqrt(1 - many * share)
    along -= many * _means(along, frame, used)
    speed -= _means(speed, frame, used)
    # In a shear a late frame lengthens the fast beads' steps most. Elsewhere this does nothing.
    slope = many * speed / (_means(speed**2, frame, used) + steps.imag[used].var() + TINY)
    along -= slope * _means(speed * along, frame, used)
    taken = slope * speed * (2 - _means(slope * speed, frame, used))
    along /= np.sqrt((1 - many * share * (1 + taken)).clip(0.1))
    return np.asarray(along + 1j * across, np.complex64)


def _means(values: NDArray, group: NDArray, used: Where) -> NDArray[np.float32]:
    """Return for each value the mean of the `used` ones of its `group`."""
    size = group.max() + 1
    sums, counts = (np.bincount(group[used], weights, size) for weights in (values[used], None))
    return np.asarray((sums / np.maximum(counts, 1)).astype(np.float32)[group])

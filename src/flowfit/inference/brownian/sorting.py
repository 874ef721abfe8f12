"""Which spots are single beads, and which frames follow the last by one frame time."""

import numpy as np
from numpy.typing import NDArray
from scipy import special

from flowfit.imaging.image import TINY, Where
from flowfit.imaging.spots import Spots
from flowfit.inference.brownian.tracking.advection import Points
from flowfit.inference.brownian.tracking.optics import typical_peak

FAINTEST = 0.3
"""A spot is followed if its peak is at least this share of a typical bead's."""
DIM = 0.6
"""A track is dim if its mean peak is under this share of a typical bead's."""
PLENTY = 40_000
"""Dim tracks are left out as far as this many steps remain."""
CLUMP = 1.5
"""A spot holds more than one bead if it has this many times the light of one."""
STRETCHED = 6.0
"""It does so too if it is stretched this many times as much as the median spot."""
ROUND = 0.05
"""No spot that is stretched by less than this counts as a clump."""
SLOWER = 0.8
"""Clumps are common if the brightest quarter of the spots diffuses under this share as fast as the
dimmer half."""
REPEATED = 0.1
"""A frame repeats the last if its median squared step is under this share of the usual one."""
LATE = 5e-4
"""A frame follows a lost one if chance would make its steps so long no more often than this."""
LATE_STEPS = 1.4
"""Its steps must also have this many times the usual variance."""
HEAVY_TAILS = 1.0
"""Steps whose excess kurtosis is above this went through a codec, which holds beads still until
they have moved enough."""


def looks(
    spots: Spots, linked: Where, one_bead: float
) -> tuple[Where, Where, NDArray[np.floating]]:
    """Mark the clear spots and the clumps, and return the dimness of each step's two ends.

    `one_bead` is the quantile of the light that stands for a single bead.
    """
    peak, light, size, stretch = spots["peak"], spots["light"], spots["size"], abs(spots["stretch"])
    bright = typical_peak(peak[linked])
    clear = peak > FAINTEST * bright
    among = clear & linked
    clumped = light > CLUMP * abs(np.quantile(light[among], one_bead))
    clumped |= stretch > ROUND + STRETCHED * np.median(stretch[among])
    dimness = (bright / peak * size / np.median(size[among])) ** 2
    return clear, clumped & clear, (dimness + np.roll(dimness, -1)) / 2


def needless(peak: NDArray, track: NDArray, among: Where) -> Where:
    """Mark the spots of dim tracks that a long recording can do without.

    Neighbours pull at a dim spot for several frames on end, which passes for diffusion. That does
    not average out, so it matters only where chance no longer does.
    """
    if among.sum() <= PLENTY:
        return np.zeros_like(among)
    mean = (np.bincount(track, peak) / np.bincount(track))[track]
    spare = np.quantile(mean[among], 1 - PLENTY / among.sum())
    return np.asarray(mean < min(spare, DIM * typical_peak(peak[among])))


def many_clumps(light: NDArray, steps: NDArray) -> bool:
    """Say whether spots with much `light` take clearly shorter `steps` than the others."""
    half, most = np.quantile(light, [0.5, 0.75])
    dim, bright = steps[light <= half] ** 2, steps[light >= most] ** 2
    return bool(bright.mean() < (SLOWER - 3 * np.sqrt(3 / len(bright))) * dim.mean())


def repeated(frame: NDArray[np.intp], linked: Where, moved: Points) -> Where:
    """Mark the steps into a frame that the camera wrote twice, and those out of it."""
    squares = abs(moved[linked]) ** 2
    counts = np.bincount(frame[linked], minlength=frame.max() + 1)
    small = np.bincount(frame[linked], squares < REPEATED**2 * np.median(squares), len(counts))
    repeats = (small > 0.9 * counts) & (counts >= 3)
    return np.asarray((repeats | np.roll(repeats, 1))[frame])


def late(frame: NDArray[np.intp], used: Where, steps: Points) -> Where:
    """Mark the steps over a frame that the camera lost, which are longer for all beads at once.

    A codec's key frames look the same, but make up for shorter steps before them, and must stay.
    """
    ratio, counts = _by_frame(frame[used], steps[used], int(frame.max()) + 1)
    long = (special.gammaincc(counts.clip(1), counts * ratio) < LATE) & (ratio > LATE_STEPS)
    return np.asarray(long[frame] & (not through_codec(steps.imag[used & ~long[frame]])))


def unseen_late(frame: NDArray[np.intp], steps: Points) -> float:
    """Return the share of frames that `late` has missed, from how much the frames still differ."""
    ratio, counts = _by_frame(frame, steps, int(frame.max()) + 1)
    ratio, counts = ratio[counts > 0] / np.average(ratio, weights=counts), counts[counts > 0]
    excess = np.average((ratio - 1) ** 2 - 1 / counts, weights=counts)
    chance = np.sqrt(np.sum(2 + 6 / counts)) / counts.sum()
    return float(excess) if excess > 3 * chance and not through_codec(steps.imag) else 0.0


def _by_frame(frame: NDArray[np.intp], steps: Points, frames: int) -> tuple[NDArray, NDArray]:
    """Return each frame's variance over the median one, and its number of steps."""
    squares = sum(part**2 / (np.mean(part**2) + TINY) for part in (steps.real, steps.imag))
    counts = np.bincount(frame, minlength=frames)
    variances = np.bincount(frame, squares, frames) / counts.clip(1)
    return variances / (np.median(variances[counts > 0]) + TINY), counts


def through_codec(steps: NDArray) -> bool:
    """Say whether `steps` have the heavy tails that a video codec gives them."""
    squares = steps.astype(float) ** 2
    chance = 3 * np.sqrt(24 / len(steps))
    return bool(np.mean(squares**2) > (3 + HEAVY_TAILS + chance) * squares.mean() ** 2)

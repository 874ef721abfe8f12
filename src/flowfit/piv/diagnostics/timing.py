"""Frames that a camera or its software wrote twice, or lost, with no gap in their numbers.

The first would read as fluid at rest, and the second as fluid twice as fast.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from flowfit.fields.recording import Recording
from flowfit.fields.velocity import Flag
from flowfit.piv.grid import Values
from flowfit.piv.passes.pairs import Fields

STILL = 0.1
"""Compare a pair's frames if it moves less than this fraction of the fastest pair."""
AROUND = 5
"""Judge a field among this many, with itself in the middle where there is room."""
JUMP = 1.5
"""Suspect a lost frame where a pair moves this many times as far as a neighbour."""
EVEN = 0.15
"""A shift is a whole multiple of the usual one if it is within this fraction of that."""
MOVING = 0.3
"""A ratio of shifts is noise where they are under this many pixels."""


def reject_mistimed(fields: Fields, recording: Recording) -> tuple[NDArray[np.int_], list[str]]:
    """Flag the fields of such frames. Return how many frames each field lost, and the advice."""
    shifts = np.array(list(map(_mean_shift, fields["right"], fields["down"])))
    rejected = np.zeros(len(shifts), bool)
    for pair in np.flatnonzero(shifts < STILL * np.nan_to_num(shifts).max()):
        start = recording.starts[pair]
        rejected[pair] = np.array_equal(recording.frames[start], recording.frames[start + 1])
    repeats = np.flatnonzero(rejected)
    lost = np.zeros(len(shifts), int)
    if recording.sequencing == "consecutive":
        rejected[1:] |= rejected[:-1].copy()  # If it stands for a lost frame, the next is double.
        jumps = shifts > JUMP * ndimage.minimum_filter(np.nan_to_num(shifts), 3)
        for pair in np.flatnonzero(jumps & ~rejected):
            lost[pair] = _lost_frames(fields, int(pair))
    for name, values in fields.items():
        values[rejected | (lost > 0)] = Flag.OUTLIER if name == "flag" else np.nan

    advice = []
    if repeats.size:
        advice.append(
            f"{repeats.size:,} of the frames, from frame {recording.starts[repeats[0]] + 2:,} on, "
            f"only repeat the one before, so {rejected.sum():,} of the fields were rejected. "
            "Export the recording at its own rate."
        )
    if lost.any():
        advice.append(
            f"The camera seems to have lost {lost.sum():,} of its frames, the first after frame "
            f"{np.flatnonzero(lost)[0] + 1:,}: a pair there moves a multiple of what its "
            "neighbours do. Such pairs were rejected, and the later times allow for the loss. "
            "Record at a lower rate, or to a faster disk."
        )
    return lost, advice


def _mean_shift(right: Values, down: Values) -> float:
    length = np.hypot(right, down)
    return float(np.nanmean(length)) if np.isfinite(length).any() else np.nan


def _lost_frames(fields: Fields, pair: int) -> int:
    """Return n − 1 if this field moves n times as far as those around it, which are steady.

    A pulse or a start shows in them too, as a slope or a reversal.
    """
    count = len(fields["right"])
    if count < AROUND and pair in (0, count - 1):
        return 0
    first = max(min(pair - AROUND // 2, count - AROUND), 0)
    part, own = slice(first, first + AROUND), pair - first
    vectors = fields["right"][part] + 1j * fields["down"][part]
    vectors = vectors[:, np.isfinite(vectors).all(axis=0)]
    if not vectors.size:
        return 0
    shifts = np.copysign(np.abs(vectors).mean(axis=1), (vectors @ vectors[own].conj()).real)
    usual = np.median(np.delete(shifts, own))
    if usual < MOVING:
        return 0
    multiples = np.rint(shifts / usual)
    beside = np.abs(np.arange(len(shifts)) - own) == 1
    whole = (np.abs(shifts / usual - multiples) < EVEN) & (multiples > 0)
    return int(multiples[own]) - 1 if whole.all() and (multiples[beside] == 1).all() else 0

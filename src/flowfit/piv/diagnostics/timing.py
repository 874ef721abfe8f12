"""Frames that a camera or its software wrote twice, or lost, with no gap in their numbers.

The first would read as fluid at rest, and the second as fluid twice as fast. Both show as a jump: a
pair that moves a whole multiple, 0, 2, 3, …, of what its neighbours lead one to expect. A flow that
stops or pulses for one frame looks the same, so times are changed only where a frame is an exact
copy, or where the user says so.
"""

from dataclasses import dataclass

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.fields.recording import Recording
from flowfit.piv.grid import Values
from flowfit.piv.passes.pairs import Fields

STILL, JUMP = 0.1, 1.5
"""A pair is in doubt if it moves less, or more, than these multiples of the usual shift nearby."""
NEIGHBOURS = 4
"""The shift that is expected of a pair comes from this many others that are not in doubt."""
EVEN = 0.15
"""Two shifts agree if they differ by less than this fraction."""
MOVING = 0.3
"""A ratio of shifts is noise where they are under this many pixels."""
STUTTERS = 2
"""Ask about a recording in which this many single pairs move between pairs at rest."""
QUESTION = (
    "Give piv.jumps=camera to reject such pairs and correct the later times, or piv.jumps=flow "
    "if the flow really does that. The pairs need not be correlated again."
)


@dataclass(frozen=True)
class Timing:
    """Which fields are `rejected`, and the `places` of all in time, counted in pairs."""

    rejected: np.ndarray
    places: Values
    advice: list[str]


def check_timing(fields: Fields, recording: Recording, jumps: str | None) -> Timing:
    """Return the timing of the fields, or ask what their `jumps` are due to."""
    shifts = np.array(list(map(_mean_shift, fields["right"], fields["down"], strict=True)))
    pairs, frames = np.arange(len(shifts)), recording.frames
    copies = np.zeros(len(shifts), bool)
    for pair in np.flatnonzero(shifts < STILL * np.nan_to_num(shifts).max()):
        start = recording.starts[pair]
        copies[pair] = np.array_equal(frames[start], frames[start + 1])
    rejected, spans = copies.copy(), np.ones(len(shifts), int)
    after_copy = np.r_[False, copies[:-1]] & (recording.sequencing == "consecutive")
    rejected |= after_copy  # If the copy stands for a lost frame, the next pair spans two.
    if recording.sequencing == "consecutive" and jumps != "flow":
        spans = _spans(fields, shifts, rejected)
        _check_stutter(np.where(rejected, np.nan, shifts))
    places = np.cumsum(spans) - (spans + 1) / 2
    unexplained = (spans != 1) & ~rejected
    rejected |= spans != 1
    if rejected.all():
        return Timing(rejected, pairs.astype(float), _advice(copies, spans, recording))

    if jumps is None and np.ptp(np.cumsum((spans - 1) * unexplained)[~rejected]):
        first = np.flatnonzero(unexplained)[0]
        raise FlowfitError(
            f"Frames {first + 1:,} and {first + 2:,} move {spans[first]} times as far as the pairs "
            f"around them ({unexplained.sum():,} such in all). Either the camera lost or repeated "
            f"frames, or the flow changed for just one frame. {QUESTION}"
        )
    kept = pairs[~rejected]
    places = pairs + np.interp(pairs, kept, places[kept] - kept)  # Rejected ones stay in order.
    return Timing(rejected, places - places[0], _advice(copies, spans, recording))


def _mean_shift(right: Values, down: Values) -> float:
    length = np.hypot(right, down)
    return float(np.nanmean(length)) if np.isfinite(length).any() else np.nan


def _spans(fields: Fields, shifts: Values, certain: np.ndarray) -> np.ndarray:
    """Return how many of the camera's intervals each pair spans. Some are `certain` faults."""
    width = min(NEIGHBOURS + 1, len(shifts))
    first = np.clip(np.arange(len(shifts)) - width // 2, 0, len(shifts) - width)
    usual = np.median(np.nan_to_num(shifts)[first[:, None] + np.arange(width)], axis=1)
    doubted = (shifts < STILL * usual) | (shifts > np.maximum(JUMP * usual, MOVING))
    trusted = np.flatnonzero(~doubted & np.isfinite(shifts))
    spans = np.ones(len(shifts), int)
    for pair in np.flatnonzero(doubted) if len(trusted) > 1 else ():
        near = trusted[np.argsort(np.abs(trusted - pair), kind="stable")[:NEIGHBOURS]]
        spans[pair] = _span(fields, int(pair), near, np.inf if certain[pair] else EVEN)
    return spans


def _span(fields: Fields, pair: int, near: np.ndarray, tolerance: float) -> int:
    """Return n if `pair` moves n times as far as a smooth curve through those `near` it; else 1."""
    vectors = fields["right"][[pair, *near]] + 1j * fields["down"][[pair, *near]]
    vectors = vectors[:, np.isfinite(vectors).all(axis=0)]
    if not vectors.size:
        return 1
    own, *shifts = np.copysign(np.abs(vectors).mean(axis=1), (vectors @ vectors[1].conj()).real)
    curve = np.polyfit(near - pair, shifts, len(near) - 2)
    if (expected := curve[-1]) < MOVING:
        return 1
    span = max(round(own / expected), 0)
    misfits = [
        *(np.polyval(curve, near - pair) - shifts),
        own / max(span, 1) - expected * (span > 0),
    ]
    return span if np.abs(misfits).max() < tolerance * expected else 1


def _check_stutter(shifts: Values) -> None:
    """Raise if most frames seem to be copies, which compression has made slightly different."""
    beside = np.maximum(shifts[:-2], shifts[2:])
    jumps = np.flatnonzero((beside < STILL * shifts[1:-1]) & (shifts[1:-1] > MOVING)) + 1
    if len(jumps) >= STUTTERS:
        raise FlowfitError(
            f"{len(jumps):,} pairs, from frames {jumps[0] + 1:,} and {jumps[0] + 2:,} on, move "
            "between pairs that stand still, as if each frame were stored several times. Export "
            "the recording at its own rate, or give piv.jumps=flow if the flow really stutters."
        )


def _advice(copies: np.ndarray, spans: np.ndarray, recording: Recording) -> list[str]:
    advice = []
    if (repeats := np.flatnonzero(copies | (spans == 0))).size:
        advice.append(
            f"{repeats.size:,} of the frames, from frame {recording.starts[repeats[0]] + 2:,} on, "
            "only repeat the one before, so their fields were rejected. "
            "Export the recording at its own rate."
        )
    if (gaps := np.flatnonzero(spans > 1)).size:
        advice.append(
            f"The camera seems to have lost {np.sum(spans[gaps] - 1):,} of its frames, the first "
            f"after frame {gaps[0] + 1:,}: a pair there moves a multiple of what its neighbours "
            "do, and was rejected. Record at a lower rate, or to a faster disk."
        )
    return advice

"""Why pairs do not correlate, where the settings are the cause.

Each suspicion is put to the test: the fault is named only if the other reading does correlate.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.fields.recording import Frames, Recording, spread
from flowfit.piv.passes.loop import Tally, Vectors, run_passes
from flowfit.piv.prepare import Preparation
from flowfit.piv.settings import LARGEST_WINDOW

TRIALS = 3
"""Try a reading at this many places, so that one misfired pulse decides nothing."""
CONVINCING = 0.15
"""Chance never makes this share of the vectors valid."""
FAILED = 0.3
"""A reading has failed if it validates less than this fraction of what another does."""
WORTH_SAYING = 0.03
"""Advise a larger first window if it wins this share of the vectors."""
UNEVEN = 1.5
"""No flow makes every second pair move this many times as far as its neighbours."""
STILL = 0.2
"""A ratio of shifts is noise where they are under this many pixels."""


@dataclass(frozen=True)
class Readings:
    """Tries readings of the first `count` frames of a recording."""

    recording: Recording
    count: int
    preparation: Preparation
    windows: list[int]

    def evidence(self, first: int, second: int) -> Tally:
        """Return the evidence of two frames."""
        return Tally.of(*(self.preparation(self.recording.frames, k) for k in (first, second)))

    def vectors(self, first: int, second: int, windows: Sequence[int] = ()) -> Vectors:
        """Return the vectors between two frames."""
        return run_passes(self.evidence(first, second), windows or self.windows, self.windows[-1])

    def places(self, frames: int) -> list[int]:
        """Return a few even indices, from each of which there are so many more `frames`."""
        return spread(range(0, self.count - frames + 1, 2), TRIALS)


def check_sequencing(trial: Readings) -> None:
    """Raise if the frames pair up in another way than the recording says."""
    sequencing = trial.recording.sequencing
    places = trial.places(3) or [0]
    if sequencing == "consecutive" and trial.count > 3:
        _check_doubling(trial.recording.frames, places)
    even = [trial.vectors(k, k + 1) for k in places]
    if trial.count > 2 and sequencing != "stacked":
        _check_alternation(sequencing, even, [trial.vectors(k + 1, k + 2) for k in places])
    own = _coverage(even)
    if own > CONVINCING:
        return
    if sequencing != "stacked" and _wins(_coverage(_halves(trial, places)), own):
        raise FlowfitError(
            f"With sequencing={sequencing}, {own:.0%} of the vectors are valid, but the top half "
            "of each image correlates with its bottom half. Use sequencing=stacked."
        )
    if sequencing == "stacked" and trial.count > 2:
        whole = _coverage([trial.vectors(k, k + 2) for k in places])
        if _wins(whole, own):
            raise FlowfitError(
                f"With sequencing=stacked, {own:.0%} of the vectors are valid, but each image "
                "correlates with the next. Use sequencing=pairs or sequencing=consecutive."
            )


def uneven(one: Vectors, other: Vectors) -> bool:
    """Say whether the first of two successive fields moves much less than the second."""
    both = one.valid & other.valid
    if not both.any():
        return False
    slow, fast = (np.hypot(*field.displacement.values)[both].mean() for field in (one, other))
    return bool(fast > UNEVEN * slow + STILL)


def check_shift(trial: Readings) -> list[str]:
    """Raise if a larger first window finds most of the vectors; return advice if it finds some."""
    first = trial.windows[0]
    largest = min(*trial.preparation.size, LARGEST_WINDOW) // 4 * 4
    larger = sorted({min(factor * first, largest) for factor in (2, 4, 8)} - {first}, reverse=True)
    if not larger:
        return []
    places = trial.places(2)
    own = [trial.vectors(k, k + 1) for k in places]
    for size in range(len(larger) - 1, -1, -1):
        windows = (*larger[size:], *trial.windows)
        wide = [trial.vectors(k, k + 1, windows) for k in places]
        shifts = np.concatenate(
            [
                np.abs(new.displacement.values).max(axis=0)[new.valid & ~old.valid]
                for old, new in zip(own, wide, strict=True)
            ]
        )
        if _coverage(wide) > _coverage(own) + WORTH_SAYING and np.median(shifts) > first / 4:
            message = (
                f"Shifts of about {np.median(shifts):.0f} px are too large for the first window "
                f"of {first} px: {_coverage(own):.0%} of the vectors are valid, and "
                f"{_coverage(wide):.0%} with piv.passes={' '.join(map(str, windows))}. "
                "Use that, or record with a shorter dt."
            )
            if _wins(_coverage(wide), _coverage(own)):
                raise FlowfitError(message)
            return [message]
    return []


def _check_doubling(frames: Frames, places: list[int]) -> None:
    """Such frames alternate too, but as pairs they would read as fluid at rest."""
    even, odd = (
        all(np.array_equal(frames[k + shift], frames[k + shift + 1]) for k in places)
        for shift in (0, 1)
    )
    if even != odd:
        raise FlowfitError(
            "Every second frame only repeats the one before. Export the recording at its own "
            "rate, or keep every second frame."
        )


def _check_alternation(sequencing: str, even: list[Vectors], odd: list[Vectors]) -> None:
    shares = (
        f"Frames 1-2, 3-4, … give {_coverage(even):.0%} valid vectors, "
        f"and frames 2-3, 4-5, … give {_coverage(odd):.0%}"
    )
    if _wins(_coverage(odd), _coverage(even)):
        raise FlowfitError(
            f"{shares}: the pairs begin at the second frame. "
            "Leave out the first frame and any unpaired last one, and use sequencing=pairs."
        )
    if sequencing != "consecutive":
        return
    if _wins(_coverage(even), _coverage(odd)):
        raise FlowfitError(f"{shares}, so sequencing=consecutive is wrong. Use sequencing=pairs.")
    if all(map(uneven, even, odd)) or all(map(uneven, odd, even)):
        raise FlowfitError(
            f"Every second pair moves over {UNEVEN} times as far as its neighbours, so the frames "
            "are not evenly spaced in time, as sequencing=consecutive takes them to be. "
            "Use sequencing=pairs."
        )


def _halves(trial: Readings, places: list[int]) -> list[Vectors]:
    half = trial.preparation.size[0] // 2
    windows = [window for window in trial.windows if window <= half]
    frames = (trial.preparation(trial.recording.frames, k) for k in places if windows)
    return [run_passes(Tally.of(one[:half], one[-half:]), windows, windows[-1]) for one in frames]


def _coverage(fields: list[Vectors]) -> float:
    return float(np.median([field.coverage for field in fields] or [0]))


def _wins(coverage: float, other: float) -> bool:
    return coverage > CONVINCING and other < FAILED * coverage

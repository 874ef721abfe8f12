"""Why pairs do not correlate, where the settings are the cause.

Each suspicion is put to the test: the fault is named only if the other reading does correlate.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.fields.recording import Recording, spread
from flowfit.piv.diagnostics.advice import MOST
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
REPEATED = 30
"""A frame repeats the one before if the next pair moves this many times as far."""
STILL = 0.2
"""A ratio of shifts is noise where they are under this many pixels."""


@dataclass(frozen=True)
class Readings:
    """Tries readings of a recording."""

    recording: Recording
    preparation: Preparation
    windows: list[int]

    def evidence(self, first: int, second: int) -> Tally:
        """Return the evidence of two frames."""
        frames = self.recording.frames
        return Tally.of(*(self.preparation(frames, k, first) for k in (first, second)))

    def vectors(self, first: int, second: int, windows: Sequence[int] = ()) -> Vectors:
        """Return the vectors between two frames."""
        return run_passes(self.evidence(first, second), windows or self.windows, self.windows[-1])

    @property
    def places(self) -> list[int]:
        """A few even frames from all over the recording, at each of which a pair can begin."""
        return spread(range(0, len(self.recording.frames) - 1, 2), TRIALS)


def check_sequencing(trial: Readings) -> None:
    """Raise if the frames pair up in another way than the recording says."""
    sequencing, count = trial.recording.sequencing, len(trial.recording.frames)
    places = trial.places
    even = [trial.vectors(k, k + 1) for k in places]
    if count > 2 and sequencing != "stacked":
        beside = [k + 1 if k + 2 < count else k - 1 for k in places]
        _check_alternation(sequencing, even, [trial.vectors(k, k + 1) for k in beside])
    own = _coverage(even)
    if own > CONVINCING:
        return
    if sequencing != "stacked" and _wins(_coverage(_halves(trial, places)), own):
        raise FlowfitError(
            f"With sequencing={sequencing}, {own:.0%} of the vectors are valid, but the top half "
            "of each image correlates with its bottom half. Use sequencing=stacked."
        )
    if sequencing == "stacked" and count > 2:
        whole = _coverage([trial.vectors(k, k + 2) for k in places if k + 2 < count])
        if _wins(whole, own):
            raise FlowfitError(
                f"With sequencing=stacked, {own:.0%} of the vectors are valid, but each image "
                "correlates with the next. Use sequencing=pairs or sequencing=consecutive."
            )


def uneven(one: Vectors, other: Vectors, ratio: float = UNEVEN) -> bool:
    """Say whether the second of two successive fields moves over `ratio` times as far."""
    both = one.valid & other.valid
    if not both.any():
        return False
    slow, fast = (np.hypot(*field.displacement.values)[both].mean() for field in (one, other))
    return bool(fast > ratio * slow + STILL)


def check_window(trial: Readings) -> list[str]:
    """Return advice if a larger last window makes many more of the area's vectors valid."""
    own, last = _coverage([trial.vectors(k, k + 1) for k in trial.places]), trial.windows[-1]
    gains = {}
    for window in (2 * last, 3 * last, 4 * last):
        if window <= min(trial.preparation.size) // 2:
            passes = [*(earlier for earlier in trial.windows if earlier > window), window]
            larger = replace(trial, windows=passes)
            gains[" ".join(map(str, passes))] = _coverage(
                [larger.vectors(k, k + 1) for k in trial.places]
            )
    best = max(gains.values(), default=0)
    # A large window also reaches farther into a wall, which is no gain.
    if best < own + CONVINCING or not (best > MOST or _wins(best, own)):
        return []
    enough = next(given for given, share in gains.items() if share > best - WORTH_SAYING)
    return [
        f"Larger windows would help: in trial pairs {own:.0%} of the vectors are valid at {last} "
        f"px, and {gains[enough]:.0%} with piv.passes={enough}."
    ]


def check_shift(trial: Readings) -> list[str]:
    """Raise if a larger first window finds most of the vectors; return advice if it finds some."""
    first = trial.windows[0]
    largest = min(*trial.preparation.size, LARGEST_WINDOW) // 4 * 4
    larger = sorted({min(factor * first, largest) for factor in (2, 4, 8)} - {first}, reverse=True)
    if not larger:
        return []
    places = trial.places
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

    def alternate(ratio: float) -> bool:
        sides = ((even, odd), (odd, even))
        return any(all(map(partial(uneven, ratio=ratio), *side, strict=False)) for side in sides)

    if alternate(REPEATED) and len(even) > 1:  # As pairs, such frames would read as rest.
        raise FlowfitError(
            "Every second frame only repeats the one before. Export the recording at its own "
            "rate, or keep every second frame."
        )
    if alternate(UNEVEN) and not alternate(REPEATED):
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

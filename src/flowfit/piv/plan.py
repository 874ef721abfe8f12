"""What a few trial pairs decide for all: the last window, and single pairs or an ensemble."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flowfit.piv.diagnose import Trial, check_sequencing, check_shift, uneven
from flowfit.piv.grid import Grid
from flowfit.piv.passes import Evidence, Vectors, converge, run_passes
from flowfit.piv.recording import spread
from flowfit.piv.settings import PivSettings
from flowfit.piv.sweep import Sweep

LADDER = (96, 64, 48, 32, 24, 16, 12, 8)
"""The windows that the last pass may go on to."""
GAIN = 0.97
"""A smaller window must bring the uncertainty below this fraction, or the larger one stays."""
LOSS = 0.02
"""Share of valid vectors that a smaller window may cost."""
PROBES = 4
PAIRS_PER_PROBE = 24
"""A probe costs as much as three pairs."""
HEALTHY = 0.9
"""Share of valid vectors above which nothing is looked into."""
TOO_SPARSE = 0.6
"""Single pairs that validate less than this fraction of what an ensemble does give way to it."""
ENSEMBLE_PROBE = 48
FEWEST_IN_ENSEMBLE = 4
ROOMY_RESULT = 60e6
"""Vectors, of 13 bytes each, beyond which the window does not shrink unasked."""


@dataclass(frozen=True)
class Plan:
    """`last` is the last window of single pairs; None asks for an ensemble."""

    last: int | None
    notes: list[str]
    advice: list[str]


def make_plan(sweep: Sweep, starts: range, windows: tuple[int, ...], settings: PivSettings) -> Plan:
    """Return the plan for the pairs at `starts`, or raise if the settings cannot suit them."""
    trial = Trial(sweep.recording, starts[-1] + 2, sweep.preparation, windows)
    places = spread(starts, min(PROBES, math.ceil(len(starts) / PAIRS_PER_PROBE)))
    evidence = [trial.evidence(start, start + 1) for start in places]
    fields = [run_passes(one, windows, windows[-1]) for one in evidence]
    single = float(np.mean([field.coverage for field in fields]))
    advice = []
    if single < HEALTHY or _neighbour_differs(trial, starts, places[0], fields[0]):
        check_sequencing(trial)
        advice = check_shift(trial)
    if settings.ensemble:
        return Plan(None, [], advice)
    if settings.ensemble is None and single < TOO_SPARSE and len(starts) >= FEWEST_IN_ENSEMBLE:
        single = float(np.median([trial.vectors(k, k + 1).coverage for k in spread(starts, 5)]))
        sample = sweep.ensemble(spread(starts, ENSEMBLE_PROBE), "Trying an ensemble")
        together = run_passes(sample, windows, windows[-1]).coverage
        if single < TOO_SPARSE * together - LOSS:
            note = (
                f"Single pairs are too sparse: {single:.0%} of their vectors are valid, against "
                f"{together:.0%} for {sample.pairs} together. So ensemble correlation was chosen; "
                "piv.ensemble=false keeps the pairs apart."
            )
            return Plan(None, [note], advice)
    smallest = max(settings.smallest_window, _smallest_that_fits(sweep, len(starts)))
    return Plan(finest(evidence, fields, smallest)[0].displacement.grid.window, [], advice)


def finest(evidence: Sequence[Evidence], fields: list[Vectors], smallest: int) -> list[Vectors]:
    """Go on from `fields` to smaller windows for as long as that lowers their uncertainty.

    A smaller window is noisier, and resolves more; the uncertainty counts both.
    """
    for window in LADDER:
        if not smallest <= window < fields[0].displacement.grid.window:
            continue
        finer = [
            converge(one, field.displacement, window)
            for one, field in zip(evidence, fields, strict=True)
        ]
        lost = np.mean(
            [old.coverage - new.coverage for old, new in zip(fields, finer, strict=True)]
        )
        if lost > LOSS or not _uncertainty(finer) < GAIN * _uncertainty(fields):
            break
        fields = finer
    return fields


def _uncertainty(fields: list[Vectors]) -> float:
    """Return the RMS, with the worst few, at walls and shadows, capped."""
    part = fields[0].displacement.grid.reported
    stated = np.concatenate([one.uncertainty[part][one.valid[part]] for one in fields])
    if not stated.size:
        return math.nan
    return float(np.sqrt(np.mean(np.minimum(stated, np.quantile(stated, 0.98)) ** 2)))


def _neighbour_differs(trial: Trial, starts: range, start: int, field: Vectors) -> bool:
    if starts.step > 1 or len(starts) < 2:
        return False
    beside = start - 1 if start else 1
    other = trial.vectors(beside, beside + 1)
    return other.coverage < HEALTHY or uneven(field, other) or uneven(other, field)


def _smallest_that_fits(sweep: Sweep, pairs: int) -> int:
    sizes = {
        window: pairs * math.prod(Grid(sweep.preparation.view, window).shape) for window in LADDER
    }
    return min(
        (window for window in LADDER if sizes[window] <= ROOMY_RESULT),
        default=LADDER[0],
    )

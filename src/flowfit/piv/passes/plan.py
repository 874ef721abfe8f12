"""What a few trial pairs decide for all: the last window, and single pairs or an ensemble."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from flowfit.fields.recording import spread
from flowfit.piv.diagnostics.advice import MOST
from flowfit.piv.diagnostics.diagnose import (
    CONVINCING,
    Readings,
    check_sequencing,
    check_shift,
    check_window,
    uneven,
)
from flowfit.piv.grid import Grid, Values
from flowfit.piv.passes.loop import MOST_STEPS, Tally, Vectors, narrow, run_passes
from flowfit.piv.passes.pairs import Pairs
from flowfit.piv.settings import PivSettings

LADDER = (96, 64, 48, 32, 24, 16, 12, 8)
"""The windows that the last pass may go on to."""
GAIN = 0.97
"""Go on to a smaller window only if it brings the uncertainty below this fraction."""
AMPLE, LOSS = 0.96, 0.015
"""A smaller window must leave the share AMPLE of the vectors valid, or cost at most LOSS."""
UNSMOOTHED = 16
"""`finest` aims at this window: a fit to many fields averages out noise, but not smoothing."""
PAIRS_PER_PROBE, PROBES = 40, 4
"""Try the windows on one pair in forty, and on four at most: each trial costs three pairs."""
STEEP_PASSES, SHORT_CUT = (24, 16), 0.005
"""Add these FFT passes where going straight to the last window loses this share of the vectors."""
HEALTHY = 0.9
"""Look for faults, and try an ensemble, only if less than this share of the vectors is valid."""
TOO_SPARSE = 0.6
"""An unsteady flow becomes an ensemble if single pairs keep under this fraction of its vectors."""
STEADY = 1.5
"""A flow is steady if its fields differ by under this many uncertainties. Noise gives 0.7."""
HOPELESS = 0.3
"""Always try an ensemble if less than this share of the vectors is valid."""
SPARSE_PROBES, ENSEMBLE_PROBE = 5, 48
"""To choose, compare this many single pairs with an ensemble of this many."""
FEWEST_IN_ENSEMBLE = 4
"""Never choose an ensemble of fewer pairs unasked."""
ROOMY_RESULT = 60e6
"""The window does not shrink unasked where that gives more vectors, of 13 bytes each."""


@dataclass(frozen=True)
class Plan:
    """`last` is the last window of single pairs; None asks for an ensemble."""

    windows: list[int]  # Of the FFT passes
    last: int | None
    notes: list[str]
    advice: list[str]
    noise: float | None = None  # The median uncertainty of the trial pairs' windows


def make_plan(sweep: Pairs, starts: range, windows: list[int], settings: PivSettings) -> Plan:
    """Return the plan for the pairs at `starts`, or raise if the settings cannot suit them."""
    trial = Readings(sweep.recording, sweep.preparation, windows)
    places = spread(starts, min(PROBES, math.ceil(len(starts) / PAIRS_PER_PROBE)))
    evidence = [trial.evidence(start, start + 1) for start in places]
    fields = [run_passes(one, windows, windows[-1]) for one in evidence]
    single = _coverage(fields)
    advice = []
    if single < HEALTHY or _neighbour_differs(trial, starts, places[0], fields[0]):
        check_sequencing(trial)
        advice = check_shift(trial)
    if settings.ensemble:
        return Plan(windows, None, [], advice)
    may_choose = settings.ensemble is None and len(starts) >= FEWEST_IN_ENSEMBLE
    if may_choose and single < HEALTHY and (note := _too_sparse(sweep, trial, starts)):
        return Plan(windows, None, [note], advice)
    if single < MOST:
        advice += check_window(trial)
    sizes = {window: math.prod(Grid(sweep.preparation.size, window).shape) for window in LADDER}
    roomy = [window for window in LADDER if len(starts) * sizes[window] <= ROOMY_RESULT]
    smallest = max(settings.smallest_window, min(roomy, default=LADDER[0]))
    fields = shrink(evidence, fields, smallest, UNSMOOTHED if settings.finest else None)
    last = fields[0].displacement.grid.window
    notes = [f"So many pairs in windows under {last} px would take too much memory."]
    if last <= STEEP_PASSES[-1] < windows[-1] and single + SHORT_CUT < 1:
        direct = [run_passes(one, windows, last, settings.denoised) for one in evidence]
        if _coverage(direct) + SHORT_CUT < _coverage(fields):
            windows = [*windows, *(window for window in STEEP_PASSES if window < windows[-1])]
    sigma = np.concatenate([field.uncertainty[field.valid] for field in fields])
    noise = float(np.median(sigma)) if sigma.size else 0.0
    notes = notes if last == smallest > settings.smallest_window else []
    return Plan(windows, last, notes, advice, noise)


def shrink(
    evidence: Sequence[Tally], fields: list[Vectors], smallest: int, wanted: int | None = None
) -> list[Vectors]:
    """Go on from `fields` to smaller windows for as long as that lowers their uncertainty.

    A smaller window is noisier, and resolves more; the uncertainty counts both. Down to the
    window `wanted`, only a loss of valid vectors stops it.
    """
    best, coverage = fields, _coverage(fields)
    if coverage < CONVINCING:
        return fields
    for window in LADDER:
        if not smallest <= window < fields[0].displacement.grid.window:
            continue
        finer = [
            narrow(one, field.displacement, window)
            for one, field in zip(evidence, fields, strict=True)
        ]
        fine = _mean_square([field.uncertainty for field in finer], finer)
        # A feature that the larger window misses altogether leaves no mark on its own uncertainty.
        missed = _mean_square(list(map(_change, fields, finer, strict=True)), finer) - fine
        coarse = max(_mean_square([field.uncertainty for field in fields], fields), missed)
        if not (fine < GAIN**2 * coarse or (wanted is not None and window >= wanted)):
            break
        fields = finer  # Vectors that half resolve a steep flow fail, and come back further down.
        if _coverage(fields) >= min(AMPLE, coverage - LOSS):
            best, coverage = fields, max(coverage, _coverage(fields))
    return best


def _too_sparse(sweep: Pairs, trial: Readings, starts: range) -> str | None:
    """Return why an ensemble is better, if it is. It gives up time, so it must gain more then."""
    fields = [trial.vectors(start, start + 1) for start in spread(starts, SPARSE_PROBES)]
    single = float(np.median([field.coverage for field in fields]))
    enough = HEALTHY if _steady(fields) else TOO_SPARSE
    somewhere = np.any([field.valid for field in fields], axis=0).sum()
    if single > HOPELESS and np.mean([field.valid.sum() for field in fields]) > enough * somewhere:
        return None  # The gaps stay in their places: walls or shadows.
    rounds = len(trial.windows) + MOST_STEPS
    with sweep.ensemble(spread(starts, ENSEMBLE_PROBE), "Trying an ensemble", rounds) as sample:
        together = run_passes(sample, trial.windows, trial.windows[-1]).coverage
    if single >= enough * together - LOSS:
        return None
    return (
        f"Single pairs are too sparse: {single:.0%} of their vectors are valid, against "
        f"{together:.0%} for {sample.pairs} together. So ensemble correlation was chosen; "
        "piv.ensemble=false keeps the pairs apart."
    )


def _steady(fields: list[Vectors]) -> bool:
    """Say whether the fields differ by no more than their uncertainty explains."""
    ratios = np.concatenate(
        [
            np.abs(a.displacement.values - b.displacement.values)[:, both].ravel()
            / np.tile(np.hypot(a.uncertainty, b.uncertainty)[both], 2)
            for a, b in combinations(fields, 2)
            for both in [a.valid & b.valid]
        ]
    )
    return not ratios.size or bool(np.median(ratios) < STEADY)


def _coverage(fields: list[Vectors]) -> float:
    return float(np.mean([field.coverage for field in fields]))


def _change(coarse: Vectors, fine: Vectors) -> Values:
    difference = fine.displacement.values - coarse.displacement.on(fine.displacement.grid).values
    return np.asarray(np.sqrt(np.mean(difference**2, axis=0)))


def _mean_square(values: list[Values], fields: list[Vectors]) -> float:
    """Return that of the valid vectors' `values`, with the worst few, as at walls, capped."""
    part = fields[0].displacement.grid.reported
    pairs = zip(values, fields, strict=True)
    kept = np.concatenate([value[part][field.valid[part]] for value, field in pairs])
    if not kept.size:
        return math.nan
    return float(np.mean(np.minimum(kept, np.quantile(kept, 0.99)) ** 2))


def _neighbour_differs(trial: Readings, starts: range, start: int, field: Vectors) -> bool:
    if starts.step > 1 or len(starts) < 2:
        return False
    beside = start - 1 if start else 1
    other = trial.vectors(beside, beside + 1)
    return other.coverage < HEALTHY or uneven(field, other) or uneven(other, field)

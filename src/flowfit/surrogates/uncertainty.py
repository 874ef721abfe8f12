"""Each answer's standard uncertainty, learned from the errors on held-out cases.

    σ(question, t, point) = √(Σ gain × hint²) × timing(t) × profile(point) × widening(question)

The hints are the models' own. The profile is scaled so that `COVERED` of the errors lie within σ.
Where corner cases were simulated, σ is widened for questions like them.
"""

from dataclasses import dataclass, replace

import numpy as np

from flowfit.fields.cases import Cases, Values
from flowfit.fields.geometry.transfer import least_squares
from flowfit.surrogates.cases.encoding import Clock
from flowfit.surrogates.cells.cases import CellCases
from flowfit.surrogates.models import Contest

COVERED, COVERED_BY_GENERATOR = 0.68, 0.78
"""This share of the held-out errors lies within σ, as for a normal distribution. More of the
generator's do, since its errors have heavier tails."""

PERIODS = 8
"""The timing is fitted in this many periods of a video."""

MOST_CASES, MOST_FRAMES, MOST_VALUES = 120, 24, 60_000_000
"""The uncertainty is learned from at most so many cases, frames of each, and values in all."""

COVERED_AT_CORNERS = 0.995
"""This share of the corner cases' frames lies within twice σ. Their errors have long tails."""

NEAR, CORNER_SHARES = 0.03, (0.125, 0.375)
"""A parameter is near an end, or its default, within about this share of its range. A question
becomes a corner as the share of such parameters goes from the one figure to the other."""

TINY = 1e-150


@dataclass(frozen=True, eq=False)
class Corners:
    """`marks` holds each parameter's low end, high end and default. `widening` is by field."""

    marks: Values
    widening: Values

    def __call__(self, conditions: Values) -> Values:
        distance = np.abs(conditions[:, None] - self.marks).min(axis=1) / np.ptp(self.marks, axis=0)
        share = np.exp(-np.square(distance / NEAR)).mean(axis=1, keepdims=True)
        return 1 + np.interp(share, CORNER_SHARES, [0, 1]) * (self.widening - 1)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """`gains` is (field, hint), `timing` (field, period) and `profile` (field, point)."""

    clock: Clock
    gains: Values
    timing: Values
    profile: Values
    corners: Corners | None = None

    def __call__(self, hints: Values, conditions: Values, times: Values) -> Values:
        """Return σ as (sample, field, point)."""
        level = self.level(hints, times) * (self.corners(conditions) if self.corners else 1)
        return level[..., None].astype(self.profile.dtype) * self.profile

    def level(self, hints: Values, times: Values) -> Values:
        """Return the factor of σ that is the same at every point, as (sample, field)."""
        middles, clock = (np.arange(PERIODS) + 0.5) / PERIODS, self.clock.read(times)
        timing = np.column_stack([np.interp(clock, middles, own) for own in self.timing])
        return np.sqrt((self.gains * hints**2).sum(axis=2)) * timing


def fit_uncertainty(
    contest: Contest, usual: Cases, corners: Cases | None, clock: Clock
) -> Uncertainty:
    """Return the uncertainty that fits the blend's errors on held-out cases."""
    sets = [usual, corners] if corners else [usual]
    room, measured = MOST_VALUES // len(sets), []
    for cases in sets:
        size = min(MOST_FRAMES, len(cases.times(0))) * cases.truth(0)[0].fields[0].size
        count = min(len(cases), MOST_CASES, max(12, room // size))
        for position in np.linspace(0, len(cases) - 1, count).astype(int).tolist():
            measured.append(_errors(contest, cases, position))
    errors, hints, times = zip(*measured, strict=True)
    hint, time = np.concatenate(hints), np.concatenate(times)
    squares = np.concatenate([np.nanmean(np.square(one, dtype=float), axis=2) for one in errors])
    period = np.clip(clock.read(time) * PERIODS, 0, PERIODS - 1).astype(int)
    fits = [_most_likely(squares[:, k], hint[:, k], period) for k in range(squares.shape[1])]
    profile = np.empty(errors[0].shape[1:], np.float32)
    gains, timing = map(np.array, zip(*fits, strict=True))
    uncertainty = Uncertainty(clock, gains, timing, profile)
    covered = COVERED_BY_GENERATOR if "generator" in contest.shares.final else COVERED
    for field, level in enumerate(uncertainty.level(hint, time).T):
        sizes = np.abs(np.concatenate([one[:, field] for one in errors])) / (level[:, None] + TINY)
        typical = np.sqrt(np.square(sizes).mean(axis=0))
        some = np.flatnonzero(typical > 0)
        some = some[:: 1 + len(some) // 20_000]
        scale = np.quantile(sizes[:, some] / typical[some], covered) if some.size else 0
        profile[field] = scale * typical
    if not corners:
        return uncertainty
    last = slice(-sum(map(len, times[len(times) - count :])), None)
    variance = np.square(uncertainty.level(hint[last], time[last])) * np.nanmean(profile**2, axis=1)
    surprises = np.sqrt(squares[last] / (variance + TINY))
    widening = np.maximum(1, np.quantile(surprises, COVERED_AT_CORNERS, axis=0) / 2)
    marks = [(p.low, p.high, p.default or 0) for p in corners.layout.parameters]
    return replace(uncertainty, corners=Corners(np.transpose(marks), widening))


def _errors(contest: Contest, cases: Cases, position: int) -> tuple[Values, Values, Values]:
    """Return a case's errors at the points that the cases share, its hints and its times."""
    case, way = cases.truth(position, everywhere=True)
    frames = np.unique(np.linspace(0, len(case.times) - 1, MOST_FRAMES).astype(int))
    times = case.times[frames]
    answer = contest.unseen(cases, position)(case.repeated_conditions[frames], times, hints=True)
    if way is None:
        return (answer.fields - case.fields[frames]).astype(np.float32), answer.hints, times
    assert isinstance(cases, CellCases)
    # From the nearest of the case's own points: a fit through several would average errors away.
    back = least_squares(*cases.points_and_carried(position))
    errors = back.nearest(way(answer.fields) - case.fields[frames])
    return errors.astype(np.float32), answer.hints, times


def _most_likely(squares: Values, hints: Values, period: np.ndarray) -> tuple[Values, Values]:
    """Return the gains and the timing that minimise Σ log σ² + error² / σ² over the samples."""
    from scipy.optimize import minimize

    units = np.median(hints**2, axis=0)
    units = np.where(units > 0, units, (hints**2).max(axis=0) + TINY)
    terms, size = hints**2 / units + 1e-12, squares.mean()
    if not size > 0:
        return 0 * units, np.ones(PERIODS)
    ratios = squares / size + 1e-20

    def cost(logarithms: Values) -> tuple[float, Values]:
        gains, timing = np.split(logarithms, [len(units)])
        parts = terms * np.exp(gains + timing[period, None])
        variance = parts.sum(axis=1)
        slope = 1 - ratios / variance
        # A weak pull to an even timing settles the periods that hold no frame.
        by_timing = np.bincount(period, slope, PERIODS) + 0.2 * timing
        value = (np.log(variance) + ratios / variance).sum() + 0.1 * timing @ timing
        return float(value), np.r_[(slope / variance) @ parts, by_timing]

    start = np.r_[np.log(np.median(ratios) / terms.mean(axis=0) / len(units)), np.zeros(PERIODS)]
    bounds = [(value - 15, value + 15) for value in start]
    best = minimize(cost, start, jac=True, bounds=bounds).x
    gains = np.where(hints.any(axis=0), np.exp(best[: len(units)]) * size / units, 0)
    return gains, np.exp(best[len(units) :] / 2)

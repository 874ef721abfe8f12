"""The reduced basis as a model of the fields: on any points, in any dimension, steady or in time.

Each case is one long vector of its values at some times, the knots. Between knots it is linear.
At a knot that some cases do not reach, the answer comes from the others alone.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from flowfit.fields.cases import Cases, Values
from flowfit.surrogates.basis.kernel import Places
from flowfit.surrogates.basis.process import Process, Weights
from flowfit.surrogates.basis.reduced import Axes, Reduced, fit_reduced
from flowfit.surrogates.cases.encoding import Clock, Encoding
from flowfit.surrogates.cases.frames import JITTER, through_frames
from flowfit.surrogates.cases.splits import folds, is_stepped
from flowfit.surrogates.domain import fit_domain
from flowfit.surrogates.models import Answer

MOST_CASES = 1500
"""The basis uses at most this many cases, since its cost grows as their cube."""

KNOTS, MOST_VALUES = 32, 50_000_000
"""Cases that stay on disk are sampled at this many times, and give at most this many values."""

MARGIN = 1.3
"""A process that is scaled to its own cases understates the error of others by about this."""

QUESTIONS = 1000
"""The process's variance is averaged over this many random questions within the ranges."""


@dataclass(frozen=True, eq=False)
class Basis:
    """`knots` are times. The longest cases come first, and `reached` counts those at each knot.

    With rows `left_out` it answers the first of those cases, which it has then not been shown.
    That case still had a say in the kernel, so a question errs more, by each field's `optimism`.
    """

    axes: Axes
    clock: Clock
    knots: Values
    reached: np.ndarray
    fields: tuple[Reduced, ...]
    left_out: np.ndarray | None = None

    def __call__(self, conditions: Values, times: Values, hints: bool = False) -> Answer:
        return self.at(self.axes(conditions), times)

    def at(self, places: Places, times: Values) -> Answer:
        """Return the answer at `places`. Its one hint of error is the process's own."""
        _, first, which = np.unique(places.linear, True, True, axis=0)
        answer = np.empty((len(times), len(self.fields), self._points))
        doubts = np.empty((*answer.shape[:2], 1))
        counts = self.reached[np.searchsorted(self.knots[:-1], times)]
        for index, field in enumerate(self.fields):
            weights = cache(partial(self.weights, field.process, places.take(first)))
            over_time = partial(self._over_time, field, weights)
            answer[:, index] = through_frames(over_time, self.clock.frames, which, times)
            for count in np.unique(counts).tolist():
                doubts[counts == count, index, 0] = weights(count).doubt[which[counts == count]]
            if self.left_out is None:
                doubts[:, index] *= field.optimism
            if field.logarithmic:
                doubts[:, index, 0] *= np.nanmean(answer[:, index], axis=1)
        return Answer(answer, doubts)

    def weights(self, process: Process, places: Places, count: int) -> Weights:
        """Return the weights of the first `count` cases."""
        if (out := self.left_out) is None:
            return process.first(count)(places)
        # The longest case is tested on the next one, whose last frame then holds.
        count = max(count, out[0] + 1, np.setdiff1d(range(len(out) + 1), out)[0] + 1)
        return process.first(int(count)).without(out[out < count])

    @property
    def _points(self) -> int:
        return len(self.fields[0].mean) // len(self.knots)

    def _over_time(
        self, field: Reduced, weights: Callable[..., Weights], which: np.ndarray, times: Values
    ) -> Values:
        if len(self.knots) == 1:
            frames = field.mixed(weights(int(self.reached[0])).of_cases)
            return frames[which] if len(times) > 1 or len(frames) > 1 else frames
        numbers, size = np.arange(len(self.knots)), self._points
        position = np.interp(self.clock.read(times), self.clock.read(self.knots), numbers)
        hats = np.clip(1 - np.abs(position[:, None] - numbers), 0, None)
        values = np.zeros((len(times), size))
        for knot in np.flatnonzero(hats.any(axis=0)):
            rows = np.flatnonzero(hats[:, knot])
            needed, back = np.unique(which[rows], return_inverse=True)
            of_cases = weights(int(self.reached[knot])).of_cases[needed]
            frames = field.mixed(of_cases, slice(knot * size, (knot + 1) * size))
            values[rows] += hats[rows, knot, None] * frames[back]
        return values

    def mean_field(self) -> Values:
        """Return the mean over the cases and the knots, as (field, point)."""
        means = [field.mixed(np.zeros(len(field.loadings))) for field in self.fields]
        return np.reshape(means, (len(means), len(self.knots), -1)).mean(axis=1)

    def three_valued(self) -> dict[int, Values]:
        """Return the values of each axis that has only three, by the axis's number."""
        levels = (np.unique(axis) for axis in self.fields[0].process.places.linear.T)
        low, span = self.axes.low, self.axes.high - self.axes.low
        return {k: low[k] + span[k] * own for k, own in enumerate(levels) if len(own) == 3}

    def untested(self, conditions: Values, times: Values, worst: bool = False) -> Values | float:
        """Return the variance that three values of a condition cannot rule out between them.

        One test, of the middle value, takes any S about that value for a straight line. So all of
        a gap's change Δ may happen at one end, which is an RMS error of Δ/√3: the `worst`. At the
        share s of the way across a gap, the standard deviation is taken as 2 s (1 - s) Δ.
        """
        values = conditions.reshape(len(times), -1)[:, self.axes.columns]
        variance: Values | float = 0.0
        for axis, levels in self.three_valued().items():
            gap = (values[:, axis] > levels[1]).astype(int)
            ends = [values.copy(), values.copy()]
            ends[0][:, axis], ends[1][:, axis] = levels[gap], levels[gap + 1]
            before, after = (self.at(self.axes.places(end), times).fields for end in ends)
            s = ((values[:, axis] - levels[gap]) / np.diff(levels)[gap]).clip(0, 1)[:, None, None]
            variance += np.square(after - before) * (1 / 3 if worst else (2 * s * (1 - s)) ** 2)
        return variance


@dataclass(frozen=True, eq=False)
class FittedBasis:
    """A basis, and how to test it on the cases of the shelf `key`.

    `left_out` maps the index of each of its cases to its own row and those that are left out with
    it, or to none if it is not tested.
    """

    model: Basis
    key: str
    left_out: dict[int, np.ndarray]

    def unseen(self, cases: Cases, position: int) -> Basis | None:
        rows = self.left_out.get(int(cases.indices[position])) if cases.key == self.key else None
        return replace(self.model, left_out=rows) if rows is None or rows.size else None

    def question_factors(self, cases: Cases, squares: Values) -> Values:
        """Return a question's expected error over that of the left-out `cases`, as (2, field): on
        average over the ranges, and at their corners. `squares` is theirs, as (case, field).

        Leaving a case out widens the gap around it, and a case at the edge becomes an
        extrapolation. The process says by how much that raises the error, and is trusted by two
        thirds. A gap that no case tests shows in the second estimate, which scales the process's
        own variance by how it fared on each case. The larger of the two holds.
        """
        axes, factors = self.model.axes, []
        shares = np.random.default_rng(0).random((QUESTIONS, len(axes.low)))
        spread = (axes.low + own * (axes.high - axes.low) for own in (shares, shares.round()))
        asked = [axes.places(axes.possible(values)) for values in spread]
        for field, errors in zip(self.model.fields, squares.T + 1e-300, strict=True):
            process = field.process
            held = np.square([process.without(self.left_out[k]).doubt[0] for k in cases.indices])
            variances = np.array([np.square(process(places).doubt).mean() for places in asked])
            if not held.all():  # The field is the same in every case.
                factors.append(np.ones(2))
                continue
            scaled = MARGIN * np.sqrt(np.mean(errors / errors.mean() / held) * variances[0])
            factor = field.optimism * max(np.cbrt(variances[0] / held.mean()), scaled)
            factors.append(factor * np.sqrt(variances / variances[0]))
        return np.transpose(factors)


def fit_basis(cases: Cases, encoding: Encoding) -> FittedBasis:
    """Return the basis of as many of `cases` as fit in memory."""
    clock, count = encoding.clock, len(cases.layout.fields)
    knots = knots_of(cases, clock)
    room = (
        MOST_CASES if cases.in_memory else MOST_VALUES // (len(knots) * cases.layout.defined.size)
    )
    used = cases.at_most(min(MOST_CASES, max(4, room)))
    lengths = knots_reached(used, knots)
    used = used.take(np.argsort(-lengths, kind="stable"))
    reached = (lengths > np.arange(len(knots))[:, None]).sum(axis=1).clip(1)
    axes, places = axes_and_places(used, encoding)
    fields: list[Reduced] = []
    for field in range(count):
        hints = [one.process.terms[0].kernel for one in fields[:1]]
        rows = at_knots(used, field, knots)
        common = len(rows[0]) // len(knots) * int(lengths.min())
        fields.append(fit_reduced(places, rows, hints, tuned_on=common, tested=True))
    basis = Basis(axes, clock, knots, reached, tuple(fields))
    return FittedBasis(basis, cases.key, _left_out(used))


def axes_and_places(cases: Cases, encoding: Encoding | None) -> tuple[Axes, Places]:
    """Return the axes: the parameters, or else a few independent nodes of the input channels."""
    nodes = fit_domain(cases, encoding).nodes if encoding and not cases.layout.parameters else None
    read = (cases.read(position, slice(1)).conditions.ravel() for position in range(len(cases)))
    table = np.array([row if nodes is None else row[nodes] for row in read])
    axes = Axes.of(table)
    return axes if nodes is None else replace(axes, columns=nodes[axes.columns]), axes(table)


def knots_of(cases: Cases, clock: Clock) -> Values:
    """Return the times at which the cases are compared."""
    if clock.frames or clock.start == clock.end:
        return np.array(clock.frames or [clock.start])
    if not cases.in_memory:
        return clock.times_at(np.linspace(0, 1, KNOTS))
    longest = max(map(cases.times, range(len(cases))), key=len)
    return np.unique([clock.start, *longest, clock.end])


def knots_reached(cases: Cases, knots: Values) -> np.ndarray:
    """Return how many of the knots each case reaches, or misses only by a solver's jitter."""
    videos = [cases.times(position) for position in range(len(cases))]
    ends = [times[-1] + JITTER * np.diff(times).max(initial=0) for times in videos]
    return np.searchsorted(knots, ends, side="right").clip(1)


def at_knots(cases: Cases, field: int, knots: Values) -> list[Values]:
    """Return each case's values of a field at the `knots`, as one flat row."""
    rows = []
    for position in range(len(cases)):
        times, frames = cases.times(position), cases.snapshots(position, field)
        if not np.array_equal(times, knots):
            place = np.interp(knots, times, np.arange(len(times)))
            before, after = frames[place.astype(int)], frames[np.ceil(place).astype(int)]
            frames = before + (place % 1)[:, None].astype(frames.dtype) * (after - before)
        rows.append(frames.ravel())
    return rows


def _left_out(cases: Cases) -> dict[int, np.ndarray]:
    row_of = {int(index): np.array([row]) for row, index in enumerate(cases.indices)}
    if not is_stepped(cases):
        return row_of
    left_out = dict.fromkeys(row_of, np.zeros(0, np.intp))
    for training, test in folds(cases):
        others = np.flatnonzero(~np.isin(cases.indices, training.indices))
        for index in test.indices.tolist():
            left_out[index] = np.r_[row_of[index], others[others != row_of[index]]]
    return left_out

"""The reduced basis as a model of the fields: on any points, in any dimension, steady or in time.

Each case is one long vector of its values at some times, the knots. Between knots it is linear.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from flowfit.fields.cases import Cases, Values
from flowfit.surrogates.basis.kernel import Places
from flowfit.surrogates.basis.process import Fold, Weights
from flowfit.surrogates.basis.reduced import Axes, Reduced, fit_reduced
from flowfit.surrogates.cases.encoding import Clock, Encoding
from flowfit.surrogates.cases.frames import through_frames
from flowfit.surrogates.cases.splits import folds, is_stepped
from flowfit.surrogates.domain import fit_domain
from flowfit.surrogates.models import Answer

MOST_CASES = 1500
"""The basis uses at most this many cases, since its cost grows as their cube."""

KNOTS, MOST_VALUES = 32, 50_000_000
"""Cases that stay on disk are sampled at this many times, and give at most this many values."""

QUESTIONS = 1000
"""The process's variance is averaged over this many random questions within the ranges."""


@dataclass(frozen=True, eq=False)
class Basis:
    """`knots` are times. With `given` weights it answers one case that it was not shown."""

    axes: Axes
    clock: Clock
    knots: Values
    fields: tuple[Reduced, ...]
    given: tuple[Weights, ...] = ()

    def __call__(self, conditions: Values, times: Values, hints: bool = False) -> Answer:
        return self.at(self.axes(conditions), times)

    def at(self, places: Places, times: Values) -> Answer:
        """Return the answer at `places`. Its one hint of error is the process's own."""
        _, first, which = np.unique(places.linear, True, True, axis=0)
        answer = np.empty((len(times), len(self.fields), self._points))
        doubts = np.empty((*answer.shape[:2], 1))
        for index, field in enumerate(self.fields):
            weights, doubt = self.given[index] if self.given else field.process(places.take(first))
            over_time = partial(self._over_time, field, weights)
            answer[:, index] = through_frames(over_time, self.clock.frames, which, times)
            size = np.nanmean(answer[:, index], axis=1) if field.logarithmic else 1
            doubts[:, index, 0] = doubt[which] * size
        return Answer(answer, doubts)

    @property
    def _points(self) -> int:
        return len(self.fields[0].mean) // len(self.knots)

    def _over_time(
        self, field: Reduced, weights: Values, which: np.ndarray, times: Values
    ) -> Values:
        if len(self.knots) == 1:
            return field.mixed(weights)[which] if len(times) > 1 else field.mixed(weights[which])
        numbers, size = np.arange(len(self.knots)), self._points
        position = np.interp(self.clock.read(times), self.clock.read(self.knots), numbers)
        hats = np.clip(1 - np.abs(position[:, None] - numbers), 0, None)
        values = np.zeros((len(times), size))
        for knot in np.flatnonzero(hats.any(axis=0)):
            rows = np.flatnonzero(hats[:, knot])
            needed, back = np.unique(which[rows], return_inverse=True)
            frames = field.mixed(weights[needed], slice(knot * size, (knot + 1) * size))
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
    """A basis, with each field's weights for the cases when they are left out.

    `row_of` maps the index of a case on the shelf `key` to its row, or to -1 if it is not tested.
    """

    model: Basis
    held_out: tuple[Weights, ...]
    key: str
    row_of: dict[int, int]

    def unseen(self, cases: Cases, position: int) -> Basis | None:
        row = self.row_of.get(int(cases.indices[position])) if cases.key == self.key else None
        if row is None or row < 0:
            return self.model if row is None else None
        given = tuple(Weights(w.of_cases[[row]], w.doubt[[row]]) for w in self.held_out)
        return replace(self.model, given=given)

    def question_factors(self) -> Values:
        """Return, for each field, a question's expected error over that of a left-out case.

        Leaving a case out widens the gap around it, and a case at the edge becomes an
        extrapolation. The process says by how much that raises the error. It knows this only
        roughly, so the square root of its ratio is taken.
        """
        axes, rows = self.model.axes, [row for row in self.row_of.values() if row >= 0]
        shares = np.random.default_rng(0).random((QUESTIONS, len(axes.low)))
        asked = axes.places(axes.low + shares * (axes.high - axes.low))
        ratios = [
            np.square(field.process(asked).doubt).mean() / np.square(held.doubt[rows]).mean()
            for field, held in zip(self.model.fields, self.held_out, strict=True)
        ]
        return np.array(ratios) ** 0.25


def fit_basis(cases: Cases, encoding: Encoding) -> FittedBasis:
    """Return the basis of as many of `cases` as fit in memory."""
    clock, count = encoding.clock, len(cases.layout.fields)
    knots = knots_of(cases, clock)
    room = (
        MOST_CASES if cases.in_memory else MOST_VALUES // (len(knots) * cases.layout.defined.size)
    )
    used = cases.at_most(min(MOST_CASES, max(4, room)))
    axes, places = axes_and_places(used, encoding)
    fields: list[Reduced] = []
    for field in range(count):
        hints = [one.process.terms[0].kernel for one in fields[:1]]
        fields.append(fit_reduced(places, at_knots(used, field, knots), hints))
    groups = _folds(used) if is_stepped(used) else []
    tested = np.concatenate([fold.tested for fold in groups]) if groups else range(len(used))
    row_of = {int(index): row if row in tested else -1 for row, index in enumerate(used.indices)}
    held_out = tuple(field.process.held_out(groups) for field in fields)
    return FittedBasis(Basis(axes, clock, knots, tuple(fields)), held_out, cases.key, row_of)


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


def _folds(cases: Cases) -> list[Fold]:
    def rows(part: Cases, invert: bool) -> np.ndarray:
        return np.flatnonzero(np.isin(cases.indices, part.indices, invert=invert))

    return [Fold(rows(training, True), rows(test, False)) for training, test in folds(cases)]

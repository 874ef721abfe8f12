"""From cases to their reduced basis, and its test on each case that is left out."""

from dataclasses import dataclass, replace

import numpy as np

from flowfit.fields.cases import Cases, Values
from flowfit.surrogates.basis.kernel import Places
from flowfit.surrogates.basis.model import Basis
from flowfit.surrogates.basis.reduced import Axes, Reduced, fit_reduced
from flowfit.surrogates.cases.encoding import Clock, Encoding
from flowfit.surrogates.cases.frames import JITTER
from flowfit.surrogates.cases.splits import folds, is_stepped
from flowfit.surrogates.domain import fit_domain

MOST_CASES = 1500
"""The basis uses at most this many cases, since its cost grows as their cube."""

KNOTS, MOST_VALUES = 32, 50_000_000
"""Cases that stay on disk are sampled at this many times, and give at most this many values."""

MARGIN = 1.3
"""A process that is scaled to its own cases understates the error of others by about this."""

QUESTIONS = 1000
"""The process's variance is averaged over this many random questions within the ranges."""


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

"""The reduced basis as a model of the fields: on any points, in any dimension, steady or in time.

Each case is one long vector of its values at some times, the knots. Between knots it is linear.
At a knot that some cases do not reach, the answer comes from the others alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from flowfit.fields.cases import Values
from flowfit.surrogates.basis.kernel import Places
from flowfit.surrogates.basis.process import Process, Weights
from flowfit.surrogates.basis.reduced import Axes, Reduced
from flowfit.surrogates.cases.encoding import Clock
from flowfit.surrogates.cases.frames import through_frames
from flowfit.surrogates.models import Answer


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

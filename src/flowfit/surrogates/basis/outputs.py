"""Engineering results, such as a drag: one Gaussian process for each, over the parameters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flowfit.fields.cases import Values
from flowfit.surrogates.basis.kernel import Kernel, Places
from flowfit.surrogates.basis.model import Basis
from flowfit.surrogates.basis.reduced import Axes, Reduced, fit_reduced
from flowfit.surrogates.cases.encoding import Clock

FOLDS = 12
"""Each output is tested by tuning it again without each of this many parts of the cases. A kernel
that was tuned on a few numbers fits them better than it will fit new ones."""


@dataclass(frozen=True, eq=False)
class Output:
    """`truth` and `held_out` are each case's value, and its answer from a fit without it."""

    name: str
    unit: str
    reduced: Reduced
    gain: float
    truth: Values
    held_out: Values

    def __call__(self, axes: Axes, conditions: Values) -> tuple[Values, Values]:
        """Return the output and its standard uncertainty."""
        values, doubt = _answer(self.reduced, axes(conditions))
        count = np.array([len(self.truth)])
        as_field = Basis(axes, Clock(0, 0, False), np.zeros(1), count, (self.reduced,))
        untested = np.ravel(as_field.untested(conditions, np.zeros(len(conditions))))
        return values, np.sqrt((self.gain * doubt) ** 2 + untested)

    def relative_error(self) -> float:
        """Return the RMS error of the held-out answers, over the RMS of the output itself."""
        error = np.linalg.norm(self.held_out - self.truth)
        return float(error and error / np.linalg.norm(self.truth))


def _answer(reduced: Reduced, asked: Places) -> tuple[Values, Values]:
    weights, doubt = reduced.process(asked)
    values = reduced.mixed(weights)[:, 0]
    return values, doubt * (values if reduced.logarithmic else 1)


def fit_output(
    name: str, unit: str, places: Places, values: Values, hints: Sequence[Kernel]
) -> Output:
    """Return the model of one column of results. `hints` are the fields' kernels.

    A case whose value is NaN has no part in it.
    """
    places, values = places.take(np.isfinite(values)), values[np.isfinite(values)]
    rows, (held_out, doubt) = values[:, None], np.empty((2, len(values)))
    fold_of = np.arange(len(values)) % FOLDS
    for fold in np.unique(fold_of):
        out = fold_of == fold
        refit = fit_reduced(places.take(~out), list(rows[~out]), hints)
        held_out[out], doubt[out] = _answer(refit, places.take(out))
    surprises = np.divide(np.abs(held_out - values), doubt, out=0 * doubt, where=doubt > 0)
    gain = float(np.quantile(surprises, 0.75))
    return Output(name, unit, fit_reduced(places, list(rows), hints), gain, values, held_out)

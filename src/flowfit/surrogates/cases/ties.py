"""Columns of a sweep that follow from others, as a Reynolds number does from U and ν.

No case shows what such a column does by itself. So a question must keep to the tie, and so must a
proposed case.
"""

from dataclasses import dataclass

import numpy as np

from flowfit.fields.cases import Values

ROUNDING = 0.01
"""A column is tied if the others give it to this share of its range, as three digits would."""

SPARE_CASES = 4
"""A tie needs this many more distinct cases than it has coefficients, or it could be chance."""


@dataclass(frozen=True, eq=False)
class Tie:
    """A `column` is a sum of the `sources`, or a product of their powers, to within `slack`."""

    column: int
    sources: np.ndarray
    logarithmic: bool
    coefficients: Values
    slack: float

    def __call__(self, table: Values) -> Values:
        """Return the column that the sources in `table` give."""
        values = _terms(table[:, self.sources], self.logarithmic) @ self.coefficients
        return np.exp(values) if self.logarithmic else values

    def is_broken(self, table: Values) -> np.ndarray:
        """Mark the rows whose own column is not that."""
        expected = self(table)
        allowed = self.slack * (expected if self.logarithmic else 1)
        return np.abs(table[:, self.column] - expected) > allowed


def _terms(sources: Values, logarithmic: bool) -> Values:
    return np.insert(np.log(sources) if logarithmic else sources, 0, 1, axis=1)


def find_ties(table: Values) -> tuple[Tie, ...]:
    """Return the columns of (case, parameter) that follow from those before them."""
    table, ties = np.unique(table, axis=0).astype(float), []
    free: list[int] = []
    for column in np.flatnonzero(np.ptp(table, axis=0)).tolist():
        fits = [_fit(table, column, free, logarithmic) for logarithmic in (False, True)]
        miss, tie = min(fits, key=lambda fit: fit[0])
        if tie and miss < ROUNDING and len(table) > len(free) + SPARE_CASES:
            ties.append(tie)
        else:
            free.append(column)
    return tuple(ties)


def _fit(table: Values, column: int, free: list[int], logs: bool) -> tuple[float, Tie | None]:
    """Return the share of the column's range that the best tie misses, and that tie."""
    sources = np.array([k for k in free if not logs or table[:, k].min() > 0], np.intp)
    if logs and table[:, column].min() <= 0:
        return np.inf, None
    terms, target = _terms(table[:, sources], logs), _terms(table[:, [column]], logs)[:, 1]
    sizes = np.abs(terms).max(axis=0)
    coefficients = np.linalg.lstsq(terms / sizes, target)[0] / sizes
    miss = np.abs(terms @ coefficients - target).max() / np.ptp(target)
    return miss, Tie(column, sources, logs, coefficients, 2 * ROUNDING * float(np.ptp(target)))

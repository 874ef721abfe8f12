"""Fields whose size spans decades over a sweep, as pressure does over the Rayleigh number.

    field = level + shape × Π (parameter / its typical value)^exponent

Only the shape is learned. Otherwise an error of 1% of the largest case would swamp the smallest.
"""

from dataclasses import dataclass

import numpy as np

from flowfit.fields.cases import Case, Layout, Values

LEAST_GROWTH = 4.0
"""A power law is taken out only if it makes the largest case this many times the smallest."""

WORST_MISFIT = 0.3
"""A power law is taken out only if it leaves less than this share of the log sizes' scatter."""


@dataclass(frozen=True, eq=False)
class Growth:
    """`exponents` is (parameter among `columns`, field), and `typical` their mean logarithm."""

    columns: np.ndarray
    typical: Values
    exponents: Values
    level: Values

    def remove(self, conditions: Values, fields: Values) -> Values:
        """Return (sample, field, y, x) at the size of a typical case."""
        return self.level + (fields - self.level) / self._on_grid(conditions)

    def restore(self, conditions: Values, fields: Values) -> Values:
        """Return the inverse of `remove`."""
        return self.level + (fields - self.level) * self._on_grid(conditions)

    def factors(self, conditions: Values) -> Values:
        """Return each field's size beside a typical case's, as (sample, field)."""
        logarithms = np.log(conditions[:, self.columns]) - self.typical
        return np.exp(logarithms @ self.exponents)

    def _on_grid(self, conditions: Values) -> Values:
        return self.factors(conditions).reshape(-1, *self.level.shape)


def fit_growth(cases: list[Case], layout: Layout) -> Growth | None:
    """Return the power laws in the logarithmic parameters, if any field's size follows one."""
    columns = np.flatnonzero([parameter.logarithmic for parameter in layout.parameters])
    if not columns.size or layout.symmetries or len(cases) < 2 * (len(layout.parameters) + 1):
        return None
    values = np.stack([case.conditions for case in cases])
    values[:, columns] = np.log(values[:, columns])
    typical, span = values.mean(axis=0), np.ptp(values, axis=0)
    span[span == 0] = 1
    centred = (values - typical) / span
    exponents, level = np.zeros((len(columns), len(layout.fields))), np.zeros(len(layout.fields))
    for field, interior in enumerate(layout.interior):
        inside = [case.fields[:, field, interior] for case in cases]
        level[field] = min(inside, key=np.std).mean()
        sizes = np.array([np.sqrt(np.square(one - level[field]).mean()) for one in inside])
        if sizes.min() == 0:
            continue
        logarithms = np.log(sizes) - np.log(sizes).mean()
        slopes = np.linalg.lstsq(centred, logarithms)[0]
        fits = np.std(logarithms - centred @ slopes) < WORST_MISFIT * np.std(logarithms)
        if fits and np.ptp(centred[:, columns] @ slopes[columns]) > np.log(LEAST_GROWTH):
            exponents[:, field] = (slopes / span)[columns]
    if not exponents.any():
        return None
    return Growth(columns, typical[columns], exponents, level.reshape(-1, *[1] * len(layout.shape)))

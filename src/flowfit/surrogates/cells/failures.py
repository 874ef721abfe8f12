"""Runs that crashed or blew up. They must go before anything is fitted, or they would swamp it."""

import numpy as np

from flowfit.fields.cases import Values
from flowfit.surrogates.basis.reduced import Axes
from flowfit.surrogates.cells.cases import Solution

BLOWN_UP, STANDS_OUT = 30.0, 5.0
"""A run has blown up if a field is the first number times the size that the other runs' power law
gives it, and if in logarithms that is the second number times their own largest miss."""

CASES_PER_FAILURE = 4
"""Where more than one run in so many looks failed, that is how the sweep is."""


def find_failures(
    solutions: list[Solution], conditions: Values, fields: tuple[str, ...]
) -> dict[int, str]:
    """Return the position of each failed run, and what shows it."""
    failed: dict[int, str] = {}
    gaps = np.array([_gaps(one) for one in solutions])
    for name, counts in zip(fields, gaps.T, strict=True):
        if np.count_nonzero(counts) * CASES_PER_FAILURE <= len(solutions):
            for row in np.flatnonzero(counts).tolist():
                failed.setdefault(row, f"it lacks {counts[row]:,} values of {name}")
    terms = np.insert(Axes.of(conditions)(conditions).logarithmic, 0, 1, axis=1)
    for field, name in enumerate(fields):
        sizes = [0 if k in failed else _size(one.fields[field]) for k, one in enumerate(solutions)]
        for row, factor in _outliers(np.array(sizes), terms).items():
            failed[row] = f"its {name} is {factor:.2g} times what the other runs suggest"
    return failed


def _gaps(solution: Solution) -> list[int]:
    """Count each field's missing values. A point that never has any is a solid, unless all are."""
    known = [np.isfinite(field) for field in solution.fields]
    fluid = np.any([own.any(axis=0) for own in known], axis=0)
    return [int(np.count_nonzero(~own & (fluid | ~fluid.any()))) for own in known]


def _size(field: Values) -> float:
    return float(np.nanmax(np.abs(field), initial=0))


def _outliers(sizes: Values, terms: Values) -> dict[int, float]:
    """Return the most of the largest runs that each lie far above the law of all the smaller."""
    rows = np.argsort(sizes)[np.count_nonzero(sizes == 0) :]
    logarithms, terms = np.log(sizes[rows]), terms[rows]
    for count in range(min(len(rows) // CASES_PER_FAILURE, len(rows) - 2 * terms.shape[1]), 0, -1):
        misses = logarithms - terms @ np.linalg.lstsq(terms[:-count], logarithms[:-count])[0]
        limit = max(np.log(BLOWN_UP), STANDS_OUT * np.abs(misses[:-count]).max())
        # Runs of one size are a regime of their own, as beyond the onset of convection.
        apart = np.diff(logarithms[-count - 1 :]) > np.log(BLOWN_UP)
        if (apart & (misses[-count:] > limit)).all():
            return dict(zip(rows[-count:].tolist(), np.exp(misses[-count:]), strict=True))
    return {}

"""Where to simulate next: the cases that would lower the variance over the ranges the most."""

import numpy as np
import pandas as pd
from scipy.stats import qmc

from flowfit.fields.cases import Layout, Values
from flowfit.surrogates.basis.kernel import Places
from flowfit.surrogates.basis.model import Basis
from flowfit.surrogates.basis.process import Process
from flowfit.surrogates.basis.reduced import Axes

PROPOSED = 10
CANDIDATES = 512
"""The variance is summed over this many even points, each of which is also a candidate."""

PAST_THE_ENDS = 0.1
"""Further candidates are drawn this share past each end of a range, and clipped onto the ends."""


def propose_cases(basis: Basis, layout: Layout, errors: Values) -> pd.DataFrame:
    """Return rows for cases.csv, the most useful first. Fields count by their relative `errors`."""
    axes = basis.axes
    shares = qmc.Sobol(len(axes.low), rng=0).random(CANDIDATES)
    on_ends = shares[::2] * (1 + 2 * PAST_THE_ENDS) - PAST_THE_ENDS
    shares = np.vstack([shares, on_ends.clip(0, 1)])
    values = axes.low + shares * (axes.high - axes.low)
    for axis, column in enumerate(axes.columns):
        if layout.parameters[column].logarithmic:
            values[:, axis] = axes.low[axis] * (axes.high[axis] / axes.low[axis]) ** shares[:, axis]
    values = _rounded(axes.possible(_rounded(values, axes)), axes)
    even = len(values) * CANDIDATES // len(shares)
    covariances = [_posterior(field.process, axes.places(values)) for field in basis.fields]
    covariances = [c * (e**2 / c.trace()) for c, e in zip(covariances, errors + 1e-9, strict=True)]
    chosen: list[int] = []
    for _ in range(PROPOSED):
        gains = np.sum(
            [np.square(c[:even]).sum(axis=0) / c.diagonal() for c in covariances], axis=0
        )
        gains[(values[:, None] == values[chosen]).all(axis=2).any(axis=1)] = -1
        chosen.append(best := int(gains.argmax()))
        for c in covariances:
            c -= np.outer(c[best], c[best]) / (c[best, best] * (1 + 1e-6))
            np.fill_diagonal(c, np.abs(c.diagonal()) + 1e-300)
    table = np.tile([parameter.low for parameter in layout.parameters], (PROPOSED, 1))
    table[:, axes.columns] = values[chosen]
    files = {"file": [f"next_{number:02}" for number in range(1, PROPOSED + 1)]}
    headers = [parameter.header for parameter in layout.parameters]
    return pd.DataFrame(files | dict(zip(headers, table.T, strict=True)))


def _rounded(values: Values, axes: Axes) -> Values:
    rounded = np.vectorize(lambda value: float(f"{value:.5g}"))(values)
    # A range that is narrow beside its values, as 300.00 to 300.01 K, needs all its digits.
    close = np.abs(rounded - values) < 1e-3 * (axes.high - axes.low)
    return np.where(close, rounded, values).clip(axes.low, axes.high)


def _posterior(process: Process, asked: Places) -> Values:
    """Return the covariance among `asked` that the cases leave, under the likeliest kernel."""
    term = process.terms[0]
    known = term.kernel(asked, process.places) @ term.white.T
    covariance = term.kernel.matrix(asked) - known @ known.T
    floor = term.kernel.nugget * term.kernel.size(asked) ** 2
    np.fill_diagonal(covariance, covariance.diagonal().clip(floor))
    return covariance

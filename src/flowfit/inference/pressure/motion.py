"""The acceleration of a body, from a path that its masks or the grid make jerky.

The path is a Gaussian process with a bell-shaped covariance, seen through jitter that may last for
some fields. The data weigh each duration, size and jitter by its likelihood, so the uncertainty
includes the doubt about how smooth the path is.
"""

from itertools import product

import numpy as np

from flowfit.inference.pressure.solver.calculus import Line

STRETCH = 96
"""Fields of a path that are smoothed together."""
DURATIONS = 14
"""So many widths of the bell are tried, from two fields to three times the stretch."""
LINGERING = (0.0, 0.6, 0.9)
"""Correlations of one field's jitter with the next's. A slow body stays on the same pixels."""
POWERS = np.logspace(-1, 12, 40)
"""Ratios of the path's variance to the jitter's."""


def acceleration(t: Line, path: Line) -> tuple[Line, Line]:
    """Return d²/dt² of a `path` on (time, axis), and its standard deviation."""
    result, step = np.empty((2, *path.shape)), np.median(np.diff(t))
    for first in range(0, len(t), STRETCH // 2):
        start = max(min(first - STRETCH // 4, len(t) - STRETCH), 0)
        span = slice(start, start + STRETCH)
        if not first or start:
            both = _stretch((t[span] - t[start]) / step, path[span] - path[start]) / step**2
        result[:, first : first + STRETCH // 2] = both[:, first - start :][:, : STRETCH // 2]
    return result[0], result[1]


def _stretch(t: Line, path: Line) -> Line:
    """Return the mean and the deviation. `t` counts fields, and a steady drift is free."""
    bends, apart = np.linalg.qr(np.vander(t, 2), "complete")[0][:, 2:], np.abs(t[:, None] - t)
    scores, means, squares = [], [], []
    for width, lingering in product(np.geomspace(2, 3 * t[-1], DURATIONS), LINGERING):
        lag = (apart / width) ** 2
        bell = np.exp(-lag / 2)
        jitter = np.linalg.cholesky(bends.T @ lingering**apart @ bends)
        whitened = np.linalg.solve(jitter, bends.T)
        sizes, modes = np.linalg.eigh(whitened @ bell @ whitened.T)
        modes = whitened.T @ modes
        data, curvature = modes.T @ path, (lag - 1) * bell / width**2 @ modes
        totals = 1 + POWERS[:, None] * sizes.clip(0)
        noise = (1 / totals) @ data**2 / len(sizes) + 1e-30
        volume = np.log(totals).sum(1, keepdims=True) + 2 * np.log(jitter.diagonal()).sum()
        gains = POWERS[:, None] / totals
        mean = curvature @ (gains[..., None] * data)
        left = POWERS[:, None] * (3 / width**4 - gains @ curvature.T**2).clip(0)
        scores.append(-(len(sizes) * np.log(noise) + volume) / 2)
        means.append(mean)
        squares.append(mean**2 + left[..., None] * noise[:, None])
    weights = np.exp(scores - np.max(scores, (0, 1)))[:, :, None]
    mean, square = (np.sum(weights * m, (0, 1)) / weights.sum((0, 1)) for m in (means, squares))
    return np.array([mean, np.sqrt((square - mean**2).clip(0))])

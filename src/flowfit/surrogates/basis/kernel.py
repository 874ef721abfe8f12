"""The covariance of a field between two sets of conditions, and its most likely parameters.

    K(q, q') = s(q) s(q') k(|(z - z') L|²) (1 + Σ trend (x - ½) (x' - ½)),    log s = g · exponents

x is each condition from 0 to 1, g its logarithm, and z a power of it, scaled alike as in Box
and Cox's transform. The power law s takes out a field's growth. A full matrix L finds the
combination that matters, such as U / ν. The last factor makes K exact in a condition that acts
linearly, as a heat load does.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flowfit.fields.cases import Values

FAMILIES = ("matern 9/2", "matern 5/2", "gaussian", "inverse multiquadric")

POWERS = (-1.0, 2.0)
"""A condition may act through any power from its reciprocal to its square."""

TREND_PRICE = 2.0
"""Each trend costs this much likelihood, or a dozen cases would find trends that are not there."""

NUGGET_PRICE, FREE_NUGGET = 0.5, 1e-5
"""Each factor e of noise above the second number costs the first. Solvers repeat themselves, so a
quick change from case to case should not be smoothed away on weak evidence."""

TRENDS = (1e-4, 1e3)
NUGGETS = (1e-13, 1.0)
STEEPEST, MOST_GROWTH = 20.0, 20.0
"""Bounds on the entries of L, and on the logarithm of a field's growth over a condition's range."""

STEP = 1e-7
"""The derivative of z by its power is taken over this difference."""

NOISE = 1e-14
"""Tuning adds noise of this share of a field's variance, which hides the round-off in it."""


class Places(NamedTuple):
    """Conditions as (case, condition), scaled to run from 0 to 1 over the training cases.

    `logarithmic` is the same for their logarithms, and is `linear` where they are not positive.
    `spans` is the logarithm of each condition's highest value over its lowest, or there 0.
    """

    linear: Values
    logarithmic: Values
    spans: Values

    def take(self, rows: np.ndarray) -> "Places":
        """Return the places of some cases."""
        return Places(self.linear[rows], self.logarithmic[rows], self.spans)

    def raised(self, powers: Values) -> Values:
        """Return z: `logarithmic` for a power of 0, and `linear` for a power of 1."""
        bends = powers * self.spans
        bends = np.where(np.abs(bends) < 1e-12, 1e-12, bends)
        return np.expm1(bends * self.logarithmic) / np.expm1(bends)


@dataclass(frozen=True, eq=False)
class Kernel:
    """`metric` is L, and `nugget` the variance of the solver's noise in units of s²."""

    family: str
    powers: Values
    metric: Values
    exponents: Values
    trends: Values
    nugget: float

    def __call__(self, some: Places, others: Places) -> Values:
        """Return K as (some, others)."""
        smooth = _correlation(self.family, self._squares(some, others))[0]
        linear = 1 + (some.linear - 0.5) * self.trends @ (others.linear - 0.5).T
        return np.outer(self.size(some), self.size(others)) * smooth * linear

    def size(self, places: Places) -> Values:
        """Return s."""
        return np.exp((places.logarithmic - 0.5) @ self.exponents)

    def variance(self, places: Places) -> Values:
        """Return K(q, q), with the noise."""
        linear = 1 + np.square(places.linear - 0.5) @ self.trends
        return self.size(places) ** 2 * (linear + self.nugget)

    def matrix(self, places: Places) -> Values:
        """Return K among `places`, with the noise."""
        return self(places, places) + np.diag(self.nugget * self.size(places) ** 2)

    def _squares(self, some: Places, others: Places) -> Values:
        ones, two = (places.raised(self.powers) @ self.metric for places in (some, others))
        # Axis by axis to spare memory, and not by cdist, so that a prediction does not load scipy.
        squares = np.zeros((len(ones), len(two)))
        for a, b in zip(ones.T, two.T, strict=True):
            squares += np.square(a[:, None] - b)
        return squares


def _correlation(family: str, squares: Values) -> tuple[Values, Values]:
    """Return k at squared distances, and its derivative by them."""
    if family == "gaussian":
        return (k := np.exp(-squares / 2)), -k / 2
    if family == "inverse multiquadric":
        return (k := 1 / np.sqrt(1 + squares)), -k * k * k / 2
    if family == "matern 5/2":
        r = np.sqrt(5 * squares)
        return (1 + r + r * r / 3) * (decay := np.exp(-r)), -5 / 6 * (1 + r) * decay
    r = np.sqrt(9 * squares)
    value = 1 + r * (1 + r * (3 / 7 + r * (2 / 21 + r / 105)))
    slope = -9 / 14 * (1 + r * (1 + r * (2 / 5 + r / 15)))
    return value * (decay := np.exp(-r)), slope * decay


def most_likely(
    start: Kernel, places: Places, gram: Values, turn: bool, steps: int = 60
) -> tuple[Kernel, float]:
    """Return the kernel near `start` that minimises the cost below, and that cost.

        (n - 1) log tr(P Y Yᵀ) + log det K + log 1ᵀK⁻¹1 + the prices of trends and noise

    `gram` is Y Yᵀ, and P is K⁻¹ less its part along the unknown mean. L is diagonal unless `turn`.
    """
    from scipy.linalg import lapack
    from scipy.optimize import minimize

    count, width = places.linear.shape
    free = np.tri(width, dtype=bool) if turn else np.eye(width, dtype=bool)
    g, x = places.logarithmic - 0.5, places.linear - 0.5
    gram = gram / (gram.trace() / count or 1) + NOISE * np.eye(count)
    powers, modes = np.linalg.eigh(gram)
    root = modes * np.sqrt(powers.clip(0))

    def unpack(numbers: Values) -> Kernel:
        metric = np.zeros((width, width))
        powers, exponents, trends = numbers[: 3 * width].reshape(3, width)
        nugget, metric[free] = float(np.exp(numbers[3 * width])), numbers[3 * width + 1 :]
        return Kernel(start.family, powers, metric, exponents, np.exp(trends), nugget)

    def cost(numbers: Values) -> tuple[float, Values]:
        kernel = unpack(numbers)
        smooth, slope = _correlation(kernel.family, kernel._squares(places, places))
        linear, size = 1 + x * kernel.trends @ x.T, kernel.size(places)
        matrix = smooth * linear
        matrix.flat[:: count + 1] += kernel.nugget
        lower, failed = lapack.dpotrf(matrix, lower=True)
        if failed:
            return 1e6, np.zeros_like(numbers)
        # With s moved from K to the data and the mean, both are whitened by K's factor.
        white = lapack.dtrtri(lower, lower=True)[0]
        mean = white @ (1 / size)
        white -= np.outer(mean, mean @ white / (mean @ mean))
        data = white @ (root / size[:, None])
        misfit, solved = np.square(data).sum(), white.T @ data
        by_matrix = white.T @ white - (count - 1) / misfit * solved @ solved.T
        by_square, z = by_matrix * linear * slope, places.raised(kernel.powers)
        by_turned = 4 * (by_square.sum(axis=1)[:, None] * z - by_square @ z) @ kernel.metric
        z_by_power = (places.raised(kernel.powers + STEP) - z) / STEP
        by_power = (by_turned @ kernel.metric.T * z_by_power).sum(axis=0)
        by_trend = ((by_matrix * smooth) @ x * x).sum(axis=0) + TREND_PRICE / (1 + kernel.trends)
        by_exponent = 2 * (by_matrix * matrix).sum(axis=1) @ g
        value = (count - 1) * np.log(misfit) + np.log(mean @ mean)
        value += 2 * np.log(lower.diagonal() * size).sum()
        value += TREND_PRICE * np.log1p(kernel.trends).sum()
        value += NUGGET_PRICE * np.log1p(kernel.nugget / FREE_NUGGET)
        by_nugget = [
            kernel.nugget * (by_matrix.trace() + NUGGET_PRICE / (FREE_NUGGET + kernel.nugget))
        ]
        parts = by_power, by_exponent, kernel.trends * by_trend, by_nugget, (z.T @ by_turned)[free]
        return value, np.concatenate(parts)

    logarithms = np.log([*start.trends, start.nugget])
    bounds = [POWERS] * width + [(-MOST_GROWTH, MOST_GROWTH)] * width + [np.log(TRENDS)] * width
    bounds += [np.log(NUGGETS)] + [(-STEEPEST, STEEPEST)] * free.sum()
    numbers = np.concatenate([start.powers, start.exponents, logarithms, start.metric[free]])
    best = minimize(cost, numbers, jac=True, bounds=bounds, options={"maxiter": steps})
    return unpack(best.x), float(best.fun)

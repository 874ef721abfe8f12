"""Interpolation between the training cases: the baseline that a surrogate has to beat.

Each field is a Gaussian process over the domain's coordinates x, with the kernel

    Matérn 5/2 (|x - x'| / length) × (1 + Σ trend (x - ½) (x' - ½))

whose length and trend along each coordinate maximise the likelihood. The second factor makes it
exact in a parameter that acts linearly, as a heat load does. Between knots it is linear in time.
"""

from dataclasses import dataclass

import numpy as np

from flowfit.fields.cases import Cases, Values
from flowfit.surrogates.cases.encoding import Encoding
from flowfit.surrogates.cases.frames import through_frames
from flowfit.surrogates.domain import Domain, fit_domain

MOST_CASES = 1500
MOST_VALUES = 50_000_000

KNOTS = 32

TUNING_CASES = 200
"""The kernel is tuned on at most this many cases, since the cost grows as their cube."""

LENGTHS = (0.05, 100.0)
TRENDS = (1e-3, 1e3)
NUGGETS = (1e-10, 1.0)

PRICE = 2.0
"""Each trend costs this much likelihood, or a dozen cases would find trends that are not there."""

NOISE = 1e-7
"""Tuning assumes noise of this share of a field's variance. Without it, cases that differ only in a
parameter that the field ignores would drive the other lengths to nothing."""

FEWEST_STEPS = (6.0, 3.0, 1.5, 0.0)
"""A kernel's length spans at least this many steps of the sweep; the bounds are tried in turn. A
short length sags between the sweep's values, and a long one smooths quick changes away as noise."""

MISSED = 0.01
"""A kernel that misses its own cases by more than this relative L2 error is tried shorter."""


@dataclass(frozen=True, eq=False)
class Interpolation:
    """`values` is (field, knot, case, node), scaled; `inverses` are the kernel matrices'.

    A stored model need not have `trends`.
    """

    encoding: Encoding
    domain: Domain
    points: Values
    knots: Values
    values: Values
    lengths: Values
    inverses: Values
    trends: Values | None = None

    def __call__(self, conditions: Values, times: Values) -> Values:
        """Return (sample, field, y, x) in physical units."""
        encoding = self.encoding
        where = self.domain.locate(encoding.encode(conditions))
        scaled = through_frames(self._interpolate, encoding.clock.frames, where, times)
        return encoding.decode(conditions, scaled)

    def _interpolate(self, where: Values, times: Values) -> Values:
        clock = self.encoding.clock.read(times)
        distinct, which = np.unique(where, axis=0, return_inverse=True)
        position = np.interp(clock, self.knots, np.arange(len(self.knots)))
        hats = np.clip(1 - np.abs(position[:, None] - np.arange(len(self.knots))), 0, None)
        fields = np.zeros((len(where), len(self.values), self.values.shape[-1]), np.float32)
        trends = 0 * self.lengths if self.trends is None else self.trends
        for field, inverse in enumerate(self.inverses):
            kernel = _kernel(distinct, self.points, self.lengths[field], trends[field])
            weights = (kernel @ inverse).astype(np.float32)
            for knot in np.flatnonzero(hats.any(axis=0)):
                rows = np.flatnonzero(hats[:, knot])
                needed, back = np.unique(which[rows], return_inverse=True)
                frames = weights[needed] @ self.values[field, knot]
                fields[rows, field] += hats[rows, knot, None] * frames[back]
        return fields.reshape(len(where), -1)


def _kernel(some: Values, others: Values, lengths: Values, trends: Values) -> Values:
    # Axis by axis to spare memory, and not by cdist, so that a prediction does not load scipy.
    squares = np.zeros((len(some), len(others)))
    for one, other in zip((some / lengths).T, (others / lengths).T, strict=True):
        squares += np.square(one[:, None] - other)
    return _matern(squares)[0] * (1 + (some - 0.5) * trends @ (others - 0.5).T)


def _matern(squares: Values) -> tuple[Values, Values]:
    """Return the kernel at squared distances, and its derivative by them."""
    r = np.sqrt(5 * squares)
    decay = np.exp(-r)
    return (1 + r + r * r / 3) * decay, -5 / 6 * (1 + r) * decay


def fit_interpolation(cases: Cases, encoding: Encoding) -> Interpolation:
    """Return the interpolation between as many of `cases` as fit in memory."""
    domain = fit_domain(cases, encoding)
    clock, (fields, *shape) = encoding.clock, cases.layout.defined.shape
    times = np.array(clock.frames)
    if not times.size:
        times = clock.times_at(np.linspace(0, 1, 1 if clock.start == clock.end else KNOTS))
    knots = clock.read(times)
    used = cases.at_most(
        min(MOST_CASES, max(4, MOST_VALUES // (len(knots) * len(encoding.fields.mean))))
    )
    values = np.empty((fields, len(knots), len(used), np.prod(shape)), np.float32)
    points = np.empty((len(used), len(domain.nodes)))
    for index, case in enumerate(used):
        frames = encoding.encode_fields(case.conditions[None], case.fields)
        frames = frames.reshape(len(case.times), fields, -1)
        position = np.interp(times, case.times, np.arange(len(frames)))
        before, later = position.astype(int), (position % 1)[:, None, None]
        at_knots = frames[before] * (1 - later) + frames[np.ceil(position).astype(int)] * later
        values[:, :, index] = at_knots.swapaxes(0, 1)
        points[index] = domain.locate(encoding.encode(case.conditions[None]))
    fitted = []
    for field in values:
        tuning = field[:, :TUNING_CASES].swapaxes(0, 1).reshape(min(len(used), TUNING_CASES), -1)
        tuning = tuning.astype(float)
        lengths, trends, nugget = _most_likely(points[:TUNING_CASES], tuning @ tuning.T)
        kernel = _kernel(points, points, lengths, trends) + nugget * np.eye(len(used))
        fitted.append((lengths, np.linalg.inv(kernel), trends))
    kernels = map(np.array, zip(*fitted, strict=True))
    return Interpolation(encoding, domain, points, knots, values, *kernels)


def _most_likely(points: Values, gram: Values) -> tuple[Values, Values, float]:
    """Return the lengths, trends and nugget that minimise

    n log tr(K⁻¹ Y Yᵀ) + log det K + PRICE Σ log(1 + trend)
    """
    from scipy.optimize import minimize

    count, dimensions = points.shape
    differences = np.square(points[:, None] - points)
    products = (points[:, None] - 0.5) * (points - 0.5)
    gram = gram + (NOISE * gram.trace() / count + 1e-12) * np.eye(count)  # A constant field has 0.

    def unpack(logarithms: Values) -> tuple[Values, Values, float]:
        lengths, trends = np.exp(logarithms[:-1]).reshape(2, -1)
        return lengths, trends, float(np.exp(logarithms[-1]))

    def cost(logarithms: Values) -> tuple[float, Values]:
        lengths, trends, nugget = unpack(logarithms)
        (matern, slope), linear = _matern(differences @ lengths**-2), 1 + products @ trends
        kernel = matern * linear + nugget * np.eye(count)
        inverse = np.linalg.inv(kernel)
        misfit = (inverse * gram).sum()
        by_kernel = inverse - count / misfit * inverse @ gram @ inverse
        by_length = -2 / lengths**2 * np.tensordot(by_kernel * linear * slope, differences, 2)
        by_trend = trends * (np.tensordot(by_kernel * matern, products, 2) + PRICE / (1 + trends))
        value = count * np.log(misfit) + np.linalg.slogdet(kernel)[1]
        value += PRICE * np.log1p(trends).sum()
        return value, np.r_[by_length, by_trend, nugget * by_kernel.trace()]

    gaps = [np.diff(np.unique(coordinate)) for coordinate in points.T]
    steps = np.array([np.median(gap) if gap.size else 0 for gap in gaps])
    start = np.log([1.0] * 2 * dimensions + [1e-5])
    tried = []
    for fewest in FEWEST_STEPS:
        shortest = np.maximum(fewest * steps, LENGTHS[0])
        bounds = [(least, LENGTHS[1]) for least in shortest] + [TRENDS] * dimensions + [NUGGETS]
        best = minimize(cost, start, jac=True, bounds=np.log(bounds), options={"maxiter": 40}).x
        lengths, trends, nugget = unpack(best)
        kernel = _kernel(points, points, lengths, trends) + nugget * np.eye(count)
        residual = nugget * np.linalg.inv(kernel)
        missed = np.sqrt(abs((residual @ gram * residual).sum()) / gram.trace())
        tried.append((missed, lengths, trends, nugget))
        if missed < MISSED or shortest.max() == LENGTHS[0]:
            break
    # True noise is missed at any length, and is no reason for a shorter one.
    enough = max(MISSED, 2 * min(one[0] for one in tried))
    return next(one[1:] for one in tried if not one[0] > enough)

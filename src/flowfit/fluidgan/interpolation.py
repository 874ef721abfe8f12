"""Interpolation between the training cases: the baseline that a surrogate has to beat.

Each field is a Gaussian process over the domain's coordinates, with a Matérn 5/2 kernel whose
length along each coordinate maximises the likelihood. Between knots it is linear in time.
"""

from dataclasses import dataclass

import numpy as np

from flowfit.fields.cases import Cases, Values
from flowfit.fluidgan.domain import Domain
from flowfit.fluidgan.encoding import Encoding

MOST_CASES = 1500
MOST_VALUES = 50_000_000

KNOTS = 32

TUNING_CASES = 200
"""Enough to set a few lengths; the cost grows as their cube."""

LENGTHS = (0.05, 100.0)
NUGGETS = (1e-10, 1.0)

NOISE = 1e-7
"""Of a field's variance, assumed when the lengths are tuned. Cases with identical fields, which
differ in a parameter that the field ignores, would otherwise drive the other lengths to nothing."""

FEWEST_STEPS = (6.0, 3.0, 1.5, 0.0)
"""Of a sweep in one length, tried in turn. With few, the answer sags between the sweep's values;
with many, what changes quickly from one value to the next is smoothed away as noise."""

MISSED = 0.01
"""Relative L2 error at the cases themselves, above which shorter lengths are tried."""


@dataclass(frozen=True, eq=False)
class Interpolation:
    """`values` is (field, knot, case, node), scaled; `inverses` are the kernel matrices'."""

    points: Values
    knots: Values
    values: Values
    lengths: Values
    inverses: Values

    def __call__(self, where: Values, clock: Values) -> Values:
        """Return flat, scaled fields at the domain's coordinates `where` and the times `clock`."""
        distinct, which = np.unique(where, axis=0, return_inverse=True)
        position = np.interp(clock, self.knots, np.arange(len(self.knots)))
        hats = np.clip(1 - np.abs(position[:, None] - np.arange(len(self.knots))), 0, None)
        fields = np.zeros((len(where), len(self.values), self.values.shape[-1]), np.float32)
        for field, (lengths, inverse) in enumerate(zip(self.lengths, self.inverses, strict=True)):
            squares = np.square((distinct[:, None] - self.points) / lengths).sum(axis=-1)
            weights = (_matern(squares)[0] @ inverse).astype(np.float32)
            for knot in np.flatnonzero(hats.any(axis=0)):
                rows = np.flatnonzero(hats[:, knot])
                needed, back = np.unique(which[rows], return_inverse=True)
                frames = weights[needed] @ self.values[field, knot]
                fields[rows, field] += hats[rows, knot, None] * frames[back]
        return fields.reshape(len(where), -1)


def _matern(squares: Values) -> tuple[Values, Values]:
    """Return the kernel at squared distances, and its derivative by them."""
    r = np.sqrt(5 * squares)
    decay = np.exp(-r)
    return (1 + r + r * r / 3) * decay, -5 / 6 * (1 + r) * decay


def fit_interpolation(cases: Cases, encoding: Encoding, domain: Domain) -> Interpolation:
    """Return the interpolation between as many of `cases` as fit in memory."""
    from scipy.spatial.distance import cdist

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
    lengths, inverses = [], []
    for field in values:
        tuning = field[:, :TUNING_CASES].swapaxes(0, 1).reshape(min(len(used), TUNING_CASES), -1)
        tuning = tuning.astype(float)
        scales, nugget = _most_likely(points[:TUNING_CASES], tuning @ tuning.T)
        kernel = _matern(cdist(points / scales, points / scales, "sqeuclidean"))[0]
        lengths.append(scales)
        inverses.append(np.linalg.inv(kernel + nugget * np.eye(len(used))))
    return Interpolation(points, knots, values, np.array(lengths), np.array(inverses))


def _most_likely(points: Values, gram: Values) -> tuple[Values, float]:
    """Return the lengths and the nugget that minimise n log tr(K⁻¹ Y Yᵀ) + log det K."""
    from scipy.optimize import minimize

    count, dimensions = points.shape
    differences = np.square(points[:, None] - points)
    gram = gram + (NOISE * gram.trace() / count + 1e-12) * np.eye(count)  # A constant field has 0.

    def cost(logarithms: Values) -> tuple[float, Values]:
        weights, nugget = np.exp(-2 * logarithms[:-1]), np.exp(logarithms[-1])
        kernel, slope = _matern(differences @ weights)
        kernel = kernel + nugget * np.eye(count)
        inverse = np.linalg.inv(kernel)
        misfit = (inverse * gram).sum()
        by_kernel = inverse - count / misfit * inverse @ gram @ inverse
        by_length = -2 * weights * np.tensordot(by_kernel * slope, differences, 2)
        value = count * np.log(misfit) + np.linalg.slogdet(kernel)[1]
        return value, np.append(by_length, nugget * by_kernel.trace())

    gaps = [np.diff(np.unique(coordinate)) for coordinate in points.T]
    steps = np.array([np.median(gap) if gap.size else 0 for gap in gaps])
    start = np.log([1.0] * dimensions + [1e-5])
    tried = []
    for fewest in FEWEST_STEPS:
        shortest = np.maximum(fewest * steps, LENGTHS[0])
        bounds = np.log([(least, LENGTHS[1]) for least in shortest] + [NUGGETS])
        best = np.exp(minimize(cost, start, jac=True, bounds=bounds, options={"maxiter": 40}).x)
        lengths, nugget = best[:-1], float(best[-1])
        kernel = _matern(differences @ lengths**-2)[0] + nugget * np.eye(count)
        residual = nugget * np.linalg.inv(kernel)
        missed = np.sqrt(abs((residual @ gram * residual).sum()) / gram.trace())
        tried.append((missed, lengths, nugget))
        if missed < MISSED or shortest.max() == LENGTHS[0]:
            break
    # True noise is missed at any length, and is no reason for a shorter one.
    enough = max(MISSED, 2 * min(one[0] for one in tried))
    return next(one[1:] for one in tried if not one[0] > enough)

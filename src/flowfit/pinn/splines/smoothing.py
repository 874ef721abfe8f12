"""A smoothing spline through each half of the data. Each half tests the other's fit.

    minimise  Σ w (data − B c)²  +  Σ_axes λ_a ∫ (highest derivative along a)²

Along each axis one basis makes both sums diagonal. On a full grid that solves the problem, and
elsewhere it preconditions conjugate gradients.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy import linalg, optimize
from scipy.sparse.linalg import LinearOperator, cg

from flowfit.fields.geometry.grid import Array, levels
from flowfit.pinn.problem import Problem
from flowfit.pinn.splines.basis import DEGREE, FIELDS, Knots, Sampler, SplineFlow, along_axes
from flowfit.runtime.context import Runtime
from flowfit.runtime.threads import single_threads

MOST_COEFFICIENTS = {2: 30_000, 3: 60_000}
"""A spline has at most this many coefficients, by dimension, and one for two data of its half."""
ROUNDS = 10
"""The smoothing and the outliers' weights are chosen anew at most this many times."""
GAIN = 0.8
"""The rounds end with one that does not cut the held-out variance to this fraction."""
ITERATIONS = 6
"""Each round takes at most this many steps of conjugate gradients."""


def fit_splines(problem: Problem) -> tuple[SplineFlow, SplineFlow]:
    """Return a flow through each half of the data."""
    with single_threads() as threads:
        return _fit_halves(problem, threads)


def _fit_halves(problem: Problem, threads: Runtime) -> tuple[SplineFlow, SplineFlow]:
    knots, spare = _knots(problem), ((0, 0), (0, FIELDS - problem.values.shape[1]))
    rows = [np.flatnonzero(problem.half == half) for half in (0, 1)]
    samplers = list(threads.map(lambda own: Sampler(knots, problem.points[own]), rows))
    values, stated = (np.pad(part, spare) for part in (problem.values, problem.weights))
    for own, sampler in zip(rows, samplers, strict=True):  # A mesh's dense patch counts as one.
        crowding = sampler.crowding
        stated[own] /= np.maximum(crowding / 2 * np.mean(1 / crowding), 1)[:, None]
    weights = stated / stated[:, 0].mean()
    bases, roughness = zip(*map(_diagonalised, knots, problem.points.T, strict=True), strict=True)
    modes = np.zeros((2, *samplers[0].shape, FIELDS), np.float32)
    measured = np.count_nonzero(stated.any(0))

    def sampled(half: int, amplitudes: Array) -> Array:
        return samplers[half](along_axes(bases, amplitudes))

    def projected(half: int, at_points: Array) -> Array:
        summed = samplers[half].transposed(weights[rows[half]] * at_points)
        return along_axes([basis.T for basis in bases], summed) / len(at_points)

    def normal(half: int, amplitudes: Array) -> Array:
        return projected(half, sampled(half, amplitudes))

    def improve(half: int) -> None:
        modes[half] += _solve(partial(normal, half), penalty, steps[half] - penalty * modes[half])
        for side, left in ((half, residuals), (1 - half, unseen)):
            left[rows[side]] = values[rows[side]] - sampled(side, modes[half])

    unseen = np.empty_like(values)
    # To the fine modes, all that is not yet fitted is noise. So the smoothing starts strong.
    residuals, variance = values.copy(), float((weights * values**2).sum(1).mean()) / measured
    for _ in range(ROUNDS):
        steps = np.stack([*threads.map(lambda h: projected(h, residuals[rows[h]]), (0, 1))])
        power = ((modes + steps) ** 2).sum(-1).mean(0) / measured
        # Noise that neighbours share lies in the long waves, where the halves' difference shows it.
        apart = (np.diff(modes + steps, axis=0)[0] ** 2).sum(-1) * problem.twinned / (2 * measured)
        noise = apart + max(variance / len(rows[0]) - apart.mean(), 1e-16)
        penalty = _penalty(power, noise, roughness)[..., None]
        list(threads.map(improve, (0, 1)))
        offsets = problem.offsets(unseen[:, problem.dimensions])
        for part in (values, residuals, unseen):
            part[:, problem.dimensions] -= offsets
        fields = slice(problem.dimensions + 1)
        trusted, usual = threads.map(problem.trust, (residuals[:, fields], unseen[:, fields]))
        weights = stated * trusted[:, None]
        weights /= weights[:, 0].mean()
        # A spline that swings between sparse points must still count, so that it is smoothed more.
        usual **= 0.25
        before, variance = variance, float(np.mean(usual * (weights * unseen**2).sum(1))) / measured
        if variance > GAIN * before:
            break
    first, second = (SplineFlow(knots, along_axes(bases, amplitudes)) for amplitudes in modes)
    return first, second


def _solve(normal: Callable[[Array], Array], penalty: Array, right: Array) -> Array:
    scale, shape = (1 + penalty) ** -0.5, right.shape

    def scaled(x: Array) -> Array:
        x = scale * x.reshape(shape)
        return (scale * (normal(x) + penalty * x)).ravel()

    operator = LinearOperator((right.size, right.size), scaled, dtype=np.float32)
    solution, _ = cg(operator, (scale * right).ravel(), rtol=0.06, maxiter=ITERATIONS)
    return scale * solution.reshape(shape)


def _knots(problem: Problem) -> tuple[Knots, ...]:
    """Return near-cubic cells, as many as the data fill. They crowd where the data do."""
    times, *lines = (levels(column)[0] for column in problem.points.T)
    if problem.by_field:
        fields, most = len(times) // 3, [len(line) * 2 // 3 for line in lines]
    else:
        fields, most = len(times), [len(line) // 2 for line in lines]
    degrees = np.array([min(3, fields - 1), *[DEGREE] * len(lines)])
    finest = np.maximum([fields - degrees[0], *most], 1)
    extents = problem.half_sides * [np.sqrt(2), *[1] * len(lines)]
    sides = np.geomspace(extents.max(), extents.max() / 1e5, 600)[:, None]
    options = np.clip(np.round(extents / sides), 1, finest).astype(int)
    wanted = min(MOST_COEFFICIENTS[problem.dimensions], len(problem.points) / 4)
    counts = options[np.argmin(abs((options + degrees).prod(1) - wanted))]
    return tuple(
        Knots(_edges(line, int(count)), int(degree))
        for line, count, degree in zip([times, *lines], counts, degrees, strict=True)
    )


def _edges(line: Array, cells: int) -> Array:
    if len(line) == 1:
        return np.array([-1.0, 1.0])
    crowded = np.quantile(line.astype(float), np.linspace(0, 1, cells + 1))
    return np.asarray(0.9 * crowded + 0.1 * np.linspace(crowded[0], crowded[-1], cells + 1))


def _diagonalised(knots: Knots, coordinate: Array) -> tuple[Array, Array]:
    """Return splines that are orthonormal over the data, and the roughness of each."""
    line, counts = np.unique(coordinate, return_counts=True)
    splines = knots.design(line)
    mass = (splines.T * counts @ splines).toarray() / counts.sum()
    mass += 1e-4 * np.diag(mass.diagonal().clip(1e-3 / len(knots)))
    middles, widths = (knots.edges[1:] + knots.edges[:-1]) / 2, np.diff(knots.edges)
    highest = knots.matrix(middles, knots.degree) * widths[:, None] ** knots.degree
    roughness, basis = linalg.eigh(highest.T @ highest * (knots.degree > 0) / len(widths), mass)
    return basis, roughness.clip(0)


def _penalty(power: Array, noise: Array, roughness: Sequence[Array]) -> Array:
    """Return each mode's penalty, for the λ that minimise Stein's estimate of the fit's error."""
    along = np.stack(np.meshgrid(*roughness, indexing="ij")).reshape(len(roughness), -1)
    shape = power.shape
    power, noise = (a.ravel() / np.float64(noise.mean()) for a in (power, noise))

    def risk(logs: Array) -> tuple[float, Array]:
        kept = 1 / (1 + np.exp(logs) @ along)
        total = np.sum((1 - kept) ** 2 * power + 2 * kept * noise)
        slope = along @ (2 * kept**2 * ((1 - kept) * power - noise))
        return np.log(total), np.exp(logs) * slope / total

    start = min(
        (np.full(len(along), float(log)) for log in range(-12, 9, 3)), key=lambda x: risk(x)[0]
    )
    limits = [(-14, 14)] * len(along)
    best = optimize.minimize(risk, start, jac=True, bounds=limits, options={"maxiter": 15}).x
    return (np.exp(best) @ along).reshape(shape).astype(np.float32)

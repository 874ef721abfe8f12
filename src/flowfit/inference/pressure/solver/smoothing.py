"""Wiener's filter in space and time, which also fills gaps and finds outliers.

It returns the waves c that minimise Σ w (u(c) − data)² + Σ c²/S, with S learnt from the data.
"""

from dataclasses import dataclass
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from flowfit.inference.pressure.solver.calculus import Calculus, Field, Mask, local_mean
from flowfit.inference.pressure.solver.conjugate import solve
from flowfit.inference.pressure.solver.noise import evenness, noise_power
from flowfit.inference.pressure.solver.shake import find_jitter, find_shake
from flowfit.inference.pressure.solver.spectrum import (
    Spectrum,
    learn_spectrum,
    power_of,
    smooth_spectrum,
)

FIRST_CUTOFFS = (0.7, 1.0)
"""Fixed filters at these wavenumbers, in radians per node, find the gross outliers first."""
ROUNDS = 2
"""The spectrum is learnt from the filled fields, and fills them again, this many times."""
LEAST_NOISE = 1e-3
"""Even a simulation's values are taken to have noise of this share of the RMS velocity."""
OUTLIER = 5.0
"""A vector is an outlier where its misfit is this many times that of those around it."""
STEEP = 1.5
"""It must also lie this many times as far from its neighbours' median as any of them does."""
AROUND = 7
"""A field is compared with the median of this many."""
FEW_STEPS = 6
"""Conjugate gradients take this many steps where a rough filling of gaps will do."""
TOLERANCE = 1e-3


class Observed(NamedTuple):
    """`data` are about 1 in size, and 0 where `weights` are. `least_noise` is a stated variance."""

    data: Field
    weights: Field
    fluid: Mask
    least_noise: float


@dataclass(frozen=True)
class Smoothed:
    """`weights` are zero at gaps and outliers. `noise` is the variance at a weight of 1.

    `shaken` are draws of the error that a camera's shake or jitter leaves, if there was any.
    """

    spectrum: Spectrum
    amplitudes: Field
    weights: Field
    noise: float
    shaken: Field | None


def screen(data: Field, given: Field, steps: int = FEW_STEPS) -> tuple[Field, Field]:
    """Return each field filtered by itself, and the weights `given` without the outliers."""
    u, weights = local_mean(data, given, [1.0] * given.ndim), given
    for cutoff in FIRST_CUTOFFS:
        spectrum = smooth_spectrum(given.shape, cutoff)
        u = spectrum.to_nodes(_refit(spectrum, data, weights, u, steps))
        weights = given * ~_outliers(data, u, given > 0)
    held = weights.max(tuple(range(1, weights.ndim))) > 0
    if held.any() and not held.all():  # A field without vectors starts from those beside it.
        u[:, ~held] = np.moveaxis(local_mean(np.moveaxis(u, 1, -1), held, [0.6]), -1, 1)[:, ~held]
    return u, weights


def extend(data: Field, known: Mask) -> Field:
    """Return `data` continued smoothly beyond where they are `known`, for stencils to reach."""
    known = known & np.isfinite(data).all(tuple(range(data.ndim - known.ndim)))
    if known.all():
        return data
    data, weights = np.where(known, data, 0), known.astype(np.float32)
    u = local_mean(data, weights, [1.0] * known.ndim)
    spectrum = smooth_spectrum(known.shape, 2.0)
    return np.where(known, data, spectrum.to_nodes(_refit(spectrum, data, weights, u, FEW_STEPS)))


def smooth(vectors: Observed, on: Calculus, steps: int, leeway: Field | float) -> Smoothed:
    """Return the filtered flow. Its spectrum is taken as `leeway` times the view's average."""
    data, given, fluid, stated = vectors
    u, weights = screen(data, given, steps // 4)
    faults = []
    if jitter := find_jitter(u, fluid, on):
        data, u = data / jitter[0], u / jitter[0]
        faults.append(jitter[1] * u)
    if shake := find_shake(u + weights * (data - u), fluid, on):
        data, u = data - shake[0], u - shake[0]
        faults.append(shake[1])
    shaken = reduce(np.add, faults) if faults else None
    even = evenness(u + np.sqrt(weights) * (data - u), on, weights > 0, fluid)
    given, weights = given * even, weights * even
    for left in reversed(range(ROUNDS)):
        filled = u + np.sqrt(weights) * (data - u)
        noise = max(noise_power(filled, on, weights > 0, fluid), stated, LEAST_NOISE**2)
        spectrum = learn_spectrum(power_of(filled, on.lines[0]) / noise, on.lines[0], leeway)
        amplitudes = _refit(spectrum, data, weights, u, steps)
        if left:
            u = spectrum.to_nodes(amplitudes)
            weights = given * ~_outliers(data, u, given > 0)
    return Smoothed(spectrum, amplitudes, weights, noise, shaken)


def smooth_beside(fit: Smoothed, velocity: Field, third: Field, on: Calculus) -> Field:
    """Return a `third` component filtered too. Its noise is to the fit's as their misfits are."""
    given = fit.weights * np.isfinite(third)
    if not given.any():
        return third[None]
    own, others = (np.where(given > 0, part, 0) for part in (third[None], velocity))
    (u, weights), (rest, _) = screen(own, given), screen(others, given)
    rough, usual = (np.median(part[:, given > 0] ** 2) for part in (own - u, others - rest))
    noise = max(fit.noise * rough / (usual + 1e-12), LEAST_NOISE**2)
    power = power_of(u + weights * (own - u), on.lines[0]) / np.float32(noise)
    spectrum = learn_spectrum(power, on.lines[0])
    return spectrum.to_nodes(_refit(spectrum, own, weights, u, 2 * FEW_STEPS))


def filtered(spectrum: Spectrum, weights: Field, right: Field, steps: int) -> Field:
    """Return the amplitudes c for which (W + 1/S) c is `right`."""
    return solve(
        lambda c: stiffness(spectrum, weights, c),
        right,
        lambda residual: spectrum.gain * residual,
        steps,
        TOLERANCE,
    )


def stiffness(spectrum: Spectrum, weights: Field, amplitudes: Field) -> Field:
    """Return (W + 1/S) c."""
    return spectrum.to_waves(weights * spectrum.to_nodes(amplitudes)) + amplitudes / spectrum.ratio


def _refit(spectrum: Spectrum, data: Field, weights: Field, u: Field, steps: int) -> Field:
    start = spectrum.gain * spectrum.to_waves(u + weights * (data - u))
    right = spectrum.to_waves(weights * data) - stiffness(spectrum, weights, start)
    return start + filtered(spectrum, weights, right, steps)


def _outliers(data: Field, u: Field, measured: Mask) -> Mask:
    """Mark misfits far above the geometric mean around them, unless a steep flow explains them."""
    misfit = np.sqrt(((data - u) ** 2).sum(0)) + LEAST_NOISE
    usual = np.exp(local_mean(np.log(misfit), measured, [1.0, *[2.5] * len(u)]))
    wrong = measured & (misfit > OUTLIER * usual)
    suspects: Any = np.nonzero(wrong)
    field, *nodes = suspects
    shifts = [shift for shift in product((-1, 0, 1), repeat=len(u)) if any(shift)]
    last = np.array(measured.shape[1:])[:, None, None] - 1
    beside = np.array(nodes)[:, None] + np.transpose(shifts)[..., None]
    ring: tuple[Any, ...] = field, *np.clip(beside, 0, last)
    around = np.where((measured & ~wrong)[ring], data[:, *ring], u[:, *ring])
    middle = np.median(around, axis=1)
    spread = np.linalg.norm(around - middle[:, None], axis=0).max(0)
    wrong[suspects] = np.linalg.norm(data[:, *suspects] - middle, axis=0) > STEEP * spread
    return wrong | _spoilt(misfit, measured)


def _spoilt(misfit: Field, measured: Mask) -> Mask:
    """Mark whole fields whose misfit is far above that of those around them, as after a misfire."""
    space = tuple(range(1, misfit.ndim))
    counts = measured.sum(space, keepdims=True)
    level = (np.log(misfit) * measured).sum(space, keepdims=True) / counts.clip(1)
    present = level[counts > 0]
    level[counts > 0] -= median_filter(present, AROUND, mode="mirror")
    return measured & (level > np.log(OUTLIER))

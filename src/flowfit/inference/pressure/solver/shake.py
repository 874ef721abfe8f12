"""Faults that change a whole field at once, and would pass for a pressure that flickers.

A camera's vibration adds one random velocity, which obeys every equation. Jitter in the time
between the two exposures scales the field by one random factor.
"""

import numpy as np

from flowfit.inference.pressure.solver.calculus import Calculus, Field, Line, Mask, transform
from flowfit.inference.pressure.solver.noise import MEDIAN_SQUARE
from flowfit.inference.pressure.solver.spectrum import learn_spectrum, waves, waves_in_time

FEWEST = 8
"""Fields from which a flicker can be told from a flow."""
LONGEST_WAVES = 3
"""The uniform velocity is compared with the others among so many waves along each axis."""
ALONE = 8.0
"""It shakes if it flickers with this many times their median power."""
CALMED = 0.7
"""Fields have jitter if one factor for each leaves under this share of their usual flicker."""
DRAWS = 4


def find_jitter(u: Field, fluid: Mask, on: Calculus) -> tuple[Field, Field] | None:
    """Return each field's factor, and draws of its relative error, or None if there is no jitter.

    `u` is smooth in space. A flow that pulses or starts abruptly is made no calmer by the factors.
    """
    always = fluid.all(0)
    if len(fluid) < FEWEST or not always.any():
        return None
    eddies = u[..., always] - u[..., always].mean(-1, keepdims=True)
    if not (sizes := np.sqrt((eddies**2).mean((0, 2)))).all():
        return None
    flicker, left = _flicker(np.log(sizes / sizes.mean()), on.lines[0], 0)
    before, after = (
        np.median((np.diff(part, 4, 1) ** 2).sum((0, 2)))
        for part in (eddies, eddies * np.exp(-flicker)[:, None])
    )
    space = (..., *[None] * always.ndim)
    return (np.exp(flicker)[space], left[:, None][space]) if after < CALMED * before else None


def find_shake(u: Field, fluid: Mask, on: Calculus) -> tuple[Field, Field] | None:
    """Return the shake of each field, and draws of what is left of it, or None if there is none.

    `u` has its gaps filled. Both results broadcast to it, the second after its leading axis.
    A real flow that changes as fast does so in its other long waves too.
    """
    always = fluid.all(0)
    if len(fluid) < FEWEST or not always.any():
        return None
    in_time, rows = waves_in_time(on.lines[0]), [waves(n)[:LONGEST_WAVES] for n in always.shape]
    uniform = u[..., always].mean(-1)
    rest = (u - uniform.reshape(*uniform.shape, *[1] * always.ndim)) * always
    others = transform([in_time, *rows], rest).reshape(*uniform.shape, -1)[..., 1:]
    noise = _white(uniform @ in_time.T)
    usual = np.median(others[:, len(fluid) // 3 :] ** 2, (1, 2)) / MEDIAN_SQUARE / always.sum()
    shaken = np.flatnonzero(noise > ALONE * usual + 1e-12)
    if not len(shaken):
        return None
    shake, left = np.zeros_like(uniform), np.zeros((DRAWS, *uniform.shape), np.float32)
    for axis in shaken.tolist():
        shake[axis], left[:, axis] = _flicker(uniform[axis], on.lines[0], axis)
    space = (..., *[None] * always.ndim)
    return shake[space], left[space]


def _white(amplitudes: Field) -> Field:
    """Return the power of white noise, from the faster two thirds of the waves in time."""
    return np.median(amplitudes[..., amplitudes.shape[-1] // 3 :] ** 2, -1) / MEDIAN_SQUARE


def _flicker(series: Field, times: Line, seed: int) -> tuple[Field, Field]:
    """Return the white noise of a `series`, and draws of what a filter leaves of it."""
    amplitudes = waves_in_time(times) @ series
    noise = _white(amplitudes) + np.float32(1e-20)
    spectrum = learn_spectrum(amplitudes**2 / noise, times)
    kept = spectrum.gain * amplitudes[: len(spectrum.gain)]
    draws = np.random.default_rng(seed).standard_normal((DRAWS, len(kept)), np.float32)
    left = spectrum.to_nodes(draws * np.sqrt(spectrum.gain * noise))
    return series - spectrum.to_nodes(kept), left

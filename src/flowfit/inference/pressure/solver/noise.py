"""The vectors' noise, from what the flow itself cannot hold: divergence, and flicker of long waves.

Long waves count, since they make the pressure's error, and overlapping windows give them more noise
than short ones.
"""

from typing import Any

import numpy as np
from scipy import ndimage
from scipy.fft import dstn

from flowfit.inference.pressure.solver.calculus import (
    Calculus,
    Field,
    Mask,
    along,
    local_mean,
    outer_sum,
)
from flowfit.inference.pressure.solver.spectrum import waves_in_time

LONGEST, LONG, SHORT = 0.2, 0.4, 1.2
"""The noise is measured in bands about these wavenumbers, in radians per node."""
MOST_COLOURED = 12.0
"""Noise is at most this many times as strong in `LONG` as in `SHORT`; more is real flow."""
FASTEST = 6
"""Waves in time that are looked at, from the faster half."""
CLEARANCE = 5
"""Nodes across a block that must be all fluid for its centre to count."""
PATCH, UNEVEN = 3.0, 1.6
"""Noise is averaged over so many nodes, and is uneven from so many times the quietest quarter's."""
MEDIAN_SQUARE = 0.455
"""The median of the square of a standard normal number."""


def evenness(velocity: Field, on: Calculus, measured: Mask, fluid: Mask) -> Field | float:
    """Return weights that are below 1 in any part of the view that is noisier than the rest."""
    clear = ndimage.minimum_filter(fluid.all(0), CLEARANCE, mode="constant")
    if len(fluid) < 2 * FASTEST or not clear.any():
        return 1.0
    power = np.mean(on.divergence(_fastest(velocity, on)) ** 2, 0) / measured.mean(0).clip(0.1)
    logarithm = local_mean(np.log(power + 1e-12), clear, [PATCH] * clear.ndim)
    quiet = float(np.quantile(logarithm[clear], 0.25))
    return (UNEVEN * np.exp(quiet - logarithm, dtype=np.float32)).clip(max=1)


def _fastest(velocity: Field, on: Calculus) -> Field:
    waves = waves_in_time(on.lines[0])
    return along(waves[len(waves) // 2 :][-FASTEST:], velocity, -len(on.lines))


def noise_power(velocity: Field, on: Calculus, measured: Mask, fluid: Mask) -> float:
    """Return the variance of the white noise that disturbs long waves as much as the real one."""
    inner: Any = (..., *[slice(1, -1)] * len(on.space))
    axes = tuple(on.space)
    clear = ndimage.minimum_filter(fluid.all(0), CLEARANCE, mode="nearest")[inner]
    clear = clear if clear.mean() > 0.1 else fluid.max(0)[inner]
    k = [np.pi * np.arange(1, count + 1) / (count + 1) for count in clear.shape]
    size = np.sqrt(outer_sum([line**2 for line in k]))
    slopes = [(a / np.median(np.diff(line))) ** 2 for a, line in zip(k, on.lines[1:], strict=True)]

    def band(derivative: Field, centre: float, slope: Field) -> float:
        """Take the median over the view, so that no wall or shear layer counts as noise."""
        bell = np.exp(-(np.log(size / max(centre, size.min())) ** 2) / 0.4)
        amplitudes = dstn(derivative[inner] * clear, 1, axes=axes, norm="ortho")
        passed = dstn(amplitudes * bell, 1, axes=axes, norm="ortho")
        return float(np.median(passed[:, clear] ** 2) / MEDIAN_SQUARE / np.mean(bell**2 * slope))

    fast = _fastest(velocity, on)
    divergence, slope = on.divergence(fast), outer_sum(slopes)
    power = min(band(divergence, LONG, slope), MOST_COLOURED * band(divergence, SHORT, slope))
    if len(fluid) >= 2 * FASTEST:
        # Another program's filter may have taken the divergence out, and left the rest.
        slope = outer_sum([*(0 * line for line in slopes[:-2]), *slopes[-2:]])
        power = max(power, band(on.curl(fast)[-1], LONGEST, slope))
    return power * float(fluid.sum() / measured.sum())

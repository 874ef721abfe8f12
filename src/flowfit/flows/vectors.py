"""A known flow as the fields of vectors that a PIV program would give."""

from collections.abc import Sequence

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter

from flowfit.flows.flow import Array

OVERLAP = 0.85
"""The width in nodes of a blur that correlates noise as overlapping windows do: by 0.7 with the
next node, 0.25 with the second and 0.04 with the third."""


def vector_fields(t: np.ndarray, lines: Sequence[Array], velocity: np.ndarray) -> xr.Dataset:
    """Return `velocity`, on (component, t, [z,] y, x), with its `lines` along x, y[, z], in SI."""
    axes = "xyz"[: len(lines)]
    coords = {axis: (axis, line, {"units": "m"}) for axis, line in zip(axes, lines, strict=True)}
    variables = {
        name: (("t", *axes[::-1]), np.asarray(values, np.float32), {"units": "m/s"})
        for name, values in zip("uvw", velocity, strict=False)
    }
    return xr.Dataset(variables, {"t": ("t", t, {"units": "s"}), **coords})


def with_noise(velocity: Array, share: float, seed: int, width: float = OVERLAP) -> Array:
    """Add noise of `share` of the components' RMS, correlated in space and not in time."""
    noise = np.random.default_rng([seed, 2]).standard_normal(velocity.shape, np.float32)
    noise = gaussian_filter(noise, (0, 0, *[width] * len(velocity)), mode="wrap")
    return np.asarray(velocity + noise * (share * np.sqrt(np.nanmean(velocity**2)) / noise.std()))

"""The standard deviation of each vector's components.

    σ² = α·noise² + β·⟨(δ⁴d)²⟩

The noise is what the scatter of a window's own cells implies. The fourth difference δ⁴d between
neighbouring vectors measures the eddies that are too small for a quadratic. α and β were fitted
once, so that σ covers two errors in three on rendered flows other than those of the validation.
"""

import numpy as np
from scipy import ndimage

from flowfit.piv.grid import Values

ALPHA = 0.6
BETA = 0.0037
FLOOR = 0.0005
"""The frames' interpolation is good to this many pixels, so no σ is smaller."""


def uncertainty(vectors: Values, noise: Values) -> Values:
    """Return σ in pixels, for finite `vectors` of shape (2, rows, columns)."""
    roughness = np.zeros(noise.shape)
    for axis in (0, 1):
        if noise.shape[axis] > 4:
            fourth = (np.diff(vectors, 4, axis + 1) ** 2).mean(axis=0)
            nearest = np.clip(np.arange(noise.shape[axis]) - 2, 0, noise.shape[axis] - 5)
            roughness += fourth.take(nearest, axis)
    local = np.maximum(ndimage.uniform_filter(roughness, 3), 0)
    return np.asarray(np.sqrt(ALPHA * noise**2 + BETA * local + FLOOR**2))

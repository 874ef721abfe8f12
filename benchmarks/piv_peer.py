"""Stock OpenPIV, as the PIV benchmarks run it."""

import warnings

import numpy as np

SMALLEST_FOR_128 = 320
"""Pixels. On smaller images OpenPIV's first pass of 128 crashes."""


def openpiv(pair: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return x, y, u and v of `windef.simple_multipass`, in our axes."""
    from openpiv import windef

    settings = windef.PIVSettings()
    settings.windowsizes = (
        (128, 64, 32) if min(pair.shape[1:]) >= SMALLEST_FOR_128 else (64, 32, 32)
    )
    settings.overlap = tuple(window // 2 for window in settings.windowsizes)
    with warnings.catch_warnings():
        x, y, u, v, _ = windef.simple_multipass(pair[0], pair[1], settings)
    return x - 0.5, y - 0.5, u, v  # It counts from the pixels' edges.

"""OpenPIV's FFT correlation of deformed windows, and the peak of each plane."""

import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flowfit.imaging.image import TINY, Image
from flowfit.piv.grid import Displacement, Grid, Values
from flowfit.piv.kernels.deform import BAND_PIXELS, deform

with warnings.catch_warnings():  # Parts of OpenPIV switch off every warning of the process.
    from openpiv.pyprocess import fft_correlate_images


def stride_of(grid: Grid) -> int:
    """Return the side of the blocks of pixels that count as one.

    A pass need only come within a pixel, from where `refine` goes on. Blocks of 2 × 2 cost a
    quarter, and their broader peak stands more shear.
    """
    return 2 if grid.window >= 24 else 1


def correlate(pair: tuple[Image, Image], predictor: Displacement, grid: Grid) -> Image:
    """Return the circular correlation of each window, of shape (rows, columns, lags, lags).

    Zero lag is the first element. The planes of several pairs may be added.
    """
    stride = stride_of(grid)
    side = grid.window // stride
    planes = np.empty((*grid.shape, side, side), np.float32)
    rows, columns = grid.covered(0)[::stride], grid.covered(1)[::stride]
    frames = deform(pair, predictor, rows, columns)
    frames[np.isnan(frames)] = 0
    windows = sliding_window_view(frames, (side, side), (1, 2))[:, :: side // 2, :: side // 2]
    band = max(BAND_PIXELS // planes[0].size, 1)
    for top in range(0, len(planes), band):
        planes[top : top + band] = fft_correlate_images(
            *windows[:, top : top + band],
            normalized_correlation=False,  # It would go to float64.
            backend="scipy",
            fftshift=lambda plane, axes: plane,
        )
    return planes


def peaks(planes: Image, grid: Grid) -> tuple[Values, Values]:
    """Return the displacement at each plane's peak, and its height in the plane's deviations."""
    side, flat = planes.shape[-1], planes.reshape(*grid.shape, -1)
    mean = flat.mean(axis=-1)
    deviation = np.sqrt(np.maximum(np.vecdot(flat, flat) / side**2 - mean**2, TINY))
    i, j = np.divmod(flat.argmax(axis=-1), side)
    rows, columns = np.indices(grid.shape)
    beside = np.array([-1, 0, 1])[:, None, None]
    across = planes[rows, columns, i, (j + beside) % side] - mean
    down = planes[rows, columns, (i + beside) % side, j] - mean
    lags = (np.array([j, i]) + side // 2) % side - side // 2
    return (lags + _vertex(np.stack([across, down], 1))) * stride_of(grid), across[1] / deviation


def _vertex(values: Image) -> Image:
    """Return the place of the peak of the Gaussian, or else the parabola, through three values."""
    before, top, after = np.log(values, out=values, where=(values > 0).all(axis=0))
    return (after - before) / np.maximum(2 * (2 * top - before - after), TINY)

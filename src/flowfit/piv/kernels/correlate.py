"""OpenPIV's FFT correlation of deformed windows, and the peak of each plane."""

import warnings

import numba
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flowfit.imaging.image import Image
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
    frames = np.nan_to_num(deform(pair, predictor, rows, columns), copy=False)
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
    flat = planes.reshape(-1, *planes.shape[2:])
    found = _peaks(flat, flat.reshape(len(flat), -1).argmax(axis=1)).reshape(3, *grid.shape)
    return found[:2] * stride_of(grid), found[2]


@numba.njit(cache=True, fastmath=True)
def _peaks(planes: Image, highest: np.ndarray) -> Values:
    found = np.zeros((3, len(planes)))
    side = planes.shape[1]
    for k in range(len(planes)):
        plane, values = planes[k], planes[k].ravel()
        total = squares = np.float32(0)
        for n in range(values.size):
            total += values[n]
            squares += values[n] * values[n]
        mean = total / values.size
        variance = squares / values.size - mean * mean
        if variance <= 0:
            continue
        i, j = divmod(highest[k], side)
        top = plane[i, j] - mean
        right = _vertex(plane[i, j - 1] - mean, top, plane[i, (j + 1) % side] - mean)
        down = _vertex(plane[i - 1, j] - mean, top, plane[(i + 1) % side, j] - mean)
        found[0, k] = (j + side // 2) % side - side // 2 + right
        found[1, k] = (i + side // 2) % side - side // 2 + down
        found[2, k] = top / np.sqrt(variance)
    return found


@numba.njit(cache=True)
def _vertex(before: float, top: float, after: float) -> float:
    """Return the place of the peak of the Gaussian, or else the parabola, through three values."""
    if before > 0 and after > 0:
        before, top, after = np.log(before), np.log(top), np.log(after)
    curvature = 2 * top - before - after
    return (after - before) / (2 * curvature) if curvature > 0 else 0.0

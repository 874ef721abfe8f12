"""A frame as the correlation wants it: tracers alone, equally bright everywhere."""

import numba
import numpy as np

from flowfit.imaging.image import TINY, Image, Where

DARK, NOISY = 0.5, 5.0
"""Brighten no contrast below DARK times the frame's mean, or below NOISY times its noise."""


def high_pass(image: Image, width: int, hidden: Where | None = None) -> Image:
    """Return `image` less its local mean. `hidden` pixels count for nothing, and become 0."""
    if hidden is None:
        return image - box_mean(image, width)
    shown = box_mean((~hidden).astype(np.float32), width)
    mean = box_mean(np.where(hidden, 0, image), width) / np.maximum(shown, 1 / width**2)
    return np.where(hidden, 0, image - mean)


def level(detail: Image, width: int) -> Image:
    """Return `detail` over its local RMS, so that neither a pulse's energy nor a glint counts."""
    energy = np.maximum(box_mean(detail * detail, width), 0)
    floor = max(DARK * np.sqrt(energy[::4, ::4]).mean(), NOISY * _noise(detail)) ** 2
    if floor == 0:
        return np.zeros_like(detail)
    energy += floor
    return np.divide(detail, np.sqrt(energy, out=energy), out=energy)


def local_correlation(a: Image, b: Image, width: int) -> Image:
    """Return 2⟨ab⟩ / ⟨a² + b²⟩ of two high-passed images, over squares of `width`."""
    return 2 * box_mean(a * b, width) / (box_mean(a * a + b * b, width) + TINY)


def _noise(image: Image) -> float:
    """Return the deviation of white noise, from a mixed difference in which tracers hardly show."""
    rows = image[:-2:16] - 2 * image[1:-1:16] + image[2::16]
    return float(np.median(np.abs(np.diff(rows, 2)[:, ::3]))) / (6 * 0.6745)


@numba.njit(cache=True)
def box_mean(image: Image, width: int) -> Image:
    """Return the mean over the square of `width` (made odd) around each pixel, cut at the edges."""
    rows, columns = image.shape
    reach = width // 2
    mean = np.empty((rows, columns), np.float32)
    places = np.arange(columns)
    across = 1 / (np.minimum(places + reach, columns - 1) - np.maximum(places - reach, 0) + 1)
    column_sums = np.zeros(columns + reach)
    running = np.zeros(columns + 2 * reach + 1)
    ahead = running[2 * reach + 1 :]
    filling = running[reach + 1 :]
    for i in range(-reach, rows):
        if i + reach < rows:
            entering = image[i + reach]
            for j in range(columns):
                column_sums[j] += entering[j]
        if i > reach:
            leaving = image[i - reach - 1]
            for j in range(columns):
                column_sums[j] -= leaving[j]
        if i >= 0:
            total = 0.0
            for j in range(column_sums.size):
                total += column_sums[j]
                filling[j] = total
            down, row = 1 / (min(i + reach, rows - 1) - max(i - reach, 0) + 1), mean[i]
            for j in range(columns):
                row[j] = (ahead[j] - running[j]) * across[j] * down
    return mean

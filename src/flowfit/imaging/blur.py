"""A Gaussian blur, compiled: scipy's takes several times as long, and is most of finding a bead."""

import math

import numba
import numpy as np

from flowfit.imaging.image import Image

REACH = 3.5
"""The kernel is cut off at this many standard deviations."""


def blurred(image: Image, sigma: float) -> Image:
    """Return `image` under a Gaussian of `sigma` pixels, with its edge pixels repeated outside."""
    reach = math.ceil(REACH * sigma)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return _convolved(image, (kernel / kernel.sum()).astype(np.float32))


def binned(image: Image, factor: int) -> Image:
    """Return the means over squares of `factor` pixels, without the rows and columns left over."""
    if factor == 1:
        return image
    rows, columns = (size // factor * factor for size in image.shape)
    strips = image[:rows].reshape(-1, factor, image.shape[1]).sum(1)
    return np.asarray(sum(strips[:, k:columns:factor] for k in range(factor)) / factor**2)


@numba.njit(cache=True, fastmath=True, nogil=True)
def _convolved(image: Image, kernel: Image) -> Image:
    rows, columns = image.shape
    reach = len(kernel) // 2
    result = np.zeros((rows, columns), np.float32)
    padded = np.empty(columns + 2 * reach, np.float32)
    line = padded[reach : reach + columns]
    for i in range(rows):
        line[:] = 0
        for k, weight in enumerate(kernel):
            source = image[min(max(i + k - reach, 0), rows - 1)]
            for j in range(columns):
                line[j] += weight * source[j]
        padded[:reach], padded[reach + columns :] = line[0], line[-1]
        target = result[i]
        for k, weight in enumerate(kernel):
            shifted = padded[k : k + columns]
            for j in range(columns):
                target[j] += weight * shifted[j]
    return result

"""The spots of a band-passed frame: their centres, and what they look like.

A spot is all that hangs together around a peak above a share of its height. So a streak or a
blurred path is one spot, whose centre is the bead's mean place during the exposure.
"""

import numba
import numpy as np
from numpy.typing import NDArray

from flowfit.imaging.image import Image

SPOT = np.dtype(
    [(name, "f4") for name in ("x", "y", "peak", "light", "size", "frame")] + [("stretch", "c8")]
)
"""`x` counts columns and `y` rows. `light` is the brightness over the surroundings, summed.

With a and b the variances along a spot's two axes, `size`² is (a + b)/2. `stretch` has the modulus
(a − b)/(a + b), and twice the angle of the long axis.
"""

Spots = NDArray[np.void]

LEVEL = 0.4
"""A spot ends where the frame has fallen to this share of its peak."""
MERGING = 7.5
"""Two equal spots are one, or distort each other, within this many times their `size`."""
MOST_PIXELS = 4000
"""What is larger than this is an edge or a fibre, and no bead."""


def find_spots(detail: Image, smooth: Image, threshold: float) -> Spots:
    """Return the spots of `detail` that peak above `threshold` and do not touch its edge.

    `smooth` is the frame before its local mean was taken off. NaN counts as an edge.
    """
    return _spots(detail, smooth, np.float32(threshold)).view(SPOT)[:, 0]


def places(spots: Spots) -> NDArray[np.complex64]:
    """Return x + iy."""
    return np.asarray(spots["x"] + np.complex64(1j) * spots["y"])


def axes(spots: Spots) -> tuple[float, float]:
    """Return the median standard deviations along the spots' long and short axes."""
    stretch = abs(spots["stretch"])
    long, short = (np.median(spots["size"] * np.sqrt(1 + sign * stretch)) for sign in (1, -1))
    return float(long), float(short)


@numba.njit(cache=True, nogil=True)
def _spots(detail: Image, smooth: Image, threshold: float) -> Image:
    rows, columns = detail.shape
    found = np.empty((detail.size // 4 + 1, 8), np.float32)
    visitor = np.zeros(detail.shape, np.int32)
    pixels = np.empty((MOST_PIXELS + 8, 2), np.int64)
    count = peaks = 0
    for i in range(1, rows - 1):
        for j in range(1, columns - 1):
            peak = detail[i, j]
            if not peak > threshold or peak <= max(detail[i - 1, j], detail[i, j - 1]):
                continue
            if peak < max(detail[i + 1, j], detail[i, j + 1]):
                continue
            peaks += 1
            size = _flood(detail, i, j, visitor, peaks, pixels)
            if size:
                _describe(detail, smooth, pixels[:size], found[count])
                count += 1
    return found[:count].copy()


@numba.njit(cache=True, nogil=True)
def _flood(detail: Image, i: int, j: int, visitor: NDArray, mark: int, pixels: NDArray) -> int:
    """List the spot at (i, j) in `pixels` and return their number, or 0 if it is none."""
    peak = detail[i, j]
    pixels[0, 0], pixels[0, 1], visitor[i, j] = i, j, mark
    size, done = 1, 0
    while done < size:
        row, column = pixels[done, 0], pixels[done, 1]
        done += 1
        at_edge = row in (0, detail.shape[0] - 1) or column in (0, detail.shape[1] - 1)
        if at_edge or size > MOST_PIXELS:
            return 0
        for r in range(row - 1, row + 2):
            for c in range(column - 1, column + 2):
                value = detail[r, c]
                if visitor[r, c] == mark or value <= LEVEL * peak:
                    continue
                if not value <= peak or (value == peak and r < i + (c < j)):
                    return 0  # A higher peak's shoulder, or masked.
                pixels[size, 0], pixels[size, 1], visitor[r, c] = r, c, mark
                size += 1
    return size


@numba.njit(cache=True, nogil=True)
def _describe(detail: Image, smooth: Image, pixels: NDArray, spot: Image) -> None:
    """Fill `spot`. The weights fall to zero smoothly, or centres would cling to whole pixels."""
    i, j = pixels[0, 0], pixels[0, 1]
    peak = detail[i, j]
    total = x = y = xx = xy = yy = light = 0.0
    for k in range(len(pixels)):
        row, column = pixels[k, 0], pixels[k, 1]
        weight = (detail[row, column] - LEVEL * peak) ** 2
        right, down = column - j, row - i
        total += weight
        x += weight * right
        y += weight * down
        xx += weight * right * right
        xy += weight * right * down
        yy += weight * down * down
        light += smooth[row, column]
    x, y = x / total, y / total
    xx, xy, yy = xx / total - x * x, xy / total - x * y, yy / total - y * y
    mean, spread = (xx + yy) / 2 + 1 / 12, np.hypot((xx - yy) / 2, xy)
    width = np.sqrt(mean - spread)
    light -= len(pixels) * _surroundings(smooth, pixels, int(4 * width + 1.5))
    spot[0], spot[1], spot[2], spot[3] = j + x, i + y, peak, light
    spot[4], spot[5], spot[6], spot[7] = np.sqrt(mean), 0, (xx - yy) / 2 / mean, xy / mean


@numba.njit(cache=True, nogil=True)
def _surroundings(smooth: Image, pixels: NDArray, gap: int) -> float:
    """Return the median on a rectangle that leaves `gap` around the `pixels`."""
    top, left = max(pixels[:, 0].min() - gap, 0), max(pixels[:, 1].min() - gap, 0)
    bottom = min(pixels[:, 0].max() + gap, smooth.shape[0] - 1)
    right = min(pixels[:, 1].max() + gap, smooth.shape[1] - 1)
    ring = np.empty(16, np.float32)
    for k in range(4):
        row, column = (bottom - top) * k // 4, (right - left) * k // 4
        ring[k], ring[4 + k] = smooth[top, left + column], smooth[top + row, right]
        ring[8 + k], ring[12 + k] = smooth[bottom, right - column], smooth[bottom - row, left]
    return np.sort(ring)[8]

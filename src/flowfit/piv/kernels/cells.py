"""What a deformed pair says about the displacement that is left, cell by cell.

With M = (A' + B')/2 and D = (A' − B')/2, a small remainder δ gives 2D = δ·∇M. Over a cell,

    J = Σ ∇M ∇Mᵀ,  b = Σ 2D ∇M,  so that  J δ = b.

These are the curvature and the slope of the cell's correlation peak at zero lag. A window is
4 × 4 cells. The sums of several pairs may be added.
"""

from enum import IntEnum

import numba
import numpy as np

from flowfit.imaging.image import Image
from flowfit.piv.grid import Displacement, Grid
from flowfit.piv.kernels.deform import BAND_PIXELS, deform

REACH = 2
"""The fourth-order gradient needs this many pixels on each side."""


class Sum(IntEnum):
    """The first index of the sums."""

    JXX, JXY, JYY, BX, BY = range(5)
    SHARED = 5  # Σ M²
    UNSHARED = 6  # Σ D²
    UNSHARED_SLOPE = 7  # Σ |∇D|²
    PIXELS = 8  # That both frames show


def cell_sums(pair: tuple[Image, Image], predictor: Displacement, grid: Grid) -> Image:
    """Return each `Sum` over each cell."""
    cell = grid.window // 4
    rows, columns = grid.covered(0), grid.covered(1)
    sums = np.empty((len(Sum), len(rows) // cell, len(columns) // cell), np.float32)
    wide = range(columns.start - REACH, columns.stop + REACH)
    band = max(BAND_PIXELS // (cell * len(columns)), 1)
    for first in range(0, sums.shape[1], band):
        part = rows[first * cell : (first + band) * cell]
        a, b = deform(pair, predictor, range(part.start - REACH, part.stop + REACH), wide)
        sums[:, first : first + band] = _sum_cells(a, b, cell)
    return sums


@numba.njit(cache=True, inline="always")
def _slope(image: Image, i: int, j: int, di: int, dj: int) -> np.float32:
    near = image[i + 2 + di, j + 2 + dj] - image[i + 2 - di, j + 2 - dj]
    far = image[i + 2 + 2 * di, j + 2 + 2 * dj] - image[i + 2 - 2 * di, j + 2 - 2 * dj]
    return np.float32(8 / 12) * near - np.float32(1 / 12) * far


@numba.njit(cache=True, fastmath={"contract", "nsz"})
def _sum_cells(a: Image, b: Image, cell: int) -> Image:
    height, width = a.shape[0] - 2 * REACH, a.shape[1] - 2 * REACH
    sums = np.zeros((9, height // cell, width // cell), np.float32)
    columns = np.zeros((9, width), np.float32)
    terms = np.empty((6, width), np.float32)
    half, zero = np.float32(0.5), np.float32(0)
    for i in range(height):
        for j in range(width):
            terms[0, j] = _slope(a, i, j, 0, 1)
            terms[1, j] = _slope(a, i, j, 1, 0)
        for j in range(width):
            terms[2, j] = _slope(b, i, j, 0, 1)
            terms[3, j] = _slope(b, i, j, 1, 0)
        for j in range(width):
            ax, ay, bx, by = terms[0, j], terms[1, j], terms[2, j], terms[3, j]
            p, q = a[i + 2, j + 2], b[i + 2, j + 2]
            mx, my = half * (ax + bx), half * (ay + by)
            dx, dy = half * (ax - bx), half * (ay - by)
            m, d = half * (p + q), half * (p - q)
            seen = not np.isnan(mx + my + m)
            columns[0, j] += mx * mx if seen else zero
            columns[1, j] += mx * my if seen else zero
            columns[2, j] += my * my if seen else zero
            columns[3, j] += (d + d) * mx if seen else zero
            columns[4, j] += (d + d) * my if seen else zero
            columns[5, j] += m * m if seen else zero
            columns[6, j] += d * d if seen else zero
            columns[7, j] += dx * dx + dy * dy if seen else zero
            columns[8, j] += np.float32(seen)
        if (i + 1) % cell == 0:
            for n in range(9):
                row = sums[n, i // cell]
                for k in range(cell):
                    part = columns[n, k:]
                    for j in range(row.size):
                        row[j] += part[np.uint64(j * cell)]
            columns[:] = 0
    return sums

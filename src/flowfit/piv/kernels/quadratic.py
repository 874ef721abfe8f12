"""The quadratic displacement that best fits the cells around each node.

    minimise  Σ w (d − c)ᵀ J (d − c)  over  d = a₀ + a₁x + a₂y + a₃x² + a₄xy + a₅y²

where a cell measures c with the information J, and the weight w falls to zero one window from the
node. The vector is a₀. A plain window average would lose k²W²/24 of a wave's amplitude, and be off
wherever tracers lie unevenly in a gradient, as at every edge; this fit loses about 0.001 k⁴W⁴.
"""

import numba
import numpy as np

from flowfit.piv.grid import Values, rimmed

SPAN = 8
"""The fit's support is this many cells across: two windows."""
PLACES = (np.arange(SPAN) - (SPAN - 1) / 2) / (SPAN / 2)
TAPER = (1 - PLACES**2) ** 2
"""Tukey's biweight, with which the fit is about as noisy as the plain average of one window."""
_WEIGHTED_POWERS = TAPER * PLACES ** np.arange(5)[:, None]
_EXPONENTS = np.array([(2, 0), (1, 1), (0, 2), (1, 0), (0, 1), (0, 0)])
"""Each term's powers of x and y. The constant is last, so that elimination leaves the vector."""


def fit_quadratics(information: Values, pull: Values) -> tuple[Values, Values]:
    """Return the vectors, and the variance that they would have if w·J were an inverse variance.

    `information` holds Jxx, Jxy and Jyy of each cell, and `pull` the two components of J c.
    """
    cells = rimmed(np.concatenate([information, pull]), (SPAN - 4) // 2)
    jxx, jxy, jyy, x, y = _reduce(cells, _WEIGHTED_POWERS, _EXPONENTS)
    determinant = jxx * jyy - jxy**2
    vectors = np.array([jyy * x - jxy * y, jxx * y - jxy * x]) / determinant
    return vectors, (jxx + jyy) / (2 * determinant)


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _reduce(cells: Values, powers: Values, exponents: np.ndarray) -> Values:
    """Eliminate all but a₀ from the normal equations. Inner loops run along a row of nodes."""
    rows, columns = (cells.shape[1] - SPAN) // 2 + 1, (cells.shape[2] - SPAN) // 2 + 1
    size = 2 * len(exponents)
    reduced = np.empty((5, rows, columns))
    moments = np.empty((5, 5, 5, columns))
    system = np.empty((size, size + 1, columns))
    factor = np.empty(columns)
    for i in range(rows):
        _moments(cells, 2 * i, powers, moments)
        # Unknown p is component p % 2 of term p // 2. The system is symmetric, so only its upper
        # triangle is kept; the last column is its right side.
        for p in range(size):
            px, py = exponents[p // 2]
            for q in range(p, size + 1):
                if q < size:
                    qx, qy = exponents[q // 2]
                    source = moments[p % 2 + q % 2, px + qx, py + qy]
                else:
                    source = moments[3 + p % 2, px, py]
                for j in range(columns):
                    system[p, q, j] = source[j]
        for k in range(size - 2):
            for p in range(k + 1, size):
                for j in range(columns):
                    factor[j] = system[k, p, j] / system[k, k, j]
                for q in range(p, size + 1):
                    target, source = system[p, q], system[k, q]
                    for j in range(columns):
                        target[j] -= factor[j] * source[j]
        x, y = size - 2, size - 1
        for n, (p, q) in enumerate(((x, x), (x, y), (y, y), (x, size), (y, size))):
            for j in range(columns):
                reduced[n, i, j] = system[p, q, j]
    return reduced


@numba.njit(cache=True, fastmath=True)
def _moments(cells: Values, top: int, powers: Values, moments: Values) -> None:
    """Set moments[n, a, b] to Σ w xᵃ yᵇ cells[n], for the nodes whose support starts at `top`."""
    line = np.empty(cells.shape[2])
    for n in range(5):
        degree = 4 if n < 3 else 2
        for b in range(degree + 1):
            for j in range(line.size):
                total = 0.0
                for k in range(SPAN):
                    total += powers[b, k] * cells[n, top + k, j]
                line[j] = total
            for a in range(degree + 1 - b):
                target = moments[n, a, b]
                for j in range(target.size):
                    total = 0.0
                    for k in range(SPAN):
                        total += powers[a, k] * line[2 * j + k]
                    target[j] = total

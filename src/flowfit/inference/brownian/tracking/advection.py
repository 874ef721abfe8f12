"""The steady flow that carries the beads, as their displacement from one frame to the next.

Places and displacements are complex numbers, x + iy, in pixels.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import legendre
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from flowfit.imaging.spots import Spots, places

Points = NDArray[np.complexfloating]

REACH = 100.0
"""The largest displacement that is looked for, in pixels."""
TILES = 6
"""The search finds a displacement for each of this many tiles along a side of the view."""
PEAK_WIDTHS = (0.75, 2.0, 5.0)
"""Widths of a peak that are tried, in the bins of a tile's histogram of displacements."""
BIN = 2.0
"""The side of those bins, in pixels."""
MOST_PAIRS = 600_000
"""The search pairs spots of successive frames until it has about this many pairs."""
HIGHEST_DEGREE = 7
MOST_FITTED = 20_000
"""The polynomial is fitted to at most this many steps."""
NODES = 129
"""It is evaluated on a grid with this many nodes on a side, and interpolated from there."""


@dataclass(frozen=True)
class Advection:
    """A Legendre series in x and y over a view of `size`, its rows and columns."""

    size: tuple[int, int]
    coefficients: Points

    def __call__(self, place: Points) -> Points:
        """Return the displacement that starts at each `place`."""
        if self.coefficients.size == 1:
            return np.full(place.shape, self.coefficients.item(), np.complex64)
        at = (np.array(_unit(place, self.size)) + 1) * ((NODES - 1) / 2)
        return np.asarray(ndimage.map_coordinates(self._grid, at, order=1, mode="nearest"))

    @cached_property
    def _grid(self) -> Points:
        line = np.linspace(-1, 1, NODES)
        return np.asarray(legendre.leggrid2d(line, line, self.coefficients), np.complex64)


def uniform(size: tuple[int, int], displacement: complex = 0) -> Advection:
    """Return the same displacement everywhere."""
    return Advection(size, np.full((1, 1), displacement, complex))


def fit_advection(size: tuple[int, int], place: Points, step: Points) -> Advection:
    """Return the polynomial through the steps whose degree the Bayesian criterion prefers."""
    every = len(place) // MOST_FITTED + 1
    place, step = place[::every], step[::every].astype(complex)
    basis, degrees = _basis(size, place, HIGHEST_DEGREE)
    gram, moments = basis.T @ basis, basis.T @ step
    fits = [(np.sum(abs(step) ** 2), 0, uniform(size))]
    for degree in range(HIGHEST_DEGREE + 1):
        if (terms := degrees <= degree).sum() * 10 > len(step):
            break
        solution = np.linalg.lstsq(gram[np.ix_(terms, terms)], moments[terms], rcond=1e-6)[0]
        left = fits[0][0] - np.vdot(solution, moments[terms]).real
        fits.append((left, int(terms.sum()), _series(size, degree, solution)))
    count = max(len(step), 1)
    return min(fits, key=lambda f: count * np.log(max(f[0], 1e-9)) + f[1] * np.log(count))[2]


def search_advection(spots: Spots, size: tuple[int, int]) -> tuple[Advection, float]:
    """Return a first guess that needs no links, and by how much it typically misses a spot.

    Among the displacements from each spot to all of the next frame's, the true ones pile up.
    """
    reach = min(REACH, max(size) / 3)
    per_spot = len(spots) / (np.ptp(spots["frame"]) + 1) * min(4 * reach**2 / np.prod(size), 1)
    spots = spots[: int(MOST_PAIRS / max(per_spot, 1))]
    place, starts = places(spots), spots["frame"] < spots["frame"][-1]
    later = KDTree(in_space_and_time(place, spots["frame"] - 1))
    earlier = KDTree(in_space_and_time(place, spots["frame"]))
    pairs = earlier.sparse_distance_matrix(later, reach, np.inf, output_type="ndarray")
    start, step = place[pairs["i"]], place[pairs["j"]] - place[pairs["i"]]

    column, row = (((u + 1) / 2 * TILES).astype(int).clip(0, TILES - 1) for u in _unit(start, size))
    tiles = [np.flatnonzero(row * TILES + column == tile) for tile in range(TILES**2)]
    found = np.array([(start[t].mean(), *_commonest(step[t], reach)) for t in tiles if len(t)])
    guesses = [uniform(size), uniform(size, _commonest(step, reach)[0])]
    guesses += [_robust_fit(size, found, degree) for degree in (1, 2, 3) if len(found)]

    def miss(guess: Advection) -> float:
        expected = in_space_and_time(place + guess(place), spots["frame"])[starts]
        return float(
            np.median(later.query(expected[:: len(expected) // 4000 + 1])[0].clip(0, reach))
        )

    misses = [miss(guess) for guess in guesses] if starts.any() else [reach]
    return guesses[int(np.argmin(misses))], min(misses)


def in_space_and_time(place: Points, frame: NDArray[np.floating]) -> NDArray[np.float64]:
    """Return rows for a k-d tree, in which two frames lie farther apart than any two places."""
    return np.column_stack([place.real, place.imag, 1e6 * frame.astype(float)])


def _commonest(step: Points, reach: float) -> tuple[complex, float]:
    """Return the displacement at which the steps pile up most clearly, and how clearly."""
    edges = np.arange(-reach, reach + BIN, BIN)
    counts = np.histogram2d(step.real, step.imag, (edges, edges))[0]
    scores = np.array(
        [
            width * (ndimage.gaussian_filter(counts, width) - ndimage.uniform_filter(counts, wide))
            for width in PEAK_WIDTHS
            for wide in [2 * round(3 * width) + 1]
        ]
    )
    _, right, down = np.unravel_index(scores.argmax(), scores.shape)
    return complex(edges[right] + BIN / 2, edges[down] + BIN / 2), float(scores.max())


def _robust_fit(size: tuple[int, int], tiles: Points, degree: int) -> Advection:
    """Fit rows of a tile's place, displacement and clarity, of which some are chance."""
    place, step, clarity = tiles.T
    basis, degrees = _basis(size, place, degree)
    basis, trust = basis[:, degrees <= degree], np.ones(len(place))
    for tolerance in np.geomspace(REACH / 2, BIN, 12):
        weight = trust * np.sqrt(clarity.real.clip(0))
        solution = np.linalg.lstsq(basis * weight[:, None], step * weight, rcond=1e-4)[0]
        trust = 1 / (1 + abs(basis @ solution - step) ** 2 / tolerance**2)
    return _series(size, degree, solution)


def _unit(place: Points, size: tuple[int, int]) -> tuple[NDArray, NDArray]:
    return 2 * place.real / size[1] - 1, 2 * place.imag / size[0] - 1


def _basis(size: tuple[int, int], place: Points, degree: int) -> tuple[NDArray, NDArray]:
    """Return each product of two Legendre polynomials at each place, and its total degree."""
    x, y = _unit(place.astype(complex), size)
    degrees = np.add.outer(range(degree + 1), range(degree + 1)).ravel()
    return legendre.legvander2d(x, y, [degree, degree])[:, degrees <= degree], degrees[
        degrees <= degree
    ]


def _series(size: tuple[int, int], degree: int, solution: Points) -> Advection:
    coefficients = np.zeros((degree + 1, degree + 1), complex)
    coefficients[np.add.outer(range(degree + 1), range(degree + 1)) <= degree] = solution
    return Advection(size, coefficients)

"""One Newton step from the predictor to the peak of the correlation, and how far to trust it."""

from dataclasses import dataclass
from itertools import permutations

import numba
import numpy as np

from flowfit.imaging.image import Image
from flowfit.piv.grid import Displacement, Grid, Values, rimmed
from flowfit.piv.kernels.cells import Sum
from flowfit.piv.kernels.quadratic import PLACES, TAPER, fit_quadratics

DAMPING = 0.01
"""Tie each cell to the predictor with this share of the mean information, for empty cells."""
LEAST_SHARED = 0.25
"""Take both frames to share at least this much of their slopes. Its inverse lengthens a step."""
SPREAD = 10.0
"""Cells share one tracer's error over an area of this many times the variance of its image."""
TINY = 1e-12
"""Added to denominators, so that the fit stays regular where the frames are blank."""
LEAST_MISMATCH = 0.002
"""Even flawless frames are taken to differ by this share of their slopes' energy."""


@dataclass(frozen=True)
class Cells:
    """What each cell measures: a displacement c with the `information` J, as the `pull` J c."""

    information: Values  # Jxx, Jxy and Jyy
    pull: Values
    sums: Image

    @classmethod
    def of(cls, sums: Image, predictor: Displacement, grid: Grid, pairs: int) -> Cells:
        """Return the cells whose `sums` over so many `pairs` were taken at `predictor`."""
        slopes = sums[Sum.JXX] + sums[Sum.JYY]
        near_slopes, near_unshared = _blur(np.array([slopes, sums[Sum.UNSHARED_SLOPE]]))
        # Noise and lost tracers add to J, but not to the curvature of the peak.
        shared = np.maximum(1 - near_unshared / (near_slopes + TINY), LEAST_SHARED / pairs**0.5)
        # A cell counts less where the frames differ unusually, at a glint or a lost tracer.
        usual = np.median(near_unshared[::3, ::3]) + LEAST_MISMATCH * slopes.mean() + TINY
        weight = usual / (usual + near_unshared)
        information = (sums[: Sum.BX] * (shared * weight)).astype(float)
        information[::2] += DAMPING * information[::2].mean() + TINY
        before = predictor.at(grid.centres(0, 2), grid.centres(1, 2))
        return cls(
            information, _times(information, before) + sums[Sum.BX : Sum.SHARED] * weight, sums
        )

    @property
    def tracer_size(self) -> float:
        """The variance of a tracer's image, as the filters leave it, over all cells."""
        return float(self.sums[Sum.SHARED].sum() / (self.sums[[Sum.JXX, Sum.JYY]].sum() + TINY))

    def misfit(self, field: Image) -> Values:
        """Return J (c − field)."""
        return self.pull - _times(self.information, field)


@dataclass(frozen=True)
class Refined:
    """On the nodes of a grid."""

    displacement: Displacement
    step: Values  # Pixels from the predictor to the peak
    reach: Values  # Pixels that one step may go
    noise: Values  # Pixels: the scatter of the cells, carried through the fit
    correlation: Values  # Coefficient of A' and B' over the support of the fit
    central_correlation: Values  # The same over the window alone
    samples: Values  # Independent patches of image in the support
    contrast: Values  # Mean square of the prepared frames over the window
    seen: Values  # Pixels of the window that both frames show, over its area
    cells: Cells

    def lopsided(self) -> Values:
        """Return the windows from each node to the middle of the tracers that both frames show."""
        matched = np.maximum(self.cells.sums[Sum.SHARED] - self.cells.sums[Sum.UNSHARED], 0)[None]
        moments = [_window_sum(matched, *pair) for pair in permutations((TAPER, TAPER * PLACES))]
        return np.asarray(np.abs(moments).max(axis=0) / (_window_sum(matched, TAPER) + TINY))[0]


def refine(sums: Image, predictor: Displacement, grid: Grid, pairs: int) -> Refined:
    """Return the displacement that the `sums` of so many `pairs`, at `predictor`, point to."""
    cells = Cells.of(sums, predictor, grid, pairs)
    vectors, variance = fit_quadratics(cells.information, cells.pull)
    residual = cells.misfit(Displacement(grid, vectors).at(grid.centres(0, 2), grid.centres(1, 2)))

    terms = [
        (residual**2).sum(axis=0),
        cells.information[0] + cells.information[2],
        sums[Sum.JXX] + sums[Sum.JYY],
        *sums[[Sum.SHARED, Sum.UNSHARED, Sum.PIXELS]],
    ]
    scatter, held, slopes, shared, unshared, pixels = _window_sum(np.array(terms, "f4"), TAPER)
    both, one, seen = _window_sum(sums[[Sum.SHARED, Sum.UNSHARED, Sum.PIXELS]], np.ones(4))
    # The variance of a tracer's image, as the filters leave it.
    size = np.minimum(shared / (slopes + TINY), grid.window**2) + TINY
    together = 1 + SPREAD * size / (grid.window / 4) ** 2

    before = predictor.on(grid).values
    step = np.hypot(*(vectors - before))
    reach = np.maximum(np.sqrt(size), 1)  # Farther off, a tracer's slope says little.
    return Refined(
        Displacement(grid, before + (vectors - before) * (reach / np.maximum(step, reach))),
        step,
        reach,
        noise=np.sqrt(variance * scatter / held * together),
        correlation=(shared - unshared) / (shared + unshared + TINY),
        central_correlation=(both - one) / (both + one + TINY),
        samples=pixels / (np.pi * size),
        contrast=(both + one) / (seen + TINY),
        seen=seen / grid.window**2,
        cells=cells,
    )


def _blur(cells: Image) -> Image:
    padded = rimmed(cells, 1)
    rows = padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9


@numba.njit(cache=True)
def _times(information: Values, vector: Image) -> Values:
    result = np.empty(vector.shape)
    for c, i in np.ndindex(vector.shape[:2]):
        for j in range(vector.shape[2]):
            x, y = information[c, i, j], information[c + 1, i, j]
            result[c, i, j] = x * vector[0, i, j] + y * vector[1, i, j]
    return result


def _window_sum(cells: Image, down: Values, across: Values | None = None) -> Values:
    """Return the sum of the cells around each node, tapered `down` and, alike or not, `across`."""
    across = down if across is None else across
    return _tapered(rimmed(cells, (len(down) - 4) // 2), down.astype("f4"), across.astype("f4"))


@numba.njit(cache=True, fastmath=True)
def _tapered(cells: Image, down: Image, across: Image) -> Values:
    count, height, width = cells.shape
    total = np.zeros((count, (height - down.size) // 2 + 1, (width - across.size) // 2 + 1))
    line = np.empty(width, np.float32)
    for n in range(count):
        for i in range(total.shape[1]):
            line[:] = 0
            for k in range(down.size):
                source = cells[n, 2 * i + k]
                for j in range(width):
                    line[j] += down[k] * source[j]
            target = total[n, i]
            for k in range(across.size):
                source = line[k:]
                for j in range(target.size):
                    target[j] += across[k] * source[2 * j]
    return total

"""One Newton step from the predictor to the peak of the correlation, and how far to trust it."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from flowfit.piv.cells import Sum
from flowfit.piv.grid import Displacement, Grid, Image, Values, rimmed
from flowfit.piv.quadratic import PLACES, TAPER, fit_quadratics

DAMPING = 0.01
"""Information, over a typical cell's, that ties each to the predictor, which empty ones follow."""
LEAST_SHARED = 0.25
"""Floor of the share of the slopes that both frames have, whose inverse lengthens the step."""
SPREAD = 10.0
"""The area in which cells share one tracer's error, over the variance of its image."""
TINY = 1e-12
LEAST_MISMATCH = 0.002
"""Of the slopes' energy, that even flawless frames are taken to differ by."""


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
    lopsided: Values  # Windows from the node to the middle of the tracers that both frames show
    contrast: Values  # Mean square of the prepared frames over the window
    seen: Values  # Pixels of the window that both frames show, over its area


def refine(sums: Image, predictor: Displacement, grid: Grid, pairs: int) -> Refined:
    """Return the displacement that the `sums` of so many `pairs`, at `predictor`, point to."""
    slopes = sums[Sum.JXX] + sums[Sum.JYY]
    # Noise and lost tracers add to J, but not to the curvature of the peak.
    near_slopes, near_unshared = _blur(np.array([slopes, sums[Sum.UNSHARED_SLOPE]]))
    shared = np.maximum(1 - near_unshared / (near_slopes + TINY), LEAST_SHARED / pairs**0.5)
    # Where the frames differ more than is usual, at a glint or a lost tracer, a cell counts less.
    usual = np.median(near_unshared[::3, ::3]) + LEAST_MISMATCH * slopes.mean() + TINY
    weight = usual / (usual + near_unshared)
    information = sums[: Sum.BX] * (shared * weight)
    information[::2] += DAMPING * information[0].mean() + TINY
    jxx, jxy, jyy = information = information.astype(float)
    x, y = predictor.at(grid.centres(0, 2), grid.centres(1, 2))
    slope = sums[Sum.BX : Sum.SHARED] * weight
    pull = np.array([jxx * x + jxy * y, jxy * x + jyy * y]) + slope
    vectors, variance = fit_quadratics(information, pull)

    scatter, held = _window_sum(np.array([(slope**2).sum(axis=0), jxx + jyy]), TAPER)
    both, one, pixels = _window_sum(sums[[Sum.SHARED, Sum.UNSHARED, Sum.PIXELS]], np.ones(4))
    wide = np.array([sums[Sum.SHARED], sums[Sum.UNSHARED], sums[Sum.PIXELS], slopes])
    wide_both, wide_one, wide_pixels, wide_slopes = _window_sum(wide, TAPER)
    # The square of a tracer image's standard deviation, as the filters leave it.
    size = np.minimum(wide_both / (wide_slopes + TINY), grid.window**2) + TINY
    together = 1 + SPREAD * size / (grid.window / 4) ** 2

    before = predictor.on(grid).values
    step = np.hypot(*(vectors - before))
    reach = np.maximum(np.sqrt(size), 1)  # Farther off, a tracer's slope says little.
    vectors = before + (vectors - before) * (reach / np.maximum(step, reach))
    return Refined(
        Displacement(grid, vectors),
        step,
        reach,
        noise=np.sqrt(variance * scatter / held * together),
        correlation=(wide_both - wide_one) / (wide_both + wide_one + TINY),
        central_correlation=(both - one) / (both + one + TINY),
        samples=wide_pixels / (np.pi * size),
        lopsided=_lopsided(sums),
        contrast=(both + one) / (pixels + TINY),
        seen=pixels / grid.window**2,
    )


def _lopsided(sums: Image) -> Values:
    matched = np.maximum(sums[Sum.SHARED] - sums[Sum.UNSHARED], 0)[None]
    moments = [_window_sum(matched, *tapers) for tapers in permutations((TAPER, TAPER * PLACES))]
    return np.asarray(np.abs(moments).max(axis=0) / (_window_sum(matched, TAPER) + TINY))[0]


def _blur(cells: Image) -> Image:
    padded = rimmed(cells, 1)
    rows = padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9


def _window_sum(cells: Image, down: Values, across: Values | None = None) -> Values:
    """Return the sum of the cells around each node, tapered `down` and, alike or not, `across`."""
    total = rimmed(cells.astype(np.float32), (len(down) - 4) // 2)
    for taper in (down, down if across is None else across):
        last = total.shape[1] - len(taper) + 1
        total = sum(w * total[:, k : last + k : 2] for k, w in enumerate(taper.tolist()))
        total = np.ascontiguousarray(total.swapaxes(1, 2))
    return total

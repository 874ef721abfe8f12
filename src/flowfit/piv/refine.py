"""One Newton step from the predictor to the peak of the correlation, and how far to trust it."""

from dataclasses import dataclass

import numpy as np

from flowfit.piv.cells import Sum
from flowfit.piv.grid import Displacement, Grid, Image, Values
from flowfit.piv.quadratic import TAPER, fit_quadratics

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
    contrast: Values  # Mean square of the prepared frames over the window
    seen: Values  # Pixels of the window that both frames show, over its area


def refine(sums: Image, predictor: Displacement, grid: Grid) -> Refined:
    """Return the displacement that the cells' `sums`, taken with `predictor`, point to."""
    slopes = sums[Sum.JXX] + sums[Sum.JYY]
    # Noise and lost tracers add to J, but not to the curvature of the peak.
    near_slopes, near_unshared = _blur(np.array([slopes, sums[Sum.UNSHARED_SLOPE]]))
    shared = np.maximum(1 - near_unshared / (near_slopes + TINY), LEAST_SHARED)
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
        contrast=(both + one) / (pixels + TINY),
        seen=pixels / grid.window**2,
    )


def _blur(cells: Image) -> Image:
    padded = np.pad(cells, ((0, 0), (1, 1), (1, 1)))
    rows = padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]
    return (rows[..., :-2] + rows[..., 1:-1] + rows[..., 2:]) / 9


def _window_sum(cells: Image, taper: Values) -> Values:
    """Return the tapered sum of the cells around each node."""
    rim = (len(taper) - 4) // 2
    total = np.pad(cells.astype(np.float32), ((0, 0), (rim, rim), (rim, rim)))
    for _ in range(2):
        last = total.shape[1] - len(taper) + 1
        total = sum(w * total[:, k : last + k : 2] for k, w in enumerate(taper.tolist()))
        total = np.ascontiguousarray(total.swapaxes(1, 2))
    return total

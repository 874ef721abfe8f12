"""The last pass: one field for the whole pair, as smooth as its own spectrum allows.

A window smooths all places and scales alike, and knows nothing of the tracers beyond it. This pass
keeps each scale that stands out of the noise, also below the window's size, and drops the rest. A
feature that is too rare to show in the spectrum is left in the cells' misfit, and is put back.
"""

import math
from dataclasses import replace
from functools import cache, partial

import numpy as np
from scipy import ndimage

from flowfit.imaging.image import Image, Where
from flowfit.piv.grid import Displacement, Values
from flowfit.piv.kernels.cells import cell_sums
from flowfit.piv.kernels.quadratic import fit_quadratics
from flowfit.piv.kernels.refine import Cells
from flowfit.piv.kernels.spectrum import Waves
from flowfit.piv.kernels.wiener import calmed, continued, most_probable
from flowfit.piv.passes.loop import Tally, Vectors
from flowfit.piv.passes.uncertainty import FLOOR

FEWEST_VECTORS = 100
"""A field with fewer valid vectors shows too little of its spectrum, and stays as it is."""
ROUNDS = 3
"""The spectrum and the field are found in turn this often. The last round deforms anew."""
SHARED_ERROR = 5.0
"""Cells share their noise over an area of this many times the variance of a tracer's image."""
LOCAL_NOISE = 0.45
"""A local fit to noise has this fraction of the variance that `fit_quadratics` states."""
STANDS_OUT = 3.0
"""A local misfit is a feature of the flow where it has this many times the variance of noise."""
ASTRAY = 1.0
"""Where the two fits differ by more pixels, as across a discontinuity, the window's holds."""
KEPT, UNRESOLVED = 0.85, 13.0
"""A filter that passes the share s of the noise leaves KEPT·s + UNRESOLVED·s² of it as error."""
TREND = 2
"""A polynomial of this degree is set aside, since a periodic field cannot follow it."""


def denoise(evidence: Tally, local: Vectors) -> Vectors:
    """Return better values for the valid ones of the `local` vectors."""
    if local.valid.sum() < FEWEST_VECTORS:
        return local
    grid, cells, used = local.displacement.grid, local.cells, _cells_under(local.valid)
    waves = Waves.of(used.shape, max(16, grid.window))
    box, inside = waves.taper.shape, (..., slice(used.shape[0]), slice(used.shape[1]))
    smooth = local.displacement.at(grid.centres(0, 2), grid.centres(1, 2))
    down, across = map(_polynomials, used.shape)
    trend = down @ (down.T @ smooth @ across) @ across.T
    field, noise, unfitted = continued(smooth - trend, box), np.inf, 1.0
    weight, misfit = np.zeros((3, *box), np.float32), np.zeros_like(field)
    for turn in range(1, ROUNDS + 1):
        if turn == ROUNDS:
            predictor = Displacement(grid, smooth, parts=2)
            sums = evidence.total(partial(cell_sums, predictor=predictor, grid=grid))
            cells = Cells.of(sums, predictor, grid, evidence.pairs)
        scale = 2 / np.mean(cells.information[0] + cells.information[2], where=used)
        weight[inside] = cells.information * (scale * used)
        misfit[inside] = cells.misfit(smooth) * (scale * used)
        shared = 1 + SHARED_ERROR * cells.tracer_size / (grid.window / 4) ** 2
        noise = min(
            noise, math.sqrt(shared * np.vdot(misfit, misfit) / (2 * used.sum() * unfitted)) + FLOOR
        )
        ratio = waves.signal_to_noise((field + misfit) / noise, used)
        field = most_probable(field, weight, misfit, waves, ratio)
        smooth = trend + field[inside]
        unfitted = float(np.mean(1 / (1 + ratio)))  # The fit takes up the rest of the noise.

    field, passed = calmed(field / noise, waves, ratio, used)
    smooth = trend + noise * field
    left, variance = fit_quadratics(scale * cells.information, scale * cells.misfit(smooth))
    passed = passed[1:-1:2, 1:-1:2] + (TREND + 1) ** 2 / int(used.sum())
    sigma = noise * np.sqrt(KEPT * passed + UNRESOLVED * passed**2)
    at_nodes = Displacement(grid, smooth, parts=2).on(grid).values
    return _with_features(local, at_nodes, sigma, left, LOCAL_NOISE * noise**2 * variance)


def _cells_under(valid: Where) -> Where:
    """Return the cells that lie in the window of some valid vector."""
    around = np.pad(valid, 1)
    rows = around[1:] | around[:-1]
    return np.asarray(rows[:, 1:] | rows[:, :-1]).repeat(2, axis=0).repeat(2, axis=1)


@cache
def _polynomials(size: int) -> Image:
    """Return orthonormal columns that span the polynomials of the trend."""
    return np.linalg.qr(np.vander(np.linspace(-1, 1, size), TREND + 1)).Q.astype(np.float32)


def _with_features(
    local: Vectors, smooth: Values, sigma: Values, left: Values, variance: Values
) -> Vectors:
    """Add what is `left` in the misfit around each node, as far as it exceeds its `variance`."""
    excess = ndimage.uniform_filter((left**2).mean(axis=0) / variance, 3)
    share = 1 - STANDS_OUT / np.maximum(excess, STANDS_OUT)
    # The windows know where tracers are sparse or the flow is rough.
    own = local.uncertainty**2
    relative = np.sqrt(own / own[local.valid].mean())
    error = np.sqrt((1 - share) * sigma**2 * relative + share * own + FLOOR**2)
    vectors = local.displacement.values
    better = local.valid & (np.hypot(*(smooth + left - vectors)) < ASTRAY)
    values = np.where(better, smooth + share * left, vectors)
    return replace(
        local,
        displacement=replace(local.displacement, values=values),
        uncertainty=np.where(better, error, local.uncertainty),
    )

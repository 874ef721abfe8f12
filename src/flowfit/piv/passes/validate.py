"""Which vectors to believe, and what stands in for the others in the predictor."""

import numba
import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from flowfit.fields.velocity import Flag
from flowfit.imaging.image import Where
from flowfit.piv.grid import Values
from flowfit.piv.kernels.refine import Refined

MEDIAN_THRESHOLD, MEDIAN_NOISE = 3.0, 0.15
"""The normalised median test's limit, and its noise in pixels. 2 and 0.1 reject small eddies."""
LEAST_NEIGHBOURS = 0.3
"""A vector needs this share of good neighbours: noise passes other tests only here and there."""
SIGNIFICANCE = 5.0
"""A correlation must exceed that of unrelated frames by this many standard deviations."""
LEAST_CORRELATION = 0.15
"""A single pair must correlate this well, however large its window."""
LEAST_CONTRAST = 0.005
"""A prepared window with a lower mean square has no tracers. A typical one has about 1."""
LEAST_SEEN = 0.35
"""A vector is masked unless both frames show this share of its window."""
LOPSIDED = 0.4
"""Reject a vector whose tracers centre this many windows away. A blank region's edge has 0.31."""
SMALLEST_PATCH = 16
"""Reject isolated patches of up to this many vectors: a chance match of few tracers gives 4 × 4."""


def flag_vectors(refined: Refined, pairs: int) -> NDArray[np.uint8]:
    """Return the `Flag` of each vector, which is from the sums of so many `pairs`."""
    flag = np.select(
        [
            refined.seen < LEAST_SEEN * pairs,
            (refined.contrast < LEAST_CONTRAST) | (refined.lopsided() > LOPSIDED),
            ~correlated(refined, pairs) | (refined.step > refined.reach),
        ],
        [Flag.MASKED, Flag.NO_TRACERS, Flag.WEAK_PEAK],
    ).astype(np.uint8)
    good = flag == Flag.VALID
    flag[good & ~consistent(refined.displacement.values, good)] = Flag.OUTLIER
    patches, _ = ndimage.label(flag == Flag.VALID)
    small = np.bincount(patches.ravel()) <= min(SMALLEST_PATCH, flag.size // 8)
    flag[small[patches] & (patches > 0)] = Flag.OUTLIER
    return flag


def correlated(refined: Refined, pairs: int) -> Where:
    """Return where the deformed frames agree better than unrelated ones would by chance."""
    # By Fisher, artanh of the correlation of n unrelated samples has the deviation 1/√n.
    chance = np.tanh(SIGNIFICANCE / np.sqrt(refined.samples + 1))
    needed = np.maximum(chance, LEAST_CORRELATION / np.sqrt(pairs))
    return (refined.correlation > needed) & (refined.central_correlation > needed / 2)


@numba.njit(cache=True)
def consistent(vectors: Values, good: Where) -> Where:
    """Return which `good` vectors fit in among their good neighbours.

    They pass the normalised median test, or lie midway between two opposite neighbours: the median
    alone would reject the crest of every narrow jet. On the grid's border, lying in the plane of
    three neighbours will do as well.
    """
    rows, columns = good.shape
    fits = good.copy()
    near = np.empty((2, 9))  # The 3 × 3 vectors around one; NaN where they are not good.
    for i, j in np.ndindex(rows, columns):
        if not good[i, j]:
            continue
        possible = -1
        for k in range(9):
            row, column = i + k // 3 - 1, j + k % 3 - 1
            inside = 0 <= row < rows and 0 <= column < columns
            possible += inside
            for c in range(2):
                near[c, k] = vectors[c, row, column] if inside and good[row, column] else np.nan
        in_line = False
        for k in range(4):
            in_line = in_line or _in_line(near, k, 8 - k, 4, 0.5)
        for corner, beside, above in ((0, 3, 1), (2, 5, 1), (6, 3, 7), (8, 5, 7)):
            in_line = in_line or (possible < 8 and _in_line(near, beside, above, corner, 1.0))
        fits[i, j] = in_line or possible == 0 or _near_median(near, possible)
    return fits


@numba.njit(cache=True, inline="always")
def _in_line(near: Values, one: int, other: int, opposite: int, share: float) -> bool:
    """Say whether the middle is close to `share` × (one + other − opposite), each taken from it."""
    for c in range(2):
        off = share * (near[c, one] + near[c, other] - near[c, opposite] - near[c, 4])
        if not abs(off) <= MEDIAN_THRESHOLD * MEDIAN_NOISE:
            return False
    return True


@numba.njit(cache=True)
def _near_median(near: Values, possible: int) -> bool:
    others = np.isfinite(near[0])
    others[4] = False
    if others.sum() < LEAST_NEIGHBOURS * possible:
        return False
    for values in near:
        median = np.median(values[others])
        spread = np.median(np.abs(values[others] - median))
        if abs(values[4] - median) > MEDIAN_THRESHOLD * (spread + MEDIAN_NOISE):
            return False
    return True


def filled(vectors: Values, good: Where) -> Values:
    """Return `vectors` with all but the `good` ones, of which there is some, interpolated."""
    if good.all():
        return vectors
    rows, columns = ndimage.distance_transform_edt(
        ~good, return_distances=False, return_indices=True
    )
    vectors = vectors[:, rows, columns]
    for _ in range(2):
        vectors = np.where(
            good, vectors, ndimage.uniform_filter(vectors, (1, 3, 3), mode="nearest")
        )
    return vectors

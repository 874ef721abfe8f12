"""Which vectors to believe, and what stands in for the others in the predictor."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import ndimage

from flowfit.fields.velocity import Flag
from flowfit.imaging.image import Where
from flowfit.piv.grid import Values, rimmed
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


def consistent(vectors: Values, good: Where) -> Where:
    """Return which `good` vectors fit in among their good neighbours.

    They pass the normalised median test, or lie midway between two opposite neighbours: the median
    alone would reject the crest of every narrow jet. On the grid's border, lying in the plane of
    three neighbours will do as well.
    """
    around = _neighbours(np.where(good, vectors, np.inf).astype(np.float32), np.inf)
    midway = (around[:4] + around[:3:-1]) / 2
    fits = _in_line(vectors.astype(np.float32), midway)

    doubted = good & ~fits  # Few, which spares the others the medians.
    own, near = vectors[:, doubted], around[..., doubted]
    count = np.isfinite(near[:, 0]).sum(axis=0)
    possible = _neighbours(np.ones_like(good), False)[:, doubted].sum(axis=0)
    median = _median(near, count)
    spread = _median(np.abs(near - median), count)
    close = (np.abs(own - median) <= MEDIAN_THRESHOLD * (spread + MEDIAN_NOISE)).all(axis=0)
    with np.errstate(invalid="ignore"):
        plane = near[[1, 1, 6, 6]] + near[[3, 4, 3, 4]] - near[[0, 2, 5, 7]]
    fits[doubted] = (
        (close & (count >= LEAST_NEIGHBOURS * possible))
        | (_in_line(own, plane) & (possible < len(near)))
        | (possible == 0)
    )
    return good & fits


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


def _neighbours(values: np.ndarray, outside: float) -> np.ndarray:
    shifted = sliding_window_view(rimmed(values, 1, outside), values.shape[-2:], (-2, -1))
    return np.array([shifted[..., i, j, :, :] for i, j in np.ndindex(3, 3) if (i, j) != (1, 1)])


def _in_line(vectors: np.ndarray, expected: np.ndarray) -> Where:
    """Return where `vectors` are close to any of the `expected` ones."""
    close = np.abs(vectors - expected) <= MEDIAN_THRESHOLD * MEDIAN_NOISE
    return np.asarray(close.all(axis=1).any(axis=0))


def _median(values: np.ndarray, count: np.ndarray) -> np.ndarray:
    """Return the median of the `count` finite values along the first axis, or 0 of none."""
    middle = np.array([np.maximum(count - 1, 0) // 2, count // 2])[:, None]
    return np.where(count > 0, np.take_along_axis(np.sort(values, 0), middle, 0).mean(axis=0), 0)

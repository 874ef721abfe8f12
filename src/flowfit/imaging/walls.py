"""Pixels that are the same in every frame, and would read as fluid at rest.

A sensor's noise never repeats, so exact copies were not recorded twice: they are a burnt-in
banner, or a pasted or compressed wall.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from flowfit.imaging.filters import high_pass
from flowfit.imaging.image import Image, Where

SQUARE = 13
"""A square of this many pixels on a side is never equal in two frames by chance."""
RIM = 2
"""The sensor's noise must show within this many pixels of a copied region."""
NOISY = 0.6
"""Under noise, less than this share of the pixels is equal in two frames."""
TEXTURED = 0.5
"""A square is textured if its range exceeds this fraction of the frames' RMS difference."""
BANNER = 0.25
"""A banner takes at most this share of the frame's height."""


def copied_pixels(frames: Sequence[Image]) -> Where | None:
    """Return where all `frames` show the very same texture amid noise; None if nowhere."""
    first = frames[0]
    equal = np.all([frame == first for frame in frames[1:]], axis=0)
    contrast = TEXTURED * float(np.std(frames[1] - first))
    copied = _patches(first, equal, contrast)
    for side in (slice(None), slice(None, None, -1)):  # From the top, and from the bottom.
        copied[side][: _banner_rows(first[side], equal[side], contrast)] = True
    return copied if copied.any() else None


def _patches(image: Image, equal: Where, contrast: float) -> Where:
    """Return the textured squares of those equal regions that end in noise."""
    centres = ndimage.minimum_filter(equal, SQUARE)
    if not centres.any():
        return np.zeros_like(equal)
    regions, count = ndimage.label(ndimage.maximum_filter(centres, SQUARE))
    rims = np.where(regions, 0, ndimage.maximum_filter(regions, 2 * RIM + 1)).ravel()
    alike, pixels = (np.bincount(rims, weights, count + 1) for weights in (equal.ravel(), None))
    centres &= (alike < NOISY * pixels)[regions]
    centres &= ndimage.morphological_gradient(high_pass(image, SQUARE), SQUARE) > contrast
    copied = ndimage.maximum_filter(centres, SQUARE)
    # Where most of the rest is equal too, there is no noise: sparse tracers made the rims.
    return np.asarray(copied & (np.sum(equal & ~copied) < NOISY * np.sum(~copied)))


def _banner_rows(image: Image, equal: Where, contrast: float) -> int:
    """Return the height of a banner at the top. Its clock runs, so only its margin is equal."""
    share = equal.mean(axis=1)
    whole = np.flatnonzero(share[: int(BANNER * len(share))] == 1)
    if len(whole) < RIM:
        return 0
    height = int(whole[-1]) + 1
    is_banner = share[height : height + RIM].mean() < NOISY < share[:height].mean()
    return height if is_banner and np.ptp(image[:height]) > contrast else 0

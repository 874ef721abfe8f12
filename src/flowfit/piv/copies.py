"""Pixels that are exact copies from one frame to the next. They would read as fluid at rest.

A sensor's noise never repeats, so these were not recorded twice: they are a burnt-in banner, a
pasted or compressed wall, or a whole frame that the camera's software wrote again.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from flowfit.piv.grid import Image, Where
from flowfit.piv.recording import Recording

SQUARE = 13
"""Pixels on a side that must all be equal: a small window, and far beyond chance."""
RIM = 2
"""Pixels around an equal region in which the sensor's noise must show."""
NOISY = 0.6
"""Share of equal pixels there. Still tracers in a rendering without noise leave more."""
TEXTURED = 0.5
"""Range of a square, over the deviation of what changes, that makes it more than a dark ground."""
BANNER = 0.25
"""Of the frame's height, at most."""
STILL = 0.1
"""Of the recording's usual shift, below which a pair's frames are compared."""


def copied_pixels(frames: Sequence[Image]) -> Where | None:
    """Return where all `frames` show the very same texture amid noise; None if nowhere."""
    first = frames[0]
    equal = np.all([frame == first for frame in frames[1:]], axis=0)
    contrast = TEXTURED * float(np.std(frames[1] - first))
    copied = _patches(first, equal, contrast)
    for side in (slice(None), slice(None, None, -1)):  # From the top, and from the bottom.
        copied[side][: _banner_rows(first[side], equal[side], contrast)] = True
    return copied if copied.any() else None


def copied_pairs(recording: Recording, right: Image, down: Image) -> list[int]:
    """Return the pairs, with these shifts, whose second frame repeats their first amid motion."""
    shifts = np.array([np.nansum(np.hypot(*field)) for field in zip(right, down, strict=True)])
    frames, starts = recording.frames, recording.starts
    return [
        pair
        for pair in np.flatnonzero(shifts < STILL * np.median(shifts)).tolist()
        if np.isfinite(right[pair]).any()
        and np.array_equal(frames[starts[pair]], frames[starts[pair] + 1])
    ]


def _patches(image: Image, equal: Where, contrast: float) -> Where:
    """Return the textured squares of those equal regions that end in noise."""
    centres = ndimage.minimum_filter(equal, SQUARE)
    if not centres.any():
        return np.zeros_like(equal)
    regions, count = ndimage.label(ndimage.maximum_filter(centres, SQUARE))
    rims = np.where(regions, 0, ndimage.maximum_filter(regions, 2 * RIM + 1)).ravel()
    alike, pixels = (np.bincount(rims, weights, count + 1) for weights in (equal.ravel(), None))
    centres &= (alike < NOISY * pixels)[regions]
    centres &= ndimage.morphological_gradient(image, SQUARE) > contrast
    return np.asarray(ndimage.maximum_filter(centres, SQUARE))


def _banner_rows(image: Image, equal: Where, contrast: float) -> int:
    """Return the height of a banner at the top. Its clock runs, so only its margin is equal."""
    share = equal.mean(axis=1)
    whole = np.flatnonzero(share[: int(BANNER * len(share))] == 1)
    if len(whole) < RIM:
        return 0
    height = int(whole[-1]) + 1
    is_banner = share[height : height + RIM].mean() < NOISY < share[:height].mean()
    return height if is_banner and np.ptp(image[:height]) > contrast else 0

"""What stands still in a recording: walls, glare, dirt, the sensor's own pattern.

A and B frames each have their own background, since two laser pulses never light a scene alike.
It is the mean of a few minima over frames far apart. Any such estimate also holds traces of
tracers, so it is kept only where the recording's first and second halves show the same pattern.
"""

import zlib
from collections.abc import Callable

import numpy as np

from flowfit.fields.recording import spread
from flowfit.imaging.filters import box_mean, high_pass, local_correlation
from flowfit.imaging.image import TINY, Image, Where

FEWEST_FRAMES = {"pairs": 4, "stacked": 4, "consecutive": 8}
"""In fewer frames, what stands still cannot be told from the tracers."""
SAMPLED = 16
"""The background comes from this many A frames, and as many B frames."""
GROUPS = 4
"""Average this many minima: one minimum of many frames is as noisy as half a frame."""
PATCH = 31
"""Compare the recording's halves over squares of this many pixels on a side."""
DETAIL = 31
"""A pattern that is broader than this many pixels is no tracer, and always background."""
AGREEMENT = (0.25, 0.6)
"""Between these correlations of the halves, a pattern goes from chance to background."""
SHORT = 100
"""In a recording of fewer frames, slow tracers may not have left their places."""
DRIFT = (0.15, 0.3)
"""A pattern goes from still to drifting as a shift explains these shares of its change."""


def find_background(
    read: Callable[[int], Image], count: int, fewest: int, hidden: Where | None
) -> tuple[Image, Image] | None:
    """Return the backgrounds of the even and of the odd frames; None if no pattern stands still.

    `read` gives NaN where a moving body hides the background.
    """
    starts = _distinct(read, spread(range(0, count - 1, 2), SAMPLED))
    if 2 * len(starts) < fewest:
        return None
    groups = max(min(GROUPS, len(starts) // 4), 1)
    minima: dict[tuple[str | int, int], Image] = {}
    for order, start in enumerate(starts):
        for kind in (0, 1):
            frame = read(start + kind)
            for key in ((kind, order % groups), ("half", 2 * order // len(starts))):
                minima[key] = np.fmin(minima.get(key, frame), frame)
    lowest = np.fmin(minima["half", 0], minima["half", 1])
    lowest[np.isnan(lowest)] = np.nanmean(lowest)
    minima = {key: np.where(np.isnan(image), lowest, image) for key, image in minima.items()}
    early, late = (high_pass(minima["half", half], DETAIL, hidden) for half in (0, 1))
    still = np.interp(local_correlation(early, late, PATCH), AGREEMENT, (0, 1))
    if count < SHORT and still.any():
        still *= np.interp(explained_by_shift(early, late), DRIFT, (1, 0))
    if not (still > 0.5).any():
        return None

    def background(kind: int) -> Image:
        image = np.mean([minima[kind, group] for group in range(groups)], axis=0)
        return np.asarray(image - (1 - still) * high_pass(image, DETAIL, hidden), np.float32)

    return background(0), background(1)


def _distinct(read: Callable[[int], Image], starts: list[int]) -> list[int]:
    """Leave out pairs with a copy of an earlier frame, whose tracers would seem to stand still."""
    seen: set[int] = set()
    kept = []
    for start in starts:
        marks = {zlib.crc32(read(start + kind).data) for kind in (0, 1)}
        if not marks & seen:
            kept.append(start)
        seen |= marks
    return kept


def explained_by_shift(early: Image, late: Image) -> Image:
    """Return the share of the change around each pixel that a small shift accounts for."""
    change = late - early
    explained = sum(
        box_mean(change * slope, PATCH) ** 2 / (box_mean(slope * slope, PATCH) + TINY)
        for slope in np.gradient(early + late)
    )
    return explained / (box_mean(change * change, PATCH) + TINY)

"""Times between the frames of videos that were all exported at the same few times.

Training has seen nothing there, and neither has the test. So the surrogate answers at the frames
alone, and a monotone cubic in t, which overshoots no jump, joins those answers.
"""

from collections.abc import Callable, Sequence

import numpy as np

from flowfit.fields.cases import Values

FEW_FRAMES = 64
"""A video with more frames than this is taken to resolve its own changes."""

JITTER = 0.1
"""A solver with adaptive steps may miss an output time by this share of the gap between frames."""

ON_A_FRAME = 1e-5
"""A time within this share of a gap from a frame is that frame's time, but for round-off."""


def shared_frames(videos: Sequence[Values]) -> tuple[float, ...]:
    """Return the few times that all `videos` keep to, though some may stop early; or none."""
    frames = max(videos, key=len)
    if not 1 < len(frames) <= FEW_FRAMES:
        return ()
    padded = np.pad(frames, 1, "reflect", reflect_type="odd")
    places = np.interp(np.concatenate(videos), padded, np.arange(len(padded)), np.nan, np.nan)
    near = (
        (np.abs(places - places.round()) <= JITTER) & (places > 0.5) & (places < len(frames) + 0.5)
    )
    return tuple(frames.tolist()) if near.all() else ()


def through_frames(
    answer: Callable[[np.ndarray, Values], Values],
    shared: Sequence[float],
    inputs: np.ndarray,
    times: Values,
) -> Values:
    """Return `answer(inputs, times)`, asking it only at any `shared` frames. The last one holds."""
    if not shared:
        return answer(inputs, times)
    frames = np.array(shared)
    places = np.interp(times, frames, np.arange(len(frames)))
    answers = answer(inputs, frames[places.round().astype(int)])
    between, gaps = np.abs(places - places.round()) > ON_A_FRAME, places.astype(int)
    for gap in np.unique(gaps[between]):
        from scipy.interpolate import PchipInterpolator  # Slow to import, and seldom needed.

        rows, first = np.flatnonzero(between & (gaps == gap)), max(gap - 1, 0)
        near = frames[first : gap + 3]
        known = [answer(inputs[rows], np.full(len(rows), time)) for time in near]
        cubic = PchipInterpolator(near, known).c[:, gap - first]
        answers[rows] = np.polyval(cubic, (times[rows] - frames[gap])[:, None])
    return answers


def squared_gap_error(times: Values, truth: Values) -> float:
    """Estimate the mean squared error of that cubic between the frames of `truth`, (time, node).

    It is measured with every second frame left out. With all of them the gaps are half as wide,
    and the error is taken as half too: right for a jump, and several times too high where smooth.
    """
    from scipy.interpolate import PchipInterpolator

    if not 1 < len(times) <= FEW_FRAMES:
        return np.nan
    left_out = np.arange(1, len(times) - 1, 2)
    if not left_out.size:
        return float(np.square(truth[1] - truth[0]).mean() / 4)
    cubic = PchipInterpolator(np.delete(times, left_out), np.delete(truth, left_out, axis=0))
    return float(np.square(cubic(times[left_out]) - truth[left_out]).mean() / 4)

"""Walls that carry a pattern, in frames too few for a background. They would read as fluid at rest.

No look of a pattern tells a wall from tracers, but the flow beside it does. Shear stress is
continuous, so fluid comes to rest gradually, as in the exponential tail of a jet. At a wall the
speed starts with a kink or a step.
"""

import numpy as np
from scipy import ndimage

from flowfit.imaging.background import DRIFT, explained_by_shift
from flowfit.imaging.filters import local_correlation
from flowfit.imaging.image import Where
from flowfit.piv.diagnostics.diagnose import Readings
from flowfit.piv.passes.loop import Tally, run_passes

SAME = 0.6
"""A pattern has not moved far if it correlates this well without a shift."""
AT_REST = 0.03
"""A vector of fewer pixels is at rest. Noise raises this to twice the usual uncertainty."""
KINK = 4.0
"""A flow starts abruptly only if it has this many times the speed of rest within a window."""
TAIL = 1.3
"""A speed whose rise grows this many times from one node to the next is a tail, not a kink."""
CREST = 0.9
"""A speed that soon falls below this fraction of its top again is that of a narrow jet."""
WINDOW = 16
"""Windows of this many pixels tell a wall from the tail of a jet that is 20 px wide."""


def still_walls(trial: Readings) -> Where | None:
    """Return the pixels that stand still in the first pair and end abruptly; None if none do."""
    width = trial.preparation.high_pass
    pair = [trial.preparation(trial.recording.frames, k, 0) for k in (0, 1)]
    a, b = map(np.nan_to_num, pair)
    same = local_correlation(a, b, width) > SAME
    if not ndimage.minimum_filter(same[::4, ::4], 5).any():
        return None
    field = run_passes(Tally.of(*pair), trial.windows, min(WINDOW, trial.windows[-1]))
    grid, speed = field.displacement.grid, np.hypot(*field.displacement.values)
    unmoved = same[np.ix_(*(grid.centres(axis).astype(int) for axis in (0, 1)))]
    rest = max(AT_REST, 2 * np.median(field.uncertainty[unmoved]))
    if not np.any(speed[field.valid] > KINK * rest):
        return None
    calm = (ndimage.median_filter(speed, 3) < rest) & (field.valid | unmoved)
    resting = ndimage.binary_opening(calm, np.ones((3, 3)))
    regions, count = ndimage.label(resting, np.ones((3, 3)))
    measured = np.where(field.valid, speed / rest, np.nan)
    walls = [k for k in range(1, count + 1) if _abrupt(regions == k, measured)]
    if not walls:
        return None
    nearest = [
        np.abs(np.arange(size)[:, None] - grid.centres(axis)).argmin(axis=1)
        for axis, size in enumerate(a.shape)
    ]
    cores = np.isin(regions, walls)[np.ix_(*nearest)]
    # The vectors on a wall's edge feel the flow, so the pixels themselves must show where it ends.
    edges = same & (explained_by_shift(a, b) < DRIFT[0])
    return np.asarray(cores | (edges & ndimage.maximum_filter(cores, 3 * grid.window)))


def _abrupt(region: Where, speed: np.ndarray) -> bool:
    """Say whether `speed`, in units of rest, fails to leave `region` gradually."""
    steps = ndimage.distance_transform_cdt(~region)
    rings = [speed[(steps == step) & np.isfinite(speed)] for step in range(2, 7)]
    profile = [np.median(ring) for ring in rings if ring.size]
    if len(profile) < 3:
        return not rings[0].size  # Nothing joins it to the flow.
    rise, next_rise = np.diff(profile[:3])
    is_tail = profile[0] < KINK or next_rise > max(TAIL * rise, profile[0] / 2)
    return not (is_tail or profile[-1] < CREST * max(profile))

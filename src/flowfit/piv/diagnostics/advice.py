"""What the vectors say about how to record better."""

import numpy as np

from flowfit.fields.recording import spread
from flowfit.fields.velocity import Flag
from flowfit.piv.grid import Grid
from flowfit.piv.passes.pairs import Fields
from flowfit.piv.prepare import Preparation
from flowfit.piv.statistics import SAMPLED

HARDLY_ANY, MOST = 0.05, 0.85
"""Below these shares of valid vectors, say that the pairs failed, or that vectors are missing."""
SMALL_SHIFT = 1.0
"""Advise a longer dt for shifts of fewer pixels: even good vectors are then a few per cent off."""
STEEP = 0.3
"""A shift that changes by more pixels per pixel deforms a window's pattern past finding."""
NOISY = 0.15
"""Advise on a median uncertainty of more than this many pixels."""
SMALL_TRACER = 1.9
"""With tracers of fewer pixels across, the sensor itself draws shifts to whole pixels."""


def advise(fields: Fields, grid: Grid, preparation: Preparation, noise: float | None) -> list[str]:
    """Return a sentence or two on each weakness of the recording; none for a good one.

    `noise` is the uncertainty of single pairs before they are denoised; None for an ensemble.
    """
    sample = {name: values[spread(range(len(values)), SAMPLED)] for name, values in fields.items()}
    valid = sample["flag"] == Flag.VALID
    share = valid.sum() / max(np.sum(sample["flag"] != Flag.MASKED), 1)
    at_rest = ""
    if preparation.background is not None:
        at_rest = " Tracers that never move count as background: piv.background=false keeps them."
    if share < HARDLY_ANY:
        return [
            f"Only {share:.1%} of the vectors are valid: the frames of a pair hardly correlate. "
            "Check sequencing, that the frames show tracers, and that these shift by less than a "
            "quarter of the first of piv.passes and stay in the light sheet." + at_rest
        ]
    advice = []
    if share < MOST:
        advice.append(
            f"Only {share:.0%} of the vectors are valid. Hide walls and shadows with piv.mask; "
            "where there is fluid, seed more densely or shorten dt." + at_rest
        )
    largest = np.quantile(np.hypot(sample["right"], sample["down"])[valid], 0.99)
    if largest < SMALL_SHIFT:
        advice.append(f"Tracers move {largest:.2f} px at most. Lengthen dt until they move 4 to 8.")
    slopes = [np.abs(np.diff(sample[name], axis=k)) for name in ("right", "down") for k in (1, 2)]
    if max(np.sum(slope > STEEP * grid.step) for slope in slopes) > 0.01 * valid.sum():
        advice.append(f"Shifts change by over {STEEP} px per pixel in places. Shorten dt.")
    is_ensemble = noise is None
    if noise is None:
        noise = float(np.median(sample["uncertainty"][valid]))
    if noise > NOISY:
        last = "more frames" if is_ensemble else "a thicker sheet"
        advice.append(
            f"A window measures its shift to {noise:.2f} px; in a good recording, to under 0.1. "
            f"Use more light or more tracers, or {last}."
        )
    if (diameter := preparation.diameter) < SMALL_TRACER:
        advice.append(
            f"Tracers are only {diameter:.1f} px across, which draws shifts toward whole pixels. "
            "Defocus or stop down until they are 2 to 3."
        )
    return advice

"""From the beads' walks to their diffusion with its errors, or to the reason why there is none."""

import math
from dataclasses import dataclass, field

import numpy as np

from flowfit.fields.results import Verdict, Viscosity
from flowfit.imaging.spots import MERGING, axes
from flowfit.inference.brownian.diffusion import Diffusion, fit_diffusion, mobilities
from flowfit.inference.brownian.lags import LinearRange, linear_range, with_known_blur
from flowfit.inference.brownian.sorting import unseen_late
from flowfit.inference.brownian.twin import TrackingBias, tracking_bias
from flowfit.inference.brownian.walks import Walks

FEWEST_BEADS = 5
"""Fewer different beads than this say too little about the batch whose diameter is known."""
SMALLEST_STEP = 0.05
"""Pixels. Beads that do not move at all can seem to step this far, by the optics' flaws."""
LEAST_SIGNAL = 0.1
"""Diffusion must account for this share of the steps' variance."""
MOST_BIAS = 0.25
"""A recording is too crowded if tracking lowers the diffusivity by more than this share."""
MOST_CROWDING = 0.3
"""It is so too if the area of a step, 2π · 2Dτ, holds more than this many beads on average."""
MOST_COVER = 0.43
"""It is so too if the area in which two spots merge holds more than this many."""
MOST_LOST = 0.5
"""Spots are noise, or cannot be followed, if no step counts from more than this share."""
MOST_FAST = 0.1
"""With more than this share of the steps too fast for the rest, there are two kinds of tracer."""
MOST_SPREAD = 0.35
"""Beads whose diffusivities differ by more than this share have no one diameter."""
ROUGHNESS = 0.3
"""The standard error of the correction for tracking, as a share of the correction."""
OVERLAP = 0.05
"""Overlaps that pass for one bead add this many times the spots' cover to the standard error."""
FLOOR = 0.004
"""The relative standard error from errors of location that last for several frames."""
FADING = 1.5
"""Blurred beads that are lost add this many times their share to the standard error."""
UNEVEN = 0.25
"""Frames are unevenly timed if even and odd steps differ in variance by this share."""

TOO_FEW = (
    "Too few moving beads stand out and can be followed over three frames in a row. Record more "
    "frames, with more light and in sharper focus. Add beads if they are few, dilute them if they "
    "overlap, and keep each step far shorter than the distance to the next bead."
)
STILL = (
    "The tracers do not diffuse measurably: they are stuck, held in a gel, or too large for this "
    "fluid and magnification. Use smaller beads, a higher magnification or a longer dt."
)
BENDS = {
    "up": "The mean squared displacement grows faster than the lag: the tracers swim, an "
    "unsteady flow carries them, or the camera averages frames. Use passive beads, seal the "
    "sample, let it come to rest, and switch the camera's noise reduction off.",
    "down": "The mean squared displacement grows more slowly than the lag: a gel, an elastic "
    "fluid or a trap holds the beads, and no one viscosity describes that.",
}


class NoDiffusionError(Exception):
    """These beads give no viscosity."""

    def __init__(self, reason: str, verdict: Verdict = Verdict.NOT_IDENTIFIABLE) -> None:
        super().__init__(reason)
        self.answer = Viscosity(verdict, reason, method="brownian")


@dataclass(frozen=True)
class Steps:
    """2Dτ in px² as `variance`, with its relative standard errors, and what lies behind it.

    It rests on the equivalent of so many different `beads`, whose diffusivities have the relative
    standard deviation `spread`.
    """

    variance: float
    lags: LinearRange
    bias: TrackingBias
    beads: float
    spread: float
    errors: dict[str, float] = field(default_factory=dict)


def judge_steps(walks: Walks | None, exposure: float | None = None) -> Steps:
    """Return the beads' diffusion, or raise. `exposure` is a share of the frame time."""
    if walks is None:
        raise NoDiffusionError(TOO_FEW)
    first, beads = fit_diffusion(walks.spectra, walks.count), _different_beads(walks)
    least = max(SMALLEST_STEP**2, LEAST_SIGNAL * float(walks.steps.imag[walks.used].var()))
    if first.variance < least:
        raise NoDiffusionError(STILL)
    if beads < FEWEST_BEADS or walks.lost > MOST_LOST:
        raise NoDiffusionError(TOO_FEW)
    _check_timing(walks)
    bias = _bias(walks, first, 1)
    lags = linear_range(walks, first, slack=abs(1 - bias.ratio))
    if lags.bends:
        raise NoDiffusionError(BENDS[lags.bends], Verdict.POOR_FIT)
    fit, spread = lags.fit, _spread(walks, first)
    if spread > MOST_SPREAD or walks.fast.sum() > MOST_FAST * walks.used.sum():
        raise NoDiffusionError(
            "The tracers differ too much in how fast they diffuse to be beads of one size in one "
            "fluid. Use one batch of beads, sonicate them, and image away from walls.",
            Verdict.POOR_FIT,
        )
    if lags.edge < 1:
        bias = _bias(walks, fit, 1 / 2)
    known = with_known_blur(walks, fit, exposure) if lags.edge == 1 else None
    # A known blur sharpens the estimate, but the interval does not rest on it.
    variance = (known or fit).variance
    chance = max(fit.error, math.hypot((known or fit).error, variance - fit.variance))
    frames = walks.tracks.spots["frame"][walks.used].astype(np.intp)
    errors = {
        "the number of steps": chance / variance,
        # A bead that is lost and found again counts as a new one in the line above.
        "the sample of beads": spread * math.sqrt(max(1 / beads - np.sum(fit.shares**2), 0)),
        "the tracking": math.hypot(ROUGHNESS * (1 - bias.ratio), bias.error, FLOOR),
        "beads that overlap": OVERLAP * _cover(walks),
        "beads that fade": _fading(walks, bias, variance),
        "lost frames": unseen_late(frames, walks.steps[walks.used]),
        "the choice of lags": lags.doubt,
    }
    errors = {name: error for name, error in errors.items() if error > 0}
    return Steps(variance / bias.ratio, lags, bias, beads, spread, errors)


def _bias(walks: Walks, fit: Diffusion, edge: float) -> TrackingBias:
    in_step = 2 * math.pi * fit.variance * walks.density
    sparse = in_step < MOST_CROWDING and _cover(walks) < MOST_COVER
    bias = tracking_bias(walks, fit, edge) if sparse else None
    if bias is None or abs(1 - bias.ratio) > MOST_BIAS:
        raise NoDiffusionError(
            "The beads are too crowded: they cannot be told apart from one frame to the next. "
            "Dilute them, or record with a shorter dt and a shorter exposure."
        )
    return bias


def _cover(walks: Walks) -> float:
    """Return the mean number of spots in the area within which two merge."""
    return math.pi * MERGING**2 * math.prod(axes(walks.tracks.spots[walks.used])) * walks.density


def _different_beads(walks: Walks) -> float:
    """Return those in view at once, and as many again each time that the flow clears the view."""
    spots = walks.tracks.spots[walks.used]
    frames = np.ptp(spots["frame"]) + 1
    travel = frames * walks.speed
    renewed = len(spots) / frames * (1 + travel / max(walks.motion.advection.size))
    return min(float(renewed), len(np.unique(walks.spectra.track)))


def _spread(walks: Walks, fit: Diffusion) -> float:
    """Return how much the beads' diffusivities differ beyond chance."""
    ratio, count = mobilities(walks.spectra, fit)
    excess = (ratio - 1) ** 2 - 2 / np.maximum(count, 1)
    return math.sqrt(max(np.sum(count**2 * excess) / max(np.sum(count**2), 1), 0))


def _fading(walks: Walks, bias: TrackingBias, variance: float) -> float:
    """Steps that are longer than a spot blur it, so the beads that are lost may be the fastest."""
    smeared = min(variance / (3 * axes(walks.tracks.spots[walks.used])[1]) ** 2, 1)
    return FADING * smeared * max(walks.lost - bias.lost, 0)


def _check_timing(walks: Walks) -> None:
    odd = walks.tracks.spots["frame"][walks.used] % 2 == 1
    squares = walks.steps.imag[walks.used] ** 2
    first, second = (np.sum(squares[which]) / max(which.sum(), 1) for which in (odd, ~odd))
    if abs(first - second) > (UNEVEN + 4 * math.sqrt(8 / len(odd))) * squares.mean():
        raise NoDiffusionError(
            "Every second step is longer than the others, so the frames are pairs, and not evenly "
            "timed. Record a continuous video.",
            Verdict.POOR_FIT,
        )

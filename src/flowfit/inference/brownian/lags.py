"""Over which lags the mean squared displacement grows linearly, and the best fit over those.

A video codec or a slow sensor ties each frame to several others, which bends the first lags and
leaves the later ones. Swimmers and gels bend them all. So the bands of the spectrum are dropped
from the top, an octave at a time, until the fit also explains the power at all still longer lags.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from flowfit.imaging.spots import places
from flowfit.inference.brownian.diffusion import Diffusion, extra_term, fit_diffusion
from flowfit.inference.brownian.sorting import through_codec
from flowfit.inference.brownian.spectra import Spectra
from flowfit.inference.brownian.tracking.optics import typical_peak
from flowfit.inference.brownian.walks import Walks

OCTAVES = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32)
"""The upper ends of the bands that are fitted, as θ/π. The last two serve only as checks."""
CODEC_OCTAVES = 2
"""At least this many are dropped where the steps show a codec, or averaged frames."""
TIED_ERROR = 0.02
"""The relative standard error that such frames leave in the lags that remain."""
FEWEST_SQUARES = 60
"""An octave with fewer squares than this is not fitted."""
SIGNIFICANT = 3.5
"""A band departs from a fit if it is this many standard errors off, beyond the tolerance."""
TOLERANCE = 0.01
"""The share by which a band may depart however many steps there are."""
GEL = 0.05
"""Beads are held if the diffusivity falls by this share from short lags to long ones."""
ELASTIC = 2.75
"""They are held too if the growth's exponent lies this many standard errors below 1."""
MOST_NOISE = 6.0
"""A location's variance is at most this many times the spot's over the contrast squared."""
CODEC_NOISE = 0.12
"""Compression may add this many pixels to a location's standard deviation."""
REBOUND = 0.1
"""Beads are held too if steps undo one another by this share of 2Dτ more than noise can."""
LONG_EXPOSURE = 0.06
"""Frames may have been averaged if the steps show a blur R of more than this."""
AVERAGED = 2.0
"""They are taken to be if steps two apart are correlated by this many standard errors."""
LONGEST_MEMORY = 3.0
"""No camera makes the diffusivity at long lags this many times that of a single step."""
MOST_DOUBT = 0.07
"""Where the first lags are bent, the later ones must be shown linear to within this share."""
FLASH = 0.1
"""An exposure is a flash if the streaks show it to be under this share of the frame time."""
ASTIGMATISM = 0.005
"""A lens may hide this much of the spots' stretch along the stream."""
SPOT_VARIANCE = 7.5
"""A band-passed spot's variance over the square of its `size`."""


@dataclass(frozen=True)
class LinearRange:
    """The `fit` to the bands up to `edge`, and how the growth `bends` at longer lags, if it does.

    `doubt` is the relative standard error that the choice of the lags adds.
    """

    fit: Diffusion
    edge: float
    doubt: float = 0.0
    bends: Literal["up", "down"] | None = None


def linear_range(walks: Walks, every: Diffusion, slack: float) -> LinearRange:
    """Return the fit to the most lags that are linear. Tracking itself may bend them by `slack`.

    `every` is the fit to all steps at all lags.
    """
    spectra = walks.spectra
    across = fit_diffusion(spectra.only(~spectra.along), walks.count)
    if _departure(across.variance - every.variance, every.beside(across), every, 0):
        spectra = spectra.only(~spectra.along)
    # The checks take the steps across the stream alone: along it, long lags go to the wandering.
    bands = [spectra.only((spectra.edge <= edge) & ~spectra.along) for edge in OCTAVES]
    bands = [band for band in bands if band.count.sum() >= FEWEST_SQUARES] or bands[:1]
    exponent, error = _exponent(bands[0], across)
    held = any(_departure(*across.excess(band), across, slack + GEL) < 0 for band in bands[1:])
    if held or _rebounds(walks, across) or exponent < 1 - ELASTIC * error - (TOLERANCE + slack / 2):
        return LinearRange(across, 1, bends="down")
    plain = (walks.spectra, every) if walks.speed < walks.motion.across else (bands[0], across)
    tied = through_codec(walks.steps.imag[walks.used]) or _is_averaged(*plain)
    last = max(len(bands) - 3, 0)
    first = min(CODEC_OCTAVES * tied, last)
    for octave in range(first, last + 1):
        edge = OCTAVES[octave]
        trial = fit_diffusion(bands[octave], walks.count) if octave else across
        longer = bands[octave + 1 :]
        if any(signs := [_departure(*trial.excess(band), trial, slack) for band in longer]):
            bends: Literal["up", "down"] = "up" if sum(signs) > 0 else "down"
            continue
        fit = fit_diffusion(spectra.only(spectra.edge <= edge), walks.count)
        if fit.variance > LONGEST_MEMORY * walks.steps.imag[walks.used].var():
            return LinearRange(fit, edge, bends="up")
        if edge == 1:
            return LinearRange(fit, edge)
        following = fit_diffusion(longer[0], walks.count)
        change, chance = abs(following.variance - trial.variance), trial.beside(following)
        if octave == first:
            beyond = np.sqrt(max(change**2 - chance**2, 0)) / abs(fit.variance)
            return LinearRange(fit, edge, float(np.hypot(beyond, TIED_ERROR)))
        if max(change, chance) < MOST_DOUBT * fit.variance:
            return LinearRange(fit, edge, max(change, chance) / fit.variance)
        break
    return LinearRange(across, 1, bends=bends)


def with_known_blur(walks: Walks, free: Diffusion, exposure: float | None) -> Diffusion | None:
    """Return the tighter fit that a known `exposure`, as a share of the frame time, allows.

    Spots that a fast flow leaves round show a flash. None if the steps contradict the fit.
    """
    if exposure is None and not _is_flash(walks):
        return None
    fit = fit_diffusion(walks.spectra, walks.count, blur=(exposure or 0) / 6)
    return fit if abs(fit.variance - free.variance) < 2 * fit.beside(free) else None


def _exponent(spectra: Spectra, fit: Diffusion) -> tuple[float, float]:
    """Return α of a growth as lag^α, and its error. The spectrum then goes as θ^(1 − α)."""
    slope, error = extra_term(spectra, fit, np.log(spectra.curvature) / 2)
    level = float(np.average(spectra.power, weights=spectra.count * (spectra.edge <= 1 / 2)))
    return 1 - slope / level, error / level


def _rebounds(walks: Walks, fit: Diffusion) -> bool:
    """A gel pulls each step back, as noise in the location seems to. Only the images can tell."""
    dimness = float(np.average(walks.spectra.dimness, weights=walks.spectra.count))
    spot = SPOT_VARIANCE * np.median(walks.tracks.spots["size"][walks.used]) ** 2
    most = MOST_NOISE * dimness * spot / walks.contrast**2 + CODEC_NOISE**2 + REBOUND * fit.variance
    error = np.sqrt([0, 1, dimness] @ fit.covariance[:3, :3] @ [0, 1, dimness])
    return bool(fit.bend(dimness) - error > most)


def _is_averaged(spectra: Spectra, fit: Diffusion) -> bool:
    """A camera that averages frames looks like a long exposure, but also ties steps two apart."""
    curving, error = extra_term(spectra, fit, spectra.curvature**2)
    blurred = fit.bend(float(spectra.dimness.mean())) < -LONG_EXPOSURE * fit.variance
    return bool(blurred and curving > AVERAGED * error)


def _departure(change: float, error: float, fit: Diffusion, slack: float) -> int:
    """Return the sign of a `change` from `fit`, or 0 if it is within chance and the tolerance."""
    allowed = SIGNIFICANT * error + (TOLERANCE + slack) * abs(fit.variance)
    return int(np.sign(change)) if abs(change) > allowed else 0


def _is_flash(walks: Walks) -> bool:
    """A streak of length L adds L²/12 to a spot's variance along the stream."""
    spots = walks.tracks.spots[walks.used]
    spots = spots[spots["peak"] >= typical_peak(spots["peak"])]
    flow, turn = walks.motion.at(places(spots))
    stretch = abs(np.median((spots["stretch"] * turn**2).real)) + ASTIGMATISM
    streak = np.sqrt(24 * stretch * SPOT_VARIANCE) * np.median(spots["size"])
    return bool(streak < FLASH * np.median(abs(flow)))

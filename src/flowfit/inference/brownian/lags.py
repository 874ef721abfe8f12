"""Over which lags the mean squared displacement grows linearly, and the best fit over those.

A video codec or a slow sensor ties each frame to several others, which bends the first lags and
leaves the later ones. Swimmers and gels bend them all. So the bands of the spectrum are dropped
from the top, an octave at a time, until the fit also explains the power at all still longer lags.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from flowfit.imaging.spots import places
from flowfit.inference.brownian.diffusion import Diffusion, fit_diffusion
from flowfit.inference.brownian.sorting import through_codec
from flowfit.inference.brownian.tracking.optics import typical_peak
from flowfit.inference.brownian.walks import Walks

OCTAVES = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16, 1 / 32)
"""The upper ends of the bands that are fitted, as θ/π. The last two serve only as checks."""
CODEC_OCTAVES = 2
"""At least this many are dropped where the steps show a codec."""
FEWEST_SQUARES = 60
"""An octave with fewer squares than this is not fitted."""
SIGNIFICANT = 3.5
"""A band departs from a fit if it is this many standard errors off, beyond the tolerance."""
TOLERANCE = 0.01
"""The share by which a band may depart however many steps there are."""
GEL = 0.05
"""Beads are held if the diffusivity falls by this share from short lags to long ones."""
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


def linear_range(walks: Walks, slack: float) -> LinearRange:
    """Return the fit to the most lags that are linear. Tracking itself may bend them by `slack`."""
    spectra = walks.spectra
    every, across = (fit_diffusion(s, walks.count) for s in (spectra, spectra.only(~spectra.along)))
    if _departure(across.variance - every.variance, every.beside(across), every, 0):
        spectra = spectra.only(~spectra.along)
    # The checks take the steps across the stream alone: along it, long lags go to the wandering.
    bands = [spectra.only((spectra.edge <= edge) & ~spectra.along) for edge in OCTAVES]
    bands = [band for band in bands if band.count.sum() >= FEWEST_SQUARES] or bands[:1]
    if any(_departure(*across.excess(band), across, slack + GEL) < 0 for band in bands[1:]):
        return LinearRange(across, 1, bends="down")
    last = max(len(bands) - 3, 0)
    first = min(CODEC_OCTAVES * through_codec(walks.steps.imag[walks.used]), last)
    for octave in range(first, last + 1):
        edge = OCTAVES[octave]
        trial, longer = fit_diffusion(bands[octave], walks.count), bands[octave + 1 :]
        if any(signs := [_departure(*trial.excess(band), trial, slack) for band in longer]):
            bends: Literal["up", "down"] = "up" if sum(signs) > 0 else "down"
            continue
        fit = fit_diffusion(spectra.only(spectra.edge <= edge), walks.count)
        if fit.variance > LONGEST_MEMORY * walks.steps.imag[walks.used].var():
            return LinearRange(fit, edge, bends="up")
        if edge == 1:
            return LinearRange(fit, edge)
        following = fit_diffusion(longer[0], walks.count)
        doubt = max(abs(following.variance - trial.variance), trial.beside(following))
        if octave == first or doubt < MOST_DOUBT * fit.variance:
            return LinearRange(fit, edge, doubt / abs(fit.variance))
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

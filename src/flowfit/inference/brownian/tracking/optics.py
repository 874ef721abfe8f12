"""What a few frames decide for all: the background, and the beads' sign, size and brightness."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from flowfit.fields.recording import Frames, spread
from flowfit.imaging.blur import binned, blurred
from flowfit.imaging.image import TINY, Image, Where
from flowfit.imaging.spots import Spots, find_spots
from flowfit.imaging.view import View

SCALES = 0.9 * 2 ** (np.arange(13) / 3)
"""Widths of the band-pass that are tried, in pixels. They suit spots of 2 to 90 px."""
FINEST_BINNED = 1.4
"""Pixels are binned, for speed, as long as the band-pass stays this many bins wide."""
SAMPLED = 24
"""The number of frames, evenly spread, that the background is taken from."""
PROBES = 4
"""The number of frames in which the beads' size and brightness are measured."""
RENEWED = 0.8
"""Beads leave their places if successive sampled frames differ this much of what far ones do."""
MORE_NOISE = 0.05
"""The noise's variance may be this share above its estimate, and still is no change."""
NOISY = 4.5
"""A spot stands this many standard deviations above the noise."""
ALONE = 0.15
"""A pixel is hot or dead if its four neighbours rise by less than this share of its own height."""
FAINT = 0.08
"""A spot also has this share of a typical bead's peak, however little noise there is."""
CLEAR = 20.0
"""The band-pass is widened until a typical bead stands this far above the noise, if that helps."""
GAIN = 1.1
"""It helps if one step of `SCALES` raises the bead over the noise by this factor."""


@dataclass(frozen=True)
class Optics:
    """How to find the beads of a frame. `polarity` is +1 for bright ones and −1 for dark ones.

    There is a `background` only where the beads leave their places: else it would hold them.
    `contrast` is a typical bead's peak over the noise. `faulty` pixels are hot or dead.
    """

    view: View
    hidden: Where | None = None
    scale: float = 1.0
    polarity: int = 1
    background: Image | None = None
    threshold: float = 0.0
    contrast: float = 0.0
    faulty: tuple[NDArray[np.intp], ...] | None = None

    @property
    def binning(self) -> int:
        """The side of a bin, in pixels."""
        return max(int(self.scale / FINEST_BINNED), 1)

    def filtered(self, image: Image) -> tuple[Image, Image]:
        """Return the band-passed bins of a view, and the bins only smoothed."""
        if self.background is not None:
            image = image - self.background
        if self.faulty is not None:
            image = image.copy()
            image[self.faulty] = np.median([side[self.faulty] for side in _sides(image, 1)], axis=0)
        sigma = self.scale / self.binning
        smooth = blurred(self.polarity * binned(image, self.binning), sigma)
        return smooth - blurred(smooth, 3**0.5 * sigma), smooth

    def hidden_bins(self) -> Where | None:
        """Return the bins that hold a masked pixel."""
        mask = self.hidden
        return None if mask is None else binned(mask.astype(np.float32), self.binning) > 0

    def spots(self, image: Image) -> Spots:
        """Return the spots of a view, in its pixels."""
        detail, smooth = self.filtered(image)
        if (hidden := self.hidden_bins()) is not None:
            detail[hidden] = np.nan
        spots = find_spots(detail, smooth, self.threshold)
        for name in ("x", "y", "size"):
            spots[name] *= self.binning
        for name in ("x", "y"):
            spots[name] += (self.binning - 1) / 2
        return spots


def survey(frames: Frames, view: View, hidden: Where | None) -> Optics:
    """Return the optics that suit `frames`."""
    sampled = [view.read(frames, index) for index in spread(range(len(frames)), SAMPLED)]
    probes = [sampled[index] for index in spread(range(len(sampled)), PROBES)]
    ordered = np.sort(sampled, axis=0)
    plain = Optics(view, hidden, faulty=_faulty_pixels(ordered))
    moving = _matched(replace(plain, background=ordered[len(ordered) // 2]), probes)
    if _renewed(cleared(moving, probes), sampled):
        # A quartile on the side away from the beads stays clear of one that lingers.
        quartile = ordered[:: moving.polarity][len(ordered) // 4].copy()
        return cleared(replace(moving, background=quartile), probes)
    return cleared(_matched(plain, probes), probes)


def cleared(optics: Optics, probes: list[Image]) -> Optics:
    """Return `optics` at a scale that is as clear of noise as need be, and with a threshold."""
    noise, typical = _levels(optics, probes)
    for scale in SCALES[optics.scale < SCALES]:
        if typical >= CLEAR * noise:
            break
        levels = _levels(wider := replace(optics, scale=float(scale)), probes)
        if levels[1] * noise < GAIN * typical * levels[0]:
            break
        optics, (noise, typical) = wider, levels
    return replace(optics, threshold=max(NOISY * noise, FAINT * typical), contrast=typical / noise)


def _faulty_pixels(ordered: Image) -> tuple[NDArray[np.intp], ...] | None:
    """Return the pixels that stand out alone in the median frame, as no lens can make them."""
    median, quarter = ordered[len(ordered) // 2], len(ordered) // 4
    noise = np.median(ordered[-1 - quarter] - ordered[quarter]) / 1.35
    ground = np.median(_sides(median, 2), axis=0)
    height, beside = median - ground, np.median(_sides(median, 1), axis=0) - ground
    alone = (abs(height) > max(NOISY * noise, 1)) & (abs(beside) < ALONE * abs(height))
    return np.nonzero(alone) if alone.any() else None


def _sides(image: Image, gap: int) -> list[Image]:
    """Return for each pixel those so far above, below, left and right of it."""
    padded, inner = np.pad(image, gap, "reflect"), slice(gap, -gap)
    ends = slice(-2 * gap), slice(2 * gap, None)
    return [padded[end, inner] for end in ends] + [padded[inner, end] for end in ends]


def _levels(optics: Optics, probes: list[Image]) -> tuple[float, float]:
    """Return the noise's standard deviation, and the peak of a typical bead."""
    noise = _noise(np.concatenate([_shown(optics, image) for image in probes]))
    lowered = replace(optics, threshold=(NOISY - 1) * noise)
    peaks = np.concatenate([lowered.spots(image)["peak"] for image in probes])
    return noise, typical_peak(peaks) if len(peaks) else NOISY * noise


def typical_peak(peaks: NDArray[np.floating]) -> float:
    """Return the peak above which half of all peaks' sum lies: faint spots hardly move it."""
    return float(np.quantile(peaks, 0.5, weights=peaks, method="inverted_cdf"))


def _shown(optics: Optics, image: Image) -> Image:
    detail, hidden = optics.filtered(image)[0], optics.hidden_bins()
    return detail.ravel() if hidden is None else detail[~hidden]


def _matched(optics: Optics, probes: list[Image]) -> Optics:
    """Return `optics` at the scale and sign where the frames are most skewed, as spots make them.

    Over scale², the third moment of a Gaussian spot peaks just under the spot's own width.
    """
    scales = SCALES[min(optics.view.size) / 16 >= SCALES]
    skews = []
    for scale in scales:
        details = np.concatenate([_shown(replace(optics, scale=scale), i) for i in probes])
        skews.append(np.mean(details * details * details, dtype=float) / scale**2)
    best = int(np.argmax(np.abs(skews)))
    return replace(optics, scale=float(scales[best]), polarity=-1 if skews[best] < 0 else 1)


def _renewed(optics: Optics, sampled: list[Image]) -> bool:
    """Say whether what moves has moved away from one sampled frame to the next."""
    details = [_shown(optics, image) for image in sampled]

    def change(lag: int) -> float:
        differences = np.subtract(details[lag:], details[:-lag]).ravel()
        return float(np.mean(differences**2) - (1 + MORE_NOISE) * _noise(differences) ** 2)

    return change(1) >= RENEWED * change(len(details) // 2) > 0


def _noise(values: NDArray[np.floating]) -> float:
    """The quietest quarter of the bins is noise even in a crowd, and spans ±0.32 deviations."""
    values = values[:: len(values) // 200_000 + 1]
    return float(np.quantile(abs(values - np.median(values)), 0.25)) / 0.32 + TINY


def widened(optics: Optics, scale: float, frames: Frames) -> Optics:
    """Return `optics` with a band-pass of at least `scale`."""
    if scale <= optics.scale:
        return optics
    probes = [optics.view.read(frames, index) for index in spread(range(len(frames)), PROBES)]
    return cleared(replace(optics, scale=scale), probes)

"""From a frame as recorded to one that is ready to correlate."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import ndimage

from flowfit.fields.recording import Frames, Recording, spread
from flowfit.imaging.background import FEWEST_FRAMES, find_background
from flowfit.imaging.filters import high_pass, level
from flowfit.imaging.image import Image, Where
from flowfit.imaging.masks import MovingMask
from flowfit.imaging.view import SMALLEST_VIEW, View
from flowfit.imaging.walls import copied_pixels
from flowfit.piv.settings import PivSettings

HIGH_PASS = 15
"""The high-pass filter's width in pixels, for ordinary tracers of 2 to 4 px."""
LARGE_TRACER = 5.5
"""The filters grow with tracers that are more than this many pixels across."""
RIM = 3
"""Hide this many widths of the blur along the edges, where it draws large tracers inward."""
SAMPLE_SIDE = 512
"""Measure the tracers' size in a central square of this many pixels on a side."""
CLAHE_TILE, CLAHE_LIMIT = 64, 0.01
"""CLAHE's tile in pixels and its clip limit, as PIVlab's users know them."""


@dataclass(frozen=True)
class Preparation(View):
    """What is done to the view of each frame. `hidden` and `background` cover just the view."""

    hidden: Where | None = None
    moving: MovingMask | None = None
    notes: tuple[str, ...] = ()  # On what is hidden, and why
    background: tuple[Image, Image] | None = None
    polarity: int = 0  # Of the tracers, +1 if bright, where each frame is its own background
    high_pass: int = HIGH_PASS
    blur: float = 0.0
    clahe: bool = False
    diameter: float = math.nan

    def __call__(self, frames: Frames, index: int, start: int | None = None) -> Image:
        """Return one frame with an even contrast of about 1, and NaN where it is masked.

        `start` is the first frame of the pair that it is for.
        """
        hidden = self.hidden_in(index, start)
        # A blur hides the noise from `level`, which must then look farther to leave it dark.
        ready = level(self.detail(frames, index, hidden), self.high_pass * (2 if self.blur else 1))
        if hidden is not None:
            ready[hidden] = np.nan
        if rim := round(RIM * self.blur):
            ready[:rim] = ready[-rim:] = ready[:, :rim] = ready[:, -rim:] = np.nan
        return ready

    def hidden_in(self, index: int, start: int | None = None) -> Where | None:
        """Return what is masked in one frame, for the pair that begins at `start` or at itself."""
        if self.moving is None:
            return self.hidden
        body = self.cut(self.moving.at(index, index if start is None else start), "A mask")
        return body if self.hidden is None else body | self.hidden

    def hiding(self, pixels: Where | None, why: str) -> Preparation:
        """Return the preparation that also masks these `pixels`, if any, and notes why."""
        if pixels is None:
            return self
        note = f"Masked {pixels.mean():.1%} of the view, where {why}."
        hidden = pixels if self.hidden is None else pixels | self.hidden
        return replace(self, hidden=hidden, notes=(*self.notes, note))

    def detail(self, frames: Frames, index: int, hidden: Where | None) -> Image:
        """Return the tracers of one frame, on a dark ground."""
        image = self.read(frames, index)
        if self.background is not None:
            image -= self.background[index % 2]
        if self.polarity:  # Unlike the high-pass filter, this leaves no step at a wall's edge.
            image = ndimage.white_tophat(self.polarity * image, self.high_pass)
        if self.clahe and np.ptp(image) > 0:
            from skimage.exposure import equalize_adapthist  # Slow to import, and seldom wanted.

            unit = (image - image.min()) / np.ptp(image)
            image = equalize_adapthist(unit, CLAHE_TILE, CLAHE_LIMIT).astype(np.float32)
        if self.blur:
            image = ndimage.gaussian_filter(image, self.blur, truncate=3)
        return high_pass(image, self.high_pass, hidden)


def plan_preparation(
    recording: Recording, settings: PivSettings, mask: Frames | None
) -> Preparation:
    """Return the preparation that suits `recording`."""
    frames, count = recording.frames, len(recording.frames)
    plan = Preparation.of(frames, settings.roi)
    if mask is not None and np.ndim(mask[0]) > 1:
        moving = MovingMask.of(mask, recording)
        note = f"Each {'frame' if moving.starts is None else 'pair'} had its own mask."
        plan = replace(plan, moving=moving, notes=(note,))
    elif mask is not None:
        plan = plan.hiding(plan.masked(np.asarray(mask)), "piv.mask is white")
    fewest = FEWEST_FRAMES[recording.sequencing]
    too_few = settings.background and count < fewest
    if too_few:
        copied = copied_pixels([plan.read(frames, index) for index in range(count)])
        plan = plan.hiding(copied, "the frames are copies")
    elif settings.background:
        background = find_background(partial(_behind, plan, frames), count, fewest, plan.hidden)
        plan = replace(plan, background=background)
    details = _details(plan, frames)
    if (diameter := _tracer_diameter(details)) > LARGE_TRACER:  # The first filter cut into them.
        plan = replace(plan, high_pass=round(3 * diameter))
        diameter = _tracer_diameter(details := _details(plan, frames))
        plan = replace(plan, blur=diameter / 8)
    if too_few:  # Each frame is its own background.
        tracers = level(details[0], plan.high_pass)
        plan = replace(plan, polarity=1 if np.vdot(tracers * tracers, tracers) >= 0 else -1)
    width = settings.high_pass or plan.high_pass
    return replace(plan, high_pass=width, clahe=settings.clahe, diameter=diameter)


def _behind(plan: Preparation, frames: Frames, index: int) -> Image:
    """Return one frame, with NaN on a body that moves."""
    image = plan.read(frames, index)
    if plan.moving is not None:
        image[plan.hidden_in(index)] = np.nan
    return image


def _details(plan: Preparation, frames: Frames) -> list[Image]:
    return [plan.detail(frames, k, plan.hidden_in(k)) for k in spread(range(len(frames)), 2)]


def _tracer_diameter(details: list[Image]) -> float:
    """Return d in the autocorrelation exp(−4r²/d²), from its fall to half of that at one pixel.

    Zero lag is left out, because it holds the sensor's noise. NaN where there is only that.
    """
    middle = tuple(
        slice(max(size - SAMPLE_SIDE, 0) // 2, (size + SAMPLE_SIDE) // 2)
        for size in details[0].shape
    )
    images = np.array([level(detail[middle], 63) for detail in details])

    def alike(lag: int) -> float:
        down = images[:, lag:] * images[:, :-lag]
        across = images[..., lag:] * images[..., :-lag]
        return float(down.mean() + across.mean()) / 2

    first = alike(1)
    if first <= 0.02 * np.mean(images**2):
        return math.nan
    for lag in range(2, SMALLEST_VIEW):
        if (fall := alike(lag) / first) < 0.5:
            return math.sqrt(4 * (1 - lag**2) / math.log(max(fall, 0.01)))
    return math.nan

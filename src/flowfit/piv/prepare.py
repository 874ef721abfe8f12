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
from flowfit.imaging.view import SMALLEST_VIEW, View
from flowfit.imaging.walls import copied_pixels, still_texture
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
    notes: tuple[str, ...] = ()  # On what is hidden, and why
    background: tuple[Image, Image] | None = None
    polarity: int = 0  # Of the tracers, +1 if bright, where each frame is its own background
    high_pass: int = HIGH_PASS
    blur: float = 0.0
    clahe: bool = False
    diameter: float = math.nan

    def __call__(self, frames: Frames, index: int) -> Image:
        """Return one frame with an even contrast of about 1, and NaN where it is masked."""
        # A blur hides the noise from `level`, which must then look farther to leave it dark.
        ready = level(self.detail(frames, index), self.high_pass * (2 if self.blur else 1))
        if self.hidden is not None:
            ready[self.hidden] = np.nan
        if rim := round(RIM * self.blur):
            ready[:rim] = ready[-rim:] = ready[:, :rim] = ready[:, -rim:] = np.nan
        return ready

    def detail(self, frames: Frames, index: int) -> Image:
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
        return high_pass(image, self.high_pass, self.hidden)


def plan_preparation(
    recording: Recording, settings: PivSettings, mask: Where | None
) -> Preparation:
    """Return the preparation that suits `recording`."""
    frames, count = recording.frames, len(recording.frames)
    plan = Preparation.of(frames, settings.roi)
    plan = _hiding(plan, plan.masked(mask), "piv.mask is white")
    fewest = FEWEST_FRAMES[recording.sequencing]
    too_few = settings.background and count < fewest
    if too_few:
        copied = copied_pixels([plan.read(frames, index) for index in range(count)])
        plan = _hiding(plan, copied, "the frames are copies")
    elif settings.background:
        background = find_background(partial(plan.read, frames), count, fewest, plan.hidden)
        plan = replace(plan, background=background)
    probes = spread(range(count), 2)
    diameter = _tracer_diameter([plan.detail(frames, index) for index in probes])
    if diameter > LARGE_TRACER:  # The first filter cut into them.
        plan = replace(plan, high_pass=round(3 * diameter))
        diameter = _tracer_diameter([plan.detail(frames, index) for index in probes])
        plan = replace(plan, blur=diameter / 8)
    if too_few:
        plan = _without_background(plan, frames)
    width = settings.high_pass or plan.high_pass
    return replace(plan, high_pass=width, clahe=settings.clahe, diameter=diameter)


def _without_background(plan: Preparation, frames: Frames) -> Preparation:
    """Make each frame its own background, and hide the walls that this would leave."""
    ends = (0, len(frames) - 1)
    first, last = (level(plan.detail(frames, index), plan.high_pass) for index in ends)
    equal = np.equal(*(plan.read(frames, index) for index in ends))
    wall = still_texture(first, last, equal, plan.high_pass)
    plan = replace(plan, polarity=1 if np.sum(first**3) >= 0 else -1)
    return _hiding(plan, wall, "a texture unlike the tracers stands still")


def _hiding(plan: Preparation, pixels: Where | None, why: str) -> Preparation:
    if pixels is None:
        return plan
    note = f"Masked {pixels.mean():.1%} of the view, where {why}."
    hidden = pixels if plan.hidden is None else pixels | plan.hidden
    return replace(plan, hidden=hidden, notes=(*plan.notes, note))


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

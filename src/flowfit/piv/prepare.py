"""From a frame as recorded to one that is ready to correlate."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import ndimage

from flowfit.fields.errors import FlowfitError
from flowfit.fields.recording import Frames, Recording, spread
from flowfit.imaging.background import FEWEST_FRAMES, find_background
from flowfit.imaging.filters import high_pass, level, top_hat
from flowfit.imaging.image import Image, Where
from flowfit.imaging.walls import copied_pixels, still_texture
from flowfit.piv.settings import PivSettings

SMALLEST_VIEW = 32
"""Pixels on a side."""
HIGH_PASS = 15
"""Pixels, for ordinary tracers of 2 to 4."""
LARGE_TRACER = 5.5
"""Diameter in pixels above which the filters grow with the tracers."""
RIM = 3
"""Widths of the blur from the edge, within which it draws a large tracer toward the inside."""
SAMPLE_SIDE = 512
"""Pixels of the middle of a frame in which the tracers' size is measured."""
CLAHE_TILE = 64
CLAHE_LIMIT = 0.01
"""The tile in pixels, and the clip limit, that PIVlab's users know."""


@dataclass(frozen=True)
class Preparation:
    """What is done to each frame of `shape`. `hidden` and `background` cover just the view."""

    shape: tuple[int, ...]
    rows: range
    columns: range
    hidden: Where | None = None
    notes: tuple[str, ...] = ()  # On what is hidden, and why
    background: tuple[Image, Image] | None = None
    polarity: int = 0  # Of the tracers, +1 if bright, where each frame is its own background
    high_pass: int = HIGH_PASS
    blur: float = 0.0
    clahe: bool = False
    diameter: float = math.nan

    @property
    def view(self) -> tuple[int, int]:
        """Rows and columns of a prepared frame."""
        return len(self.rows), len(self.columns)

    def read(self, frames: Frames, index: int) -> Image:
        """Return the view of one frame."""
        frame = np.asarray(frames[index])
        if frame.shape != self.shape:
            raise FlowfitError(
                f"Frame {index + 1} has the shape {frame.shape}, but the first has {self.shape}. "
                "Give frames of one size."
            )
        view = frame[self.rows.start : self.rows.stop, self.columns.start : self.columns.stop]
        image = np.array(view, np.float32, order="C")
        return image if frame.dtype.kind != "f" else _patched(image)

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
        if self.polarity:
            image = top_hat(self.polarity * image, self.high_pass)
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
    shape = np.shape(frames[0])
    rows, columns = _view(shape, settings.roi)
    plan = Preparation(shape, rows, columns)
    plan = _hiding(plan, _in_view(mask, plan), "piv.mask is white")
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


def _view(shape: tuple[int, ...], roi: tuple[int, ...] | None) -> tuple[range, range]:
    if len(shape) != 2:
        raise FlowfitError(f"A frame has the shape {shape}. Give grey frames: rows by columns.")
    left, top, width, height = roi or (0, 0, *shape[::-1])
    if left + width > shape[1] or top + height > shape[0]:
        raise FlowfitError(
            f"piv.roi={left} {top} {width} {height} reaches outside the frames of "
            f"{shape[1]} × {shape[0]} px. Give its left, top, width and height."
        )
    if min(width, height) < SMALLEST_VIEW:
        raise FlowfitError(
            f"{'piv.roi is' if roi else 'The frames are'} {width} × {height} px. "
            f"PIV needs at least {SMALLEST_VIEW} on each side."
        )
    return range(top, top + height), range(left, left + width)


def _in_view(mask: Where | None, plan: Preparation) -> Where | None:
    if mask is None:
        return None
    if np.shape(mask) != plan.shape:
        raise FlowfitError(
            f"The mask has the shape {np.shape(mask)}, but the frames have {plan.shape}. "
            "Give one of their size."
        )
    hidden = np.asarray(mask, bool)[np.ix_(plan.rows, plan.columns)]
    if hidden.all():
        raise FlowfitError("piv.mask hides the whole view. Paint only what to leave out white.")
    return hidden if hidden.any() else None


def _patched(image: Image) -> Image:
    """Return `image` with its mean in the place of NaN, which would spread through every filter."""
    finite = np.isfinite(image)
    if not finite.all():
        image[~finite] = image[finite].mean() if finite.any() else 0
    return image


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

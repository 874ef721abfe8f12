"""The part of each frame that is looked at."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.fields.recording import Frames
from flowfit.imaging.image import Image, Where

SMALLEST_VIEW = 32
"""A view must have at least this many pixels on each side."""


@dataclass(frozen=True)
class View:
    """The `rows` and `columns` that `piv.roi` leaves of frames of `shape`."""

    shape: tuple[int, ...]
    rows: range
    columns: range

    @classmethod
    def of(cls, frames: Frames, roi: tuple[int, ...] | None) -> Self:
        """Return the view of `roi`, its left, top, width and height; of None, the whole frame."""
        shape = np.shape(frames[0])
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
                f"Give at least {SMALLEST_VIEW} on each side."
            )
        return cls(shape, range(top, top + height), range(left, left + width))

    @property
    def size(self) -> tuple[int, int]:
        """Rows and columns of the view."""
        return len(self.rows), len(self.columns)

    def read(self, frames: Frames, index: int) -> Image:
        """Return the view of one frame. Its mean stands in for NaN, which filters would spread."""
        frame = self.cut(np.asarray(frames[index]), f"Frame {index + 1}")
        image = np.array(frame, np.float32, order="C")
        if frame.dtype.kind == "f" and not (finite := np.isfinite(image)).all():
            image[~finite] = image[finite].mean() if finite.any() else 0
        return image

    def masked(self, mask: Where | None) -> Where | None:
        """Return the view of a mask of the frames' size; None if it hides nothing there."""
        if mask is None:
            return None
        hidden = self.cut(np.asarray(mask, bool), "The mask")
        if hidden.all():
            raise FlowfitError("piv.mask hides the whole view. Paint only what to leave out white.")
        return hidden if hidden.any() else None

    def cut(self, image: np.ndarray, name: str) -> np.ndarray:
        """Return the view of an image, which a message would call `name`."""
        if image.shape != self.shape:
            raise FlowfitError(
                f"{name} has the shape {image.shape}, but the first frame has {self.shape}. "
                "Give images of one size."
            )
        return image[self.rows.start : self.rows.stop, self.columns.start : self.columns.stop]


def frames_for(frames: Frames, indices: Iterable[int]) -> Any:
    """Return what a worker needs: of frames in memory only these. It reads any others itself."""
    in_memory = isinstance(frames, np.ndarray | list | tuple)
    return {index: frames[index] for index in indices} if in_memory else frames

"""The masks of a body that moves."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.fields.recording import Frames, Recording
from flowfit.imaging.image import Where
from flowfit.imaging.view import frames_for


@dataclass(frozen=True)
class MovingMask:
    """One of `masks` for each frame, or for each of the pairs that begin at `starts`."""

    masks: Frames
    starts: range | None = None

    @classmethod
    def of(cls, masks: Frames, recording: Recording) -> Self:
        """Return the masks for frames or for pairs, as their number says."""
        frames, pairs = len(recording.frames), len(recording.starts)
        if len(masks) not in (frames, pairs):
            raise FlowfitError(
                f"piv.mask has {len(masks):,} masks, for {frames:,} frames in {pairs:,} pairs. "
                "Give one for each frame, one for each pair, or a single one."
            )
        return cls(masks, None if len(masks) == frames else recording.starts)

    def number(self, frame: int, start: int) -> int:
        """Return which mask a frame has in the pair that begins at `start`."""
        if self.starts is None:
            return frame
        return min(start // self.starts.step, len(self.starts) - 1)

    def at(self, frame: int, start: int) -> Where:
        """Return the mask of a frame in the pair that begins at `start`."""
        return np.asarray(self.masks[self.number(frame, start)], bool)

    def shares(
        self, starts: Iterable[int], rows: np.ndarray, columns: np.ndarray, step: int
    ) -> np.ndarray:
        """Return how much of the cell at each of these `rows` × `columns` each pair's masks cover.

        A pixel is shared linearly between the nodes around it, which are `step` pixels apart. So
        the nodes keep a body's area and its centre to far less than a pixel.
        """
        down, across = (
            np.maximum(step - np.abs(nodes[:, None] - np.arange(size)), 0).astype(np.float32)
            for nodes, size in zip((rows, columns), np.shape(self.masks[0]), strict=True)
        )
        both = (np.add(self.at(k, k), self.at(k + 1, k), dtype=np.float32) for k in starts)
        return np.array([down @ pixels @ across.T for pixels in both]) / (2 * step**4)

    def only(self, starts: Iterable[int]) -> Self:
        """Return what a worker needs for the pairs that begin at `starts`."""
        numbers = [self.number(frame, start) for start in starts for frame in (start, start + 1)]
        return replace(self, masks=frames_for(self.masks, numbers))

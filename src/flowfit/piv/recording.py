"""The frames of a recording, and what is known about when and where they were taken."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from flowfit.fields.errors import FlowfitError

Frames = Sequence[np.ndarray] | np.ndarray


@dataclass(frozen=True)
class Recording:
    """Grey `frames` whose first row is the top one, with their calibration in SI.

    `sequencing` is `pairs` (1-2, 3-4), `consecutive` (1-2, 2-3), or `stacked` for pairs that were
    cut from one image each. A sequence that reads its frames on demand is handed to the workers as
    it is. `identity` is what checkpoints know the frames by, such as their files; by default their
    content.
    """

    frames: Frames
    sequencing: str
    dt: float | None = None
    pixel_size: float | None = None
    field_interval: float | None = None
    notes: str = ""
    identity: object = None

    def __post_init__(self) -> None:
        count = len(self.frames)
        if self.sequencing not in ("pairs", "consecutive", "stacked"):
            raise FlowfitError(
                f"sequencing={self.sequencing} is not known. Give pairs, consecutive or stacked."
            )
        if count < 2:
            raise FlowfitError(f"The recording holds {count} frame(s). PIV needs at least two.")
        if count % 2 and self.sequencing != "consecutive":
            raise FlowfitError(
                f"The recording holds {count:,} frames, but sequencing={self.sequencing} needs an "
                "even number. Remove the unpaired frame, or use sequencing=consecutive."
            )
        for name in ("dt", "pixel_size", "field_interval"):
            value = getattr(self, name)
            if value is not None and not 0 < value < np.inf:
                raise FlowfitError(f"{name}={value} is not a positive number.")

    @property
    def starts(self) -> range:
        """The index of each pair's first frame. The second is the next."""
        return range(0, len(self.frames) - 1, 1 if self.sequencing == "consecutive" else 2)

    def frames_for(self, starts: Sequence[int]) -> Any:
        """Return what a worker can index for the frames of these pairs, and is cheap to send."""
        if isinstance(self.frames, np.ndarray | list | tuple):
            return {k: self.frames[k] for start in starts for k in (start, start + 1)}
        return self.frames


def spread(items: range, count: int) -> list[int]:
    """Return at most `count` of `items`, each from the middle of an equal part."""
    count = min(count, len(items))
    return [items[(2 * k + 1) * len(items) // (2 * count)] for k in range(count)]

"""The frames of a recording, and what is known about when and where they were taken."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flowfit.fields.errors import FlowfitError

Frames = Sequence[np.ndarray] | np.ndarray

SEQUENCINGS = ("pairs", "consecutive", "stacked")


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
        check_choice("sequencing", self.sequencing, SEQUENCINGS)
        pair_starts("The recording", self.sequencing, len(self.frames))
        check_positive(self, "dt", "pixel_size", "field_interval")

    @property
    def starts(self) -> range:
        """The index of each pair's first frame. The second is the next."""
        return pair_starts("The recording", self.sequencing, len(self.frames))


def check_choice(name: str, given: str | None, known: Sequence[str | None]) -> None:
    """Refuse a setting that is none of the `known` values."""
    if given not in known:
        raise FlowfitError(f"{name}={given} is not one of {', '.join(filter(None, known))}.")


def check_positive(settings: object, *names: str) -> None:
    """Refuse any of the named settings that is given and is not a number above zero."""
    for name in names:
        if (value := getattr(settings, name)) is not None and not 0 < value < np.inf:
            raise FlowfitError(f"{name}={value} must be a number above zero.")


def pair_starts(name: str, sequencing: str, frames: int) -> range:
    """Return the first frame of each pair among so many `frames` of the recording `name`."""
    if frames < 2:
        raise FlowfitError(
            f"{name} holds {'one' if frames else 'no'} image, and a pair needs two. Name the "
            "folder as the source, or use sequencing=stacked if frame A lies above frame B."
        )
    if sequencing != "consecutive" and frames % 2:
        raise FlowfitError(
            f"{name} holds {frames:,} images, but sequencing={sequencing} needs an even number. "
            "Remove the unpaired frame, or use sequencing=consecutive."
        )
    return range(0, frames - 1, 1 if sequencing == "consecutive" else 2)


def spread(items: range, count: int) -> list[int]:
    """Return at most `count` of `items`, each from the middle of an equal part."""
    count = min(count, len(items))
    return [items[(2 * k + 1) * len(items) // (2 * count)] for k in range(count)]

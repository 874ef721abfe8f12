"""The settings of the group `piv`."""

from dataclasses import dataclass
from itertools import pairwise

from flowfit.fields.errors import FlowfitError

SMALLEST_WINDOW = 8
"""Pixels. A smaller window holds too few tracers at any seeding."""
LARGEST_WINDOW = 1024
"""Pixels. Finds shifts of 400, more than any light sheet keeps its tracers for."""
MOST_PASSES = 12
"""More than it takes to halve the largest window down to the smallest, with repeats."""


@dataclass(frozen=True)
class PivSettings:
    """How images become vectors. Lengths are in pixels; `conf/base` explains each setting."""

    passes: tuple[int, ...] = (128, 64, 32)
    smallest_window: int = 12
    finest: bool | None = None
    ensemble: bool | None = None
    background: bool = True
    high_pass: int | None = None
    clahe: bool = False
    roi: tuple[int, ...] | None = None
    mask: str | None = None
    max_pairs: int | None = None

    def __post_init__(self) -> None:
        listed = " ".join(map(str, self.passes))
        if not 1 <= len(self.passes) <= MOST_PASSES:
            raise FlowfitError(
                f"piv.passes lists {len(self.passes)} windows. Give 1 to {MOST_PASSES}, "
                "such as 128 64 32."
            )
        for window in self.passes:
            _check_window(f"piv.passes={listed}", window)
        _check_window(f"piv.smallest_window={self.smallest_window}", self.smallest_window)
        if any(later > earlier for earlier, later in pairwise(self.passes)):
            raise FlowfitError(f"piv.passes={listed} grows. List the largest window first.")
        if self.high_pass is not None and not 5 <= self.high_pass <= LARGEST_WINDOW:
            raise FlowfitError(
                f"piv.high_pass={self.high_pass} is not between 5 and {LARGEST_WINDOW} px. "
                "Give about four times the tracers' diameter, or leave it out."
            )
        if self.roi is not None and (len(self.roi) != 4 or min(self.roi) < 0):
            raise FlowfitError(
                f"piv.roi={' '.join(map(str, self.roi))} is not a rectangle. "
                "Give its left, top, width and height in pixels, such as 0 28 256 256."
            )
        if self.max_pairs is not None and self.max_pairs < 1:
            raise FlowfitError(f"piv.max_pairs={self.max_pairs} leaves no pair. Give 1 or more.")


def _check_window(setting: str, window: int) -> None:
    if window % 4 or not SMALLEST_WINDOW <= window <= LARGEST_WINDOW:
        raise FlowfitError(
            f"{setting} holds a window of {window} px. "
            f"Give multiples of 4 from {SMALLEST_WINDOW} to {LARGEST_WINDOW}."
        )

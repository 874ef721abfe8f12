"""The settings of the group `piv`."""

from dataclasses import dataclass
from itertools import pairwise
from math import inf
from typing import Literal

from flowfit.fields.errors import FlowfitError
from flowfit.fields.ranges import check_ranges

SMALLEST_WINDOW = 8
"""A window of fewer pixels on a side holds too few tracers at any seeding."""
LARGEST_WINDOW = 1024
"""A window of this side finds shifts of 400 px, more than a light sheet keeps its tracers for."""
NARROWEST_FILTER = 5
"""A high-pass filter of fewer pixels removes the tracers too."""
MOST_PASSES = 12
"""This many passes can halve the largest window down to the smallest, with repeats."""


@dataclass(frozen=True)
class PivSettings:
    """How images become vectors. Lengths are in pixels; `conf/base` explains each setting."""

    passes: tuple[int, ...] = (128, 64, 32)
    smallest_window: int = 12
    finest: bool | None = None
    denoise: bool | None = None
    ensemble: bool | None = None
    background: bool = True
    high_pass: int | None = None
    clahe: bool = False
    roi: tuple[int, ...] | None = None
    mask: str | None = None
    max_pairs: int | None = None
    jumps: Literal["camera", "flow"] | None = None

    @property
    def denoised(self) -> bool:
        """Whether to denoise single pairs. Unasked, the `finest` vectors keep their noise."""
        return not self.finest if self.denoise is None else self.denoise

    def __post_init__(self) -> None:
        windows = (SMALLEST_WINDOW, LARGEST_WINDOW)
        check_ranges(self, "piv", passes=windows, smallest_window=windows, max_pairs=(1, inf))
        check_ranges(self, "piv", high_pass=(NARROWEST_FILTER, LARGEST_WINDOW), roi=(0, inf))
        if not 1 <= len(self.passes) <= MOST_PASSES:
            raise FlowfitError(
                f"piv.passes lists {len(self.passes)} windows. Give 1 to {MOST_PASSES}, "
                "such as 128 64 32."
            )
        passes = f"piv.passes={' '.join(map(str, self.passes))}"
        if any(window % 4 for window in self.passes):
            raise FlowfitError(f"{passes} cannot be cut into 4 × 4 cells. Give multiples of 4.")
        if any(later > earlier for earlier, later in pairwise(self.passes)):
            raise FlowfitError(f"{passes} grows. List the largest window first.")
        if self.jumps not in (None, "camera", "flow"):
            raise FlowfitError(f"piv.jumps={self.jumps} is neither camera nor flow.")
        if self.roi is not None and len(self.roi) != 4:
            raise FlowfitError(
                f"piv.roi={' '.join(map(str, self.roi))} is not a rectangle. "
                "Give its left, top, width and height in pixels, such as 0 28 256 256."
            )

"""What the headers of one image file tell, and its pixels as grey levels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[Any]

LUMINANCE = np.array([0.299, 0.587, 0.114], np.float32)
"""Weights of red, green and blue, from ITU-R BT.601."""


@dataclass(frozen=True)
class Stack:
    """The frames of one file. `pages` are whatever its format's `read` finds each frame by."""

    shape: tuple[int, int]
    pages: tuple[int, ...] = (0,)
    times: tuple[float, ...] | None = None
    pixel_size: float | None = None


def grey(pixels: Image) -> Image:
    """Return rows x columns at full depth from grey or colour pixels, with or without alpha."""
    if pixels.ndim == 3:
        pixels = pixels[..., :3] @ LUMINANCE if pixels.shape[2] >= 3 else pixels[..., 0]
    return np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("="))

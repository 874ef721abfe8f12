"""The pixels of image files of any format, read when they are asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import overload

import numpy as np
from numpy.typing import NDArray

from flowfit.fields.errors import FlowfitError
from flowfit.formats import listing
from flowfit.formats.faults import reading
from flowfit.formats.images import nikon, still, tiff, video
from flowfit.formats.images.stack import Image, Stack
from flowfit.formats.settings import FrameChoice

Place = tuple[str, int, int | None]
"""Where a frame is: its file, its page there, and which half of a stacked image it is."""


@dataclass(frozen=True)
class FileFrames(Sequence[Image]):
    """Grey frames at full depth, top row first. It holds no pixels, so workers can be sent it."""

    places: tuple[Place, ...]

    def __len__(self) -> int:
        return len(self.places)

    @overload
    def __getitem__(self, index: int) -> Image: ...
    @overload
    def __getitem__(self, index: slice) -> FileFrames: ...
    def __getitem__(self, index: int | slice) -> Image | FileFrames:
        if isinstance(index, slice):
            return replace(self, places=self.places[index])
        name, page, half = self.places[index]
        pixels = _read(Path(name), page)
        return pixels if half is None else np.split(pixels, 2)[half]


def scan(path: Path, choice: FrameChoice) -> Stack:
    """Return what the headers of an image file tell."""
    with reading(path, _format(path).KIND):
        stack: Stack = _format(path).scan(path, choice)
    return stack


def read_mask(path: str | Path, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    """Return where a mask image is bright: above half of its brightest pixel."""
    path = Path(path).expanduser()
    stack = scan(path, FrameChoice())
    way_out = "Give a black image of their size, white where there is no flow."
    if stack.shape != tuple(shape):
        raise FlowfitError(
            f"The mask {path.name} is {stack.shape[1]} × {stack.shape[0]} px, but the frames are "
            f"{shape[1]} × {shape[0]}. {way_out}"
        )
    pixels = _read(path, stack.pages[0])
    if pixels.min() == pixels.max():
        raise FlowfitError(
            f"The mask {path.name} is of one colour, so it marks no part of the frames; "
            f"transparency does not count. {way_out}"
        )
    return np.asarray(pixels > pixels.max() / 2)


def _format(path: Path) -> ModuleType:
    for suffixes, module in ((listing.TIFF, tiff), (listing.VIDEO, video), (listing.ND2, nikon)):
        if path.suffix.lower() in suffixes:
            return module
    return still


def _read(path: Path, page: int) -> Image:
    with reading(path, _format(path).KIND):
        pixels: Image = _format(path).read(path, page)
    return pixels

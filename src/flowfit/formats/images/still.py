"""PNG, BMP, JPEG and PGM: one frame to a file."""

import os
import warnings
from pathlib import Path

import imagecodecs
import numpy as np
import PIL.Image
from PIL.ImageFile import ImageFile

from flowfit.fields.errors import FlowfitError
from flowfit.formats.images.stack import Image, Stack, grey
from flowfit.formats.limits import MAX_PIXELS, check_pixels
from flowfit.formats.settings import FrameChoice

KIND = "an image"
ENDINGS = {"PNG": b"IEND\xaeB`\x82", "JPEG": b"\xff\xd9"}


def scan(path: Path, choice: FrameChoice) -> Stack:
    """Return the frame's size. Only a file that does not end as it should is decoded to see why."""
    with _open(path) as image:
        check_pixels(path.name, image.height, image.width)
        if not _looks_whole(path, image):
            read(path, 0)
        return Stack((image.height, image.width))


def read(path: Path, page: int) -> Image:
    """Return the frame."""
    with _open(path) as image:
        if image.format == "PNG":  # Pillow would cut 16-bit colour to 8 bits.
            return grey(imagecodecs.png_decode(path.read_bytes()))
        codec, _, offset, arguments = image.tile[0]
        if codec == "ppm" and isinstance(arguments, tuple):
            # Pillow would rescale a 12-bit PGM, one pixel at a time.
            shape = (image.height, image.width, len(image.getbands()))
            depth = ">u2" if arguments[-1] > np.iinfo(np.uint8).max else "u1"
            return grey(np.fromfile(path, depth, np.prod(shape), offset=offset).reshape(shape))
        indexed = image.mode in ("P", "PA", "CMYK", "YCbCr")
        return grey(np.array(image.convert("RGB") if indexed else image))


def _open(path: Path) -> ImageFile:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", PIL.Image.DecompressionBombWarning)
        try:
            return PIL.Image.open(path, formats=("PNG", "BMP", "JPEG", "PPM", "TIFF"))
        except PIL.Image.DecompressionBombError as error:
            raise FlowfitError(
                f"{path.name} is above the limit of {MAX_PIXELS:,} pixels. Crop or bin the images."
            ) from error


def _looks_whole(path: Path, image: ImageFile) -> bool:
    """Say whether the file has its format's ending, or else room for uncompressed pixels."""
    if ending := ENDINGS.get(image.format or ""):
        with path.open("rb") as file:
            file.seek(-len(ending), os.SEEK_END)
            return file.read() == ending
    depth = len(image.getbands()) * (2 if image.mode.startswith("I") else 1)
    return path.stat().st_size >= image.tile[0][2] + image.width * image.height * depth

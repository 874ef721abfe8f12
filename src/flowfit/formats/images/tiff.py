"""TIFF, with any number of pages. Its resolution tag is a printer's, and is never read."""

import logging
from pathlib import Path

import numpy as np
from tifffile import PHOTOMETRIC, TIFF, TiffFile, TiffPage

from flowfit.fields.errors import FlowfitError
from flowfit.formats.faults import cut_off
from flowfit.formats.images.stack import Image, Stack, grey
from flowfit.formats.limits import check_frames, check_pixels
from flowfit.formats.settings import FrameChoice

KIND = "a TIFF image"

# tifffile logs what it finds wrong and carries on; here the same faults are errors.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


def scan(path: Path, choice: FrameChoice) -> Stack:
    """Return the pages by their offsets, so that a late one is found as quickly as the first."""
    with TiffFile(path) as tiff:
        check_frames(path.name, len(tiff.pages))
        _check_chain(path, tiff)
        _check_one_axis(path, tiff)
        shapes = []
        offsets: list[int] = []
        for page in (frame.aspage() for frame in tiff.pages):
            if page.is_reduced and offsets:  # A thumbnail.
                continue
            check_pixels(path.name, page.imagelength, page.imagewidth)
            ends = map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))
            if max(ends) > tiff.filehandle.size:
                raise cut_off(path, f"page {len(offsets) + 1} ends after the file does")
            shapes.append((page.imagelength, page.imagewidth))
            offsets.append(page.offset)
        if len(sizes := dict.fromkeys(shapes)) > 1:
            raise FlowfitError(
                f"{path.name} holds pages of different sizes: "
                f"{' and '.join(f'{w} × {h}' for h, w in sizes)} px. Save the frames alone."
            )
        return Stack(shapes[0], _unlisted_pages(path, tiff, len(offsets)) or tuple(offsets))


def read(path: Path, page: int) -> Image:
    """Return the frame whose directory is at the offset `page`, or whose pixels are at `-page`."""
    with TiffFile(path) as tiff:
        tiff.filehandle.seek(abs(page))
        if page < 0:
            frame = tiff.pages.first
            depth = tiff.byteorder + np.dtype(frame.dtype).char
            pixels = tiff.filehandle.read_array(depth, frame.size).reshape(frame.shape)
        else:
            frame = TiffPage(tiff, index=0)
            pixels = frame.asarray(maxworkers=1)
        if frame.axes.startswith("S"):
            pixels = np.moveaxis(pixels, 0, -1)
        if frame.photometric == PHOTOMETRIC.PALETTE and frame.colormap is not None:
            return np.take(grey(frame.colormap.T[None])[0] / 257, pixels)  # The map is 16-bit.
        if frame.photometric == PHOTOMETRIC.MINISWHITE and pixels.dtype.kind in "ub":
            pixels = ~pixels if pixels.dtype == bool else 2**frame.bitspersample - 1 - pixels
        return grey(pixels)


def _check_chain(path: Path, tiff: TiffFile) -> None:
    """The last page points nowhere; otherwise the pages after it are lost."""
    if len(tiff.pages):
        tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if not len(tiff.pages) or any(tiff.filehandle.read(tiff.tiff.offsetsize)):
        raise cut_off(path, f"it ends after {len(tiff.pages)} pages and announces more")


def _check_one_axis(path: Path, tiff: TiffFile) -> None:
    """A hyperstack interleaves channels or heights with time."""
    if not (tiff.is_imagej or tiff.is_ome):
        return
    sizes = zip(tiff.series[0].axes, tiff.series[0].shape, strict=True)
    axes = {TIFF.AXES_NAMES[code]: n for code, n in sizes if code not in "YXS" and n > 1}
    if len(axes) > 1:
        raise FlowfitError(
            f"{path.name} is a hyperstack ({', '.join(f'{a}: {n}' for a, n in axes.items())}). "
            "Save one channel at one height, for example with Image > Duplicate in Fiji."
        )


def _unlisted_pages(path: Path, tiff: TiffFile, listed: int) -> tuple[int, ...]:
    """ImageJ lists only the first page of a stack above 4 GB; the others' pixels follow it."""
    count = int((tiff.imagej_metadata or {}).get("images", 1))
    if count <= listed or listed > 1:
        return ()
    check_frames(path.name, count)
    first = tiff.pages.first
    if first.dataoffsets[0] + count * first.nbytes > tiff.filehandle.size:
        raise cut_off(path, f"it is too short for its {count:,} frames")
    return tuple(-(first.dataoffsets[0] + i * first.nbytes) for i in range(count))

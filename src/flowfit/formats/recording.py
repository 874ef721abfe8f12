"""Image files to a recording: frames that are read when asked for, and their pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import overload

import numpy as np
from numpy.typing import NDArray

from flowfit.fields.errors import FlowfitError
from flowfit.formats import listing, nikon, still, tiff, video
from flowfit.formats.faults import listed, reading
from flowfit.formats.foreign import refuse_foreign
from flowfit.formats.limits import check_frames
from flowfit.formats.pairing import Pairs, index_pairs, intervals, order_files, settle_sequencing
from flowfit.formats.settings import AGREEMENT, FrameChoice, check_sequencing, settle
from flowfit.formats.stack import Image, Stack

NO_CHOICE = FrameChoice()


@dataclass(frozen=True)
class Frames(Sequence[Image]):
    """Grey frames at full depth, top row first. It holds no pixels, so workers can be sent it."""

    places: tuple[tuple[str, int, int | None], ...]
    """For each frame: its file, its page there, and which half of a stacked image it is."""

    def __len__(self) -> int:
        return len(self.places)

    @overload
    def __getitem__(self, index: int) -> Image: ...
    @overload
    def __getitem__(self, index: slice) -> "Frames": ...
    def __getitem__(self, index: int | slice) -> "Image | Frames":
        if isinstance(index, slice):
            return replace(self, places=self.places[index])
        name, page, half = self.places[index]
        pixels = _read(Path(name), page)
        return pixels if half is None else np.split(pixels, 2)[half]


@dataclass(frozen=True)
class Calibration:
    """Scale and times in SI, None where neither a setting nor the file gives them."""

    pixel_size: float | None
    dt: float | None
    field_interval: float | None
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Recording:
    """Frames and their pairs. `pixel_size`, `dt` and `field_interval` are the file's own."""

    frames: Sequence[Image]
    pairs: Pairs
    sequencing: str
    shape: tuple[int, int]
    pixel_size: float | None = None
    dt: float | None = None
    field_interval: float | None = None
    notes: tuple[str, ...] = ()
    files: tuple[Path, ...] = ()

    def calibration(
        self,
        pixel_size: float | None = None,
        dt: float | None = None,
        field_interval: float | None = None,
    ) -> Calibration:
        """Return the calibration, in which a given setting wins over the file."""
        notes: list[str] = []
        pixel_size = settle("pixel_size", "m", pixel_size, self.pixel_size, notes)
        dt = settle("dt", "s", dt, self.dt, notes)
        if self.sequencing == "consecutive":
            if field_interval and dt and abs(field_interval / dt - 1) > AGREEMENT:
                notes.append(
                    f"field_interval={field_interval:.6g} s was used, although consecutive frames "
                    f"give fields that are dt={dt:.6g} s apart."
                )
            field_interval = field_interval or dt
        else:
            field_interval = settle(
                "field_interval", "s", field_interval, self.field_interval, notes
            )
        return Calibration(pixel_size, dt, field_interval, tuple(notes))


def open_recording(
    files: Sequence[Path], sequencing: str | None = None, choice: FrameChoice = NO_CHOICE
) -> Recording:
    """Return the recording in `files`, having checked all that the files' headers can show."""
    check_sequencing(sequencing)
    notes: list[str] = []
    images, named_ab = order_files(_images(files, notes), sequencing, notes)
    name = images[0].name if len(images) == 1 else str(images[0].parent)
    stacks = _scan_all(name, images, choice)
    places: list[tuple[str, int, int | None]] = [
        (file, page, None)
        for file, stack in zip(map(str, images), stacks, strict=True)
        for page in stack.pages
    ]
    evidence = _evidence_of_pairs(images, stacks, named_ab=named_ab)
    sequencing = settle_sequencing(name, sequencing, evidence, len(places), notes)
    rows, columns = stacks[0].shape
    if sequencing == "stacked":
        if rows % 2:
            raise FlowfitError(
                f"{images[0].name} is {rows} px high, but sequencing=stacked needs two equal "
                "halves. Crop any banner off, or use another sequencing."
            )
        rows, places = rows // 2, [(file, page, h) for file, page, _ in places for h in (0, 1)]
    pairs = index_pairs(name, sequencing, len(places))
    times = stacks[0].times if len(stacks) == 1 and sequencing != "stacked" else None
    dt, field_interval = intervals(name, times, pairs) if times else (None, None)
    frames = Frames(tuple(places))
    span = images[0].name + (f" to {images[-1].name}" if len(images) > 1 else "")
    notes.insert(
        0,
        f"Read {len(frames):,} frames of {columns} x {rows} px ({frames[0].dtype}) from {span}: "
        f"{len(pairs):,} pair{'s' * (len(pairs) != 1)}.",
    )
    calibration = (stacks[0].pixel_size, dt, field_interval)
    return Recording(
        frames, pairs, sequencing, (rows, columns), *calibration, tuple(notes), tuple(images)
    )


def read_mask(path: str | Path, shape: tuple[int, int]) -> NDArray[np.bool_]:
    """Return where a mask image is bright: above half of its brightest pixel."""
    path = Path(path).expanduser()
    stack = _scan(path, NO_CHOICE)
    if stack.shape != tuple(shape):
        raise FlowfitError(
            f"The mask {path.name} is {stack.shape[1]} x {stack.shape[0]} px, but the frames are "
            f"{shape[1]} x {shape[0]}. Give a black image of their size, white where there is "
            "no flow."
        )
    pixels = _read(path, stack.pages[0])
    return np.asarray(pixels > pixels.max() / 2)


def _images(files: Sequence[Path], notes: list[str]) -> list[Path]:
    images = [path for path in files if listing.is_image(path)]
    if not images:
        refuse_foreign(files)
        raise FlowfitError(
            f"There is no image among {listed(files)}. Images are TIFF, PNG, BMP, JPEG, PGM, ND2 "
            "or video; vector files and CFD exports go to --pipeline=viscosity."
        )
    if others := [path for path in files if not listing.is_image(path)]:
        notes.append(f"Not images, and not used: {listed(others)}.")
    return images


def _scan_all(name: str, images: list[Path], choice: FrameChoice) -> list[Stack]:
    check_frames(name, len(images))
    if len(images) > 1 and _format(images[0]) in (video, nikon):
        first = _scan(images[0], choice)
        if len(first.pages) > 2:
            raise FlowfitError(
                f"{name} holds {len(images)} recordings: {listed(images)}. Name one as the source."
            )
    stacks, frames = [], 0
    for path in images:
        stacks.append(stack := _scan(path, choice))
        check_frames(name, frames := frames + len(stack.pages))
        if stack.shape != (shape := stacks[0].shape):
            raise FlowfitError(
                f"The frames are of two sizes: {images[0].name} is {shape[1]} x {shape[0]} px and "
                f"{path.name} is {stack.shape[1]} x {stack.shape[0]}. Remove the odd ones, or "
                "choose one recording with a glob as the source."
            )
    return stacks


def _evidence_of_pairs(images: list[Path], stacks: list[Stack], *, named_ab: bool) -> str | None:
    counts = [len(stack.pages) for stack in stacks]
    if named_ab and max(counts) > 1:
        raise FlowfitError(
            f"{images[0].name} and {images[1].name} are named as frames A and B, but hold "
            "several frames each. Name one as the source, or save one frame to a file."
        )
    if max(counts) == 2 and 1 in counts:
        raise FlowfitError(
            f"{images[counts.index(1)].name} holds one page, but {images[counts.index(2)].name} "
            "holds a pair. Copy it again, or remove it."
        )
    if named_ab:
        return "the files are named A and B"
    return "each file holds two frames" if set(counts) == {2} else None


def _format(path: Path) -> ModuleType:
    for suffixes, module in ((listing.TIFF, tiff), (listing.VIDEO, video), (listing.ND2, nikon)):
        if path.suffix.lower() in suffixes:
            return module
    return still


def _scan(path: Path, choice: FrameChoice) -> Stack:
    with reading(path, _format(path).KIND):
        stack: Stack = _format(path).scan(path, choice)
    return stack


def _read(path: Path, page: int) -> Image:
    with reading(path, _format(path).KIND):
        pixels: Image = _format(path).read(path, page)
    return pixels

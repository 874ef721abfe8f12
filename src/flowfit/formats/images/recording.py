"""Image files to a recording: which are its frames, how they pair up, and their calibration."""

from collections.abc import Sequence
from pathlib import Path

from flowfit.fields.errors import FlowfitError
from flowfit.fields.recording import SEQUENCINGS, Recording, check_choice, pair_starts
from flowfit.formats import listing
from flowfit.formats.faults import listed
from flowfit.formats.foreign import refuse_foreign
from flowfit.formats.images.frames import FileFrames, Place, scan
from flowfit.formats.images.pairing import intervals, order_files, settle_sequencing
from flowfit.formats.images.stack import Stack
from flowfit.formats.limits import check_frames
from flowfit.formats.settings import AGREEMENT, FRAME_ORDERS, FrameChoice, settle

NO_CHOICE = FrameChoice()


def open_recording(
    files: Sequence[Path],
    sequencing: str | None = None,
    dt: float | None = None,
    pixel_size: float | None = None,
    field_interval: float | None = None,
    choice: FrameChoice = NO_CHOICE,
    frame_order: str | None = None,
    unless_paired: str | None = None,
) -> Recording:
    """Return the recording in `files`, having checked all that the files' headers can show.

    The calibration is in SI. What is not given is taken from the file, if that states it.
    `unless_paired` is the sequencing where none is given and nothing shows pairs.
    """
    check_choice("sequencing", sequencing, (None, *SEQUENCINGS))
    check_choice("frame_order", frame_order, (None, *FRAME_ORDERS))
    notes: list[str] = []
    images, named_ab = order_files(_images(files, notes), sequencing, notes, frame_order)
    name = images[0].name if len(images) == 1 else str(images[0].parent)
    stacks = _scan_all(name, images, choice)
    evidence = _evidence_of_pairs(images, stacks, named_ab=named_ab)
    pages = sum(len(stack.pages) for stack in stacks)
    given = sequencing or (None if evidence else unless_paired)
    sequencing = settle_sequencing(name, given, evidence, pages, notes)
    frames = FileFrames(_places(images, stacks, stacked=sequencing == "stacked"))
    starts = pair_starts(name, sequencing, len(frames))

    times = stacks[0].times if len(stacks) == 1 and sequencing != "stacked" else None
    within, between = intervals(name, times, starts) if times else (None, None)
    pixel_size = settle("pixel_size", "m", pixel_size, stacks[0].pixel_size, notes)
    dt = settle("dt", "s", dt, within, notes)
    if sequencing != "consecutive":
        field_interval = settle("field_interval", "s", field_interval, between, notes)
    elif field_interval and dt and abs(field_interval / dt - 1) > AGREEMENT:
        notes.append(
            f"field_interval={field_interval:.6g} s was used, although consecutive frames "
            f"give fields that are dt={dt:.6g} s apart."
        )

    rows, columns = frames[0].shape
    span = " to ".join(dict.fromkeys((images[0].name, images[-1].name)))
    read = (
        f"Read {len(frames):,} frames of {columns} × {rows} px from {span}: "
        f"{len(starts):,} pair{'s' * (len(starts) != 1)}."
    )
    calibration = dt, pixel_size, field_interval
    return Recording(frames, sequencing, *calibration, "\n".join([read, *notes]), (images, choice))


def _places(images: list[Path], stacks: list[Stack], *, stacked: bool) -> tuple[Place, ...]:
    if stacked and (rows := stacks[0].shape[0]) % 2:
        raise FlowfitError(
            f"{images[0].name} is {rows} px high, but sequencing=stacked needs two equal "
            "halves. Crop any banner off, or use another sequencing."
        )
    return tuple(
        (file, page, half)
        for file, stack in zip(map(str, images), stacks, strict=True)
        for page in stack.pages
        for half in ((0, 1) if stacked else (None,))
    )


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
    are_films = len(images) > 1 and images[0].suffix.lower() in listing.VIDEO + listing.ND2
    if are_films and len(scan(images[0], choice).pages) > 2:
        raise FlowfitError(
            f"{name} holds {len(images)} recordings: {listed(images)}. Name one as the source."
        )
    stacks, frames = [], 0
    for path in images:
        stacks.append(stack := scan(path, choice))
        check_frames(name, frames := frames + len(stack.pages))
        if stack.shape != (shape := stacks[0].shape):
            raise FlowfitError(
                f"The frames are of two sizes: {images[0].name} is {shape[1]} × {shape[0]} px and "
                f"{path.name} is {stack.shape[1]} × {stack.shape[0]}. Remove the odd ones, or "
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

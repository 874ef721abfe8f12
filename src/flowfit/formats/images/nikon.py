"""Nikon ND2, the one image format whose pixel size and times are believed."""

from pathlib import Path
from typing import Any

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.formats.faults import cut_off, import_extra, listed
from flowfit.formats.images.stack import Image, Stack, grey
from flowfit.formats.limits import check_frames, check_pixels
from flowfit.formats.settings import FrameChoice

KIND = "an ND2 file"


def scan(path: Path, choice: FrameChoice) -> Stack:
    """Return the time series of the chosen channel, height and stage position."""
    with import_extra("nd2", "nd2", path).ND2File(path) as file:
        sizes = file.sizes
        check_pixels(path.name, sizes["Y"], sizes["X"])
        check_frames(path.name, sizes.get("T", 1))
        channels = file.metadata.channels or []
        names = [entry.channel.name for entry in channels]
        channel = _choose(path, "channel", choice.channel, sizes.get("C", 1), names)
        chosen = {
            "Z": _choose(path, "height", choice.height, sizes.get("Z", 1), []),
            "P": _choose(path, "position", choice.position, sizes.get("P", 1), []),
        }
        indices = [
            index
            for index, loops in enumerate(file.loop_indices)
            if all(loops.get(axis, 0) == wanted for axis, wanted in chosen.items())
        ]
        if indices[-1] >= (stored := file.attributes.sequenceCount):
            raise cut_off(path, f"it holds {stored:,} of {len(file.loop_indices):,} frames")
        # An uncalibrated file reports 1 µm.
        calibrated = channels and channels[channel].volume.axesCalibrated[0]
        return Stack(
            (sizes["Y"], sizes["X"]),
            tuple(index * sizes.get("C", 1) + channel for index in indices),
            _times(file, indices),
            file.voxel_size().x * 1e-6 if calibrated else None,
        )


def read(path: Path, page: int) -> Image:
    """Return a frame; `page` counts through the channels of each stored frame."""
    with import_extra("nd2", "nd2", path).ND2File(path) as file:
        channels = file.sizes.get("C", 1)
        pixels = file.read_frame(page // channels)
        # A copy, because the pixels are mapped from a file that is about to close.
        return grey(np.array(pixels[page % channels] if channels > 1 else pixels))


def _choose(path: Path, axis: str, given: int | str | None, count: int, names: list[str]) -> int:
    if given is None and count == 1:
        return 0
    known = {str(n + 1): n for n in range(count)} | {name: n for n, name in enumerate(names)}
    if str(given) in known:
        return known[str(given)]
    problem = "none is chosen" if given is None else f"{given} is not one of them"
    raise FlowfitError(
        f"{path.name} holds {count} {axis}s{f' ({listed(names)})' if names else ''}, and "
        f"{problem}. Set nd2.{axis} to a number from 1 to {count}."
    )


def _times(file: Any, indices: list[int]) -> tuple[float, ...] | None:
    if file.is_legacy:
        return None
    times = [file.frame_metadata(i).channels[0].time.relativeTimeMs * 1e-3 for i in indices]
    return tuple(times) if times[-1] > times[0] else None

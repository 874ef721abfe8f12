"""Video, through PyAV. Its frame rate is that of playback, and never calibrates."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.formats.faults import cut_off, import_extra
from flowfit.formats.images.stack import Image, Stack, grey
from flowfit.formats.limits import check_frames, check_pixels
from flowfit.formats.numbering import GAP
from flowfit.formats.settings import FrameChoice

KIND = "a video"
CONTAINERS = "avi,mov,matroska,mpeg,mpegts,asf"
"""The only containers that FFmpeg may open, so that a playlist cannot lead it to other files."""

SEEK_BEYOND = 30
"""Seek to a key frame, and do not decode on, when the wanted frame is this many ahead."""


@dataclass
class _Cursor:
    """A video that stays open between reads, since most frames need those before them."""

    identity: tuple[Path, int]
    container: Any
    stamps: list[int] | None
    frames: Iterator[Any]
    next_page: int = 0


_open_video = threading.local()


def scan(path: Path, choice: FrameChoice) -> Stack:
    """Count the frames, decoding only the first."""
    with _open(path) as container:
        stream = container.streams.video[0]
        check_pixels(path.name, stream.cctx.height, stream.cctx.width)
        check_frames(path.name, stream.frames)
        if (aspect := stream.sample_aspect_ratio) not in (None, 0, 1):
            raise FlowfitError(
                f"The pixels of {path.name} are {float(aspect):.3g} times as wide as high, so no "
                "one pixel_size fits them. Resample it to square pixels, as with: ffmpeg -i "
                f"{path.name} -vf scale=iw*sar:ih,setsar=1 -c:v ffv1 square.mkv"
            )
        packets = _packets(path, container)
        shown = [stamp for stamp, discarded in packets if not discarded]
        steps = np.diff(sorted(stamp for stamp in shown if stamp is not None))
        step = float(np.median(steps)) if len(steps) else 0.0
        # Stamps are whole ticks, which may be coarse beside the frame period.
        late = np.flatnonzero(steps > max(GAP * step, step + (container.format.name != "avi")))
        if len(late) and _has_stamps(container, shown):
            raise FlowfitError(
                f"{path.name} has a gap after frame {late[0] + 1}: frames were dropped, or its "
                "rate varies. Use an unbroken part, recorded at a constant rate."
            )
        stated = stream.frames
        if not stated and step and len(container.streams) == 1 and container.duration:
            stated = int(container.duration / 1e6 / float(np.mean(steps) * stream.time_base)) - 2
        if len(packets) < stated:
            raise cut_off(path, f"it holds {len(packets):,} of about {stated:,} frames")
    height, width = read(path, 0).shape
    return Stack((height, width), tuple(range(len(shown))))


def read(path: Path, page: int) -> Image:
    """Return the frame numbered `page` from 0, turned as a player shows it."""
    cursor = _cursor(path, page)
    _open_video.cursor = None  # Not to be met again if decoding fails.
    if cursor.stamps is None:
        frame = next(f for i, f in enumerate(cursor.frames, cursor.next_page) if i == page)
    else:
        stamp = cursor.stamps[page]
        if not 0 <= page - cursor.next_page < SEEK_BEYOND:
            cursor.container.seek(stamp, stream=cursor.container.streams.video[0])
            cursor.frames = cursor.container.decode(video=0)
        frame = next(f for f in cursor.frames if f.pts == stamp)
    cursor.next_page, _open_video.cursor = page + 1, cursor
    deep = frame.format.components[0].bits > 8
    pixels = frame.to_ndarray(format="gray16le" if deep else "gray")
    return grey(np.rot90(pixels, round(frame.rotation / 90)))


def _open(path: Path) -> Any:
    av = import_extra("av", "video", path)
    return av.open(str(path), container_options={"format_whitelist": CONTAINERS})


def _packets(path: Path, container: Any) -> list[tuple[Any, bool]]:
    """Return each frame's time stamp, and whether an edit has cut it out."""
    packets: list[tuple[Any, bool]] = []
    for packet in container.demux(video=0):
        if packet.is_corrupt:
            raise cut_off(path, f"frame {len(packets) + 1} is incomplete")
        if packet.size:
            packets.append((packet.pts, packet.is_discard))
            check_frames(path.name, len(packets))
    return packets


def _has_stamps(container: Any, stamps: list[int | None]) -> bool:
    """Say whether frames can be found by their stamps, rather than by counting from the start."""
    unordered = container.format.name in ("avi", "asf")  # They store no order of presentation.
    reordered = unordered and container.streams.video[0].cctx.has_b_frames
    return not (reordered or None in stamps or container.format.name.startswith("mpeg"))


def _cursor(path: Path, page: int) -> _Cursor:
    identity = (path, path.stat().st_mtime_ns)
    cursor: _Cursor | None = getattr(_open_video, "cursor", None)
    if cursor and cursor.identity == identity and (cursor.stamps or page >= cursor.next_page):
        return cursor
    if cursor:
        cursor.container.close()
    _open_video.cursor = None
    with _open(path) as container:
        shown = [stamp for stamp, discarded in _packets(path, container) if not discarded]
        stamps = sorted(shown) if _has_stamps(container, shown) else None
    container = _open(path)
    return _Cursor(identity, container, stamps, container.decode(video=0))

"""`piv.mask`: one image, or one for each frame or pair."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.fields.recording import Frames
from flowfit.formats.images.frames import FileFrames, read_mask, scan
from flowfit.formats.images.pairing import order_files
from flowfit.formats.listing import is_image, list_source
from flowfit.formats.settings import FrameChoice


@dataclass(frozen=True)
class MaskFiles(Sequence[np.ndarray]):
    """Masks that are read when they are asked for. Checkpoints know them by their `files`."""

    files: tuple[Path, ...]
    images: FileFrames

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: Any) -> Any:
        pixels = self.images[index]
        return pixels > pixels.max() / 2  # A black one hides nothing: the body is out of view.


def read_masks(
    source: str | Path, shape: tuple[int, ...], frame_order: str | None = None
) -> Frames:
    """Return the one mask in a file, folder or glob, or the sequence of its several masks."""
    try:
        files = [path for path in list_source(source) if is_image(path)]
    except FlowfitError as error:
        raise FlowfitError(str(error).replace("source=", "piv.mask=", 1)) from error
    if not files:
        raise FlowfitError(f"piv.mask={source} holds no image. Give TIFF, PNG or BMP files.")
    files, _ = order_files(files, None, [], frame_order or "ascending")
    stacks = {path: scan(path, FrameChoice()) for path in files}
    places = [(str(path), page, None) for path, stack in stacks.items() for page in stack.pages]
    odd = [path for path, stack in stacks.items() if stack.shape != tuple(shape)]
    if odd or len(places) == 1:
        return read_mask((odd or files)[0], shape)  # It refuses one of another size.
    return MaskFiles(tuple(files), FileFrames(tuple(places)))

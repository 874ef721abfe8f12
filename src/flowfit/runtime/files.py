"""Files that appear whole or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL = ".partial-"
"""The name of a file that is still being written begins with this."""


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path for a file or folder, which takes the place of `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL}{os.getpid()}-{path.name}")
    try:
        yield partial
        if partial.is_dir():
            remove(path)
        else:
            # Else a power cut could leave the new name on a file whose bytes never arrived.
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        remove(partial)


def require_room(folder: Path, size: float) -> None:
    """Raise what a full disk raises, unless `size` bytes fit in `folder` with a tenth to spare."""
    if shutil.disk_usage(folder).free < 1.1 * size:
        raise OSError(errno.ENOSPC, "No space left on device", str(folder))


def remove(path: Path) -> None:
    """Delete a file or a folder, if it exists."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)

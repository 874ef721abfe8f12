"""Files that appear whole or not at all."""

import errno
import filecmp
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

PARTIAL = ".partial-"
"""The name of a file that is still being written begins with this."""

_FORMULA = re.compile(r"\s*(=|@|[-+](?![\d.]+(e[-+]?\d+)?$))")


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a path for a file or folder, which takes the place of `path` if the block succeeds.

    Files that are in a folder already stay, and one of the same name gets the new one beside it.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{PARTIAL}{os.getpid()}-{path.name}")
    try:
        yield partial
        if partial.is_dir() and path.exists():
            _merge(partial, path)
            return
        if partial.is_file():
            # Else a power cut could leave the new name on a file whose bytes never arrived.
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        remove(partial)


def _merge(new: Path, folder: Path) -> None:
    for file in [file for file in new.rglob("*") if file.is_file()]:
        place = folder / file.relative_to(new)
        if not (place.is_file() and filecmp.cmp(file, place, shallow=False)):
            place.parent.mkdir(parents=True, exist_ok=True)
            file.replace(free_name(place))


def free_name(path: Path) -> Path:
    """Return `path`, or if that is taken the first free one of `a.2.csv`, `a.3.csv` and so on."""
    names = (path.with_suffix(f".{number}{path.suffix}") for number in count(2))
    return next(name for name in chain([path], names) if not name.exists())


def spreadsheet_safe(table: "pd.DataFrame") -> "pd.DataFrame":
    """Return `table` with a ' before any text that a spreadsheet would run as a formula."""

    def text(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

    texts = table.select_dtypes(exclude=["number", "bool"])
    safe = table.copy()
    safe[texts.columns] = texts.map(text)
    return safe.rename(columns=text)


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

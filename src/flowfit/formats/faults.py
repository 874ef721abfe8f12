"""Turning what goes wrong in another program's file into a message that names the file."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

from flowfit.fields.errors import FlowfitError

NAMES_SHOWN = 12
"""A message lists at most this many names of columns or files."""


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Refuse an empty file, and report any failure to decode `path` as a `kind`."""
    try:
        if not path.is_dir() and path.stat().st_size == 0:
            raise FlowfitError(f"{path.name} is empty (0 bytes). Copy or export it again.")
        yield
    except FlowfitError, MemoryError:
        raise
    except UnicodeDecodeError as error:
        raise not_utf8(path) from error
    except (PermissionError, FileNotFoundError) as error:
        raise FlowfitError(f"{path} cannot be opened: {error.strerror}.") from error
    except Exception as error:  # Decoders raise all sorts on a damaged file.
        raise FlowfitError(
            f"{path.name} cannot be read as {kind}: it is cut off, damaged or of another format "
            f"({str(error).strip()[:200]}). Copy or export it again."
        ) from error


def not_utf8(path: Path) -> FlowfitError:
    """Return the error for a file that is not text, or text in another encoding."""
    return FlowfitError(
        f"{path.name} is not UTF-8 text, nor in a binary format that is read. If it is text, save "
        'it again as UTF-8: in Excel as "CSV UTF-8", in Notepad under Save As > Encoding.'
    )


def check_rows(name: str, rows: int, stated: int) -> None:
    """Refuse a table with fewer rows than its header announces."""
    if rows < stated:
        raise cut_off(Path(name), f"it holds {rows:,} of {stated:,} rows")


def cut_off(path: Path, evidence: str) -> FlowfitError:
    """Return the error for a file that ends early."""
    return FlowfitError(f"{path.name} is cut off: {evidence}. Copy or export it again.")


def import_extra(module: str, extra: str, path: Path) -> Any:
    """Return an optional library, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise FlowfitError(
            f"Reading {path.name} needs the {extra} extra. "
            f'Install it with: pip install "flowfit[{extra}]" (or: pip install {module})'
        ) from error


def listed(names: Iterable[object]) -> str:
    """Return names for a message, the first few of them if they are many."""
    texts = [name.name if isinstance(name, Path) else str(name)[:90] for name in names]
    more = len(texts) - NAMES_SHOWN
    return ", ".join(texts[:NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")

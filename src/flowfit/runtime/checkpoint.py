"""Work in progress on disk, filed under all that it depends on, so that stale work is never met."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from flowfit.runtime.archive import UnreadableArchive, read_archive, write_archive
from flowfit.runtime.versions import versions

SAVE_INTERVAL = 10.0
"""A checkpoint is due after this many seconds, so a killed run loses no more work than that."""


def fingerprint(*parts: object) -> str:
    """Return a digest of arrays, labelled fields, files, settings, and any nest of these.

    The code's versions are part of it, so work that other code has done is never taken up.
    """
    return _digest([versions(), *parts])


def _digest(parts: Sequence[object]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype != object:
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
        elif (members := _members(part)) is not None:
            digest.update(f"{type(part).__name__}({_digest(members)})".encode())
        else:
            digest.update(f"{part!r};".encode())
    return digest.hexdigest()[:20]


def _members(part: Any) -> Sequence[object] | None:
    """Return what `part` is made of, where its repr would leave something out."""
    if isinstance(part, list | tuple):
        return part
    if isinstance(part, np.ndarray):
        return [part.tolist()]
    if isinstance(part, dict):
        return list(part.items())
    if is_dataclass(part):
        return [getattr(part, member.name) for member in fields(part)]
    if isinstance(part, xr.DataArray):
        return [part.to_dataset(name="values")]
    if isinstance(part, xr.Dataset):
        variables = [part[name] for name in sorted(map(str, part.variables))]
        return [part.attrs, *((v.name, v.dims, v.attrs, v.values) for v in variables)]
    if isinstance(part, Path):
        # Copying and unpacking keep a file's date of modification, but not its inode's.
        status = part.stat()
        return [str(part.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    if hasattr(part, "detach"):
        return [part.detach().cpu().numpy()]
    return None


@dataclass
class Checkpoint:
    """The state of unfinished work: anything that `write_archive` takes. No `path` keeps none."""

    path: Path | None = None
    _saved_at: float = field(default_factory=time.monotonic)

    def due(self) -> bool:
        """Say whether enough work has been done since the last save to be worth keeping."""
        return self.path is not None and time.monotonic() - self._saved_at > SAVE_INTERVAL

    def save(self, state: Any) -> None:
        """Replace what is kept with `state`."""
        if self.path is None:
            return
        write_archive(state, self.path)
        self._saved_at = time.monotonic()

    def load(self) -> Any:
        """Return what was last saved, or None."""
        if self.path is None or not self.path.exists():
            return None
        try:
            return read_archive(self.path)
        except UnreadableArchive:  # Cut off by a copy, say. The work can be done again.
            return None

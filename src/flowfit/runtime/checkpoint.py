"""Work in progress on disk, filed under all that it depends on, so that stale work is never met."""

import hashlib
import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from flowfit.runtime.archive import UnreadableArchive, pack, read_archive, write_archive
from flowfit.runtime.versions import versions

SAVE_INTERVAL = 10.0
"""A checkpoint is due after this many seconds, so a killed run loses no more work than that."""


def fingerprint(*parts: object) -> str:
    """Return a digest of arrays, labelled fields, files, settings, and any nest of these.

    The code's versions are part of it, so work that other code has done is never taken up.
    """
    outline, arrays = pack([versions(), *parts], _identify)
    digest = hashlib.sha256(json.dumps(outline).encode())
    for array in arrays.values():
        digest.update(f"{array.dtype}{array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return digest.hexdigest()[:20]


def _identify(part: object) -> object:
    if not isinstance(part, Path):
        return repr(part)
    # Copying and unpacking keep a file's date of modification, but not its inode's.
    status = part.stat()
    return [str(part.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns]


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

    def exists(self) -> bool:
        """Say whether anything has been saved."""
        return self.path is not None and self.path.exists()

    def load(self) -> Any:
        """Return what was last saved, or None."""
        if self.path is None or not self.path.exists():
            return None
        try:
            return read_archive(self.path)
        except UnreadableArchive:  # Cut off by a copy, say. The work can be done again.
            return None

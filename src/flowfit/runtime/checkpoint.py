"""Work in progress on disk, filed under all that it depends on, so that stale work is never met."""

import hashlib
import json
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from flowfit.runtime.files import atomic

SAVE_INTERVAL = 10.0
"""Seconds of work that a killed run may lose."""


def fingerprint(*parts: object) -> str:
    """Return a digest of arrays, datasets, files (by path, size, time) and settings (by repr)."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode())
            digest.update(np.ascontiguousarray(part).view(np.uint8).data)
        elif isinstance(part, xr.Dataset):
            content = [(name, part[name].values) for name in sorted(map(str, part.variables))]
            digest.update(fingerprint(*content).encode())
        elif isinstance(part, Path):
            status = part.stat()
            digest.update(f"{part.resolve()}{status.st_size}:{status.st_mtime_ns}".encode())
        elif isinstance(part, list | tuple):
            digest.update(fingerprint(*part).encode())
        else:
            digest.update(f"{part!r};".encode())
    return digest.hexdigest()[:20]


@dataclass
class Checkpoint:
    """A nest of dicts, lists, numbers, arrays and tensors in one file that holds no pickle.

    With no `path` nothing is kept. Tensors come back on the CPU, and tuples as lists.
    """

    path: Path | None = None
    _saved_at: float = field(default_factory=time.monotonic)

    def due(self) -> bool:
        """Say whether enough work has been done since the last save to be worth keeping."""
        return self.path is not None and time.monotonic() - self._saved_at > SAVE_INTERVAL

    def save(self, state: Any) -> None:
        """Replace what is kept with `state`."""
        if self.path is None:
            return
        arrays: dict[str, Any] = {}
        outline = json.dumps(_pack(state, arrays))
        with atomic(self.path) as partial:
            np.savez(partial, outline=outline, **arrays)
        self._saved_at = time.monotonic()

    def load(self) -> Any:
        """Return what was last saved, or None."""
        if self.path is None or not self.path.exists():
            return None
        with np.load(self.path) as arrays:
            return _unpack(json.loads(str(arrays["outline"])), arrays)


def _pack(node: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(node, dict):
        return {"dict": [[key, _pack(value, arrays)] for key, value in node.items()]}
    if isinstance(node, list | tuple):
        return [_pack(item, arrays) for item in node]
    if isinstance(node, np.generic):
        return node.item()
    if not hasattr(node, "shape"):
        return node
    name, kind = f"a{len(arrays)}", "array" if isinstance(node, np.ndarray) else "tensor"
    arrays[name] = node if kind == "array" else node.detach().cpu().numpy()
    return {kind: name}


def _unpack(node: Any, arrays: Any) -> Any:
    match node:
        case {"dict": items}:
            return {key: _unpack(value, arrays) for key, value in items}
        case {"array": name}:
            return arrays[name]
        case {"tensor": name}:
            import torch  # PIV keeps checkpoints too, and never needs it.

            return torch.from_numpy(arrays[name])
        case list():
            return [_unpack(item, arrays) for item in node]
    return node

"""What one node hands to the next, kept so that a later run can start from it."""

import json
from pathlib import Path
from typing import Any

from kedro_datasets._typing import JSONPreview
from pydantic_core import to_json

from flowfit.datasets.stored import StoredDataset
from flowfit.runtime.archive import read_archive, write_archive

PREVIEW_ITEMS = 12
"""A preview shows this many items of a list or a mapping."""


class ArchiveDataset(StoredDataset):
    """Anything that `runtime.archive` takes, as a safetensors file."""

    def read(self) -> Any:
        return read_archive(self.path)

    def write(self, data: Any, path: Path) -> None:
        write_archive(data, path)

    def preview(self) -> JSONPreview:
        """Return what it holds, for Kedro-Viz."""
        return outline_preview(self.path)


def outline_preview(path: Path) -> JSONPreview:
    """Return an archive's records as plain JSON, with each array's shape in its place."""
    from safetensors import safe_open

    with safe_open(path, "np") as stored:

        def shown(outline: Any) -> Any:
            match outline:
                case {"array": name}:
                    return f"array {tuple(stored.get_slice(name).get_shape())}"
                case {"items": items}:
                    return {str(key): shown(value) for key, value in items[:PREVIEW_ITEMS]}
                case {"members": {"value": value, **others}} if not others:
                    return shown(value)
                case {"members": members}:
                    return {name: shown(member) for name, member in members.items()}
                case dict() if len(outline) == 1:
                    return shown(*outline.values())
                case dict():
                    return {name: shown(part) for name, part in outline.items()}
                case list():
                    more = [f"and {len(outline) - PREVIEW_ITEMS:,} more"]
                    first = [shown(item) for item in outline[:PREVIEW_ITEMS]]
                    return first + more * (len(outline) > PREVIEW_ITEMS)
            return outline

        content = shown(json.loads(stored.metadata()["outline"]))
    content = content if isinstance(content, dict) else {"value": content}
    return JSONPreview(to_json(content, inf_nan_mode="null").decode())

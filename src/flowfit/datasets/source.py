"""The user's files, or None for the built-in data."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kedro.io import AbstractDataset, DatasetError

from flowfit.formats.listing import list_source


@dataclass(frozen=True)
class Source:
    """A file, folder or glob as an absolute `path`, and its `files` in natural order."""

    path: Path
    files: tuple[Path, ...]


def open_source(location: Path | None) -> Source | None:
    """List the files at `location`, without reading any."""
    return Source(location, tuple(list_source(location))) if location else None


class SourceDataset(AbstractDataset[None, Source | None]):
    """What the setting `source` names."""

    def __init__(self, location: str | None, metadata: dict[str, Any] | None = None) -> None:
        self._location = Path(location) if location else None
        self.metadata = metadata

    def load(self) -> Source | None:
        return open_source(self._location)

    def save(self, data: None) -> None:
        raise DatasetError("Nothing is ever written to a source.")

    def _describe(self) -> dict[str, Any]:
        return {"location": str(self._location or "built-in data")}

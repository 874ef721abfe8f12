"""What all results on disk share, stock or not: they appear whole or not at all."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path, PurePosixPath
from typing import Any

from kedro.io import AbstractDataset

from flowfit.fields.errors import FlowfitError
from flowfit.runtime.files import atomic

FORMAT_VERSION = 1
"""NetCDF and JSON results carry this number, which rises when a name or a meaning changes."""


class StoredDataset(AbstractDataset[Any, Any]):
    """A format that kedro-datasets lacks. `missing` is the way out if its file does not exist."""

    def __init__(
        self,
        filepath: str,
        missing: str = "Run the whole pipeline that makes it.",
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.path, self._missing, self.metadata = Path(filepath), missing, metadata
        self._filepath = self.path  # Kedro-Viz finds the size by this name.

    @abstractmethod
    def read(self) -> Any:
        """Return what `self.path` holds."""

    @abstractmethod
    def write(self, data: Any, path: Path) -> None:
        """Write `data` to `path`, which has the suffix of `self.path`."""

    def load(self) -> Any:
        if not self.path.exists():
            raise FlowfitError(f"{self.path} does not exist. {self._missing}")
        try:
            return self.read()
        except (OSError, ValueError) as error:
            raise FlowfitError(f"{self.path} cannot be read: {error}. {self._missing}") from error

    def save(self, data: Any) -> None:
        with atomic(self.path) as partial:
            self.write(data, partial)

    def _exists(self) -> bool:
        return self.path.exists()

    def _describe(self) -> dict[str, Any]:
        return {"filepath": str(self.path)}


def local_path(dataset: Any) -> Path | None:
    """Return the file or folder of one of these datasets or of a stock one, if it is local."""
    described = dataset._describe() if isinstance(dataset, AbstractDataset) else {}
    path = described.get("filepath") or described.get("path")
    if not path or described.get("protocol", "file") != "file":
        return None
    version = described.get("version")
    return Path(dataset._get_versioned_path(version.save) if version and version.save else path)


@contextmanager
def diverted(dataset: Any) -> Iterator[Any]:
    """Yield a twin of a stock `dataset`, whose file takes its place if the block succeeds."""
    with atomic(Path(dataset._get_save_path())) as partial:
        twin = copy(dataset)
        twin._filepath, twin._version = PurePosixPath(partial.as_posix()), None
        yield twin

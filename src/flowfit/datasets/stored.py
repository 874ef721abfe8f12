"""The base of the formats that kedro-datasets lacks, and where any dataset keeps its file."""

from abc import abstractmethod
from pathlib import Path
from typing import Any

from kedro.io import AbstractDataset

from flowfit.fields.errors import FlowfitError
from flowfit.runtime.files import atomic

FORMAT_VERSION = 1
"""NetCDF and JSON results carry this number, which rises when a name or a meaning changes."""


class StoredDataset(AbstractDataset[Any, Any]):
    """A file or folder under data/.

    `missing` is the way out if it does not exist.
    """

    def __init__(
        self,
        filepath: str,
        missing: str = "Run the pipeline that makes it.",
        metadata: dict[str, Any] | None = None,
    ) -> None:
        self.path, self._missing, self.metadata = Path(filepath), missing, metadata

    @abstractmethod
    def read(self) -> Any:
        """Return what `self.path` holds."""

    @abstractmethod
    def write(self, data: Any, path: Path) -> None:
        """Write `data` to `path`, which has the suffix of `self.path`."""

    def load(self) -> Any:
        if not self.path.exists():
            raise FlowfitError(f"{self.path} does not exist. {self._missing}")
        return self.read()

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
    return Path(path) if path and described.get("protocol", "file") == "file" else None

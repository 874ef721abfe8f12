"""What one node hands to the next, kept so that a later run can start from it."""

from pathlib import Path
from typing import Any

from flowfit.datasets.stored import StoredDataset
from flowfit.runtime.archive import read_archive, write_archive


class ArchiveDataset(StoredDataset):
    """Anything that `runtime.archive` takes, as a safetensors file."""

    def read(self) -> Any:
        return read_archive(self.path)

    def write(self, data: Any, path: Path) -> None:
        write_archive(data, path)

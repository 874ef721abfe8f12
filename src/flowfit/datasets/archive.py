"""What one node hands to the next, kept so that a later run can start from it."""

from pathlib import Path
from typing import Any

from flowfit.datasets.stored import StoredDataset
from flowfit.fields.errors import FlowfitError
from flowfit.runtime.archive import UnreadableArchive, read_archive, write_archive


class ArchiveDataset(StoredDataset):
    """Anything that `runtime.archive` takes, as a safetensors file."""

    def read(self) -> Any:
        try:
            return read_archive(self.path)
        except UnreadableArchive as error:
            raise FlowfitError(
                f"{self.path} cannot be read: {error}. Run the whole pipeline to make it again."
            ) from error

    def write(self, data: Any, path: Path) -> None:
        write_archive(data, path)

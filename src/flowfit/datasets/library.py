"""A file whose format the library owns, such as a model's safetensors."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from flowfit.datasets.stored import StoredDataset


class LibraryDataset(StoredDataset):
    """Saved by the function named `writer(data, path)`, and loaded by `reader(path)`."""

    def __init__(self, filepath: str, writer: str, reader: str, **options: Any) -> None:
        super().__init__(filepath, **options)
        self._writer, self._reader = writer, reader

    def read(self) -> Any:
        return resolve_name(self._reader)(self.path)

    def write(self, data: Any, path: Path) -> None:
        resolve_name(self._writer)(data, path)

"""A file whose format the library owns, such as a model's safetensors."""

import json
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from kedro_datasets._typing import JSONPreview

from flowfit.datasets.archive import outline_preview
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

    def preview(self) -> JSONPreview:
        """Return what a safetensors file holds, or the names in a folder, for Kedro-Viz."""
        if self.path.suffix == ".safetensors":
            return outline_preview(self.path)
        return JSONPreview(json.dumps({"files": [path.name for path in self.path.iterdir()]}))

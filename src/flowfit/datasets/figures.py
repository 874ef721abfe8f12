"""A report's figures as a folder of pictures."""

import base64
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NewType

from flowfit.datasets.stored import StoredDataset

ImagePreview = NewType("ImagePreview", str)


class FiguresDataset(StoredDataset):
    """Saves named matplotlib figures as PNG, and bytes under a name that has its own suffix.

    Loads the files' bytes by name, so that a page shows them without drawing them again.
    `preview` names the one that Kedro-Viz shows.
    """

    def __init__(self, filepath: str, preview: str | None = None, **options: Any) -> None:
        super().__init__(filepath, **options)
        self._preview = preview

    def read(self) -> dict[str, bytes]:
        return {path.stem: path.read_bytes() for path in sorted(self.path.glob("[!.]*"))}

    def write(self, data: Mapping[str, Any], path: Path) -> None:
        path.mkdir()
        for name, figure in data.items():
            if isinstance(figure, bytes):
                (path / name).write_bytes(figure)
            else:
                figure.savefig(path / f"{name}.png")

    def preview(self) -> ImagePreview:
        """Return the main figure, for Kedro-Viz."""
        pictures = self.read()
        main = pictures.get(self._preview or "") or next(iter(pictures.values()))
        return ImagePreview(base64.b64encode(main).decode())

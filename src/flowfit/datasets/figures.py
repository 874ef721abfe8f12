"""A report's figures as a folder of pictures: kedro-datasets' own, written atomically."""

import base64
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kedro_datasets._typing import ImagePreview
from kedro_datasets.matplotlib import MatplotlibDataset

from flowfit.datasets.stored import diverted


class FiguresDataset(MatplotlibDataset):
    """Saves named matplotlib figures as PNG, and bytes under a name that has its own suffix.

    Loads the files' bytes by name, so that a page shows them without drawing them again.
    `preview` names the one that Kedro-Viz shows.
    """

    def __init__(self, *, preview: str = "", **options: Any) -> None:
        super().__init__(**options)
        self._preview = preview

    def load(self) -> dict[str, bytes]:
        files = [path for path in Path(self._get_load_path()).glob("[!.]*") if path.is_file()]
        # Beside a fit.png that the user has edited, or a fit.svg, the run's own is fit.2.png.
        files.sort(key=lambda path: (path.suffix == ".png", len(path.name), path.name))
        return {re.sub(r"\.\d$", "", path.stem): path.read_bytes() for path in files}

    def save(self, data: Mapping[str, Any]) -> None:
        with diverted(self) as twin:
            Path(twin._filepath).mkdir()
            for name, figure in data.items():
                if isinstance(figure, bytes):
                    Path(twin._filepath, name).write_bytes(figure)
                else:
                    MatplotlibDataset.save(twin, {f"{name}.png": figure})

    def preview(self) -> ImagePreview:
        """Return the main figure, for Kedro-Viz."""
        pictures = self.load()
        main = pictures.get(self._preview) or next(iter(pictures.values()))
        return ImagePreview(base64.b64encode(main).decode())

"""Results that are text: JSON, a report page, a CSV table."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NewType

import pandas as pd

from flowfit.datasets.netcdf import TablePreview
from flowfit.datasets.stored import FORMAT_VERSION, StoredDataset

JSONPreview = NewType("JSONPreview", str)

PREVIEW_ROWS = 30


class JSONDataset(StoredDataset):
    """A mapping. A number that is not finite is stored as null, as JSON has no other."""

    def read(self) -> dict[str, Any]:
        return json.loads(self.path.read_text("utf-8"))

    def write(self, data: Mapping[str, Any], path: Path) -> None:
        content = _plain({**data, "format_version": FORMAT_VERSION})
        path.write_text(json.dumps(content, indent=2) + "\n", "utf-8")

    def preview(self) -> JSONPreview:
        """Return the text, for Kedro-Viz."""
        return JSONPreview(self.path.read_text("utf-8"))


class PageDataset(StoredDataset):
    """A report's HTML. The run ends by printing its path."""

    def read(self) -> str:
        return self.path.read_text("utf-8")

    def write(self, data: str, path: Path) -> None:
        path.write_text(data, "utf-8", errors="replace")


class TableDataset(StoredDataset):
    """A `pandas.DataFrame` as CSV, without its index."""

    def read(self) -> pd.DataFrame:
        return pd.read_csv(self.path)

    def write(self, data: pd.DataFrame, path: Path) -> None:
        data.to_csv(path, index=False)

    def preview(self) -> TablePreview:
        """Return the first rows, for Kedro-Viz."""
        rows = pd.read_csv(self.path, nrows=PREVIEW_ROWS)
        return TablePreview(_plain(rows.to_dict(orient="split")))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value

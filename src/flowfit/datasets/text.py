"""JSON, report pages and CSV tables: kedro-datasets' own, written atomically."""

import re
from collections.abc import Mapping
from textwrap import wrap
from typing import Any, ClassVar

import pandas as pd
from kedro_datasets import json, pandas, text
from kedro_datasets._typing import HTMLPreview
from pydantic_core import from_json, to_json

from flowfit.datasets.stored import FORMAT_VERSION, diverted
from flowfit.runtime.files import spreadsheet_safe

_UTF8 = {
    "open_args_load": {"mode": "r", "encoding": "utf-8"},
    "open_args_save": {"mode": "w", "encoding": "utf-8", "errors": "replace", "newline": ""},
}

_ANSWER = re.compile(r'(?<=class="answer">)[^<]*')


class JSONDataset(json.JSONDataset):
    """A mapping. A number that is not finite is stored as null, as JSON has no other."""

    def save(self, data: Mapping[str, Any]) -> None:
        content = {**data, "format_version": FORMAT_VERSION}
        strict = to_json(content, inf_nan_mode="null", fallback=lambda array: array.tolist())
        with diverted(self) as twin:
            json.JSONDataset.save(twin, from_json(strict))


class PageDataset(text.TextDataset):
    """A report's HTML. The run ends by printing its path."""

    DEFAULT_FS_ARGS: ClassVar = _UTF8

    def save(self, data: str) -> None:
        with diverted(self) as twin:
            text.TextDataset.save(twin, data)

    def preview(self) -> HTMLPreview:
        """Return the page's head, which holds the answer, for Kedro-Viz."""
        head = self.load().partition("<body>")[2].partition("</header>")[0]
        head = re.sub("</?span[^>]*>", "", head)
        # Kedro-Viz reads it as Markdown too, and does not wrap its lines.
        head = re.sub(r"[\\`*_\[\]~]", lambda sign: f"&#{ord(sign[0])};", " ".join(head.split()))
        wrapped = re.sub(
            _ANSWER, lambda text: "<br>".join(wrap(text[0], 44, break_long_words=False)), head
        )
        return HTMLPreview(f"{wrapped}</header>")


class TableDataset(pandas.CSVDataset):
    """A `pandas.DataFrame` as CSV, without its index."""

    DEFAULT_FS_ARGS: ClassVar = _UTF8

    def save(self, data: pd.DataFrame) -> None:
        with diverted(self) as twin:
            pandas.CSVDataset.save(twin, spreadsheet_safe(data))

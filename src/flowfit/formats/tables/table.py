"""The one reader of tables in text, on which each program's format is a few lines."""

import os
import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np
import pandas as pd

from flowfit.fields.errors import FlowfitError
from flowfit.fields.units import PIXEL, is_unit
from flowfit.formats.export import NO_UNIT, Column, clean_unit, split_unit
from flowfit.formats.faults import cut_off, listed
from flowfit.formats.limits import check_points
from flowfit.formats.tables.layout import NUMBER, SPACE, Head, TextLayout, find_layout, split

MISSING = ("nan", "NaN", "NAN", "-nan", "-NaN", "NA", "N/A", "n/a", "null", "None")
NO_NUMBER = r"\D*|#.*|[-+]?1\.#.*"
"""Cells that say that there is no value: words, spreadsheets' #DIV/0! and C's 1.#QNAN."""

REMARK = re.compile(r"\s*[#%]|[-=_|+\s]+$")
"""A comment or an underline, which may stand between the names and the data."""

MAX_REMARKS = 100
"""So many cells with words are searched for units."""

_SPACED_LABEL = re.compile(r'"[^"]*"|[^\s"]+(?:\s+(?:\[[^\]]*\]|\([^)]*\)))?')
_LABEL_WITH_UNIT = re.compile(r'[^\s"\[\]][^"\[\]]*\[[^\]]*\]')


@dataclass(frozen=True)
class TextTable:
    """The cells below a file's header, in columns numbered from 0."""

    head: Head
    layout: TextLayout
    cells: pd.DataFrame

    @property
    def preamble(self) -> list[str]:
        """The lines above the data that hold anything."""
        return [line for line in self.head.lines[: self.layout.start] if line.strip(' ,;\t"')]

    @property
    def remarks(self) -> str:
        """The lines above the data, and the words among them, such as a comment at the end."""
        words = (cells.unique() for _, cells in self.cells.select_dtypes(exclude="number").items())
        texts = filter(re.compile(r"[^\W\d_]{2}").search, map(str, chain(*words)))
        return "\n".join([*self.preamble, *islice(texts, MAX_REMARKS)])

    def header(self) -> list[str] | None:
        """Return a label for each column, with its unit, or None if no line names them all."""
        lines = self.preamble
        while lines and REMARK.match(lines[-1]) and self._labels(lines[-1]) is None:
            lines.pop()
        *_, above, last = [None, None, *map(self._labels, lines[-2:])]
        if above and last and all(map(_is_unit_cell, last)):
            units = (clean_unit(cell.strip("[]() ")) for cell in last)
            return [
                f"{name} [{unit}]" if unit and not split_unit(name)[1] else name
                for name, unit in zip(above, units, strict=True)
            ]
        return last

    def columns(self, labels: Sequence[str]) -> tuple[Column, ...]:
        """Return the columns as numbers, under `labels`."""
        if len(labels) != self.cells.shape[1]:
            raise FlowfitError(
                f"{self.head.path.name} names {len(labels)} columns ({listed(labels)}), but its "
                f"rows hold {self.cells.shape[1]} values. Export it again."
            )
        return tuple(self._column(i, *split_unit(label)) for i, label in enumerate(labels))

    def _labels(self, line: str) -> list[str] | None:
        line, width = re.sub(r'^(\s*"?)[#%/]+ *', r"\1", line), self.cells.shape[1]
        splits = [split(line, sep) for sep in (self.layout.separator, ",", ";", "\t")]
        splits += [re.split(r"\s{2,}", line.strip())]
        if self.layout.separator == SPACE:
            if any(map(NUMBER.fullmatch, splits[0])):  # A title that happens to have as many words.
                return None
            spaced = _SPACED_LABEL.findall(line.replace(",", " "))
            splits = [spaced, *splits[1:], _LABEL_WITH_UNIT.findall(line), splits[0]]
        for labels in splits:
            if len(labels) >= width and not any(labels[width:]):
                return labels[:width]
        # The last columns may be named and empty.
        return splits[0][:width] if len(splits[0]) == self.layout.width > width else None

    def _column(self, index: int, name: str, unit: str) -> Column:
        cells = self.cells[index]
        if cells.dtype.kind in "fiub":
            return Column(name, unit, cells.to_numpy(float))
        # pandas reads in chunks, and leaves as text only those in which it met some.
        is_text = np.array([isinstance(cell, str | bool) for cell in cells], bool)
        values = np.full(len(cells), np.nan)
        values[~is_text] = cells[~is_text].to_numpy(float)
        original = cells[is_text].astype(str).str.strip()
        text = original.str.replace("\u2212", "-").str.replace(r"(?<=\d)[dD]", "e", regex=True)
        text = text.str.replace(r"(?i)^(true|yes)$", "1", regex=True)
        text = text.str.replace(r"(?i)^(false|no)$", "0", regex=True)
        if self.layout.decimal == ",":
            text = text.str.translate(str.maketrans(".,", "_."))
        values[is_text] = pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
        unread = original[np.isnan(values[is_text])]
        unread = unread[~unread.str.fullmatch(NO_NUMBER)]
        if not len(unread):
            return Column(name, unit, values)
        fault = (
            f"{self.head.path.name}: '{unread.iloc[0][:40]}' in column {name}, row "
            f"{unread.index[0] + 1:,} of the data, is not a plain number. Write numbers with one "
            "kind of decimal mark, and without thousands separators or units."
        )
        return Column(name, unit, values, fault)


def read_table(head: Head, *, as_text: bool = False) -> TextTable:
    """Return the table in the file that starts with `head`."""
    layout = find_layout(head)
    # By the longer of the head's lines, since a table often starts with zeros.
    line_bytes = np.percentile(np.diff(head.offsets[layout.start :]), 75)
    rows = round((head.path.stat().st_size - head.offsets[layout.start]) / line_bytes)
    check_points(head.path.name, rows, rows * layout.width)
    _check_last_line(head, layout)
    cells = _parse(head, layout, as_text=as_text)
    text = [column for column, kind in cells.dtypes.items() if kind.kind not in "fiub"]
    if layout.decimal is None and any(
        cells[column].astype(str).str.fullmatch(r"-?\d*,\d+").any() for column in text
    ):
        layout = replace(layout, decimal=",")
    last = cells.iloc[:, -1]
    if layout.separator == SPACE and last.name in text:
        # Blanks cannot show which cell is missing, so the others may be in the wrong columns.
        starts = cells.iloc[:, 0][last == ""].astype(str)
        if len(short := starts[starts.str.fullmatch(NUMBER.pattern, case=False)]):
            raise FlowfitError(
                f"{head.path.name}: row {short.index[0] + 1:,} of the data has fewer than "
                f"{layout.width} values. Complete it or remove it."
            )
    first_row = split(head.lines[layout.start], layout.separator)
    while not any(first_row[cells.shape[1] - 1 :]) and cells.iloc[:, -1].isna().all():
        cells = cells.iloc[:, :-1]  # Only a separator at the end of each line.
    if cells[0].hasnans:
        cells = cells.dropna(how="all")
    return TextTable(head, layout, cells)


def _parse(head: Head, layout: TextLayout, *, as_text: bool) -> pd.DataFrame:
    spaced = layout.separator == SPACE
    with head.path.open("rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        # pandas reads on all cores from a path, but miscounts lines with stray quotes or returns.
        above = file.read(head.offsets[layout.start])
        countable = all(line.count(b'"') % 2 == 0 for line in above.split(b"\n"))
        countable &= above.count(b"\n") == layout.start
        try:
            return pd.read_csv(
                head.path if countable else file,
                skiprows=layout.start if countable else 0,
                compression=None,
                sep=r"\s+" if spaced else layout.separator,
                decimal=layout.decimal or ".",
                header=None,
                dtype=str if as_text else None,
                skipinitialspace=any('"' in line for line in head.lines[layout.start :]),
                keep_default_na=False,
                na_values=[*MISSING] if spaced else [*MISSING, ""],
            )
        except pd.errors.ParserError as error:
            if not (found := re.search(r"(\d+) fields in line (\d+), saw (\d+)", str(error))):
                raise
            line = int(found[2]) + (0 if countable else layout.start)
            raise FlowfitError(
                f"{head.path.name}: line {line:,} has {found[3]} values, "
                f"and the rows above it have {found[1]}. Look there for a stray separator."
            ) from error


def _is_unit_cell(cell: str) -> bool:
    if re.fullmatch(r"\[.*\]|\(.*\)", cell) or cell.lower() in NO_UNIT or PIXEL.match(cell):
        return True
    return is_unit(clean_unit(cell))


def _check_last_line(head: Head, layout: TextLayout) -> None:
    """Refuse a last row that lacks cells, or ends inside a number of a fixed format."""
    with head.path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(head.offsets[layout.start], size - head.offsets[-1]))
        tail = file.read().decode(errors="replace")
    *rows, last = [split(line, layout.separator) for line in tail.strip().splitlines()[-20:]]
    if "\0" in tail:
        raise cut_off(head.path, "it ends in zero bytes")
    if not rows or not re.match(r"[-+.\d]", last[0]) or tail[-1] in "\r\n":
        return
    if len(last) < min(layout.width, len(rows[-1])):
        raise cut_off(head.path, f"its last line holds {len(last)} of {layout.width} values")
    shapes = {_digits(row[-1]) for row in rows[1:] if row}
    if len(rows) > 10 and len(shapes) == 1 and len(_digits(last[-1])) < len(shapes.pop()):
        raise cut_off(head.path, f"it ends inside a number ({last[-1]})")


def _digits(number: str) -> str:
    """Return the pattern of what follows the whole part, such as `.000e+00`."""
    return re.sub(r"\d", "0", number.lstrip("+-0123456789")).replace("-", "+")

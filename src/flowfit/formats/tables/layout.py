"""How a table of text is laid out, judged from its first lines."""

import csv
import re
from codecs import BOM_UTF8
from collections import Counter
from dataclasses import dataclass
from itertools import accumulate, islice, pairwise
from pathlib import Path

from flowfit.fields.errors import FlowfitError
from flowfit.formats.faults import not_utf8

HEAD_BYTES = 2**16
"""The head of a file is read in this size first, which doubles until it has enough lines."""

HEAD_LINES = 300
"""A file's format and layout are told from so many of its first lines."""

MAX_HEAD_BYTES = 2**24
"""The head grows to at most this size: a few lines of a COMSOL export with 100,000 columns."""

SAMPLE_LINES = 20
"""So many lines at the end of the head stand for the rows of data."""

TITLE_LINES = 5
"""So many title rows that look like data, such as `Run,5`, may stand above the column names."""

SPACE = " "
"""The separator that stands for any run of blanks and tabs."""

SEPARATORS = (";", "\t", SPACE, ",")
DOUBT = 0.01
"""Blanks score this much less as a separator in rows that also hold words."""

NUMBER = re.compile(
    r"[-+\u2212]?(?:(?:\d[\d.,]*|[.,]\d+)(?:[ed]?[-+]?\d+)?(?:[-+][\d.e+-]+i|i)?|nan|inf)",
    re.IGNORECASE,
)
DIGIT = re.compile(r"\d")
COMMENT = re.compile(r'\s*"?[#%](?!N/A|DIV/0|VALUE|REF|NUM)')
THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Head:
    """The first lines of a file, and the byte at which each starts and the last one ends."""

    path: Path
    lines: tuple[str, ...]
    offsets: tuple[int, ...]


@dataclass(frozen=True)
class TextLayout:
    """`start` is the first line of data, from 0. `decimal` is None while all numbers are whole."""

    separator: str
    decimal: str | None
    start: int
    width: int


def read_head(path: Path) -> Head:
    """Return enough lines to tell a text file's format and layout."""
    with path.open("rb") as file:
        data = file.read(HEAD_BYTES)
        while len(data.splitlines()) < HEAD_LINES and len(data) < MAX_HEAD_BYTES:
            if not (more := file.read(len(data))):
                break
            data += more
        whole = not file.read(1)
    if b"FoamFile" in data[:2000]:
        raise FlowfitError(f"{path.name} is part of an OpenFOAM case. Name the case's folder.")
    if b"\0" in data:
        raise not_utf8(path)
    lines = data.splitlines(keepends=True)[: None if whole else -1][:HEAD_LINES]
    offsets = (len(BOM_UTF8) * data.startswith(BOM_UTF8), *accumulate(map(len, lines)))
    text = (line.removeprefix(BOM_UTF8).decode().strip("\r\n ") for line in lines)
    return Head(path, tuple(text), offsets)


def split(line: str, separator: str) -> list[str]:
    """Return a line's cells."""
    if separator == SPACE:
        return [cell.strip('"') for cell in re.findall(r'"[^"]*"|[^ \t]+', line)]
    if '"' not in line:
        return [cell.strip() for cell in line.split(separator)]
    return [c.strip() for c in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def find_layout(head: Head) -> TextLayout:
    """Return the layout. The last lines of the head show what a row of data looks like."""
    lines = (line for line in head.lines[::-1] if DIGIT.search(line) and not COMMENT.match(line))
    sample = list(islice(lines, SAMPLE_LINES))[::-1]
    options = {sep: [split(line, sep) for line in sample] for sep in SEPARATORS}
    separator = max(options, key=lambda sep: _score(sep, options[sep]))
    rows = [row for row in options[separator] if _numbers(row)]
    if not rows:
        raise FlowfitError(f"{head.path.name} holds no rows of numbers. Export it again.")
    typical = max(map(_numbers, rows[len(rows) // 2 :]))
    widths = Counter(len(row) for row in rows[::-1] if _is_data(row, typical))
    width = widths.most_common(1)[0][0]
    start = _first_row(head.lines, separator, width, typical)
    return TextLayout(separator, _decimal(head, separator, start), start, width)


def _score(separator: str, rows: list[list[str]]) -> tuple[float, bool]:
    """Count the characters read as numbers: a split at a decimal comma loses one."""
    rows = [row for row in rows if len(row) > 1 and _numbers(row)]
    if not rows or (separator in (SPACE, "\t") and any(c.endswith((",", ";")) for c in rows[-1])):
        return 0, separator == ","
    plain = (cell for row in rows for cell in row if NUMBER.fullmatch(cell) and cell.count(",") < 2)
    # Blanks beside words are more likely to lie inside a cell, as in `5 mm`.
    doubtful = separator == SPACE and _numbers(rows[-1]) < len(rows[-1])
    return sum(map(len, plain)) * (DOUBT if doubtful else 1), False


def _is_names(cells: list[str]) -> bool:
    return sum(map(bool, cells)) > len(cells) / 2 and not _numbers(cells)


def _numbers(cells: list[str]) -> int:
    return sum(bool(NUMBER.fullmatch(cell)) for cell in cells)


def _is_data(cells: list[str], typical: int) -> bool:
    """Most cells of a data row are numbers; a title such as `Run 5` has fewer."""
    count = _numbers(cells)
    return count > 0 and (count > typical / 2 or count == sum(map(bool, cells)) > 1)


def _first_row(lines: tuple[str, ...], separator: str, width: int, typical: int) -> int:
    rows = (
        (index, cells)
        for index, line in enumerate(lines)
        if any(cells := split(line, separator)) and not COMMENT.match(line)
    )
    above: list[tuple[int, list[str]]] = []
    for start, cells in rows:
        words = sum(map(bool, cells)) - _numbers(cells)
        if _is_data(cells, typical) and words < width <= len(cells):
            break
        above.append((start, cells))
    # Rows between the names and the first good row are data too, however incomplete.
    first = start
    for index, cells in reversed(above):
        if len(cells) == width and _is_names(cells):
            return first
        units = sum(cell not in ("", "1") for cell in cells) > 1 and _numbers(cells) == cells.count(
            "1"
        )
        only_a_name = len(cells) == width > 1 and not any(cells[1:])
        if units or not (_numbers(cells) or only_a_name) or len(cells) > width:
            break
        first = index
    commented = any(map(COMMENT.match, lines[:start]))  # The names may be among the comments.
    nearby = [] if commented else list(islice(rows, TITLE_LINES))
    for (_, names), (index, _) in pairwise(nearby):
        if len(names) == width and _is_names(names):
            return next((i for i, cells in nearby if i >= index and _numbers(cells)), index)
    return start


def _decimal(head: Head, separator: str, start: int) -> str | None:
    body = head.lines[start:]
    if separator == "," and not any('"' in line for line in body):
        return "."
    if separator != "," and not any("," in line for line in body):
        return "." if any("." in line for line in body) else None
    cells = [c for line in body for c in split(line, separator) if NUMBER.fullmatch(c)]
    commas = [cell for cell in cells if "," in cell and "." not in cell]
    if sum("." in cell and "," not in cell for cell in cells) >= max(1, len(commas)):
        return "."
    if commas and separator == "," and all(map(THOUSANDS.fullmatch, commas)):
        raise FlowfitError(
            f"{head.path.name} holds {commas[0]}, whose comma may mark decimals or thousands. "
            "Save it with decimal points and without thousands separators."
        )
    return "," if commas else None

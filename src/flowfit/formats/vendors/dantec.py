"""Dantec DynamicStudio's numeric export. y points up, and any status but 0 is not a measurement."""

import re
from dataclasses import replace

from flowfit.fields.units import PIXEL
from flowfit.formats.columns.names import key
from flowfit.formats.export import Column, Export, constant
from flowfit.formats.tables.layout import Head, split
from flowfit.formats.tables.table import read_table

GRID = re.compile(r"GridSize:\s*\{\s*Width=(\d+)\W+Height=(\d+)")
TIME = re.compile(r"TimeStamp:(?:.*\s)?(\d+(?:[.,]\d+)?) ?(s|ms|[uµμ]s)\b")


def matches(head: Head) -> bool:
    """Say whether the file starts with DynamicStudio's header."""
    return any(">>*HEADER*<<" in line for line in head.lines[:10])


def read(head: Head) -> list[Export]:
    """Return the field."""
    table = read_table(head)
    header = "\n".join(table.preamble)
    if grid := GRID.search(header):
        table.check_rows(int(grid[1]) * int(grid[2]))
    labels = table.header() or split(table.preamble[-1], table.layout.separator)
    columns = table.columns(labels)
    rejected = None
    for index, column in enumerate(columns):
        if key(column.name) == "status":
            words = table.cells.iloc[:, index].astype(str).str.strip().str.lower()
            rejected = (column.values != 0) & (words != "valid").to_numpy()
    columns = _best_of_each(columns)
    if time := TIME.search(header):
        columns += (constant("t", time[2], float(time[1].replace(",", ".")), len(table.cells)),)
    return [Export(head.path.name, "Dantec", columns, kind="piv", rejected=rejected)]


def _best_of_each(columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """Of each quantity keep the calibrated column, else that in pixels. Bare x, y count windows."""
    best: dict[str, Column] = {}
    for column in sorted(columns, key=lambda c: not PIXEL.match(c.unit)):
        name = key(PIXEL.sub("", column.name))
        if name not in ("x", "y") or column.unit:
            best[name] = replace(column, name=name) if len(name) == 1 else column
    return tuple(best.values())

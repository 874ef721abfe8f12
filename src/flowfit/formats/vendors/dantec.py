"""Dantec DynamicStudio's exports. y points up, and any status but 0 is not a measurement."""

import re
from dataclasses import replace

from flowfit.fields.units import PIXEL
from flowfit.formats.columns.names import key
from flowfit.formats.export import Column, Export, constant
from flowfit.formats.faults import check_rows

MARK = re.compile(r">>\*HEADER\*<<|x \((?:mm|pix)\)\[(?:mm|pix)\]|DynamicStudio", re.IGNORECASE)
GRID = re.compile(r"GridSize:\s*\{\s*Width=(\d+)\W+Height=(\d+)")
TIME = re.compile(
    r'(?:TimeStamp[:=" ]+|#\d+, *)(\d+(?:[.,]\d+)?) ?([muµμ]?s)?[",;\t ]*$', re.MULTILINE
)


def interpret(export: Export) -> Export:
    """Return the field, at its time stamp, which is in seconds unless it has a unit."""
    for width, height in GRID.findall(export.remarks):
        check_rows(export.name, export.rows, int(width) * int(height))
    times = [
        constant("t", unit or "s", float(time.replace(",", ".")), export.rows)
        for time, unit in TIME.findall(export.remarks)[:1]
    ]
    columns = _best_of_each((*export.columns, *times))
    return replace(export, program="Dantec", columns=columns, kind="piv")


def _best_of_each(columns: tuple[Column, ...]) -> tuple[Column, ...]:
    """Of each quantity keep the calibrated column, else that in pixels. Bare x, y count windows."""
    best = {}
    for column in sorted(columns, key=lambda c: (bool(c.unit), not PIXEL.match(c.unit))):
        name = key(PIXEL.sub("", column.name))
        plain = {"status": "rejected", **{letter: letter for letter in "xyzuvw"}}
        best[name] = replace(column, name=plain.get(name, column.name))
    return tuple(c for name, c in best.items() if c.unit or name not in ("x", "y"))

"""DaVis 8 and 10, as text, CSV or Tecplot. A rejected vector is exactly zero."""

import math
import re
from dataclasses import replace

from flowfit.fields.errors import FlowfitError
from flowfit.formats.columns.names import recognise, require
from flowfit.formats.export import Column, Export
from flowfit.formats.faults import check_rows
from flowfit.formats.tables.layout import Head
from flowfit.formats.tables.table import read_table

MARK = re.compile(
    r'(?i:#davis|lavision)|VARIABLES.*"isValid"|TITLE\s*=\s*"B\d{4}'
    r"|(?im:^(?=.*\bx \[(mm|pixel)\]).*(velocity u \[m/s\]|displacement d?x \[))"
)
NAMES = {4: "xyuv", 5: "xyuvw", 6: "xyzuvw"}
"""Version 8 does not name its columns: these are they, by their number."""


def matches(head: Head) -> bool:
    """Say whether the file starts with the header of DaVis's text export."""
    return any(line.lstrip('"').lower().startswith("#davis") for line in head.lines[:10])


def read(head: Head) -> list[Export]:
    """Return the field in a text export."""
    table = read_table(head)
    header = next(line for line in table.preamble if "#davis" in line.lower())
    grid = re.search(r"vector(?: field)? \d+ (\d+) (\d+)", header)
    width = table.cells.shape[1]
    quoted = re.findall(r'"([^"]*)"', header)
    version_8 = not any("[" in text for text in quoted)
    if grid is None or (version_8 and (width not in NAMES or len(quoted) < 6)):
        raise FlowfitError(
            f"{head.path.name} is a DaVis export, but not of a vector field with x, y and the "
            "components. In DaVis, export the vectors as text."
        )
    check_rows(head.path.name, len(table.cells), math.prod(map(int, grid.groups())))
    if version_8:  # A name and a unit each for x, y and the vector.
        units = {"x": quoted[1], "y": quoted[3], "z": quoted[1]}
        quoted = [f"{name} [{units.get(name, quoted[-1])}]" for name in NAMES[width]]
    return [Export(head.path.name, "DaVis", table.columns(quoted), remarks=header)]


def interpret(export: Export) -> Export:
    """Return the field with a flag on its zeros. Tecplot's solution time is in seconds."""
    require(export, roles := recognise(export, {}), "uv")
    zeros = Column("invalid", "", (roles["u"].values == 0) & (roles["v"].values == 0))
    columns = (replace(c, unit=c.unit or "s" * (c.name == "t")) for c in export.columns)
    return replace(
        export, program="DaVis", columns=(*columns, zeros), kind="piv", y_axis="down in pixels"
    )

"""DaVis text, versions 8 and 10. It has no flags: a rejected vector is exactly zero."""

import math
import re

from flowfit.fields.errors import FlowfitError
from flowfit.fields.units import PIXEL
from flowfit.formats.export import Export
from flowfit.formats.tables.layout import Head
from flowfit.formats.tables.table import read_table

NAMES = {4: "xyuv", 5: "xyuvw", 6: "xyzuvw"}


def matches(head: Head) -> bool:
    """Say whether the file starts with DaVis's header."""
    return any(line.lstrip('"').lower().startswith("#davis") for line in head.lines[:10])


def read(head: Head) -> list[Export]:
    """Return the field."""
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
    table.check_rows(math.prod(map(int, grid.groups())))
    if version_8:  # A name and a unit each for x, y and the vector.
        units = {"x": quoted[1], "y": quoted[3], "z": quoted[1]}
        quoted = [f"{name} [{units.get(name, quoted[-1])}]" for name in NAMES[width]]
    columns = table.columns(quoted)
    u, v = columns[3:5] if columns[2].name == "z" else columns[2:4]
    export = Export(
        head.path.name,
        "DaVis",
        columns,
        kind="piv",
        y_axis="down" if PIXEL.fullmatch(columns[1].unit) else "up",
        rejected=(u.values == 0) & (v.values == 0),
    )
    return [export]

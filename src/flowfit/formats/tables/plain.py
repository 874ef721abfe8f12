"""Tables with named columns (Fluent's ASCII and ParaView's CSV among them), and without."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from flowfit.fields.errors import FlowfitError
from flowfit.formats.columns.flags import UNSETTLED
from flowfit.formats.columns.names import key
from flowfit.formats.export import Column, Export, Values, descends
from flowfit.formats.tables.layout import Head
from flowfit.formats.tables.table import Table, read_table

PROGRAMS = {"xcoordinate": "Fluent ASCII", "points0": "ParaView CSV"}
NAMES_A_POSITION = re.compile(r"(?<![a-z])x(?![a-z]).*(?<![a-z])y(?![a-z])|Points.0", re.IGNORECASE)


def read(head: Head) -> list[Export]:
    """Return the table."""
    table = read_table(head)
    labels = table.header()
    if labels is None:
        return [_without_header(table)]
    columns = tuple(_coded(c, table.cells[i]) for i, c in enumerate(table.columns(labels)))
    keys = [key(column.name) for column in columns]
    if program := next((name for mark, name in PROGRAMS.items() if mark in keys), None):
        return [Export(head.path.name, program, columns)]
    if {*"xyuv"} <= {*keys} and _is_openpiv(table, keys):
        return [_openpiv(head, columns, keys)]
    return [Export(head.path.name, "table", columns, kind="table")]


def _coded(column: Column, cells: pd.Series) -> Column:
    """Number the words of a flag, such as `valid` and `rejected`."""
    if key(column.name) not in UNSETTLED or np.isfinite(column.values).any():
        return column
    return replace(column, values=pd.factorize(cells.fillna("").astype(str).str.strip())[0])


def _is_openpiv(table: Table, keys: list[str]) -> bool:
    own = {"flags", "mask"} <= {*keys} or not {"s2n", "sig2noise"}.isdisjoint(keys)
    return own or (table.preamble[-1].startswith("#") and keys[4:] == ["mask"])


def _openpiv(head: Head, columns: tuple[Column, ...], keys: list[str]) -> Export:
    """OpenPIV marks an invalid or masked vector with 1, and writes the top row first."""
    flags = [c.values != 0 for c, k in zip(columns, keys, strict=True) if k in ("flags", "mask")]
    y = columns[keys.index("y")].values
    return Export(
        head.path.name,
        "OpenPIV",
        columns,
        kind="piv",
        y_axis="down" if descends(-y) else "up",
        rejected=np.any(flags, axis=0) if flags else None,
    )


def _without_header(table: Table) -> Export:
    """Name the columns 1, 2, ...; the first four are x, y, u, v if nothing speaks against it."""
    name, width = table.head.path.name, table.cells.shape[1]
    if header := next(filter(NAMES_A_POSITION.search, table.preamble[::-1][:3]), None):
        raise FlowfitError(
            f"{name} has {width} values in a row, which does not match its header "
            f"'{header[:120]}'. Give each column one name, and no number a comma of its own."
        )
    columns = table.columns([str(number + 1) for number in range(width)])
    export = Export(name, "table without a header", columns, kind="piv")
    if width < 4 or (width > 4 and not _is_vector_grid(columns)):
        return export
    named = [replace(column, name=new) for column, new in zip(columns, "xyuv", strict=False)]
    return replace(
        export,
        columns=(*named, *columns[4:]),
        y_axis="up" if descends(columns[1].values) else "down in pixels",
        notes=("The file has no header; unless `columns` is set, it starts with x, y, u, v.",),
    )


def _is_vector_grid(columns: tuple[Column, ...]) -> bool:
    """Tell x y u v with more columns from x y z u v w, x y t u v, i j x y u v and the like."""
    x, y, third, fourth = (np.nan_to_num(column.values) for column in columns[:4])
    points = len(np.unique(x + 1j * y))
    on_grid = points >= len(np.unique(x)) * len(np.unique(y)) / 2
    distinct = len(np.unique(np.column_stack([x, y, third]), axis=0))
    indexed = any(_follows(a, third) and _follows(b, fourth) for a, b in ((x, y), (y, x)))
    return on_grid and len(np.unique(third)) > 1 and distinct < 2 * points and not indexed


def _follows(index: Values, values: Values) -> bool:
    """Say whether `index` counts in ones through the distinct `values`."""
    steps = np.unique(index)
    paired = len(np.unique(index + 1j * values)) == len(np.unique(values)) == len(steps)
    return paired and bool(np.all(np.diff(steps) == 1))

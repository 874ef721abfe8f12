"""Tables with named columns (Fluent's ASCII and ParaView's CSV among them), and without."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.grid import distinct_places, find_grid
from flowfit.formats.columns.flags import UNSETTLED
from flowfit.formats.columns.names import key
from flowfit.formats.export import Column, Export, Values, descends
from flowfit.formats.tables.layout import Head
from flowfit.formats.tables.table import TextTable, read_table

SOLVERS = {
    "Fluent ASCII": re.compile(r"x-coordinate", re.IGNORECASE),
    "ParaView CSV": re.compile(r"Points[:_]0"),
    "OpenFOAM sample": re.compile(r"(FACE|POINT)_DATA"),
}
NAMES_A_POSITION = re.compile(r"(?<![a-z])x(?![a-z]).*(?<![a-z])y(?![a-z])|Points.0", re.IGNORECASE)

VALID_WORDS = ("", "valid", "ok", "good", "measured", "accepted", "original", "fluid")
"""The cells that mark a valid vector in a flag that is written in words."""


def read(head: Head) -> list[Export]:
    """Return the table."""
    table = read_table(head)
    remarks, labels = table.remarks, table.header()
    if labels is None:
        return [replace(_without_header(table), remarks=remarks)]
    columns = tuple(_coded(c, table.cells[i]) for i, c in enumerate(table.columns(labels)))
    export = Export(head.path.name, "table", columns, kind="table", remarks=remarks)
    solvers = (name for name, mark in SOLVERS.items() if mark.search(remarks))
    return [next((replace(export, program=name, kind="cfd") for name in solvers), export)]


def _coded(column: Column, cells: pd.Series) -> Column:
    """Return a flag that is written in words, such as `ok` and `rejected`, as one named `valid`."""
    if not UNSETTLED.fullmatch(key(column.name)) or cells.dtype.kind in "fiub":
        return column
    words = cells.fillna("").astype(str).str.strip().str.lower()
    valid = words.isin(VALID_WORDS).to_numpy()
    return column if np.isfinite(column.values).any() else Column("valid", "", valid)


def _without_header(table: TextTable) -> Export:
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
        columns=(
            *named,
            *(_as_pivlab(column, columns[2]) for column in columns[4:5]),
            *columns[5:],
        ),
        y_axis="up" if descends(columns[1].values) else "down in pixels",
        notes=("The file has no header; unless `columns` is set, it starts with x, y, u, v.",),
    )


def _as_pivlab(fifth: Column, u: Column) -> Column:
    """PIVlab's default export has no header. Its fifth column is 1, 2 or 3 for each vector."""
    types = np.isin(fifth.values[np.isfinite(u.values)], (1, 2, 3)).all() and 1 in fifth.values
    return replace(fifth, name="Vector type") if types else fifth


def _is_vector_grid(columns: tuple[Column, ...]) -> bool:
    """Tell x y u v with more columns from x y z u v w, x y t u v, i j x y u v and the like."""
    x, y, third, fourth = (np.nan_to_num(column.values.real) for column in columns[:4])
    places, _ = distinct_places(np.column_stack([x, y]))
    distinct, _ = distinct_places(np.column_stack([x, y, third]))
    indexed = any(_follows(a, third) & _follows(b, fourth) for a, b in ((x, y), (y, x)))
    once = len(distinct) < 2 * len(places)
    return bool(find_grid(places) and np.ptp(third) and once and not indexed)


def _follows(index: Values, values: Values) -> bool:
    """Say whether `index` counts in ones through the distinct `values`."""
    steps = np.unique(index)
    paired = len(np.unique(index + 1j * values)) == len(np.unique(values)) == len(steps)
    return paired and bool(np.all(np.diff(steps) == 1))

"""A user's table of conditions: the cases of a sweep, or questions for a surrogate."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from flowfit.fields.errors import FlowfitError
from flowfit.formats.export import bracketed_unit
from flowfit.formats.faults import listed, reading
from flowfit.formats.foreign import refuse_foreign
from flowfit.formats.series import CASES
from flowfit.formats.tables.layout import read_head
from flowfit.formats.tables.table import read_table

FILE = "file"


def read_conditions(path: Path, results: Collection[str] = ()) -> pd.DataFrame:
    """Return the table with names apart from units, which are in `attrs["units"]`.

    Numbers are as written, and finite but for blanks among the `results`. `file`, and columns
    without any number, are text.
    """
    refuse_foreign([path])
    with reading(path, "a table"):
        table = read_table(read_head(path), as_text=True)
        labels = table.header()
        if labels is None:
            raise FlowfitError(
                f"{path.name} has no header that names its {table.cells.shape[1]} columns. "
                "Put one name above each, with any unit in brackets: speed [m/s]."
            )
        numeric = table.columns(labels)
    columns, units = {}, {}
    for index, (label, column) in enumerate(zip(labels, numeric, strict=True)):
        name, unit = bracketed_unit(
            label.removeprefix("'")
        )  # A parameter such as wall_m keeps its name.
        text = table.cells.iloc[:, index].fillna("").str.strip().to_numpy(str)
        if not name:  # pandas writes its index there.
            continue
        if name in columns:
            raise FlowfitError(f"{path.name} has two columns named {name}: {listed(labels)}.")
        if name.lower() == FILE:
            name, empty = FILE, text == ""
            columns[name] = text
        elif not np.isfinite(column.values).any() and not _meant_as_numbers(text):
            columns[name], empty = text, np.zeros(len(text), bool)
        elif column.fault:
            raise FlowfitError(column.fault)
        else:
            columns[name], empty = (
                column.values,
                ~np.isfinite(column.values) & (name not in results),
            )
        if empty.any() or np.iscomplexobj(columns[name]):
            row = int(empty.argmax())
            raise FlowfitError(
                f"{path.name} has no usable value in column {name}, row {row + 1:,} of the data"
                f"{f' ({text[row][:40]})' if text[row] else ''}. Fill it in, or remove the row."
                + " A result may have blanks, if fluidgan.outputs names it."
                * (path.name.lower() == CASES and name != FILE)
            )
        if unit:
            units[name] = unit
    frame = pd.DataFrame(columns)
    frame.attrs["units"] = units
    return frame


def _meant_as_numbers(cells: Iterable[str]) -> bool:
    """Say whether every cell begins like a number, as `5 mm` does and few remarks do."""
    starts = [re.match(r"[-+(]?[.,]?\d", cell) for cell in cells if cell]
    return bool(starts) and all(starts)

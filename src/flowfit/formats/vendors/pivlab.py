"""PIVlab's text export and .mat files. y points down unless it was flipped to fall row by row."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.formats.export import Column, Export, descends, labelled
from flowfit.formats.tables.layout import Head
from flowfit.formats.tables.table import read_table

MARK = re.compile(r'PIVlab.*ASCII chart output|^"?FRAME: \d+.*filenames|Vector type|u \[px/frame\]')
FACTOR = re.compile(r"conversion factor (xy|uv) \(\S+ -> (\S+)\): (-?[\d.]+(?:e[-+]?\d+)?)")
LABEL = re.compile(r'[^\s,;"\[\]][^,;"\t\[\]]*\[[^\]]*\]')

RESULTS = (("u_filtered", "typevector_filtered"), ("u_filt", "typevector_filt"))
RAW_RESULTS = (("u_original", "typevector_original"), ("u", "typevector"))


def matches(head: Head) -> bool:
    """Say whether the file has any of PIVlab's optional header lines."""
    return any(map(MARK.search, head.lines[:10]))


def read(head: Head) -> list[Export]:
    """Return the field in a text export."""
    table = read_table(head)
    width, last = table.cells.shape[1], table.preamble[-1]
    factors = {m[1]: (m[2], abs(float(m[3]))) for m in FACTOR.finditer(" ".join(table.preamble))}
    (length, xy), (speed, uv) = factors.get("xy", ("", 0.0)), factors.get("uv", ("", 0.0))
    if xy == uv == 1:  # Uncalibrated, whatever units the line names.
        length, speed, xy, uv = "px", "px/frame", 0.0, 0.0
    if "[" in last and "filenames" not in last:
        labels = table.header() or LABEL.findall(last)
    else:
        labels = [f"x [{length}]", f"y [{length}]", f"u [{speed}]", f"v [{speed}]"]
        labels += [
            "Vector type" if table.cells.iloc[:, i].isin(range(4)).all() and i < 6 else str(i + 1)
            for i in range(4, width)
        ]
    dt = xy / uv if xy and uv and speed == "m/s" else None
    return [_export(head.path, table.columns(labels), xy if length == "m" else 0.0, dt)]


def holds_results(variables: Mapping[str, Any]) -> bool:
    """Say whether a MATLAB workspace is PIVlab's."""
    return "resultslist" in variables or any(
        {"x", "y", u, flag} <= variables.keys() for u, flag in RESULTS + RAW_RESULTS
    )


def read_workspace(path: Path, variables: Mapping[str, Any]) -> list[Export]:
    """Return the fields of a .mat file, validated ones if there are any, and never smoothed."""
    if "resultslist" in variables:
        raise FlowfitError(
            f"{path.name} is a PIVlab session. In PIVlab, use File > Export > MAT file."
        )
    units = re.findall(r"\[([^\]]*)\]", str(variables.get("units", "")))
    length, speed = units if len(units) == 2 else ("", "")
    xy, uv = (abs(float(np.ravel(variables.get(name, 0))[0])) for name in ("calxy", "calu"))
    dt = xy / uv if xy and uv and speed == "m/s" else None
    frames = {name: _frames(value) for name, value in variables.items()}
    exports = []
    for index, (x, y) in enumerate(zip(frames["x"], frames["y"], strict=True)):
        for u, flag in RESULTS + RAW_RESULTS:
            if u in frames and flag in frames and np.size(frames[u][index]):
                break
        else:
            raise FlowfitError(
                f"{path.name} holds no vectors for frame {index + 1}. Analyse all frames in "
                "PIVlab, and export them again."
            )
        columns = (
            labelled("x", x.T, length),
            labelled("y", y.T, length),
            labelled("u", frames[u][index].T, speed),
            labelled("v", frames["v" + u[1:]][index].T, speed),
            labelled("typevector", frames[flag][index].T),
        )
        exports.append(_export(path, columns, xy if length == "m" else 0.0, dt))
    return exports


def _frames(value: Any) -> list[Any]:
    """A variable is a matrix for one frame, and a cell array for several."""
    cells = isinstance(value, list) or np.asarray(value).dtype == object
    return (
        list(np.atleast_1d(value) if isinstance(value, np.ndarray) else value) if cells else [value]
    )


def _export(path: Path, columns: tuple[Column, ...], scale: float, dt: float | None) -> Export:
    y = next((column for column in columns if column.name.lower() == "y"), columns[1])
    return Export(
        path.name,
        "PIVlab",
        columns,
        kind="piv",
        y_axis="up" if descends(y.values) else "down",
        dt=dt,
        pixel_size=scale or None,
    )

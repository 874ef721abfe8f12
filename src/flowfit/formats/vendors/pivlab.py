"""PIVlab's text, Tecplot, VTK and .mat files. y points down unless it falls row by row."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.formats.columns.names import recognise
from flowfit.formats.export import Export, descends, labelled

MARK = re.compile(
    r'PIVlab.*(ASCII chart|TECPLOT) output|VTK from PIVlab|TITLE = "PIVlab|FRAME: \d+.*filenames'
    r"|Vector type|u \[px/frame\]"
)
FACTOR = re.compile(r"conversion factor (xy|uv) \(.*?\): -?([\d.]+(?:e[-+]?\d+)?)")
VTK_TITLE = re.compile(r"VTK from PIVlab \[((\w+)/\w+)\]")

STATISTIC = re.compile(r"(MEAN|SUM|STDEV|TKE) of frames")
"""PIVlab appends statistics to a series as further frames, and names them only in the header."""
STATISTICS = {"MEAN": "mean", "SUM": "sum", "STDEV": "deviation", "TKE": "turbulent energy"}

RESULTS = {
    "u_filtered": "typevector_filtered",
    "u_filt": "typevector_filt",
    "u_original": "typevector_original",
    "u": "typevector",
}
"""The variables that may hold u in a .mat file, the validated first, each with its flags."""


def interpret(export: Export) -> Export:
    """Return the field, in the units that the conversion factors show if the header has them."""
    if "u" not in recognise(export, {}):  # The line of names is optional.
        named = (replace(c, name=name) for c, name in zip(export.columns, "xyuv", strict=False))
        export = replace(export, columns=(*named, *export.columns[4:]))
    for speed, length in VTK_TITLE.findall(export.remarks):
        export = _with_units(export, length, speed)
    factors = {name: float(value) for name, value in FACTOR.findall(export.remarks)}
    statistic = "".join(STATISTICS[name] for name in STATISTIC.findall(export.remarks)[:1])
    return _calibrated(replace(export, aside=statistic), factors.get("xy"), factors.get("uv"))


def holds_results(variables: Mapping[str, Any]) -> bool:
    """Say whether a MATLAB workspace is PIVlab's."""
    return "resultslist" in variables or any(
        {"x", "y", u, flag} <= variables.keys() for u, flag in RESULTS.items()
    )


def read_workspace(path: Path, variables: Mapping[str, Any]) -> list[Export]:
    """Return the fields of a .mat file, validated ones if there are any, and never smoothed."""
    if "resultslist" in variables:
        raise FlowfitError(
            f"{path.name} is a PIVlab session. In PIVlab, use File > Export > MAT file."
        )
    factors = {"calu": variables.get("caluv", 0)} | dict(variables)  # Its name until version 2.4.
    xy, uv = (abs(float(np.ravel(factors.get(name, 0))[0])) for name in ("calxy", "calu"))
    results = [
        [_frames(variables[name]) for name in (u, "v" + u[1:], flag)]
        for u, flag in RESULTS.items()
        if {u, flag} <= variables.keys()
    ]
    grid = [_frames(variables[axis]) for axis in "xy"]
    exports = []
    for index in range(max(len(u) for u, _, _ in results)):
        filled = [r for r in results if any(map(np.size, r[0][index : index + 1]))]
        if not filled:
            raise FlowfitError(
                f"{path.name} holds no vectors for frame {index + 1}. Analyse all frames in "
                "PIVlab, and export them again."
            )
        arrays = [frames[min(index, len(frames) - 1)].T for frames in grid + filled[0]]
        columns = tuple(map(labelled, (*"xyuv", "typevector"), arrays, strict=True))
        exports.append(_calibrated(Export(path.name, "PIVlab", columns), xy, uv))
    return exports


def _frames(value: Any) -> list[Any]:
    """A variable is a matrix for one frame; for several, a cell array or a matrix with pages."""
    if isinstance(value, list) or value.dtype == object:
        return list(value)
    return list(np.moveaxis(np.atleast_3d(value), 2, 0))


def _calibrated(export: Export, xy: float | None, uv: float | None) -> Export:
    """`xy` is in m/px. `uv` is that over dt, and equal to it if PIVlab was given no time."""
    down = not descends(recognise(export, {}).get("y", export.columns[1]).values)
    export = replace(export, program="PIVlab", kind="piv", y_axis="down" if down else "up")
    if not (xy and uv):
        return export
    if xy == uv == 1:
        return _with_units(export, "px", "px/frame")
    export = replace(export, pixel_size=xy, dt=None if xy == uv else xy / uv)
    return _with_units(export, "m", "m/frame" if xy == uv else "m/s")


def _with_units(export: Export, length: str, speed: str) -> Export:
    roles = recognise(export, {})
    units = dict.fromkeys("xyz", length) | dict.fromkeys("uvw", speed)
    by_name = {roles[role].name: units[role] for role in units.keys() & roles}
    columns = (replace(c, unit=by_name.get(c.name, c.unit)) for c in export.columns)
    return replace(export, columns=tuple(columns))

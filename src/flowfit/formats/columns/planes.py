"""A 2D case that is stored as 3D, back to 2D."""

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.grid import levels
from flowfit.fields.samples import STRESSES
from flowfit.formats.columns.rows import Rows, tidy

FLAT = 1e-6
"""An extent or a velocity below this share of the largest one is zero but for round-off."""

MAX_LAYERS = 64
"""A mesh extruded to more layers than this was meant to be 3D."""

COMPONENT = {"x": "u", "y": "v", "z": "w"}
TURNS = {
    "z": {},
    "y": {"z": "y", "y": "z", "w": "v", "v": "w"},
    "x": {"y": "x", "z": "y", "x": "z", "v": "u", "w": "v", "u": "w"},
}
"""For each axis, the renaming of columns that makes it the plane's normal, z."""


def flatten(name: str, rows: Rows, notes: list[str]) -> Rows:
    """Drop an axis along which nothing varies, and a velocity along it that is zero."""
    if "z" in rows:
        extents = {axis: float(np.ptp(rows[axis])) for axis in "zyx"}
        for axis, extent in extents.items():
            flat = extent <= FLAT * max(extents.values())
            if plane := _turned(rows, axis) if flat else _one_layer(name, rows, axis):
                others = ", ".join(sorted(set("xyz") - {axis}))
                notes.append(f"Nothing varies along {axis}: the data are 2D, in {others}.")
                rows = plane
                break
    if rows.keys() & {*"zuw"} == {*"uw"} and _is_still(rows, "w"):
        rows = {column: values for column, values in rows.items() if column != "w"}
    return rows


def _is_still(rows: Rows, component: str) -> bool:
    sizes = {c: np.fmax.reduce(np.abs(rows[c])) for c in "uvw" if c in rows}
    return not sizes.get(component, 0) > FLAT * max(sizes.values(), default=0)


def _turned(rows: Rows, normal: str) -> Rows:
    names = TURNS[normal]
    names = names | {
        s: "".join(sorted(names.get(letter, letter) for letter in s)) for s in STRESSES
    }
    turned = {names.get(column, column): values for column, values in rows.items()}
    del turned["z"]
    return turned


def _one_layer(name: str, rows: Rows, axis: str) -> Rows | None:
    """Return one layer of a mesh that was extruded along `axis`, if all its layers are alike."""
    if not _is_still(rows, COMPONENT[axis]) or (layers := len(levels(rows[axis])[0])) > MAX_LAYERS:
        return None
    try:
        plane = tidy(name, _turned(rows, axis), [])
    except FlowfitError:  # The layers differ.
        return None
    return plane if len(plane["x"]) * layers == len(tidy(name, dict(rows), [])["x"]) else None

"""Which of a file's columns is which quantity."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from flowfit.fields.errors import FlowfitError
from flowfit.fields.units import factor
from flowfit.formats.columns.remarks import stated_unit
from flowfit.formats.export import Column, Export, Values, split_unit
from flowfit.formats.faults import listed

Roles = dict[str, Column]
Index = dict[str, list[Column]]
"""A file's columns by their keys."""


def _triples(text: str) -> list[list[str]]:
    """Expand `#` to x, y, z, and `@` to 0, 1, 2; commas separate names given in full."""
    return [
        form.split(",")
        if "," in form
        else [form.replace("#", axis).replace("@", str(i)) for i, axis in enumerate("xyz")]
        for form in text.split()
    ]


# Names are compared without case and punctuation, and the first that is present wins.
POSITIONS = _triples(
    "#coordinate points@ # coordinate# coordinates# #coord coord# #position position# pos# #pos "
    "points# centroid# cellcenters@ #c c# x@ x1,x2,x3 coordinates@ coords@ position@ xy@ xyz@ "
    "centroid@ axialcoordinate,radialcoordinate"
)
VELOCITIES = _triples(  # Beside u and v, ux and uy are derivatives.
    "#velocity velocity# velocity@ u@ u,v,w u# v# vel# #vel velocityu,velocityv,velocityw "
    "uvelocity,vvelocity,wvelocity uvel,vvel,wvel v@ vel@ velocities@ uv@ "
    "velocityi,velocityj,velocityk u1,u2,u3 v1,v2,v3 u2,v2,w2 ucomponent,vcomponent,wcomponent "
    "axialvelocity,radialvelocity,swirlvelocity velocityvectors@ velocityv# displacement# "
    "displacementd# umean@ umean# umean,vmean,wmean meanu,meanv,meanw mean#velocity uavg,vavg,wavg"
)
SCALARS = {
    "t": ["time", "flowtime", "solutiontime", "physicaltime", "timevalue", "times", "t"],
    "p": [
        "p",
        "pressure",
        "staticpressure",
        "gaugepressure",
        "kinematicpressure",
        "pres",
        "press",
        "absolutepressure",
        "p2",
        "prgh",
    ],
    "uncertainty": ["uncertainty"],
    "field": ["frame", "timestep", "snapshot"],
    "temperature": ["temperature", "temp", "statictemperature", "t"],
}

KINDS = {"length": "xyz", "velocity": ("u", "v", "w", "uncertainty"), "time": "t", "pressure": "p"}
"""The quantities that share a unit, so that one without its own takes that of the others."""


def key(name: str) -> str:
    """Return a name without case and punctuation. u', |u| and y+ stay apart from u and y."""
    return re.sub(r"[\s_:.()\[\]-]", "", name.lower())


def recognise(export: Export, mapping: Mapping[str, str | int]) -> Roles:
    """Return the columns that hold x, y, z, u, v, w and the `SCALARS`, as far as there are any."""
    roles = {role: _mapped(export, role, name) for role, name in mapping.items()}
    index = by_key([c for c in export.columns if all(c is not m for m in roles.values())])
    # COMSOL's r, z and a vertical plane's x, z have the velocities u, w; v leaves the plane.
    if is_axisymmetric(index) or (index | roles).keys() & {*"xyzuw"} == {*"xzuw"}:
        named = dict(zip("xyuvw", "xzuwv" if "x" in index else "rzuwv", strict=True))
        roles = {r: _one(export, index, n) for r, n in named.items() if n in index} | roles
        index = {name: found for name, found in index.items() if name not in named.values()}
    for axes, families in (("xyz", POSITIONS), ("uvw", VELOCITIES)):
        roles = _triple(export, index, axes, families, roles) | roles
    for role, aliases in SCALARS.items():
        if role not in roles and (column := _scalar(export, index, role, aliases, roles)):
            roles[role] = column
    if "w" in roles and roles["w"].unit in ("1/s", "s^-1", "1/frame"):
        del roles["w"]  # A vorticity.
    for kind, kin in KINDS.items():  # As in `x [mm], y`.
        found = {role: roles[role] for role in kin if role in roles}
        units = (column.unit for column in found.values())
        unit = next(filter(None, units), "") or stated_unit(export.remarks, kind)
        roles |= {role: replace(column, unit=column.unit or unit) for role, column in found.items()}
    return roles


def _triple(
    export: Export,
    index: Index,
    axes: str,
    families: list[list[str]],
    known: Roles,
) -> Roles:
    """Return the components of the first family of names that completes those already `known`."""
    wanted = [axis for axis in axes[:2] if axis not in known] or [axes[2]]
    first = key(known[axes[0]].name) if axes[0] in known else ""
    for family in [family for family in families if family[0] == first] or families:
        names = {a: n for a, n in zip(axes, family, strict=False) if n in index and a not in known}
        if names.keys() >= {*wanted}:
            return {axis: _one(export, index, name) for axis, name in names.items()}
    return {}


def require(export: Export, roles: Roles, quantities: str) -> None:
    """Refuse an export that lacks the position (`xy`) or the velocity (`uv`)."""
    if not all(quantity in roles for quantity in quantities):
        what = {"xy": "position", "uv": "velocity"}[quantities]
        held = listed(column.name for column in export.columns) or "no numbers"
        settings = " and ".join(f"columns.{quantity}" for quantity in quantities)
        raise FlowfitError(
            f"{export.name} has no {what} columns {quantities[0]} and {quantities[1]}: it holds "
            f"{held}. Export both components of the "
            f"{what}, or name their columns with {settings}."
        )


def numbers(export: Export, column: Column) -> Values:
    """Return a column that is to be used, which must be real numbers."""
    if column.fault:
        raise FlowfitError(column.fault)
    if np.iscomplexobj(column.values):
        raise FlowfitError(
            f"{export.name} holds complex numbers in {column.name}. Export their real part."
        )
    return np.asarray(column.values, float)


def by_key(columns: Sequence[Column]) -> Index:
    """Return the columns by key, without an ending that x and y share, as in x_test, y_test."""
    names = [column.name.lower() for column in columns]
    x, u = ({*re.findall(rf"(?m)^{c}([_ ][a-z]{{2,}})(?::0)?$", "\n".join(names))} for c in "xu")
    ending = min((x & u) - {"_velocity", "_vel"} if "x" not in names else (), default="")
    index: Index = {}
    for name, column in zip(names, columns, strict=True):
        index.setdefault(key(name.replace(ending, "")), []).append(column)
    return index


def is_axisymmetric(index: Index) -> bool:
    """Say whether the positions are r and z."""
    return index.keys() & {*"rzx"} == {*"rz"}


def _mapped(export: Export, role: str, name: str | int) -> Column:
    wanted = str(name).strip()
    for same in (str, key, lambda text: key(split_unit(text)[0]), lambda t: t.split("/")[-1]):
        if found := [column for column in export.columns if same(column.name) == same(wanted)]:
            return next((c for c in found if c.unit and c.unit in wanted), found[0])
    if column := {str(n): c for n, c in enumerate(export.columns, 1)}.get(wanted):
        return column
    raise FlowfitError(
        f"columns.{role}={name} is not in {export.name}, which holds "
        f"{listed(column.name for column in export.columns)}."
    )


def _one(export: Export, index: Index, name: str) -> Column:
    """Return the column of this key. Beside `u`, `U` is the speed; Fluent repeats columns."""
    found = [column for column in index[name] if column.name == name] or index[name]
    if not all(np.array_equal(c.values, found[0].values, equal_nan=True) for c in found[1:]):
        places = [i + 1 for i, c in enumerate(export.columns) if any(c is f for f in found)]
        raise FlowfitError(
            f"{export.name} has {len(found)} different columns named {found[0].name} (numbers "
            f"{listed(places)}). Choose by number, as in columns.u={places[0]}, or keep only one."
        )
    return found[0]


def _scalar(
    export: Export, index: Index, role: str, aliases: list[str], roles: Roles
) -> Column | None:
    for alias in aliases:
        free = [c for c in index.get(alias, ()) if all(c is not used for used in roles.values())]
        if alias == role == "t":
            free = [column for column in free if _is_time(column, roles)]
        if free:
            return _one(export, {alias: free}, alias)
    return None


def _is_time(column: Column, roles: Roles) -> bool:
    """Tell time from temperature, both called T: by unit, else by whether all points share it."""
    if column.unit:
        is_temperature = column.name != "t" or column.unit == "C" or factor(column.unit, "K")
        return bool("frame" in column.unit or factor(column.unit, "s") or not is_temperature)
    if not column.name.startswith("T") or "x" not in roles:
        return True
    places = {axis: roles[axis].values.ravel() for axis in roles.keys() & {*"xyz"}}
    if {len(values) for values in places.values()} != {column.values.size}:  # Arrays, not rows.
        return column.values.ndim < 2
    times = len(pd.unique(column.values.ravel()))
    shared = times * len(pd.DataFrame(places).drop_duplicates()) < 2 * column.values.size
    return shared and (times > 1 or roles["x"].name.isupper())

"""What an export says about its flow: axisymmetric, a turbulent mean, measured, not Newtonian."""

import re
from typing import Any

import numpy as np

from flowfit.fields.samples import STRESSES
from flowfit.formats.columns.names import Roles, by_key, is_axisymmetric, key
from flowfit.formats.columns.stresses import DEVIATIONS
from flowfit.formats.export import Column, Export
from flowfit.formats.faults import listed

TURBULENCE = re.compile(
    r"turb(?!ine|id).*|viscosityturb|.*(eddy|turbulent).*visc.*|specificdissrate|tke|nut|nutilda"
    r"|nusgs|(spf\d?)?(mut|nut)"
)
DISSIPATIONS = {"epsilon", "omega", "ep", "om", "eps"}
"""A column `k` is the turbulent kinetic energy only beside one of these, and beside no `j`."""

VISCOSITY = re.compile(
    r"(spf\d?|.*model|thermo)?(nu|mu)(app|eff|lam)?"
    r"|(molecular|laminar|dynamic|kinematic|apparent)?viscosity(lam)?"
)
CONSTANT = 1e-3
"""A solver's viscosity is constant if its range is below this share of its largest value."""

RADII = {"r", "radius", "radialcoordinate", "axialvelocity"}
"""Names of a plane's position or velocity that show it to be axisymmetric."""


def regime(export: Export, roles: Roles, *, plane: bool) -> dict[str, Any]:
    """Return the attributes of samples that an export's columns settle (see `fields.samples`)."""
    index = by_key(export.columns)
    names = [name for name in index if TURBULENCE.fullmatch(name)]
    names += ["k"] * bool(index.keys() & {*"jk"} == {"k"} and DISSIPATIONS & index.keys())
    columns = [index[name][0] for name in names] + [roles[s] for s in STRESSES if s in roles]
    turbulent = [column.name for column in columns if np.any(np.abs(column.values) > 0)]
    in_plane = {key(roles[role].name) for role in "xyu"}
    about_axis = {"swirlvelocity", *["axialvelocity"] * ("z" not in roles)} & index.keys()
    axisymmetric = export.axisymmetric or (
        plane and bool(is_axisymmetric(index) or in_plane & RADII or about_axis)
    )
    attrs: dict[str, Any] = {
        "axisymmetric": axisymmetric,
        "turbulent_mean": bool(turbulent or DEVIATIONS.keys() & roles),
        "varying_viscosity": any(_varies(index[n][0]) for n in filter(VISCOSITY.fullmatch, index)),
        # A table without a pressure is as likely to come from PIV as from a solver.
        "unknown_window": export.kind == "piv" or (export.kind == "table" and "p" not in roles),
    }
    attrs = {name: 1 for name, holds in attrs.items() if holds}
    if turbulent:
        attrs["not_laminar_planar"] = (
            f"The export holds turbulence quantities ({listed(turbulent)}), so its velocity is a "
            "mean, which feels the eddy viscosity. If the flow is laminar, give its single fields, "
            "or leave those columns out."
        )
    if axisymmetric:
        attrs["not_laminar_planar"] = (
            "The export is axisymmetric, which the planar equation does not describe."
        )
    return attrs


def _varies(column: Column) -> bool:
    """`Nu` is a Nusselt number."""
    low, high = np.fmin.reduce(column.values.real), np.fmax.reduce(column.values.real)
    return column.name != "Nu" and bool(high - low > CONSTANT * high)

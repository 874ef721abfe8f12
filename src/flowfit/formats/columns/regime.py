"""What an export's columns say about its flow: axisymmetric, or the mean of a turbulent one."""

import re

import numpy as np

from flowfit.formats.columns.names import Roles, by_key, is_axisymmetric, key
from flowfit.formats.export import Export
from flowfit.formats.faults import listed

TURBULENCE = re.compile(
    r"turb(?!ine|id).*|viscosityturb|.*(eddy|turbulent).*visc.*|specificdissrate|tke|nut|nutilda|nusgs"
    r"|(spf\d?)?(mut|nut)"
)
RADII = ("r", "radius", "radialcoordinate")
AXISYMMETRIC = "The export is axisymmetric, which the planar equation does not describe."


def not_laminar_planar(export: Export, roles: Roles, *, plane: bool) -> str | None:
    """Return why the planar laminar equation does not govern an export, if its columns show it."""
    index = by_key(export.columns)
    if plane and (
        is_axisymmetric(index)
        or any(key(roles[axis].name) in RADII for axis in "xy")
        or "swirlvelocity" in index
        or ("axialvelocity" in index and "z" not in roles)
        or key(roles["u"].name) == "axialvelocity"
    ):
        return AXISYMMETRIC
    names = [name for name in index if TURBULENCE.fullmatch(name)]
    if "k" in index and (pair := index.keys() & {"epsilon", "omega", "ep", "om", "eps"}):
        names += ["k", *sorted(pair)]
    columns = [index[name][0] for name in names if np.any(np.abs(index[name][0].values) > 0)]
    if columns:
        return (
            f"The export holds turbulence quantities ({listed(c.name for c in columns)}), so its "
            "velocity is a mean, which feels the eddy viscosity."
        )
    return export.not_laminar_planar

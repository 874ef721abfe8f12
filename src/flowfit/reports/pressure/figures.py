"""Maps of the pressure, its uncertainty and the cleaned flow, and curves of the forces."""

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from flowfit.inference.pressure.verdict import PressureVerdict
from flowfit.reports.style import draw_field, panels

MOST_REGIONS = 4
"""Regions with unrelated levels get a map each, up to this many."""
MOST_BODIES = 6


def plane_of(field: xr.Dataset) -> xr.Dataset:
    """Return the fields, or of a volume their middle plane."""
    return field.isel(z=field.sizes["z"] // 2) if "z" in field.dims else field


def force_columns(forces: pd.DataFrame) -> dict[str, tuple[str, str, str]]:
    """Return for each axis the names of its force's column and its uncertainty's, and the unit."""
    unit = "N" if "z [m]" in forces else "N/m"
    return {
        axis: (f"force_{axis} [{unit}]", f"force_{axis}_uncertainty [{unit}]", unit)
        for axis in "xyz"
        if f"{axis} [m]" in forces
    }


def pressure_figures(
    answer: PressureVerdict, field: xr.Dataset, forces: pd.DataFrame
) -> dict[str, Figure]:
    """Return `pressure` unless it is withheld, `velocity`, and `forces` where they vary in time."""
    middle = plane_of(field.isel(t=field.sizes["t"] // 2)).load()
    aspect = float(np.ptp(middle["y"].values) / (np.ptp(middle["x"].values) or 1))
    when = f" at t = {float(middle['t']):.4g} s" if field.sizes["t"] > 1 else ""
    figures = {}
    if answer.verdict == "recovered":
        count = min(max(int(middle["region"].max()), 1), MOST_REGIONS)
        figures["pressure"], axes = panels(count, 2, aspect)
        for number, (left, right) in enumerate(axes, 1):
            own = middle.where(middle["region"] == number)
            name = f" of region {number}" if answer.regions > 1 else ""
            draw_field(left, own["p"], f"Pressure{name}{when}", signed=True)
            draw_field(right, own["p_uncertainty"], "Its uncertainty, one sigma")
    figures["velocity"], axes = panels(1, 2, aspect)
    for panel, name in zip(axes.flat, "uv", strict=True):
        draw_field(panel, middle[name], f"Cleaned {name}{when}", signed=True)
    if len(forces) and field.sizes["t"] > 1:
        figures["forces"] = _forces(forces)
    return figures


def _forces(forces: pd.DataFrame) -> Figure:
    columns = force_columns(forces)
    figure, axes = panels(1, len(columns))
    for panel, (axis, (value, doubt, unit)) in zip(axes.flat, columns.items(), strict=True):
        for body, rows in forces[forces["body"] <= MOST_BODIES].groupby("body"):
            t, force, sigma = rows["t [s]"], rows[value], rows[doubt]
            (line,) = panel.plot(t, force, linewidth=1.2, label=f"Body {body}")
            panel.fill_between(
                t, force - sigma, force + sigma, color=line.get_color(), alpha=0.3, lw=0
            )
        panel.set(xlabel="t [s]", ylabel=f"Force along {axis} [{unit}]")
    if forces["body"].max() > 1:
        axes[0, 0].legend(frameon=False, fontsize=8.5)
    return figure

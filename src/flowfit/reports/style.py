"""The look that all figures share. They use matplotlib's object API, so no window ever opens."""

from typing import Any

import numpy as np
import xarray as xr
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
"""Curves take Okabe and Ito's colours, which stay apart under colour blindness."""

PANEL_INCHES = 3.9
DPI = 130
MISSING = "0.85"
"""A masked or rejected value is drawn in this grey."""

CLIPPED_PERCENT = 0.5
"""A colour scale leaves out this percentage at each end, so that outliers do not wash it out."""


def panels(rows: int = 1, columns: int = 1, aspect: float = 0.7) -> tuple[Figure, Any]:
    """Return a figure and its 2D array of axes. `aspect` is a panel's height over its width."""
    width = PANEL_INCHES * (1.5 if columns == 1 else 1)
    height = (width - 1.2) * float(np.clip(aspect, 0.2, 1.6)) + 0.9
    figure = Figure(figsize=(width * columns, height * rows), dpi=DPI, layout="compressed")
    axes = figure.subplots(rows, columns, squeeze=False)
    for panel in axes.flat:
        panel.set_prop_cycle(color=COLOURS)
        panel.spines[["top", "right"]].set_visible(False)
        panel.tick_params(which="both", labelsize=8.5)
        panel.ticklabel_format(scilimits=(-3, 4), useMathText=True)
    return figure, axes


def plain(text: object) -> str:
    """Return a user's text so that matplotlib does not read it as mathematics."""
    return str(text).replace("$", r"\$")


def label(name: object, values: xr.DataArray) -> str:
    """Return `name` with the unit of `values`, as in `x [m]`."""
    unit = values.attrs.get("units")
    return plain(f"{name} [{unit}]" if unit else name)


def draw_field(
    axes: Axes,
    field: xr.DataArray,
    title: str,
    signed: bool = False,
    limits: tuple[float, float] | None = None,
    cmap: str | None = None,
) -> QuadMesh:
    """Draw a field on (y, x) at equal aspect. A `signed` one gets a scale centred on zero.

    The colour bar ends in an arrow where values lie beyond it.
    """
    values = field.transpose("y", "x").values
    low, high = limits or colour_limits(values, signed)
    colours = colormaps[cmap or ("RdBu_r" if signed else "viridis")].with_extremes(bad=MISSING)
    mesh = axes.pcolormesh(field["x"], field["y"], values, cmap=colours, vmin=low, vmax=high)
    axes.set(aspect="equal", xlabel=label("x", field["x"]), ylabel=label("y", field["y"]))
    axes.set_title(plain(title), fontsize=10.5)
    axes.locator_params(nbins=5)
    ends = ("neither", "min", "max", "both")[np.any(values < low) + 2 * np.any(values > high)]
    unit = plain(field.attrs.get("units", ""))
    bar = axes.figure.colorbar(mesh, ax=axes, label=unit, extend=ends)
    bar.ax.tick_params(labelsize=8.5)
    bar.ax.ticklabel_format(scilimits=(-3, 4), useMathText=True)
    return mesh


def colour_limits(values: Any, signed: bool = False) -> tuple[float, float]:
    """Return the ends of a colour scale for `values`, which several panels can share."""
    finite = np.asarray(values)[np.isfinite(np.asarray(values))]
    if finite.size == 0:
        return -1.0, 1.0
    low, high = map(float, np.percentile(finite, [CLIPPED_PERCENT, 100 - CLIPPED_PERCENT]))
    reach = max(abs(low), abs(high)) or 1.0
    return (-reach, reach) if signed else (low, high)

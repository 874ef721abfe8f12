"""The figures that justify a viscosity, or its refusal."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from scipy.interpolate import griddata

from flowfit.pinn.ensemble import estimate_steps
from flowfit.pinn.flow_field import fields_at
from flowfit.pinn.measure import Fit
from flowfit.pinn.problem import axes_of, columns
from flowfit.pinn.result import Viscosity
from flowfit.pinn.verdict import weigh
from flowfit.reports.style import COLOURS, colour_limits, draw_field, panels

FEWEST_SHOWN = 400
"""Where a time holds fewer points, those of neighbouring times are shown with them."""
MOST_SHOWN = 20_000
NU = "ν [m²/s]"


def viscosity_figures(fit: Fit, viscosity: Viscosity, flow: xr.Dataset) -> dict[str, Figure]:
    """Return the figures by name. In 3D they show the middle plane."""
    middle = flow.isel({axis: flow.sizes[axis] // 2 for axis in ("t", "z") if axis in flow.dims})
    return {
        "training": _training(fit, viscosity),
        "misfit": _misfit(fit, viscosity),
        "fit": _measured_beside_fitted(fit, middle),
        "pressure": _pressure(middle),
    }


def _training(fit: Fit, viscosity: Viscosity) -> Figure:
    figure, ((left, right),) = panels(1, 2, aspect=0.9)
    unit = fit.ensemble.problem.scales.viscosity
    for member, colour in zip(fit.ensemble.members, COLOURS, strict=False):
        step, own, misfit, defect = np.transpose(member.curve)
        first = member.number == 0
        left.plot(step, own * unit, color=colour, label="Network's own" if first else None)
        found = [e.viscosity * unit for e in member.estimates]
        left.plot(
            estimate_steps(fit.ensemble.settings),
            found,
            "o",
            color=colour,
            label="Weak form" if first else None,
        )
        right.semilogy(step, misfit, color=colour, label="Misfit to the data" if first else None)
        right.semilogy(
            step, defect, "--", color=colour, label="Equation's defect" if first else None
        )
    if viscosity.interval:
        left.axhspan(*viscosity.interval, color="0.85", zorder=0, label="95% interval")
    left.set(xlabel="Step", ylabel=NU)
    right.set(xlabel="Step", ylabel="Relative RMS")
    for axes in (left, right):
        axes.legend(frameon=False, fontsize=8.5)
    return figure


def _misfit(fit: Fit, viscosity: Viscosity) -> Figure:
    figure, ((axes,),) = panels(aspect=0.5)
    found = weigh(fit.ensemble).estimate
    ratio = np.linspace(0.5, 2, 301)
    misfit = np.hypot(found.misfit, found.signal * (ratio - 1))
    axes.plot(ratio, 100 * misfit, label="Change that the data need")
    axes.axhline(100 * found.noise, color="0.4", linestyle=":", label="Independent noise alone")
    best = viscosity.kinematic_viscosity
    if best and viscosity.interval:
        axes.axvspan(
            *np.divide(viscosity.interval, best), color="0.85", zorder=0, label="95% interval"
        )
    axes.set(xlabel=f"ν / {best:.4g} m²/s" if best else "ν over its best value")
    axes.set(
        ylabel="Misfit [% of the velocity's spread]",
        ylim=(0, 130 * max(misfit.max(), found.noise) or 1),
    )
    axes.legend(frameon=False, fontsize=8.5, loc="upper right")
    return figure


def _measured_beside_fitted(fit: Fit, middle: xr.Dataset) -> Figure:
    samples = fit.data.samples
    axes, components = axes_of(samples)
    coordinates = columns(samples, ["t", *axes])
    rows = _nearest_to_plane(coordinates, middle)
    fitted = fields_at(fit.ensemble, coordinates[rows])
    names = [*components, *["p"] * ("p" in samples)]
    figure, grid = panels(len(names), 3, aspect=_aspect(middle))
    nodes = tuple(np.meshgrid(middle["x"], middle["y"]))
    for name, row in zip(names, grid, strict=True):
        measured = samples[name].values[rows]
        residual = measured - fitted[name]
        if name == "p":  # Its level is free at each time.
            for t in np.unique(coordinates[rows, 0]):
                now = (coordinates[rows, 0] == t) & np.isfinite(residual)
                residual[now] -= residual[now].mean() if now.any() else 0
        model = fitted[name] - (fitted[name].mean() if name == "p" else 0)
        limits = colour_limits(model + residual, signed=True)
        shown = {"measured": model + residual, "fitted": model, "residual": residual}
        for panel, (kind, values) in zip(row, shown.items(), strict=True):
            image = griddata(coordinates[rows, 1:3], values, nodes, "nearest")
            field = middle["u"].copy(data=image).where(middle["u"].notnull())
            field.attrs = samples[name].attrs
            title = f"{name}, {kind}"
            draw_field(panel, field, title, True, None if kind == "residual" else limits)
    return figure


def _nearest_to_plane(coordinates: np.ndarray, middle: xr.Dataset) -> np.ndarray:
    """Return the rows at the time and height of `middle`, and more where those are few."""
    distance = np.zeros(len(coordinates))
    for name, column in (("t", 0), ("z", 3)):
        if name in middle.coords:
            values = coordinates[:, column]
            distance += abs(values - float(middle[name])) / (np.ptp(values) or 1)
    rows = np.flatnonzero(distance <= np.sort(distance)[:FEWEST_SHOWN][-1] + 1e-9)
    return rows[:: len(rows) // MOST_SHOWN + 1]


def _pressure(middle: xr.Dataset) -> Figure:
    titles = {"p": "Pressure", "vorticity": "Vorticity", "vorticity_z": "Vorticity about z"}
    names = [name for name in titles if name in middle]
    figure, (row,) = panels(1, len(names), aspect=_aspect(middle))
    for panel, name in zip(row, names, strict=True):
        draw_field(panel, middle[name], titles[name], signed=True)
    return figure


def _aspect(field: xr.Dataset) -> float:
    return float(np.ptp(field["y"].values) / np.ptp(field["x"].values))

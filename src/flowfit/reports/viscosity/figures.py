"""The figures that justify a viscosity, or its refusal."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.interpolate import griddata

from flowfit.fields.results import Viscosity
from flowfit.inference.viscosity.fit import Experiment, Fit
from flowfit.inference.viscosity.verdict import fluid_in
from flowfit.pinn.flow_field import values_at
from flowfit.pinn.problem import axes_of, columns
from flowfit.reports.prefixes import prefixed
from flowfit.reports.style import colour_limits, draw_field, panels
from flowfit.reports.viscosity.channel_figure import channel_figure
from flowfit.reports.viscosity.evidence_figures import curve_figure, misfit_figure, training_figure

FEWEST_SHOWN = 400
"""Where a time holds fewer points, those of neighbouring times are shown with them."""
MOST_SHOWN = 20_000


def middle_of(flow: Any) -> Any:
    """Return the plane that the figures show: that of the middle time and height."""
    return flow.isel({axis: flow.sizes[axis] // 2 for axis in ("t", "z") if axis in flow.dims})


def viscosity_figures(
    experiment: Experiment, fit: Fit, viscosity: Viscosity, flow: xr.Dataset
) -> dict[str, Figure]:
    """Return the figures by name."""
    if not fit.pieces:
        return {}
    middle = middle_of(flow)
    figures = {"fit": _measured_beside_fitted(fit, middle), "pressure": _pressure(middle)}
    if viscosity.flow_curve:
        figures["flow_curve"] = curve_figure(viscosity.flow_curve)
    if fit.evidence is None:
        return figures | {"channel": channel_figure(experiment.samples, experiment.channel)}
    if viscosity.flow_curve:
        figures["shear_rate"] = _shear_rate(flow)
    if fluid := fluid_in(experiment, fit.evidence):
        figures["misfit"] = misfit_figure(fluid, viscosity)
    return figures | ({"training": training_figure(fit, viscosity)} if fit.curves else {})


def _shear_rate(flow: xr.Dataset) -> Figure:
    now = flow.isel(t=flow.sizes["t"] // 2)
    pairs = [(c, axis) for c, axis in zip("uvw", "xyz", strict=True) if axis in now.dims]
    strains = (
        now[u].differentiate(y) + now[v].differentiate(x) for u, x in pairs for v, y in pairs
    )
    rate = middle_of((sum(strain**2 for strain in strains) / 2) ** 0.5).assign_attrs(units="1/s")
    figure, ((panel,),) = panels(aspect=_aspect(flow))
    _draw(panel, rate, "Shear rate", rate.values)
    return figure


def _measured_beside_fitted(fit: Fit, middle: xr.Dataset) -> Figure:
    samples = fit.data.samples
    axes, components = axes_of(samples)
    coordinates = columns(samples, ["t", *axes])
    rows = _nearest_to_plane(coordinates, middle)
    fields = dict(zip([*components, "p"], values_at(fit.pieces, coordinates[rows]).T, strict=True))
    names = [*components, *["p"] * ("p" in samples)]
    figure, grid = panels(len(names), 3, aspect=_aspect(middle))
    nodes = tuple(np.meshgrid(middle["x"], middle["y"]))
    nearest = griddata(coordinates[rows, 1:3], np.arange(len(rows)), nodes, "nearest").astype(int)
    for name, row in zip(names, grid, strict=True):
        fitted = fields[name]
        residual = samples[name].values[rows] - fitted
        if name == "p":  # Its level is free at each time.
            residual -= pd.Series(residual).groupby(coordinates[rows, 0]).transform("mean").values
            fitted = fitted - fitted.mean()
        shown = {"measured": fitted + residual, "fitted": fitted, "residual": residual}
        for panel, (kind, values) in zip(row, shown.items(), strict=True):
            field = middle["u"].copy(data=values[nearest]).where(middle["u"].notnull())
            field.attrs = samples[name].attrs
            scale = [-residual, residual] if kind == "residual" else shown["measured"]
            _draw(panel, field, f"{name}, {kind}", np.asarray(scale))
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
    if "p" in middle and middle["p"].units != "Pa":
        titles["p"] = "Pressure over density"
    names = [name for name in titles if name in middle]
    figure, (row,) = panels(1, len(names), aspect=_aspect(middle))
    for panel, name in zip(row, names, strict=True):
        _draw(panel, middle[name], titles[name], middle[name].values)
    return figure


def _draw(panel: Axes, field: xr.DataArray, title: str, scale: np.ndarray) -> None:
    """Draw in the colours that suit the values `scale`: centred on zero if they change sign."""
    low, high = colour_limits(scale)
    signed = low * high <= 0
    low, high = colour_limits(scale, signed)
    size, unit = prefixed(10 * max(-low, high), field.attrs["units"])
    length, length_unit = prefixed(float(max(np.ptp(field[a].values) for a in "xy")), "m")
    axes = {a: (a, length * field[a].values, {"units": length_unit}) for a in "xy"}
    field = (size * field).assign_coords(axes).assign_attrs(units=unit.replace("^2", "²"))
    draw_field(panel, field, title, signed, (size * low, size * high))


def _aspect(field: xr.Dataset) -> float:
    return float(np.ptp(field["y"].values) / np.ptp(field["x"].values))

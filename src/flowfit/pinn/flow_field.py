"""The fitted flow as labelled fields in SI."""

import numpy as np
import torch
import xarray as xr

from flowfit.fields.geometry.grid import distinct_places, nodes_of
from flowfit.fields.geometry.holes import fluid_grid
from flowfit.fields.samples import UNITS
from flowfit.pinn.ensemble import Ensemble
from flowfit.pinn.network import POINTS_PER_PASS
from flowfit.pinn.problem import Array, axes_of, columns

NODES = {2: 10_000, 3: 32_000}
"""Scattered points are shown on an even grid of about this many nodes, by dimension."""
MOST_VALUES = 2_000_000
"""Times are thinned so that one field holds no more than this many values."""


@torch.no_grad()
def fields_at(ensemble: Ensemble, coordinates: Array) -> dict[str, Array]:
    """Return the networks' mean velocity, pressure over density and vorticity at rows of (t, x, …).

    The pressure's level is arbitrary at each time.
    """
    scales, d = ensemble.problem.scales, ensemble.problem.dimensions
    networks = ensemble.networks()
    passes = [
        torch.stack([network.with_vorticity(part) for network in networks]).double().mean(0)
        for part in torch.tensor(scales.points(coordinates)).split(POINTS_PER_PASS)
    ]
    spins = ["vorticity"] if d == 2 else ["vorticity_x", "vorticity_y", "vorticity_z"]
    sizes = [scales.speed] * d + [scales.pressure] + [scales.speed / scales.length] * len(spins)
    return dict(zip([*"uvw"[:d], "p", *spins], (torch.cat(passes).numpy() * sizes).T, strict=True))


def fitted_flow(ensemble: Ensemble, samples: xr.Dataset, density: float | None) -> xr.Dataset:
    """Return the flow on the samples' grid, or on a regular one over scattered samples.

    Outside the fluid it is NaN. The pressure has zero mean at each time, and is in Pa where there
    is a `density`.
    """
    axes = axes_of(samples)[0]
    places = distinct_places(columns(samples, axes))[0]
    lines, inside = fluid_grid(places, NODES[len(axes)])
    times = np.unique(columns(samples, ["t"]))
    times = times[:: len(times) * inside.size // MOST_VALUES + 1]

    fluid = nodes_of(lines)[inside]
    coordinates = np.column_stack([times.repeat(len(fluid)), np.tile(fluid, (len(times), 1))])
    coords = {name: (name, line, {"units": "m"}) for name, line in zip(axes, lines, strict=True)}
    flow = xr.Dataset(coords={"t": ("t", times, {"units": "s"}), **coords})
    for name, values in fields_at(ensemble, coordinates).items():
        values, unit = values.reshape(len(times), -1), UNITS.get(name, "1/s")
        if name == "p":
            values = (values - values.mean(1, keepdims=True)) * (density or 1.0)
            unit = "Pa" if density else unit
        field = np.full((len(times), *inside.shape), np.nan, np.float32)
        field[:, inside] = values
        flow[name] = (("t", *axes[::-1]), field, {"units": unit})
    return flow

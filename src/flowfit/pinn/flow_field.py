"""The fitted flow as labelled fields in SI."""

import numpy as np
import torch
import xarray as xr
from scipy.ndimage import binary_dilation

from flowfit.fields.samples import UNITS
from flowfit.pinn.domain import grid_lines, in_fluid
from flowfit.pinn.ensemble import Ensemble
from flowfit.pinn.network import POINTS_PER_PASS
from flowfit.pinn.problem import Array, axes_of, columns

NODES = {2: 10_000, 3: 32_000}
"""Of the grid that stands in for scattered points."""
MOST_VALUES = 2_000_000
"""Of one field over all times; past it the times are thinned."""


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
    places = np.unique(columns(samples, axes), axis=0)
    lines, nodes, inside = _grid(places)
    times = np.unique(columns(samples, ["t"]))
    times = times[:: len(times) * inside.size // MOST_VALUES + 1]

    fluid = nodes[inside]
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


def _grid(places: Array) -> tuple[list[Array], Array, np.ndarray]:
    """Return the lines along (x, y[, z]), the nodes on ([z, ]y, x), and which are in the fluid."""
    lines = own = grid_lines(places)
    if lines is None:
        low, sides = places.min(0), np.ptp(places, axis=0)
        spacing = (sides.prod() / NODES[len(sides)]) ** (1 / len(sides))
        counts = np.maximum(sides / spacing, 16).astype(int)
        lines = [np.linspace(a, a + side, n) for a, side, n in zip(low, sides, counts, strict=True)]
    nodes = np.stack(np.meshgrid(*lines[::-1], indexing="ij")[::-1], -1)
    inside = in_fluid(places, nodes.reshape(-1, len(lines))).reshape(nodes.shape[:-1])
    if own is not None:
        # On the data's own grid a hole reaches right up to the nodes that hold data.
        empty = np.ones_like(inside)
        index = [
            np.searchsorted((a[1:] + a[:-1]) / 2, x) for a, x in zip(own, places.T, strict=True)
        ]
        empty[tuple(index[::-1])] = False
        inside = ~binary_dilation(~inside, iterations=3, mask=empty)
    return lines, nodes, inside

"""Samples of a known flow, as a measurement or an export would give them."""

from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from flowfit.fields.samples import make_samples
from flowfit.flows.flow import Array


def sample_flow(
    flow: Any, times: ArrayLike, position: Array, noise: float = 0.0, seed: int = 0
) -> xr.Dataset:
    """Return the velocity and pressure of `flow` at each of `times`.

    `position` is (axes, points), or (times, axes, points) where the points change. Each field gets
    Gaussian noise of `noise` times its own standard deviation.
    """
    times = np.atleast_1d(times)
    position = np.broadcast_to(position, (len(times), *position.shape[-2:]))
    slices = zip(times, position, strict=True)
    fields = np.array([[*flow.velocity(t, *x), flow.pressure(t, *x)] for t, x in slices])
    draws = np.random.default_rng([seed, 1]).normal(size=fields.shape)
    fields += noise * fields.std((0, 2), keepdims=True) * draws
    d = position.shape[1]
    values = np.concatenate([position, fields], 1).swapaxes(0, 1)
    columns = dict(zip([*"xyz"[:d], *"uvw"[:d], "p"], values, strict=True))
    return make_samples(**columns, **({"t": times[:, None]} if len(times) > 1 else {}))


def grid_points(low: float, high: float, count: int, dimensions: int = 2) -> Array:
    """Return the nodes of a square or cubic grid, as (axes, points)."""
    return np.reshape(np.meshgrid(*[np.linspace(low, high, count)] * dimensions), (dimensions, -1))

"""A channel's flow of any fluid, by finite differences that share nothing with the fitted model."""

from collections.abc import Callable

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.interpolate import CubicSpline
from scipy.sparse.linalg import spsolve

from flowfit.fields.samples import make_samples
from flowfit.inference.channel.settings import ChannelSettings


def profile(channel: ChannelSettings, viscosity: Callable, nodes: int = 61) -> Callable:
    """Return the speed in the image plane against the distance from the axis, for μ(γ̇) in Pa·s."""
    y, z = np.linspace(-0.5, 0.5, nodes) * channel.width, np.linspace(0, channel.depth, nodes)
    steps = (sparse.eye_array(nodes - 1, nodes, k=1) - sparse.eye_array(nodes - 1, nodes)).tocsc()
    inner = sparse.eye_array(nodes - 2)
    along_y = sparse.kron(steps[:, 1:-1], inner) / (y[1] - y[0])
    along_z = sparse.kron(inner, steps[:, 1:-1]) / (z[1] - z[0])
    u = np.zeros((nodes, nodes))
    for _ in range(25):
        middle = (u[1:] + u[:-1]) / 2, (u[:, 1:] + u[:, :-1]) / 2
        rate_y = np.hypot(np.diff(u, axis=0) / (y[1] - y[0]), np.gradient(middle[0], z, axis=1))
        rate_z = np.hypot(np.diff(u, axis=1) / (z[1] - z[0]), np.gradient(middle[1], y, axis=0))
        matrix = along_y.T * viscosity(rate_y[:, 1:-1].ravel()) @ along_y
        matrix += along_z.T * viscosity(rate_z[1:-1].ravel()) @ along_z
        force = np.full((nodes - 2) ** 2, channel.pressure_gradient)
        u[1:-1, 1:-1] = spsolve(matrix.tocsc(), force).reshape(nodes - 2, -1)
    across = CubicSpline(y, CubicSpline(z, u, axis=1)(channel.focal_height))
    return lambda place: np.where(abs(place) < channel.width / 2, across(place), 0.0)


def view(speed: Callable, offset: float, side: float, noise: float, seed: int) -> xr.Dataset:
    """Return 48² vectors of a square view that is centred `offset` from the axis."""
    x, y = np.meshgrid(*2 * [np.linspace(-side / 2, side / 2, 48)])
    u = speed(offset + y)
    error = noise * u.mean() * np.random.default_rng(seed).normal(size=(2, *u.shape))
    return make_samples(x=x, y=y, u=u + error[0], v=error[1])

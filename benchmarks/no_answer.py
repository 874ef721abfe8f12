"""Data that cannot determine a viscosity, each with the verdict that it should get."""

from collections.abc import Callable
from functools import partial

import numpy as np
import xarray as xr

from flowfit.fields.results import Verdict
from flowfit.fields.samples import make_samples
from flowfit.fields.velocity import UNKNOWN_TIME
from flowfit.flows.exact import Poiseuille, TaylorGreen
from flowfit.flows.flow import Array
from flowfit.flows.sampling import grid_points, sample_flow
from flowfit.flows.turbulence import decaying_flow

NOISE = 0.005
SQUARE, BOX = grid_points(-1, 1, 40), grid_points(0, 4, 32)


def _steady(velocity: Callable[[Array, Array], tuple[Array, Array]], seed: int) -> xr.Dataset:
    x, y = SQUARE
    u, v = np.array(velocity(x, y)) + NOISE * np.random.default_rng(seed).normal(size=SQUARE.shape)
    return make_samples(x=x, y=y, u=u, v=v)


def _creeping(x: Array, y: Array) -> tuple[Array, Array]:
    """ψ = y cosh 2y sin 2x is biharmonic: a Stokes flow for every viscosity."""
    return (np.cosh(2 * y) + 2 * y * np.sinh(2 * y)) * np.sin(2 * x), -2 * y * np.cosh(
        2 * y
    ) * np.cos(2 * x)


def _eddies(times: Array, seed: int) -> xr.Dataset:
    flow = decaying_flow(0.01, float(times.max()), seed)
    return sample_flow(flow, times, BOX, NOISE, seed).drop_vars("p")


def _untimed(seed: int) -> xr.Dataset:
    samples = _eddies(np.linspace(0, 2, 12), seed)
    samples["t"].attrs["units"] = UNKNOWN_TIME
    return samples


def _plane_of_volume(seed: int) -> xr.Dataset:
    flow, times = (
        decaying_flow(0.01, 1.0, seed, dimensions=3, wavenumber=1.0),
        np.linspace(0, 1, 12),
    )
    plane = np.vstack([BOX, np.ones_like(BOX[:1])])
    return sample_flow(flow, times, plane, NOISE, seed).drop_vars(["z", "w", "p"])


def _noise(seed: int) -> xr.Dataset:
    u, v = np.random.default_rng(seed).normal(size=(2, 8, SQUARE.shape[1]))
    return make_samples(t=np.arange(8)[:, None], x=SQUARE[0], y=SQUARE[1], u=u, v=v)


def _vortices(viscosity: float, noise: float, seed: int) -> xr.Dataset:
    return sample_flow(TaylorGreen(viscosity), np.linspace(0, 2, 10), BOX, noise, seed).drop_vars(
        "p"
    )


def _channel(seed: int) -> xr.Dataset:
    return sample_flow(Poiseuille(0.01), 0.0, SQUARE, NOISE, seed)


def _modelled(seed: int) -> xr.Dataset:
    reason = "The export holds a turbulence model's columns"
    return _vortices(0.05, NOISE, seed).assign_attrs(not_laminar_planar=reason)


EXAMPLES: dict[Verdict, dict[str, Callable[[int], xr.Dataset]]] = {
    Verdict.NOT_IDENTIFIABLE: {
        "channel_without_pressure": lambda seed: _channel(seed).drop_vars("p"),
        "creeping_flow": partial(_steady, _creeping),
        "uniform_flow": partial(_steady, lambda x, y: (1 + 0 * x, 0 * y)),
        "plain_shear": partial(_steady, lambda x, y: (y, 0 * x)),
        "solid_rotation": partial(_steady, lambda x, y: (-y, x)),
        "viscous_term_below_noise": partial(_vortices, 1e-5, 0.05),
        "parallel_with_pressure": _channel,
        "turbulence_model": _modelled,
    },
    Verdict.POOR_FIT: {
        "fluctuating_without_times": _untimed,
        "fields_far_apart": partial(_eddies, np.linspace(0, 20, 6)),
        "plane_of_a_volume": _plane_of_volume,
        "snapshot": partial(_eddies, np.ones(1)),
        "noise": _noise,
        "negative_viscosity": partial(_vortices, -0.05, NOISE),
    },
}
"""By verdict and name, a function from a seed to samples."""

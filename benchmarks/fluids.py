"""Decaying turbulence as a rig would record it: with friction, a thinning fluid, or a fault."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import xarray as xr
from scipy.interpolate import CubicSpline
from scipy.ndimage import uniform_filter

from flowfit.examples import decaying_water
from flowfit.fields.recording import Recording
from flowfit.fields.samples import make_samples
from flowfit.flows.particles import Camera, render_pairs, render_sequence
from flowfit.flows.sampling import grid_points, sample_flow
from flowfit.flows.turbulence import PeriodicFlow, decaying_flow
from flowfit.formats.velocity import velocity_samples

VISCOSITY = 0.015


def carreau(index: float) -> Callable[..., np.ndarray]:
    """Return ν over ν₀ as a function of the shear rate."""
    return lambda rate, *_: (1 + rate**2) ** ((index - 1) / 2)


def record(
    seed: int,
    *,
    viscosity: float = VISCOSITY,
    dimensions: int = 2,
    noise: float = 0.02,
    side: int = 64,
    fields: int = 16,
    duration: float = 2.0,
    scattered: bool = False,
    pressure: bool = False,
    jitter: float = 0.0,
    tilt: float = 0.0,
    through_plane: float = 0.0,
    window: int = 0,
    **flow: object,
) -> xr.Dataset:
    """Return `fields` of `side` vectors along each axis. `flow` goes to `decaying_flow`.

    `jitter` is the relative error of each field's dt and interval, and `tilt` the camera's angle
    in degrees. `through_plane` adds the converging motion that a third component leaves in a plane.
    With a `window` of so many steps of the grid, vectors are means over it and share their noise.
    """
    rng, times = np.random.default_rng([seed, 3]), np.linspace(0, duration, fields)
    count, span = side**dimensions, 6 if dimensions == 2 else 4
    position = grid_points(0, span, side, dimensions)
    if scattered:
        position = rng.uniform(0, span, (fields, dimensions, count))
    true_times = times + jitter * times[1] * rng.normal(size=fields)
    motion = decaying_flow(viscosity, duration, seed, dimensions=dimensions, **flow)
    if window:
        motion = _window_means(motion, window * span / (side - 1))
    samples = sample_flow(motion, true_times, position, noise * (not window), seed)
    if window:
        samples.attrs["unknown_window"] = 1
        white = rng.normal(size=(2, fields, side, side))
        shared = window * uniform_filter(white, (1, 1, window, window), mode="wrap")
        for name, error in zip("uv", shared, strict=True):
            samples[name] += noise * float(samples[name].std()) * error.ravel()
    samples["t"].values = times.repeat(count)
    if through_plane:  # A flow turned by a right angle has a divergence in place of its curl.
        other = sample_flow(decaying_flow(viscosity, duration, seed + 500), times, position)
        samples["u"] += through_plane * other["v"].values
        samples["v"] -= through_plane * other["u"].values
    speed = (1 + jitter * rng.normal(size=fields)).repeat(count)
    for name in "uvw"[:dimensions]:
        samples[name] *= speed
    for name in "xu":
        samples[name] *= np.cos(np.radians(tilt))
    return samples if pressure else samples.drop_vars("p")


def _window_means(motion: PeriodicFlow, side: float) -> PeriodicFlow:
    knots, highest = motion.coefficients.x, motion.coefficients.c.shape[-1] - 1
    gain = np.sinc(np.arange(-highest, highest + 1) * side / (2 * np.pi))
    means = motion.coefficients(knots) * np.outer(gain, gain[highest:])
    return replace(motion, coefficients=CubicSpline(knots, means))


def by_openpiv(seed: int, viscosity: float, passes: tuple[int, ...], **flow: object) -> xr.Dataset:
    """Return OpenPIV's vectors of 24 pairs of 384² from the built-in example's tank."""
    from benchmarks.piv_peer import openpiv

    dt, pixel, times = decaying_water.DT, decaying_water.PIXEL_SIZE, 0.032 * np.arange(1, 25)
    motion = decaying_flow(viscosity, times[-1] + dt, seed, length=5e-3, speed=15e-3, **flow)
    pairs = render_pairs(motion, Camera((384, 384), pixel), times, dt, seed).reshape(
        -1, 2, 384, 384
    )
    x, y, u, v = pixel * np.stack([openpiv(pair, passes) for pair in pairs], 1)
    samples = make_samples(t=times[:, None, None], x=x, y=y, u=u / dt, v=v / dt)
    return samples.assign_attrs(unknown_window=1)


def filmed(
    seed: int, viscosity: float, count: int = 64, side: int = 512, **flow: object
) -> xr.Dataset:
    """Return our PIV's vectors of the built-in example's tank, with another fluid in it."""
    from flowfit.piv.measure import measure_velocity
    from flowfit.piv.settings import PivSettings

    dt, pixel = decaying_water.DT, decaying_water.PIXEL_SIZE
    motion = decaying_flow(viscosity, count * dt, seed, length=5e-3, speed=15e-3, **flow)
    frames = render_sequence(motion, Camera((side, side), pixel), 0.0, dt, count, seed)
    recording = Recording(frames, "consecutive", dt, pixel)
    return velocity_samples(measure_velocity(recording, PivSettings(finest=True)))

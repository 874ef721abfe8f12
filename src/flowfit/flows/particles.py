"""Particle images of a known flow, as a camera behind a light sheet records them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numba
import numpy as np
from numpy.typing import NDArray

from flowfit.flows.flow import Array, PlanarFlow

Frames = NDArray[np.uint16]

FULL_SCALE = 4095
"""The brightest count of a 12-bit sensor."""
PEAK = 0.6
"""A tracer in the middle of the sheet reaches this share of full scale; overlaps seldom clip."""
SPOT_RADIUS = 4.0
"""Draw a spot out to this many standard deviations; beyond, it is under one count."""
SIZE_SPREAD = 0.1
"""The logarithm of the spots' diameters has this standard deviation."""


@dataclass(frozen=True)
class Camera:
    """A view of `shape` (rows, columns) pixels, whose first row is the top one.

    `origin` is the place of the centre of the bottom-left pixel. `density` is tracers per pixel,
    and `diameter` their e⁻² diameter in pixels. `noise` (one standard deviation) and `background`
    (an uneven, unchanging glow) are fractions of full scale. `out_of_plane` is the fraction of the
    sheet's thickness that tracers cross from one frame to the next.
    """

    shape: tuple[int, int] = (256, 256)
    pixel_size: float = 1.0
    origin: tuple[float, float] = (0.0, 0.0)
    density: float = 0.04
    diameter: float = 2.8
    noise: float = 0.008
    background: float = 0.08
    out_of_plane: float = 0.02


def render_pairs(
    flow: PlanarFlow, camera: Camera, times: Iterable[float], dt: float, seed: int = 0
) -> Frames:
    """Return frames A, B, A, B, …: fresh tracers at t ∓ dt/2, for each t in `times`."""
    return np.concatenate(
        [
            render_sequence(flow, camera, t - dt / 2, dt, 2, (seed, index))
            for index, t in enumerate(times)
        ]
    )


def render_sequence(
    flow: PlanarFlow,
    camera: Camera,
    start: float,
    dt: float,
    count: int,
    seed: int | tuple[int, int] = 0,
) -> Frames:
    """Return `count` frames of the same tracers, at the times start, start + dt, …"""
    rng = np.random.default_rng(seed)
    down, across = (np.linspace(0, 1, size) for size in camera.shape)
    patch = np.outer(np.exp(-((down - 0.3) ** 2) / 0.1), np.exp(-((across - 0.6) ** 2) / 0.2))
    glow = camera.background * (0.5 + patch)
    probes = np.array(np.meshgrid(*(np.linspace(0, size, 16) for size in camera.shape[::-1])))
    rim = SPOT_RADIUS * camera.diameter / 2
    frames = np.empty((count, *camera.shape), np.uint16)
    tracers = np.empty((4, 0))
    for index in range(count):
        t = start + index * dt
        # Tracers around the view are drawn afresh, so that what flows in is evenly seeded.
        largest_shift = np.abs(_pixel_velocity(flow, camera, t, probes.reshape(2, -1))).max() * dt
        fresh = _scatter(camera, rim + 1.5 * largest_shift, rng)
        if index:
            fresh = fresh[:, ~_in_view(fresh, camera, rim)]
        tracers = np.hstack([tracers[:, _in_view(tracers, camera, rim)], fresh])
        x, y, depth, diameter = tracers
        light = spots(camera.shape, x, y, diameter, PEAK * np.exp(-8 * depth**2))
        frames[index] = expose(light + glow, camera.noise, rng)
        if index + 1 < count:
            tracers[:2] = _advect(flow, camera, tracers[:2], t, dt)
            tracers[2] += camera.out_of_plane
            left = tracers[2] > 0.5
            tracers[:2, left] = _places(camera, rim, int(left.sum()), rng)
            tracers[2, left] -= 1
    return frames


@numba.njit(cache=True)
def spots(shape: tuple[int, int], x: Array, y: Array, diameter: Array, peak: Array) -> Array:
    """Return the sum of peak·exp(−8r²/diameter²), averaged over each pixel. y points up."""
    rows, columns = shape
    image = np.zeros(shape)
    for k in range(x.size):
        sigma = diameter[k] / 4
        left, across = _profile(x[k], sigma, columns)
        top, down = _profile(rows - 1 - y[k], sigma, rows)
        for i in range(down.size):
            for j in range(across.size):
                image[top + i, left + j] += peak[k] * down[i] * across[j]
    return image


@numba.njit(cache=True)
def _profile(centre: float, sigma: float, size: int) -> tuple[int, Array]:
    """Return the first pixel that a spot touches along one axis, and its integral over each."""
    first = max(round(centre - SPOT_RADIUS * sigma), 0)
    last = min(round(centre + SPOT_RADIUS * sigma), size - 1)
    profile = np.empty(max(last - first + 1, 0))
    scale = 1 / (math.sqrt(2) * sigma)
    below = math.erf((first - 0.5 - centre) * scale)
    for i in range(profile.size):
        above = math.erf((first + i + 0.5 - centre) * scale)
        profile[i] = (above - below) * sigma * math.sqrt(math.pi / 2)
        below = above
    return first, profile


def expose(light: Array, noise: float, rng: np.random.Generator) -> Frames:
    """Return the sensor's counts for `light`, with Gaussian `noise`, both over full scale."""
    signal = light + noise * rng.standard_normal(light.shape, np.float32)
    return np.rint(np.clip(signal, 0, 1) * FULL_SCALE).astype(np.uint16)


def _places(camera: Camera, margin: float, count: int, rng: np.random.Generator) -> Array:
    return np.array([rng.uniform(-margin, size - 1 + margin, count) for size in camera.shape[::-1]])


def _scatter(camera: Camera, margin: float, rng: np.random.Generator) -> Array:
    """Return rows of x, y (pixels), depth in the sheet and diameter, out to `margin` pixels."""
    count = round(camera.density * math.prod(size - 1 + 2 * margin for size in camera.shape))
    depth = rng.uniform(-0.5, 0.5, count)
    diameter = camera.diameter * rng.lognormal(0, SIZE_SPREAD, count)
    return np.vstack([_places(camera, margin, count, rng), depth, diameter])


def _in_view(tracers: Array, camera: Camera, margin: float) -> NDArray[np.bool_]:
    last = np.array(camera.shape[::-1])[:, None] - 1
    return np.asarray(((tracers[:2] >= -margin) & (tracers[:2] <= last + margin)).all(axis=0))


def _pixel_velocity(flow: PlanarFlow, camera: Camera, t: float, places: Array) -> Array:
    x, y = places * camera.pixel_size + np.array(camera.origin)[:, None]
    return np.array(flow.velocity(t, x, y)) / camera.pixel_size


def _advect(flow: PlanarFlow, camera: Camera, places: Array, t: float, dt: float) -> Array:
    """Take one classical Runge-Kutta step, ample where a pair is fit for PIV at all."""
    k1 = _pixel_velocity(flow, camera, t, places)
    k2 = _pixel_velocity(flow, camera, t + dt / 2, places + dt / 2 * k1)
    k3 = _pixel_velocity(flow, camera, t + dt / 2, places + dt / 2 * k2)
    k4 = _pixel_velocity(flow, camera, t + dt, places + dt * k3)
    return places + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)

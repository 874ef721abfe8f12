"""The built-in example: particle images of eddies dying away in a tank of water."""

import numpy as np
import xarray as xr

from flowfit.flows.particles import Camera, render_sequence
from flowfit.flows.sampling import grid_points, sample_flow
from flowfit.flows.turbulence import PeriodicFlow, decaying_flow

VISCOSITY = 1.004e-6
"""Water's ν at 20 °C, in m²/s. It makes the images and judges the answer; no fit is told it."""
DENSITY = 998.2
DT = 0.008
PIXEL_SIZE = 40e-6
FRAMES = 96
SIDE = 512
"""The images' side in pixels: 20 mm of a flow that repeats every 31 mm, so fluid crosses them."""


def flow(seed: int, count: int = FRAMES, viscosity: float = VISCOSITY) -> PeriodicFlow:
    """Return the true flow: eddies some 8 mm across, at 15 mm/s."""
    return decaying_flow(viscosity, count * DT, seed, length=5e-3, speed=15e-3)


def frames(seed: int, count: int = FRAMES, viscosity: float = VISCOSITY) -> np.ndarray:
    """Return `count` consecutive frames, `DT` apart."""
    camera = Camera(shape=(SIDE, SIDE), pixel_size=PIXEL_SIZE)
    return render_sequence(flow(seed, count, viscosity), camera, 0.0, DT, count, seed)


def samples(seed: int) -> xr.Dataset:
    """Return vectors with 1% noise, as another program's PIV would give them."""
    grid = grid_points(0, SIDE * PIXEL_SIZE, 32)
    vectors = sample_flow(flow(seed), np.arange(0, FRAMES, 2) * DT, grid, 0.01, seed).drop_vars("p")
    return vectors.assign_attrs(
        notes=f"Simulated {vectors.sizes['point']:,} vectors with 1% noise."
    )

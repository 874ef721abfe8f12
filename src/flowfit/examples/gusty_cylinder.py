"""The built-in example for pressure: vectors round a cylinder with lift, in a gusting stream."""

import numpy as np
import xarray as xr

from flowfit.fields.recording import spread
from flowfit.flows.cylinder import Cylinder
from flowfit.flows.vectors import vector_fields, with_noise

VISCOSITY = 1.004e-6
DENSITY = 998.2
FLOW = Cylinder(radius=0.01, speed=0.2, circulation=-0.008, gust=0.25, omega=4 * np.pi)
"""It makes the vectors and judges the answer; the solver is told nothing of it."""
FIELDS = 60
INTERVAL = 1 / 60
NOISE = 0.02
SCORED = 20


def vectors(seed: int, count: int = FIELDS) -> xr.Dataset:
    """Return fields with noise, and without vectors in the cylinder or within 1 mm of it."""
    t, lines = (
        np.arange(count) * INTERVAL,
        (np.linspace(-0.05, 0.05, 80), np.linspace(-0.04, 0.04, 64)),
    )
    x, y = np.meshgrid(*lines)
    velocity = [np.where(FLOW.inside(s, x, y, 1e-3), np.nan, FLOW.velocity(s, x, y)) for s in t]
    fields = vector_fields(t, lines, with_noise(np.stack(velocity, 1), NOISE, seed))
    notes = f"Simulated {count} fields round a cylinder in gusting water, with {NOISE:.0%} noise."
    return fields.assign_attrs(notes=notes)


def error(field: xr.Dataset, seed: int, from_images: bool) -> float:
    """Return the relative L2 error of some fields of a pressure, each with its level aside.

    The pressure `from_images` is that of the example `decaying_water`.
    """
    from flowfit.examples import decaying_water

    flow = decaying_water.flow(seed) if from_images else FLOW
    p = field["p"].isel(t=spread(range(field.sizes["t"]), SCORED))
    grid = np.meshgrid(p["x"], p["y"])
    true = 0 * p + DENSITY * np.array([flow.pressure(t, *grid) for t in p["t"].values])
    return float(np.sqrt((p - true).var(("y", "x")).sum() / true.var(("y", "x")).sum()))

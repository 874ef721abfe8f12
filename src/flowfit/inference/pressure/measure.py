"""Vectors to pressure and forces, in one call."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from flowfit.inference.pressure.gridding import on_grid
from flowfit.inference.pressure.reconstruction import Reconstruction, reconstruct
from flowfit.inference.pressure.settings import DEFAULTS, Fluid, PressureSettings
from flowfit.inference.pressure.verdict import PressureVerdict, judge
from flowfit.runtime.context import IN_PROCESS, Runtime


@dataclass(frozen=True)
class Pressure:
    """The contents of `pressure.json`, `pressure.nc` and `forces.csv`."""

    answer: PressureVerdict
    field: xr.Dataset
    forces: xr.Dataset


def measure_pressure(
    flow: xr.Dataset,
    viscosity: float,
    density: float,
    settings: PressureSettings = DEFAULTS,
    runtime: Runtime = IN_PROCESS,
    friction: float = 0.0,
) -> Pressure:
    """Return the pressure in a fluid of this kinematic `viscosity` and `density`, all in SI.

    `flow` holds samples (see `fields.samples`), or `u`, `v` [, `w`] on (t, [z,] y, x) with NaN
    where there is no vector, as `measure_velocity` and `mean_flow` give them.
    """
    fluid, flow = Fluid(viscosity, density, friction), on_grid(flow)
    found = reconstruct(flow, fluid, settings, runtime)
    answer = judge(flow, found)
    return Pressure(answer, pressure_field(found, answer), forces_on_bodies(found, answer))


def pressure_field(found: Reconstruction, answer: PressureVerdict) -> xr.Dataset:
    """Return pressure, uncertainty and cleaned velocity. A withheld pressure is all NaN."""
    field = found.field.drop_dims("sum").assign_attrs(
        verdict=answer.verdict, reason=answer.reason, method=str(answer.method)
    )
    if answer.verdict == "withheld":
        for name in ("p", "p_uncertainty"):
            field[name] = field[name].copy(
                data=np.broadcast_to(np.float32("nan"), field[name].shape)
            )
    return field


def forces_on_bodies(found: Reconstruction, answer: PressureVerdict) -> xr.Dataset:
    """Return the force on each body at each time, or no rows if the pressure is withheld."""
    return found.forces if answer.verdict == "recovered" else found.forces.isel(row=[])

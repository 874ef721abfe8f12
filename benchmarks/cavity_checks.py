"""The cavity solver beside an exact solution and published benchmarks."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

from flowfit.fields.cases import Values
from flowfit.flows import cavity_kernels as kernels
from flowfit.flows.cavity import INSULATED, buoyant_cavity, simulate

MISPRINT = (400, 0.9063)
"""The Reynolds number and x at which Ghia's v breaks its own profile."""


def centreline_error(u: Values, v: Values, tables: Path, reynolds: int) -> float:
    """Return the largest difference from Ghia's u and v on the centrelines, for a unit lid."""
    nodes, errors = np.linspace(0, 1, len(u)), []
    for name, field in (("u", u.T), ("v", v)):
        table = pd.read_csv(tables / f"ghia_1982_{name}.csv")
        along = table.iloc[:, 0].to_numpy()
        ours = CubicSpline(nodes, CubicSpline(nodes, field)(0.5))(along)
        trusted = (name == "u") | (reynolds != MISPRINT[0]) | (along != MISPRINT[1])
        errors.append(np.abs(ours - table[f"{name}_re{reynolds}"])[trusted].max())
    return float(max(errors))


def convection_figures(rayleigh: float, cells: int = 64) -> dict[str, float]:
    """Return de Vahl Davis's figures: the mean Nusselt number, and the mid-lines' top speeds."""
    u, v, _, heat = simulate(buoyant_cavity(rayleigh, 0.71, cells), [np.inf], 2 * cells + 1)[0]
    carried = np.trapezoid(np.trapezoid(u * heat, dx=0.5 / cells), dx=0.5 / cells)
    return {
        "nusselt_mean": float(1 + carried),  # The mean of -∂T/∂x is exactly 1.
        "u_max": float(u[:, cells].max()),
        "v_max": float(v[cells].max()),
    }


def advection_error(cells: int, peclet: float = 5.0, time: float = 0.04) -> float:
    """Return the RMS error in heat carried by a uniform stream from a cold wall to a hot one.

    T = (e^(Pe x) - 1) / (e^Pe - 1) + e^(Pe x / 2 - (π² + Pe² / 4) t) sin πx
    """
    x = (np.arange(cells + 2) - 0.5) / cells

    def exact(t: float) -> Values:
        mode = np.exp(peclet * x / 2 - (np.pi**2 + peclet**2 / 4) * t) * np.sin(np.pi * x)
        return np.expm1(peclet * x) / np.expm1(peclet) + mode

    state = np.zeros((4, (cells + 2) ** 2), np.float32)
    state[0], state[3] = peclet, np.tile(exact(0), cells + 2)
    walls = np.array([(0, 0, 0, 0), (INSULATED, INSULATED, 0, 1)], np.float32)
    kernels.heat_walls(state[3], walls[1], cells)
    steps, rates = round(10 * time * cells**2), np.zeros((2, *state.shape), np.float32)
    poisson = kernels.poisson_factors(cells)
    kernels.advance(state, rates, walls, poisson, (1.0, 1.0, 0.0), time / steps, (0, steps), True)
    error = state[3].reshape(cells + 2, -1) - exact(time)
    return float(np.sqrt(np.square(error[1:-1, 1:-1]).mean()))

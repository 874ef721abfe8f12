"""A second built-in problem, written as a user's folder of exports: the buoyant cavity."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import qmc

from flowfit.flows.cavity import buoyant_cavity, simulate
from flowfit.runtime.context import IN_PROCESS, Runtime
from flowfit.runtime.files import atomic

RAYLEIGH = (1e3, 1e6)
PRANDTL = (0.7, 7.0)
"""The Prandtl numbers run from air's to water's."""

NODES = 41
COLD, HOT = 290.0, 300.0
"""The walls' temperatures in K. The other fields are in units of the side and the diffusivity."""


def sweep_parameters(count: int, seed: int) -> pd.DataFrame:
    """Return a Latin hypercube over the logarithms of the Rayleigh and Prandtl numbers."""
    shares = qmc.LatinHypercube(2, rng=seed).random(count)
    values = np.exp(qmc.scale(shares, *np.log([RAYLEIGH, PRANDTL]).T))
    return pd.DataFrame(values, columns=["rayleigh", "prandtl"]).round(3)


def solve_export(parameters: tuple[float, float], nodes: int = NODES) -> pd.DataFrame:
    """Return the steady state at a Rayleigh and a Prandtl number, one row to a node."""
    cavity = buoyant_cavity(*parameters, cells=min(64, 2 * nodes))
    u, v, p, heat = simulate(cavity, [np.inf], nodes)[0].reshape(4, -1).astype(float)
    x, y = np.meshgrid(*2 * [np.linspace(0, 1, nodes)])
    temperature = COLD + (HOT - COLD) * (heat + 0.5)
    return pd.DataFrame(
        {"x": x.ravel(), "y": y.ravel(), "u": u, "v": v, "p": p, "T [K]": temperature}
    )


def write_buoyant_sweep(
    folder: str | Path,
    count: int = 40,
    seed: int = 0,
    nodes: int = NODES,
    runtime: Runtime = IN_PROCESS,
) -> Path:
    """Write `count` steady cases and their cases.csv into `folder`, and return it."""
    folder, table = Path(folder), sweep_parameters(count, seed)
    rows = list(table.itertuples(index=False, name=None))
    table.insert(0, "file", [f"case_{number}.csv" for number in range(1, count + 1)])
    exports = runtime.map(partial(solve_export, nodes=nodes), rows)
    for done, (name, export) in enumerate(zip(table["file"], exports, strict=True), start=1):
        with atomic(folder / name) as path:
            export.to_csv(path, index=False, float_format="%.8g")
        runtime.progress("Simulating the buoyant cavity", done, count)
    with atomic(folder / "cases.csv") as path:
        table.to_csv(path, index=False)
    return folder

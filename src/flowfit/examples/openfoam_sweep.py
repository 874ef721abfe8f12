"""A sweep of OpenFOAM cases that needs no OpenFOAM: a rod that moves through oil in a round tank.

The flow creeps, so the cases hold Stokes's exact solution as the rod passes the tank's middle:

    ψ = f(r) sin θ,    f = A r³ + B r ln r + C r + D / r,    p = ν (8 A r - 2 B / r) cos θ
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import qmc

from flowfit.examples.foam_files import THICKNESS, as_list, write_file, write_mesh
from flowfit.fields.cases import Values
from flowfit.runtime.files import atomic

TANK, VISCOSITY, DENSITY = 0.05, 1e-3, 970.0
"""The tank's radius and the silicone oil's ν and ρ, in SI."""

RANGES = {"speed [m/s]": (0.001, 0.004), "radius [m]": (0.005, 0.02)}

AROUND, OUTWARD = 48, 16
"""The mesh has this many cells around the rod and out to the tank, and stretches with the rod."""


def exact_drag(speed: float, radius: float) -> float:
    """Return the drag in newtons on each metre of the rod."""
    shape = np.log(TANK / radius) - (TANK**2 - radius**2) / (TANK**2 + radius**2)
    return float(4 * np.pi * DENSITY * VISCOSITY * speed / shape)


def exact_flow(speed: float, radius: float, points: Values) -> tuple[Values, Values]:
    """Return the velocity as u + i v, and the kinematic pressure."""

    def terms(r: Values) -> tuple[Values, Values]:
        f, slope = [r**3, r * np.log(r), r, 1 / r], [3 * r**2, np.log(r) + 1, r**0, -1 / r**2]
        return np.transpose(f), np.transpose(slope)

    amounts = np.linalg.solve(
        np.vstack(terms(np.array([radius, TANK]))), [speed * radius, 0, speed, 0]
    )
    r = np.hypot(*points.T)
    outward, (f, slope) = points @ [1, 1j] / r, (one @ amounts for one in terms(r))
    velocity = (f / r * outward.real - 1j * slope * outward.imag) * outward
    return velocity, VISCOSITY * (8 * amounts[0] * r - 2 * amounts[1] / r) * outward.real


def _write_case(case: Path, speed: float, radius: float) -> None:
    turns = np.exp(2j * np.pi * np.arange(AROUND) / AROUND)
    nodes = np.outer(np.geomspace(radius, TANK, OUTWARD + 1), turns).view(float).reshape(-1, 2)
    inner = np.arange(OUTWARD * AROUND).reshape(OUTWARD, AROUND)
    ahead = np.roll(inner, -1, axis=1)
    cells = np.dstack([inner, inner + AROUND, ahead + AROUND, ahead]).reshape(-1, 4)
    walls = {"rod": "wall", "tank": "wall"}
    write_mesh(case, nodes, cells, walls, lambda x, y: "rod" if np.hypot(x, y) < radius else "tank")
    write_file(case / "system" / "controlDict", "application simpleFoam; deltaT 1;")
    write_file(case / "system" / "fvSchemes", "ddtSchemes {default steadyState;}")
    velocity, pressure = exact_flow(speed, radius, nodes[cells].mean(axis=1))
    fields = {
        "U": ("Vector", "1 -1", [f"({one.real:.8g} {one.imag:.8g} 0)" for one in velocity]),
        "p": ("Scalar", "2 -2", [f"{one:.8g}" for one in pressure]),
    }
    for name, (kind, dimensions, values) in fields.items():
        text = (
            f"dimensions [0 {dimensions} 0 0 0 0];"
            f"internalField nonuniform List<{kind.lower()}>\n{as_list(values)};"
            "boundaryField {rod {type zeroGradient;} tank {type zeroGradient;} sides {type empty;}}"
        )
        write_file(case / "100" / name, text, f"vol{kind}Field")
    (forces := case / "postProcessing" / "forces" / "0").mkdir(parents=True, exist_ok=True)
    force = -exact_drag(speed, radius) * THICKNESS
    (forces / "force.dat").write_text(
        f"# Time\t(total_x total_y total_z)\n100\t({force:.6e} 0 0)\n", "utf-8"
    )


def write_openfoam_sweep(folder: str | Path, count: int = 16, seed: int = 0) -> Path:
    """Write `count` cases and their cases.csv into `folder`, and return it.

    Each case has the force on the rod in postProcessing/forces/0/force.dat.
    """
    folder, shares = Path(folder), qmc.LatinHypercube(len(RANGES), rng=seed).random(count)
    values = qmc.scale(shares, *np.transpose(list(RANGES.values()))).round(6)
    names = pd.Index([f"run{number:02}" for number in range(count)], name="file")
    for name, (speed, radius) in zip(names, values, strict=True):
        _write_case(folder / name, speed, radius)
    with atomic(folder / "cases.csv") as path:
        pd.DataFrame(values, names, list(RANGES)).to_csv(path)
    return folder

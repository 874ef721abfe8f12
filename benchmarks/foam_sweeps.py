"""Sweeps solved with OpenFOAM's simpleFoam: python -m benchmarks.foam_sweeps FOLDER [name ...]

Each has `train/` and `test/` with a cases.csv. The test cases lie inside the training ranges.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.path import Path as Polygon
from scipy.spatial import Delaunay, KDTree
from scipy.stats import qmc

from flowfit.examples.foam_files import write_file, write_mesh

SYSTEM = {
    "controlDict": "application simpleFoam; startFrom startTime; startTime 0; stopAt endTime;"
    "endTime 1500; deltaT 1; writeControl runTime; writeInterval 1500; writeFormat binary;",
    "fvSchemes": "ddtSchemes {default steadyState;} gradSchemes {default leastSquares;}"
    "divSchemes {default Gauss linear; div(phi,U) bounded Gauss linearUpwind grad(U);"
    "div(phi,k) bounded Gauss upwind; div(phi,omega) bounded Gauss upwind;}"
    "laplacianSchemes {default Gauss linear corrected;} interpolationSchemes {default linear;}"
    "snGradSchemes {default corrected;} wallDist {method meshWave;}",
    "fvSolution": "solvers {p {solver GAMG; smoother GaussSeidel; tolerance 1e-9; relTol 0.1;}"
    '"(U|k|omega)" {solver smoothSolver; smoother symGaussSeidel; tolerance 1e-10; relTol 0.1;}}'
    'SIMPLE {consistent yes; residualControl {p 2e-5; U 1e-5; "(k|omega)" 2e-5;}}'
    'relaxationFactors {equations {".*" 0.9;}}',
}
DIMENSIONS = {"U": "1 -1", "p": "2 -2", "k": "2 -2", "omega": "0 -1", "nut": "2 -1"}
PATCHES = {"inlet": "patch", "outlet": "patch", "walls": "wall", "body": "wall"}
LENGTH, HEIGHT, SPACING = 1.2, 0.5, 0.02
SMOOTHINGS = 12


def foam(program: str, case: Path) -> None:
    environment = {"WM_PROJECT_DIR": "/usr/share/openfoam"} | dict(os.environ)
    subprocess.run([program, "-case", case], env=environment, check=True, capture_output=True)


def solve(case: Path, nu: float, fields: dict[str, tuple[str, dict[str, str]]]) -> None:
    """`fields` maps a name to its starting value and its conditions, zero gradient by default."""
    for name, (start, conditions) in fields.items():
        patches = {'".*"': "zeroGradient", "sides": "empty"} | conditions
        listed = "".join(f"{patch} {{type {kind};}}" for patch, kind in patches.items())
        length, time = DIMENSIONS[name].split()
        text = f"dimensions [0 {length} {time} 0 0 0 0]; internalField uniform {start};"
        kind = "volVectorField" if name == "U" else "volScalarField"
        write_file(case / "0" / name, f"{text}boundaryField {{{listed}}}", kind)
    model = "RAS; RAS {RASModel kOmegaSST; turbulence on;}" if "k" in fields else "laminar;"
    write_file(case / "constant/turbulenceProperties", f"simulationType {model}")
    write_file(case / "constant/transportProperties", f"transportModel Newtonian; nu {nu};")
    foam("simpleFoam", case)


def fixed(value: object, kind: str = "fixedValue") -> str:
    return f"{kind}; value uniform {value}"


def triangles(size: float, x: float, y: float, aspect: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the nodes and triangles of a channel around an ellipse, finer near the ellipse."""
    turn = np.linspace(0, 2 * np.pi, 2000)
    outline = size * (aspect**0.5 * np.cos(turn) + 1j * np.sin(turn) / aspect**0.5)
    normal = -1j * np.gradient(outline) / np.abs(np.gradient(outline))
    rings, step, offset = [], 0.3 * SPACING, 0.0
    while step < SPACING:
        ring = complex(x, y) + outline + offset * normal
        along = np.r_[0, np.cumsum(np.abs(np.diff(ring)))]
        count = round(along[-1] / step)
        rings.append(
            np.interp((np.arange(count) + len(rings) % 2 / 2) * along[-1] / count, along, ring)
        )
        offset, step = offset + 0.87 * step, 1.17 * step
    near = np.concatenate(rings).view(float).reshape(-1, 2)
    columns, rows = round(LENGTH / SPACING), round(HEIGHT / SPACING / 0.87)
    i, j = np.meshgrid(np.arange(columns + 1.0), np.arange(rows + 1.0))
    i[1:-1:2, 1:-1] += 0.25
    i[2:-1:2, 1:-1] -= 0.25
    far = np.column_stack([i.ravel() * LENGTH / columns, j.ravel() * HEIGHT / rows])
    hole = Polygon(near[: len(rings[0])])
    far = far[(KDTree(near).query(far)[0] > 0.7 * SPACING) & ~hole.contains_points(far)]
    nodes = np.vstack([near, far])
    free = (np.arange(len(nodes)) >= len(rings[0])) & (np.abs(nodes - [x, y]).max(axis=1) < 0.25)
    free &= ((nodes > 1e-9) & (nodes < [LENGTH - 1e-9, HEIGHT - 1e-9])).all(axis=1)
    for _ in range(SMOOTHINGS):  # Each free node goes to the middle of its triangles.
        cells = Delaunay(nodes).simplices
        cells = cells[~hole.contains_points(nodes[cells].mean(axis=1))]
        sums = np.zeros((len(nodes), 3))
        np.add.at(sums, cells, np.insert(nodes[cells].mean(axis=1), 2, 1, axis=1)[:, None])
        nodes[free] = (sums[:, :2] / sums[:, 2:])[free]
    return nodes, cells


def patch_at(x: float, y: float) -> str:
    gaps = {"inlet": x, "outlet": LENGTH - x, "walls": min(y, HEIGHT - y), "body": 0}
    return next(name for name, gap in gaps.items() if gap < 1e-9)


def body(case: Path, U, size=0.05, x=0.35, y=0.24, aspect=1.3, nu=1e-3, spin=0.0) -> None:
    """Laminar flow past an ellipse, whose surface may slide around it at `spin` rad/s."""
    write_mesh(case, *triangles(size, x, y, aspect), PATCHES, patch_at)
    turning = f"rotatingWallVelocity; origin ({x} {y} 0); axis (0 0 1); omega {spin}"
    velocity = {"inlet": fixed(f"({U} 0 0)"), "walls": "noSlip", "body": turning}
    solve(case, nu, {"U": (f"({U} 0 0)", velocity), "p": ("0", {"outlet": fixed(0)})})


def step(case: Path, U: float, intensity: float, h: float) -> None:
    """Turbulent air over a step of height `h`, with k-ω SST. The mesh stretches with the step."""
    plan = [(-0.05, 0), (0, 0), (0, 0.03), (-0.05, 0.03), (0, -h), (0.3, -h), (0.3, 0), (0.3, 0.03)]
    corners = " ".join(f"({x} {y} {z})" for z in (0, 0.01) for x, y in plan)
    blocks = " ".join(
        f"hex ({a} {b} {c} {d} {a + 8} {b + 8} {c + 8} {d + 8}) ({n} 12 1) simpleGrading ({g} 1 1)"
        for a, b, c, d, n, g in ((0, 1, 2, 3, 10, 0.4), (1, 6, 7, 2, 50, 5), (4, 5, 6, 1, 50, 5))
    )
    edges = {"inlet": ["30"], "outlet": ["67", "56"], "walls": ["01", "23", "72", "14", "45"]}
    patches = " ".join(
        f"{name} {{type {PATCHES[name]}; faces ("
        + " ".join(f"({a} {b} {int(b) + 8} {int(a) + 8})" for a, b in pairs)
        + ");}"
        for name, pairs in edges.items()
    )
    text = f"vertices ({corners}); blocks ({blocks}); boundary ({patches});"
    write_file(case / "system/blockMeshDict", text + "defaultPatch {name sides; type empty;}")
    foam("blockMesh", case)
    k = 1.5 * (intensity * U) ** 2
    omega = k**0.5 / (0.55 * 0.003)
    fields = {
        "U": ("(0 0 0)", {"inlet": fixed(f"({U} 0 0)"), "walls": "noSlip"}),
        "p": ("0", {"outlet": fixed(0)}),
        "k": (k, {"inlet": fixed(k), "walls": fixed(k, "kqRWallFunction")}),
        "omega": (omega, {"inlet": fixed(omega), "walls": fixed(omega, "omegaWallFunction")}),
        "nut": (0, {'".*"': fixed(0, "calculated"), "walls": fixed(0, "nutkWallFunction")}),
    }
    solve(case, 1.5e-5, fields)


SHAPE = {"size": (0.035, 0.06), "x": (0.28, 0.45), "y": (0.2, 0.3), "aspect": (0.8, 1.8)}
SWEEPS = {
    "turbulent": (step, 25, 6, {"U": (10, 40), "intensity": (0.02, 0.1), "h": (0.012, 0.025)}),
    "spinning": (body, 20, 6, {"U": (0.1, 0.3), "nu": (8e-4, 2e-3), "spin": (-3, 3)}),
    "viscous": (body, 14, 12, {"U": (0.02, 0.3), "nu": (1e-3, 2e-2)}),
    "bodies": (body, 100, 10, {"U": (0.1, 0.25), **SHAPE}),
}
"""Each sweep's flow, its numbers of training and test cases, and its parameters' ranges."""


def make(folder: Path, name: str) -> Path:
    """Solve the sweep `name` into `folder`, unless it is there, and return its own folder."""
    flow, *counts, ranges = SWEEPS[name]
    for part, count, margin in zip(("train", "test"), counts, (0, 0.06), strict=True):
        cases = folder / name / part
        if (cases / "cases.csv").exists():
            continue
        shares = margin + (1 - 2 * margin) * qmc.LatinHypercube(len(ranges), rng=count).random(
            count
        )
        table = pd.DataFrame(qmc.scale(shares, *np.array([*ranges.values()]).T), columns=[*ranges])
        table = table.map(lambda value: float(f"{value:.4g}"))
        table.index = pd.Index([f"run{number:03}" for number in range(count)], name="file")
        for run, row in table.iterrows():
            for dictionary, text in SYSTEM.items():
                write_file(cases / run / "system" / dictionary, text)
            flow(cases / run, **row)
        table.rename(columns={"x": "centre_x", "y": "centre_y"}).to_csv(cases / "cases.csv")
    return folder / name


if __name__ == "__main__":
    for sweep in sys.argv[2:] or SWEEPS:
        make(Path(sys.argv[1]), sweep)

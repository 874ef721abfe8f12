"""Schäfer and Turek's cylinder in a channel, solved by OpenFOAM (Debian's `openfoam`).

The channel is 2.2 by 0.41, the cylinder's diameter is 0.1 and its centre (0.2, 0.2). The parabolic
inflow has a mean of 1, so ν = 0.001 is their shedding case at Re 100.
"""

import os
import subprocess
from pathlib import Path

import numpy as np
import pyvista

CENTRE, RADIUS, HEIGHT = 0.2, 0.05, 0.41
LINES = (0.0, 0.1, 0.3, 2.2), (0.0, 0.1, 0.3, HEIGHT)
CELLS = (14, 32, 130), (18, 32, 19)
GRADING = (1, 1, 4), (1.6, 1, 0.6)
RINGS = 26
SPAN = 0.01


def solve(case: Path, viscosity: float) -> None:
    """Run for 5 s and keep a field every 0.01 s."""
    step, end, interval = 0.001, 5, 0.01
    _write(case, "system/blockMeshDict", _mesh())
    _write(case, "constant/transportProperties", f"transportModel Newtonian; nu {viscosity};")
    _write(
        case,
        "system/controlDict",
        f"startFrom startTime; startTime 0; stopAt endTime; endTime {end}; deltaT {step}; "
        f"writeControl timeStep; writeInterval {round(interval / step)}; writeFormat binary;",
    )
    _write(
        case,
        "system/fvSchemes",
        "ddtSchemes {default backward;} "
        "gradSchemes {default leastSquares;} "
        "divSchemes {default Gauss linear;} laplacianSchemes {default Gauss linear corrected;} "
        "interpolationSchemes {default linear;} snGradSchemes {default corrected;}",
    )
    _write(
        case,
        "system/fvSolution",
        'solvers {"p.*" {solver GAMG; smoother GaussSeidel; tolerance 1e-6; relTol 0.1;} '
        "U {solver smoothSolver; smoother symGaussSeidel; tolerance 1e-7; maxIter 10;}} "
        "PISO {nCorrectors 2; nNonOrthogonalCorrectors 1;}",
    )
    _run(case, "blockMesh")
    y = _reader(case).read()["boundary"]["inlet"].cell_centers().points[:, 1]
    inflow = " ".join(f"({u} 0 0)" for u in 6 * y * (HEIGHT - y) / HEIGHT**2)
    _write(
        case,
        "0/U",
        "dimensions [0 1 -1 0 0 0 0]; internalField uniform (1 0.1 0); boundaryField {"
        f"inlet {{type fixedValue; value nonuniform List<vector> {len(y)} ({inflow});}} "
        'outlet {type zeroGradient;} "(walls|cylinder)" {type noSlip;} sides {type empty;}}',
        "volVectorField",
    )
    _write(
        case,
        "0/p",
        "dimensions [0 2 -2 0 0 0 0]; internalField uniform 0; boundaryField {"
        "outlet {type fixedValue; value uniform 0;} "
        '"(inlet|walls|cylinder)" {type zeroGradient;} sides {type empty;}}',
        "volScalarField",
    )
    _run(case, "icoFoam")


def results(case: Path, viscosity: float, start: float) -> dict[str, np.ndarray]:
    """Return the cells' places, and from `start` on their u, v and p, and the force per span."""
    reader = _reader(case)
    times = [t for t in reader.time_values if t >= start]
    fields, forces = [], []
    for t in times:
        reader.set_active_time_value(t)
        cells = reader.read()["internalMesh"]
        fields.append([*cells["U"][:, :2].T, cells["p"]])
        places = cells.cell_centers().points[:, :2]
        forces.append(_force(places - CENTRE, np.array(fields[-1]), viscosity))
    arrays = {"t": times, "places": places, "fields": fields, "forces": forces}
    return {name: np.array(values) for name, values in arrays.items()}


def _force(places: np.ndarray, fields: np.ndarray, viscosity: float) -> np.ndarray:
    """Sum pressure and shear over the wall's faces, from the cell beside each as OpenFOAM does."""
    faces = 4 * CELLS[0][1]
    radius = np.hypot(*places.T)
    beside = np.argsort(radius)[:faces]
    distance = radius[beside] - RADIUS * np.cos(np.pi / faces)
    normal = places[beside].T / radius[beside]
    traction = viscosity * fields[:2, beside] / distance - fields[2, beside] * normal
    return traction.sum(1) * 2 * RADIUS * np.sin(np.pi / faces)


def _mesh() -> str:
    """Eight blocks around a square, and four between the square and the cylinder."""
    angles = np.pi * np.array([1.25, 1.75, 0.25, 0.75])
    points = [(x, y) for y in LINES[1] for x in LINES[0]] + [_on_wall(a) for a in angles]
    top = len(points)

    def block(corners: tuple[int, ...], cells: str, grading: str) -> str:
        both = " ".join(str(c + level) for level in (0, top) for c in corners)
        return f"hex ({both}) ({cells} 1) simpleGrading ({grading} 1)"

    def patch(name: str, kind: str, *chains: tuple[int, ...]) -> str:
        edges = [edge for chain in chains for edge in zip(chain, chain[1:], strict=False)]  # noqa: RUF007
        faces = " ".join(f"({a} {b} {b + top} {a + top})" for a, b in edges)
        return f"{name} {{type {kind}; faces ({faces});}}"

    blocks, arcs, square = [], [], (5, 6, 10, 9)
    for j, i in np.ndindex(3, 3):
        if (first := 4 * j + i) != square[0]:
            cells, grading = (f"{both[0][i]} {both[1][j]}" for both in (CELLS, GRADING))
            blocks.append(block((first, first + 1, first + 5, first + 4), cells, grading))
    for side, angle in enumerate(angles):
        a, b = 16 + side, 16 + (side + 1) % 4
        corners = a, square[side], square[(side + 1) % 4], b
        blocks.append(block(corners, f"{RINGS} {CELLS[0][1]}", "8 1"))
        x, y = _on_wall(angle + np.pi / 4)
        arcs += [f"arc {a} {b} ({x} {y} 0)", f"arc {a + top} {b + top} ({x} {y} {SPAN})"]
    vertices = " ".join(f"({x} {y} {z})" for z in (0, SPAN) for x, y in points)
    patches = [
        patch("inlet", "patch", (0, 4, 8, 12)),
        patch("outlet", "patch", (3, 7, 11, 15)),
        patch("walls", "wall", (0, 1, 2, 3), (12, 13, 14, 15)),
        patch("cylinder", "wall", (16, 17, 18, 19, 16)),
    ]
    return (
        f"vertices ({vertices}); blocks ({' '.join(blocks)}); edges ({' '.join(arcs)}); "
        f"defaultPatch {{name sides; type empty;}} boundary ({' '.join(patches)});"
    )


def _on_wall(angle: float) -> tuple[float, float]:
    return CENTRE + RADIUS * np.cos(angle), CENTRE + RADIUS * np.sin(angle)


def _write(case: Path, name: str, text: str, kind: str = "dictionary") -> None:
    path = case / name
    path.parent.mkdir(parents=True, exist_ok=True)
    header = f"FoamFile\n{{\nversion 2.0;\nformat ascii;\nclass {kind};\nobject {path.name};\n}}"
    path.write_text(f"{header}\n{text}\n")


def _run(case: Path, program: str) -> None:
    environment = {"WM_PROJECT_DIR": "/usr/share/openfoam"} | dict(os.environ)
    with (case / f"{program}.log").open("w") as log:
        subprocess.run([program], cwd=case, env=environment, stdout=log, stderr=log, check=True)


def _reader(case: Path) -> pyvista.OpenFOAMReader:
    (case / "case.foam").touch()
    reader = pyvista.OpenFOAMReader(str(case / "case.foam"))
    reader.cell_to_point_creation = False
    return reader

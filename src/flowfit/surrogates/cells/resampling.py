"""The reference mesh's fields on an even grid, for the generator and for prediction.nc."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flowfit.fields.cases import Case, InMemory, Values
from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.grid import nodes_of
from flowfit.fields.geometry.mesh import Mesh
from flowfit.fields.geometry.transfer import Transfer, inverse_distance, multilinear
from flowfit.surrogates.cells.cases import CellCases
from flowfit.surrogates.settings import FluidGanSettings

Lines = tuple[Values, ...]

SIDES = (16, 24, 32, 48, 64)
"""The grids that are tried have about this many nodes along each side, if the domain is square."""

GOOD_ENOUGH = 0.005
"""No finer grid is tried once resampling costs less than this relative L2 error."""

NO_LOSS = 5e-5
"""A loss below this would be shown as 0.00%, and is called nothing."""

LARGEST_KEPT = 104 * 104
"""An export that is itself an even grid is used as it is, up to this many nodes."""

SIDE_IN_3D = 14
"""A grid in 3D serves only the networks, and has about this many nodes along a cube's side."""

FEWEST_NODES = 8
TRIED_CASES = 5


def resample(cases: CellCases, settings: FluidGanSettings) -> CellCases:
    """Return `cases` with a grid: `settings.grid`, or in 2D the coarsest one that loses little."""
    points, names = cases.placement.reference.points, cases.layout.fields
    if settings.grid and len(settings.grid) != points.shape[1]:
        raise FlowfitError(
            f"fluidgan.grid has {len(settings.grid)} numbers, but the cases are "
            f"{points.shape[1]}D. Give the nodes along each axis, or leave it out."
        )
    if points.shape[1] == 2:
        lines, to_grid, errors = _plane_grid(cases, settings.grid)
    else:
        (lines, to_grid), errors = _space_grid(points, settings.grid), None
    sides = [len(line) for line in lines]
    frames = [np.stack([*map(to_grid, own)], axis=1) for own in cases.shared]
    frames = [own.reshape(len(own), len(names), *sides[::-1]) for own in frames]
    defined = np.all([np.isfinite(own).all(axis=0) for own in frames], axis=0)
    x, y, z = lines[0], lines[1], lines[2] if lines[2:] else None
    layout = replace(cases.layout, x=x, y=y, z=z, defined=defined)
    for name, nodes in zip(names, layout.interior, strict=True):
        if not nodes.any():
            raise FlowfitError(
                f"No interior node has a value of {name} in every case. Leave that column out of "
                "the exports, or set a finer fluidgan.grid."
            )
    shelf: list[Case] = [
        replace(case, fields=np.where(defined, own, np.nan))
        for case, own in zip(cases, frames, strict=True)
    ]
    note, losses = f"The generator's grid has {' × '.join(map(str, sides))} nodes", None
    if errors is not None:
        losses = dict(zip(names, errors.tolist(), strict=True))
        lost = ", ".join(f"{error:.2%} of {name}" for name, error in losses.items())
        note += f", and loses {lost if errors.max() >= NO_LOSS else 'nothing'}"
    return replace(
        cases,
        layout=layout,
        shelf=InMemory(shelf),
        key=f"{cases.key}-{'x'.join(map(str, sides))}",
        notes=(*cases.notes, f"{note}."),
        resampling=losses,
        to_grid=to_grid,
    )


def _plane_grid(cases: CellCases, given: Sequence[int]) -> tuple[Lines, Transfer, Values]:
    """Return the grid, the way to it, and what each field loses on it. Solids are NaN there."""
    points, tried = cases.placement.reference.points, _tried_frames(cases)
    mesh, low, high = Mesh(points, cases.read(0).name), points.min(axis=0), points.max(axis=0)
    for sides in [given] if given else _candidates(mesh, high - low):
        lines = tuple(map(np.linspace, low, high, sides, strict=True))
        to_grid = mesh.weights(nodes_of(lines))
        errors = np.array([_round_trip(frames, points, lines, to_grid) for frames in tried])
        if errors.max() <= GOOD_ENOUGH:
            break
    return lines, to_grid, errors


def _space_grid(points: Values, given: Sequence[int]) -> tuple[Lines, Transfer]:
    """Return the grid and the way to it. Nobody sees it, so a solid takes its surface's values."""
    low, high = points.min(axis=0), points.max(axis=0)
    # A thin direction holds steep gradients, and gets more than its share of the nodes.
    stretch = np.maximum((high - low) / (high - low).max(), 1 / 16) ** 0.5
    sides = np.rint(SIDE_IN_3D * stretch / stretch.prod() ** (1 / 3)).astype(int)
    lines = tuple(map(np.linspace, low, high, given or sides, strict=True))
    return lines, inverse_distance(points, nodes_of(lines).reshape(-1, 3))


def _tried_frames(cases: CellCases) -> list[Values]:
    """Return each field in a few cases, from early frames, whose layers are thin, to the last."""
    tried = []
    for share in np.linspace(0, 1, TRIED_CASES):
        fields = cases.shared[int(share * (len(cases.shared) - 1))]
        last = len(fields[0]) - 1
        tried.append([field[min(last, 1 + int(share * (last - 1)))] for field in fields])
    return list(np.array(tried, float).swapaxes(0, 1))


def _candidates(mesh: Mesh, size: Values) -> list[Sequence[int]]:
    """Return grids to try, coarsest first."""
    aspect = size[0] / size[1]
    if mesh.lattice is not None:
        steps = [np.diff(levels) for levels in mesh.axes]
        even = all(np.ptp(step) < 0.01 * step.mean() for step in steps)
        if even and mesh.lattice.size <= LARGEST_KEPT and min(mesh.lattice.shape) >= 4:
            return [mesh.lattice.shape[::-1]]
        aspect = len(mesh.axes[0]) / len(mesh.axes[1])
    aspect = np.clip(aspect, 1 / 16, 16)
    stretch = np.array([aspect, 1 / aspect]) ** 0.5
    return [
        np.maximum(FEWEST_NODES, np.rint(side * stretch)).astype(int).tolist() for side in SIDES
    ]


def _round_trip(frames: Values, points: Values, lines: Lines, to_grid: Transfer) -> float:
    """Return a field's relative L2 error after going to the grid and back to every point."""
    gridded = to_grid(frames)
    defined = np.isfinite(gridded).all(axis=0)
    if not defined.any():
        return np.inf
    back = multilinear(lines, defined.reshape(len(lines[1]), -1), points)(gridded)
    error = np.nanmean(np.square(back - frames))
    return float(error and np.sqrt(error / np.nanvar(frames)))

"""The reference mesh's fields on an even grid, for the generator and for prediction.nc."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flowfit.fields.cases import Case, InMemory, Values
from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.mesh import Mesh
from flowfit.fields.geometry.transfer import Transfer, bilinear
from flowfit.surrogates.cells.cases import CellCases
from flowfit.surrogates.settings import FluidGanSettings

SIDES = (16, 24, 32, 48, 64)
"""The grids that are tried have about this many nodes along each side, if the domain is square."""

GOOD_ENOUGH = 0.005
"""No finer grid is tried once resampling costs less than this relative L2 error."""

NO_LOSS = 5e-5
"""A loss below this would be shown as 0.00%, and is called nothing."""

LARGEST_KEPT = 104 * 104
"""An export that is itself an even grid is used as it is, up to this many nodes."""

FEWEST_NODES = 8
TRIED_CASES = 5


def resample(cases: CellCases, settings: FluidGanSettings) -> CellCases:
    """Return 2D `cases` with a grid: `settings.grid`, or the coarsest one that loses little."""
    points, names = cases.placement.reference.points, cases.layout.fields
    if points.shape[1] == 3:
        settings.refuse_grid_settings()
        return cases
    mesh, low, high = Mesh(points, cases.read(0).name), points.min(axis=0), points.max(axis=0)
    tried = _tried_frames(cases)
    for shape in [settings.grid] if settings.grid else _candidates(mesh, high - low):
        x, y = map(np.linspace, low, high, shape)
        to_grid = mesh.weights(np.stack(np.meshgrid(x, y), axis=-1))
        errors = np.array([_round_trip(frames, points, x, y, to_grid) for frames in tried])
        if errors.max() <= GOOD_ENOUGH:
            break
    frames = [np.stack([*map(to_grid, own)], axis=1) for own in cases.shared]
    frames = [own.reshape(len(own), len(names), len(y), len(x)) for own in frames]
    defined = np.all([np.isfinite(own).all(axis=0) for own in frames], axis=0)
    for name, nodes in zip(names, defined, strict=True):
        if not nodes[1:-1, 1:-1].any():
            raise FlowfitError(
                f"No interior node has a value of {name} in every case. Leave that column out of "
                "the exports, or set a finer fluidgan.grid."
            )
    shelf: list[Case] = [
        replace(case, fields=np.where(defined, own, np.nan))
        for case, own in zip(cases, frames, strict=True)
    ]
    losses = dict(zip(names, errors.tolist(), strict=True))
    lost = ", ".join(f"{error:.2%} of {name}" for name, error in losses.items())
    lost = lost if errors.max() >= NO_LOSS else "nothing"
    note = f"The generator's grid has {len(x)} × {len(y)} nodes, and loses {lost}."
    return replace(
        cases,
        layout=replace(cases.layout, x=x, y=y, defined=defined),
        shelf=InMemory(shelf),
        key=f"{cases.key}-{len(x)}x{len(y)}",
        notes=(*cases.notes, note),
        resampling=losses,
        to_grid=to_grid,
    )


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


def _round_trip(frames: Values, points: Values, x: Values, y: Values, to_grid: Transfer) -> float:
    """Return a field's relative L2 error after going to the grid and back to every point."""
    gridded = to_grid(frames)
    defined = np.isfinite(gridded).all(axis=0)
    if not defined.any():
        return np.inf
    back = bilinear(x, y, defined.reshape(len(y), len(x)), points)(gridded)
    error = np.nanmean(np.square(back - frames))
    return float(error and np.sqrt(error / np.nanvar(frames)))

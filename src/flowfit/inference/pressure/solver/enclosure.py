"""The holes of one field that fluid encloses, and the bands of fluid around each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy import ndimage

from flowfit.inference.pressure.solver.calculus import Field, Line, Mask

NARROWEST = 4.0
"""Nodes of fluid that a body needs all round it."""
WIDEST = 1.5
"""A band ends within this many of the body's diameters, since errors grow with its length."""
BANDS = ((0.15, 1.0), (0.1, 0.6), (0.3, 0.8), (0.5, 1.0))
"""Where each band starts and ends, as shares of the clear distance. The first gives the force."""


@dataclass(frozen=True)
class Hole:
    """`slopes` is ∇φ dV of each band, on (band, axis, node) at `nodes`.

    The `volume` is uncertain by `margin`, and lies in so many `pieces`. The `rim` is the nodes of
    fluid beside it, with their `normals`.
    """

    centre: Line
    volume: float
    margin: float
    pieces: int
    nodes: tuple[Any, ...]
    arms: Line
    slopes: Line
    rim: tuple[Any, ...]
    normals: Line


def find_holes(
    fluid: Mask, solid: Field | None, lines: Sequence[Line], joined: bool = False
) -> list[Hole]:
    """Return the holes that enough fluid encloses. `solid` is a mask's share of each cell.

    Where they are `joined`, holes with too little fluid between them count as one.
    """
    touching = np.ones((3,) * fluid.ndim)
    pieces = labels = ndimage.label(~np.pad(fluid, 1), touching)[0]
    if joined and labels.max() > 2:
        near = ndimage.distance_transform_edt(pieces <= 1) <= NARROWEST / 2
        labels = np.where(pieces > 1, ndimage.label(near, touching)[0] + 1, pieces)
    padded = [np.pad(line, 1, "reflect", reflect_type="odd") for line in lines]
    shares = np.zeros(labels.shape) if solid is None else np.pad(solid, 1)
    holes = []
    for label, box in enumerate(ndimage.find_objects(labels)[1:], 2):
        reach = max(WIDEST * np.sum(labels[box] == label) ** (1 / fluid.ndim), 3 * NARROWEST)
        box = tuple(slice(max(s.start - int(reach) - 3, 0), s.stop + int(reach) + 3) for s in box)
        inside = labels[box] == label
        distance = ndimage.distance_transform_edt(~inside)
        clear = distance[(labels[box] > 0) & ~inside].min(initial=reach + 1) - 1
        if clear < NARROWEST:
            continue
        own = [line[part] for line, part in zip(padded, box, strict=True)]
        widths = np.ix_(*map(np.gradient, own))
        cells, places = reduce(np.multiply, widths), np.array(np.meshgrid(*own, indexing="ij"))
        rim: Any = np.nonzero(distance == 1)
        parts, margin = cells * shares[box] * (distance <= 2), 0.0
        if not parts.any():  # The wall lies somewhere within the outermost cells.
            parts, margin = cells * inside, float(cells[rim].sum() / 2)
        centre = (places * parts).reshape(len(own), -1).sum(1) / parts.sum()
        nodes: Any = np.nonzero((distance <= clear + 1) & (labels[box] == 0))
        bands = [np.array(slope)[:, *nodes] for slope in _slopes(distance / clear, cells, widths)]
        normals = np.array([(np.gradient(distance, axis=a) / w)[rim] for a, w in enumerate(widths)])
        first = np.array([part.start - 1 for part in box])[:, None]
        holes.append(
            Hole(
                centre,
                float(parts.sum()),
                margin,
                len(np.unique(pieces[box][inside])),
                tuple(nodes + first),
                places[:, *nodes] - centre[:, None],
                np.array(bands),
                tuple(rim + first),
                normals / np.linalg.norm(normals, axis=0).clip(1e-9),
            )
        )
    return holes


def _slopes(distance: Line, cells: Line, widths: Sequence[Line]) -> Iterator[list[Line]]:
    """Yield ∇φ dV by central differences, so that a uniform stress sums to no force exactly."""
    for start, end in BANDS:
        first = max(start, float(distance[distance > 0].min()))
        fall = np.cos(np.pi / 2 * np.clip((distance - first) / (end - first), 0, 1)) ** 2
        yield [np.gradient(fall, axis=axis) * cells / width for axis, width in enumerate(widths)]

"""Where an export's values lie: its points, and the solver's mesh if the file has one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flowfit.fields.geometry.grid import Array

SAME_POINT = 2e-6
"""Points closer than this share of the domain's size are one: exports keep six digits."""


@dataclass(frozen=True, eq=False)
class Connectivity:
    """A mesh as the bytes of a VTU file, with `nodes` that take the place of that file's own.

    The nodes keep the export's three axes and its unit, of which one is `metres` long. Meshes
    with the same `key` have the same cells. The values are `on_cells`, or else at the nodes.
    """

    content: NDArray[np.uint8]
    key: str
    nodes: Array
    on_cells: bool
    metres: float = 1.0


@dataclass(frozen=True, eq=False)
class Geometry:
    """`points` is (point, axis) in metres, in the export's order, along the export's `axes`."""

    points: Array
    axes: str = "xy"
    mesh: Connectivity | None = None


@dataclass(frozen=True, eq=False)
class Outline:
    """A domain's boundary: `facets` are segments in 2D and triangles in 3D, as rows of `nodes`.

    It is not `exact` if it was traced along the outermost points, for want of a mesh.
    """

    nodes: Array
    facets: NDArray[np.intp]
    exact: bool = True


def same_points(one: Array, other: Array) -> bool:
    """Say whether two lists of points are equal, row by row, but for round-off."""
    if one is other or one.shape != other.shape:
        return one is other
    size = max(np.ptp(axis) for axis in one.T)
    return bool(np.abs(one - other).max() <= SAME_POINT * size)

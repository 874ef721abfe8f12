"""Where the windows lie, and the displacement between their centres.

Inside this package arrays are in image axes: pixel (i, j) has its centre at row i, column j, and
a displacement is (right, down) in pixels.
"""

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
from numpy.typing import NDArray

from flowfit.imaging.image import Image

Values = NDArray[np.float64]
MARGIN = 12
"""Report no vector within this many pixels of the edge, where tracers come and go."""
GHOSTS = 4
"""Extrapolate this many nodes on each side: to the image's edge, and two more for the cubic."""


@dataclass(frozen=True)
class Grid:
    """Square windows that overlap by half, centred on an image of `image_shape`."""

    image_shape: tuple[int, int]
    window: int

    @cached_property
    def step(self) -> int:
        """Pixels from one node, the centre of a window, to the next."""
        return self.window // 2

    @cached_property
    def shape(self) -> tuple[int, int]:
        """Rows and columns of nodes."""
        rows, columns = (size // self.step - 1 for size in self.image_shape)
        return rows, columns

    @property
    def reported(self) -> tuple[slice, slice]:
        """The rows and columns of nodes that become results."""
        rim = -(-MARGIN // self.step) - 1
        return slice(rim, self.shape[0] - rim), slice(rim, self.shape[1] - rim)

    def reported_pixels(self) -> tuple[np.ndarray, ...]:
        """Return the index of the reported nodes' pixels."""
        centres = (self.centres(axis)[part] for axis, part in enumerate(self.reported))
        return np.ix_(*(places.round().astype(int) for places in centres))

    def covered(self, axis: int) -> range:
        """Return the pixels along `axis` that lie in some window."""
        size = self.image_shape[axis]
        first = size % self.step // 2
        return range(first, first + size - size % self.step)

    def centres(self, axis: int, parts: int = 1) -> Values:
        """Return the nodes' places along `axis`; with `parts`, those of a step's equal parts."""
        edge = self.covered(axis).start - 0.5
        if parts == 1:
            return edge + self.step * np.arange(1.0, self.shape[axis] + 1)
        return edge + self.step / parts * np.arange(0.5, parts * (self.shape[axis] + 1))


@dataclass(frozen=True)
class Displacement:
    """Finite `values` of shape (2, rows, columns) at the nodes of `grid`, or at their `parts`."""

    grid: Grid
    values: np.ndarray
    parts: int = 1

    def at(self, rows: Values, columns: Values) -> Image:
        """Return the bicubic interpolant on the lattice `rows` × `columns`.

        Past the outer nodes the field goes on with its slope: repeating the last value would leave
        the edges of a sheared flow undeformed.
        """
        down, across = (
            (places - self.grid.centres(axis, self.parts)[0]) * self.parts / self.grid.step + GHOSTS
            for axis, places in enumerate((rows, columns))
        )
        # Only the rows that are needed are interpolated across.
        top = min(max(int(down[0]) - 1, 0), self._nodes.shape[2] - 4)
        needed = np.ascontiguousarray(self._nodes[..., top : max(int(down[-1]) + 3, top + 4)])
        return _cubic(np.ascontiguousarray(_cubic(needed, across).swapaxes(1, 2)), down - top)

    @cached_property
    def _nodes(self) -> Image:
        """The values with their ghosts, on (component, column, row)."""
        return np.ascontiguousarray(extended(self.values, GHOSTS).swapaxes(1, 2), np.float32)

    def on(self, grid: Grid) -> Displacement:
        """Return the same field at the nodes of another grid."""
        if grid == self.grid and self.parts == 1:
            return self
        return Displacement(grid, self.at(grid.centres(0), grid.centres(1)).astype(float))


@numba.njit(cache=True)
def extended(values: Values, width: int) -> Values:
    """Return `values` continued past the ends of their last two axes, with the slope there."""
    return _extended_and_turned(_extended_and_turned(values, width), width)


@numba.njit(cache=True)
def _extended_and_turned(values: Values, width: int) -> Values:
    count, size, across = values.shape
    result = np.empty((count, across, size + 2 * width), values.dtype)
    for n, i in np.ndindex(count, size + 2 * width):
        edge = min(max(i - width, 0), size - 1)
        mirrored = min(max(2 * edge - i + width, 0), size - 1)
        for j in range(across):
            result[n, j, i] = 2 * values[n, edge, j] - values[n, mirrored, j]
    return result


def rimmed(values: np.ndarray, width: int, fill: float = 0) -> np.ndarray:
    """Return `values` with a rim about their last two axes, in a tenth of the time of np.pad."""
    *others, rows, columns = values.shape
    result = np.full((*others, rows + 2 * width, columns + 2 * width), fill, values.dtype)
    result[..., width : width + rows, width : width + columns] = values
    return result


@numba.njit(cache=True, fastmath=True)
def _cubic(nodes: Image, places: Values) -> Image:
    """Interpolate along the middle axis with the Catmull-Rom spline."""
    result = np.empty((2, places.size, nodes.shape[2]), np.float32)
    for i in range(places.size):
        k = min(max(int(places[i]), 1), nodes.shape[1] - 3)
        s = places[i] - k
        w0, w3 = np.float32(-s * (1 - s) ** 2 / 2), np.float32(-s * s * (1 - s) / 2)
        w1 = np.float32(1 + s * s * (1.5 * s - 2.5))
        w2 = np.float32(1) - w0 - w1 - w3
        for c in range(2):
            a, b, d, e = nodes[c, k - 1], nodes[c, k], nodes[c, k + 1], nodes[c, k + 2]
            row = result[c, i]
            for j in range(row.size):
                row[j] = w0 * a[j] + w1 * b[j] + w2 * d[j] + w3 * e[j]
    return result

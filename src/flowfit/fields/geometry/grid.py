"""The rectilinear grid, even or stretched, that scattered rows lie on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]

ROUND_OFF = (2e-6, 1e-11)
"""Coordinates closer than this fraction of an axis's length are one: in an export of six digits,
and in one of full precision, whose boundary layer may hold true gaps as small as the first."""
CLEAR_GAP = 50
"""The first round-off applies only if every true gap is at least this many times as large."""
EMPTIEST = 0.25
"""Places are on a grid if they fill at least this share of the crossings of their own lines."""


@dataclass(frozen=True)
class Grid:
    """Ascending `lines` along (x, y[, z]), and for each axis the `index` of each place's line."""

    lines: tuple[Array, ...]
    index: tuple[NDArray[np.intp], ...]

    @property
    def shape(self) -> tuple[int, ...]:
        """The numbers of nodes along ([z, ]y, x), the order in which fields are stored."""
        return tuple(len(line) for line in reversed(self.lines))

    @property
    def rows(self) -> NDArray[np.intp]:
        """The number of the place at each node, on `shape`, and -1 where there is none."""
        rows = np.full(self.shape, -1)
        rows[self.index[::-1]] = np.arange(len(self.index[0]))
        return rows


def levels(coordinate: Array) -> tuple[Array, NDArray[np.intp]]:
    """Return the distinct values of a coordinate, round-off aside, and which one each row has."""
    distinct = np.unique(coordinate)
    gaps, floor = np.diff(distinct), 8 * np.spacing(np.float64(abs(distinct).max()))
    coarse, fine = (max(share * np.ptp(distinct), floor) for share in ROUND_OFF)
    blurred = np.any((gaps > coarse) & (gaps < CLEAR_GAP * coarse))
    starts = np.flatnonzero(np.r_[True, gaps > (fine if blurred else coarse)])
    middles = (starts + np.r_[starts[1:], len(distinct)] - 1) // 2
    return distinct[middles], np.searchsorted(distinct[starts[1:]], coordinate, side="right")


def find_grid(places: Array) -> Grid | None:
    """Return the grid that distinct rows of (x, y[, z]) lie on, or None if they are scattered."""
    lines, index = zip(*map(levels, places.T), strict=True)
    crossings = np.prod([float(len(line)) for line in lines])
    return Grid(lines, index) if len(places) >= EMPTIEST * crossings else None


def distinct_places(positions: Array) -> tuple[Array, NDArray[np.intp]]:
    """Return the distinct rows of `positions` in ascending order, and which one each row is."""
    number = np.zeros(len(positions), np.intp)
    for column in positions.T:  # Far quicker than numpy's `unique` along an axis.
        distinct, rank = np.unique(column, return_inverse=True)
        _, first, number = np.unique(number * len(distinct) + rank, True, True)
    return positions[first], number


def nodes_of(lines: tuple[Array, ...]) -> Array:
    """Return the (x, y[, z]) of each crossing of `lines`, on ([z, ]y, x)."""
    return np.stack(np.meshgrid(*lines[::-1], indexing="ij")[::-1], -1)

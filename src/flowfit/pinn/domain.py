"""Points between the data, at which the equation is enforced, and what neighbours share."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

from flowfit.fields.geometry.grid import Array, distinct_places
from flowfit.fields.geometry.holes import in_cells

POOL = 200_000
NEIGHBOURS = 8
MOST_PAIRS = 20_000
LONGEST_PAUSE = 3.0
"""No point is placed farther into a pause than half of this many typical time intervals."""


def collocation_points(
    points: NDArray[np.float32], rng: np.random.Generator
) -> NDArray[np.float32]:
    """Return points up to halfway from a datum to a near neighbour, in space and in time."""
    places, place_of = distinct_places(points[:, 1:])
    chosen = rng.integers(len(points), size=POOL)
    starts, start_of = np.unique(place_of[chosen], return_inverse=True)
    count = min(NEIGHBOURS, len(places) - 1)
    (cells,) = in_cells(places)
    distance, near = KDTree(cells).query(cells[starts], np.arange(2, count + 2))
    # A neighbour much farther off than the others lies across a hole.
    near = np.where(distance <= 2 * np.median(distance, 1, keepdims=True), near, near[:, :1])
    here = points[chosen, 1:]
    there = places[near[start_of, rng.integers(count, size=POOL)]]
    position = here + rng.uniform(0, 0.5, (POOL, 1)) * (there - here)

    times, time_of = np.unique(points[:, 0], return_inverse=True)
    time = points[chosen, 0]
    if len(times) > 1:
        other = np.clip(time_of[chosen] + rng.choice([-1, 1], POOL), 0, len(times) - 1)
        gap = LONGEST_PAUSE * np.median(np.diff(times))
        time = time + rng.uniform(0, 0.5, POOL) * np.clip(times[other] - time, -gap, gap)
    return np.column_stack([time, position]).astype(np.float32)


def neighbours_in_field(
    coordinates: Array, ranks: list[int]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return some rows of (t, x, …), and their neighbours of these `ranks` at the same time.

    Where a time has too few points, the next times serve.
    """
    field = np.unique(coordinates[:, 0], return_inverse=True)[1]
    position = coordinates[:, 1:] - coordinates[:, 1:].mean(0)
    apart = np.column_stack([field * 2.0 * np.ptp(position), position])
    rows = np.random.default_rng(0).permutation(len(apart))[:MOST_PAIRS]
    tree = KDTree(apart, balanced_tree=False)
    return rows, tree.query(apart[rows], np.minimum(np.add(ranks, 1), len(apart)))[1]


def shared_variance(coordinates: Array, values: Array, rank: int) -> float:
    """Return the covariance of `values` with those of the `rank`th nearest point at the same time.

    Noise has none; a flow that `values` still hold has. Rows of `coordinates` are (t, x, …).
    """
    rows, others = neighbours_in_field(coordinates, [rank])
    return max(float(np.mean(values[rows] * values[others[:, 0]])), 0.0)

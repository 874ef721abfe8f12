"""Where the fluid is: between the data, and never in a hole or outside them."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

POOL = 200_000
NEIGHBOURS = 8
MOST_PAIRS = 50_000
LONGEST_PAUSE = 3.0
"""In typical intervals between times. Nothing is known of the flow during a longer pause."""
WIDEST_GAP = 1.6
"""In distances to a datum's sixth neighbour (ninth in 3D). Random points rarely leave a wider."""


def collocation_points(
    points: NDArray[np.float32], rng: np.random.Generator
) -> NDArray[np.float32]:
    """Return points up to halfway from a datum to a near neighbour, in space and in time."""
    places, place_of = np.unique(points[:, 1:], axis=0, return_inverse=True)
    chosen = rng.integers(len(points), size=POOL)
    starts, start_of = np.unique(place_of[chosen], return_inverse=True)
    count = min(NEIGHBOURS, len(places) - 1)
    distance, near = KDTree(places).query(places[starts], np.arange(2, count + 2))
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


def in_fluid(places: NDArray[np.floating], queries: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Mark the `queries` that are no farther from a datum than the data's spacing there explains.

    The limit follows from the gaps that are usual in these data: narrow for a grid, where it finds
    a mask of a few nodes, and wide for random points, whose chance gaps are no holes.
    """
    places = np.unique(places, axis=0)
    tree = KDTree(places)
    distance, nearest = tree.query(queries)
    spacing = tree.query(places[nearest], [min(3 * places.shape[1] + 1, len(places))])[0][:, 0]
    gap = distance / spacing
    usual = gap[gap < WIDEST_GAP]
    limit = 2.2 * np.quantile(usual, 0.9) if len(usual) else 0.0
    return np.asarray(gap <= np.clip(limit, WIDEST_GAP / 2, WIDEST_GAP))


def neighbours_in_field(
    coordinates: NDArray[np.floating], ranks: list[int]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return some rows of (t, x, …), and their neighbours of these `ranks` at the same time.

    Where a time has too few points, the next times serve.
    """
    field = np.unique(coordinates[:, 0], return_inverse=True)[1]
    position = coordinates[:, 1:] - coordinates[:, 1:].mean(0)
    apart = np.column_stack([field * 2.0 * np.ptp(position), position])
    rows = np.random.default_rng(0).permutation(len(apart))[:MOST_PAIRS]
    return rows, KDTree(apart).query(apart[rows], np.minimum(np.add(ranks, 1), len(apart)))[1]

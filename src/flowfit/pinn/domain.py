"""Where the fluid is: between the data, and never in a hole or outside them."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree

Array = NDArray[np.floating]

POOL = 200_000
NEIGHBOURS = 8
MOST_PAIRS = 50_000
LONGEST_PAUSE = 3.0
"""In typical intervals between times. Nothing is known of the flow during a longer pause."""
WIDEST_GAP = 1.6
"""In distances to a datum's sixth neighbour (ninth in 3D). Random points rarely leave a wider."""
SAME_LINE = 1e-6
"""Of an axis's length: round-off in a grid's coordinates."""
EMPTIEST_GRID = 0.25


def grid_lines(places: Array) -> list[Array] | None:
    """Return the lines of the grid, even or not, that distinct `places` lie on, if there is one."""
    lines = []
    for column in places.T:
        distinct = np.unique(column)
        lines.append(distinct[np.diff(distinct, prepend=-np.inf) > SAME_LINE * np.ptp(distinct)])
    nodes = np.prod([float(len(line)) for line in lines])
    return lines if len(places) >= EMPTIEST_GRID * nodes else None


def _in_cells(places: Array, *others: Array) -> list[Array]:
    """Return all positions counted in the cells of the grid of `places`, so that a long cell is
    no gap. A sudden jump in the spacing still is one. Scattered points stay as they are."""
    lines = grid_lines(places)
    if lines is None:
        return [places, *others]
    counts = []
    for line in lines:
        spacing = np.pad(np.diff(line), 1, constant_values=np.inf)
        jump = spacing[1:-1] / np.minimum(spacing[:-2], spacing[2:])
        counts.append(np.cumsum([0, *np.where(jump > 2.5, jump, 1)]))
    return [
        np.stack([np.interp(*axis) for axis in zip(points.T, lines, counts, strict=True)], 1)
        for points in (places, *others)
    ]


def collocation_points(
    points: NDArray[np.float32], rng: np.random.Generator
) -> NDArray[np.float32]:
    """Return points up to halfway from a datum to a near neighbour, in space and in time."""
    places, place_of = np.unique(points[:, 1:], axis=0, return_inverse=True)
    chosen = rng.integers(len(points), size=POOL)
    starts, start_of = np.unique(place_of[chosen], return_inverse=True)
    count = min(NEIGHBOURS, len(places) - 1)
    (cells,) = _in_cells(places)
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


def in_fluid(places: Array, queries: Array) -> NDArray[np.bool_]:
    """Mark the `queries` that are no farther from a datum than the data's spacing there explains.

    The limit follows from the gaps that are usual in these data: narrow for a grid, where it finds
    a mask of a few nodes, and wide for random points, whose chance gaps are no holes.
    """
    places, queries = _in_cells(np.unique(places, axis=0), queries)
    tree = KDTree(places)
    distance, nearest = tree.query(queries)
    spacing = tree.query(places[nearest], [min(3 * places.shape[1] + 1, len(places))])[0][:, 0]
    gap = distance / spacing
    usual = gap[gap < 1]
    limit = 2.3 * np.quantile(usual, 0.9) if len(usual) else 0.0
    return np.asarray(gap <= np.clip(limit, WIDEST_GAP / 2, WIDEST_GAP))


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
    return rows, KDTree(apart).query(apart[rows], np.minimum(np.add(ranks, 1), len(apart)))[1]

"""Rows in one order whatever the file's, without round-off in the grid and without repeats."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from flowfit.fields.errors import FlowfitError
from flowfit.formats.export import Values

Rows = dict[str, Values]
AXES = ("t", "z", "y", "x")

MAX_LEVELS = 2**15
"""An axis with more values than this is scattered, and has no round-off to remove."""

INDEX_BITS = 27
CODES = 2 ** (63 - INDEX_BITS)
"""A row's place in space and time shares an integer with its index: sorting those is quickest."""

BLOCK = 2**15
"""Rows whose temporaries stay in the cache."""

THREADS = 3
"""One for each axis. Each holds a column's worth of memory."""

THREADED_ROWS = 200_000
"""From here on, threads gain more than they cost. numpy lets them run at once."""

ROUND_OFF = (1e-6, 1e-11)
"""Of the extent, in single and double precision. The first holds only if no real gap is near it."""
CLEAR_GAP = 100

AGREE = 0.02
"""Of a field's range: nodes shared by two mesh blocks differ by less."""
MAX_CONFLICTS = 0.1
"""More points than this with two values means that a coordinate is missing."""


def tidy(name: str, rows: Rows, notes: list[str]) -> Rows:
    """Return `rows` with each point once, and a grid's ordered by t, z, y, x.

    `rows` is taken over, so that each column is freed as soon as it is reordered.
    """
    size, axes = len(rows["x"]), [axis for axis in AXES if axis in rows]
    grids = dict(zip(axes, _each(lambda axis: _snap(rows[axis]), axes, size), strict=True))
    rows |= {axis: values for axis, (values, _, _) in grids.items()}
    code = _code(grids)
    del grids
    if np.all(code[1:] > code[:-1]):
        return rows
    for start in range(0, size, BLOCK):
        block = code[start : start + BLOCK]
        block <<= INDEX_BITS
        block |= np.arange(start, start + len(block))
    code.sort()
    order = code & (2**INDEX_BITS - 1)
    code >>= INDEX_BITS
    order, conflicts, repeats = _without_repeats(rows, axes, order, code)
    _report(name, conflicts, repeats, len(order), notes)
    del code
    names = list(rows)
    return dict(
        zip(names, _each(lambda n: rows.pop(n).take(order, mode="clip"), names, size), strict=True)
    )


def _each(function: Callable[[str], Any], columns: list[str], size: int) -> list[Any]:
    """Return `function` of each column, in threads if the columns are long."""
    if size < THREADED_ROWS:
        return list(map(function, columns))
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(function, columns))


def levels(values: Values) -> tuple[Values, Values]:
    """Return an axis's distinct values, round-off aside, and the lowest value that each covers."""
    distinct = np.sort(pd.unique(values))
    gaps, extent = np.diff(distinct), distinct[-1] - distinct[0]
    floor = 8 * np.spacing(np.abs(distinct[[0, -1]]).max())
    coarse, fine = (max(share * extent, floor) for share in ROUND_OFF)
    blurred = np.any((gaps > coarse) & (gaps < CLEAR_GAP * coarse))
    starts = np.flatnonzero(np.r_[True, gaps > (fine if blurred else coarse)])
    return distinct[(starts + np.r_[starts[1:], len(distinct)] - 1) // 2], distinct[starts]


def _snap(values: Values) -> tuple[Values, Values | None, int]:
    """Return a grid's axis without round-off, each value's rank and the number of ranks."""
    sample = values[:: max(1, len(values) // (2 * MAX_LEVELS))]
    if len(levels(sample)[0]) <= MAX_LEVELS:
        which, distinct = pd.factorize(values, size_hint=MAX_LEVELS)
        centres, lows = levels(distinct)
        if len(centres) <= MAX_LEVELS:
            rank = np.searchsorted(lows[1:], distinct, side="right").astype(np.int16).take(which)
            return values if len(centres) == len(distinct) else centres[rank], rank, len(centres)
    return values, None, CODES


def _code(grids: dict[str, tuple[Values, Values | None, int]]) -> NDArray[np.int64]:
    """Number the points in order. Axes with more values than there are codes for are binned."""
    counts, left = {}, CODES
    if math.prod(count for _, _, count in grids.values()) > CODES:
        for done, axis in enumerate(sorted(grids, key=lambda axis: grids[axis][2])):
            counts[axis] = min(grids[axis][2], int(left ** (1 / (len(grids) - done))))
            left //= counts[axis]
    bins = {}
    for axis, (values, rank, count) in grids.items():
        if rank is None or counts.get(axis, count) < count:
            low, high = values.min(), values.max()
            bins[axis] = low, (counts[axis] - 1) / (high - low)
    code = np.zeros(len(grids["x"][0]), np.int64)
    for start in range(0, len(code), BLOCK):
        block = slice(start, start + BLOCK)
        for axis, (values, rank, count) in grids.items():
            code[block] *= counts.get(axis, count)
            if rank is None or axis in bins:
                low, scale = bins[axis]
                code[block] += ((values[block] - low) * scale).astype(np.int64)
            else:
                code[block] += rank[block]
    return code


def _without_repeats(
    rows: Rows, axes: list[str], order: NDArray[np.intp], code: NDArray[np.int64]
) -> tuple[NDArray[np.intp], int, int]:
    """Order the rows that share a code exactly, and keep one of those at the same point."""
    before = np.flatnonzero(code[1:] == code[:-1])
    tied = np.union1d(before, before + 1)
    if not len(tied):
        return order, 0, 0
    fields = [column for column in rows if column not in axes]
    keys = [rows[column][order[tied]] for column in axes + fields]
    order[tied] = order[tied][np.lexsort([*keys[::-1], code[tied]])]
    first = np.zeros(len(tied), bool)
    first[0] = True
    for axis in axes:
        first[1:] |= np.diff(rows[axis][order[tied]]) != 0
    starts = np.flatnonzero(first)
    if first.all():
        return order, 0, 0
    conflict = np.zeros(len(starts), bool)
    for column in fields:
        values, whole = rows[column][order[tied]], rows[column]
        spread = np.fmax.reduceat(values, starts) - np.fmin.reduceat(values, starts)
        if spread.any():
            scale = np.fmax.reduce(whole) - np.fmin.reduce(whole)
            conflict |= spread > AGREE * scale + ROUND_OFF[0] * _size(rows, column)
    keep = np.ones(len(order), bool)
    keep[tied] = False
    keep[tied[starts[~conflict]]] = True
    return order[keep], int(conflict.sum()), len(tied) - len(starts)


def _size(rows: Rows, column: str) -> float:
    """Return the magnitude that a field's round-off goes with: for a component, the speed's."""
    kin = [name for name in "uvw" if name in rows] if column in ("u", "v", "w") else [column]
    return max(float(np.fmax.reduce(np.abs(rows[name]))) for name in kin)


def _report(name: str, conflicts: int, repeats: int, kept: int, notes: list[str]) -> None:
    if conflicts > MAX_CONFLICTS * (kept + conflicts):
        raise FlowfitError(
            f"{name} holds different values at the same place and time for {conflicts:,} of "
            f"{kept + conflicts:,} points. If a column tells them apart, name it with columns.t "
            "or columns.z; if they are different cases, export one."
        )
    if repeats:
        notes.append(f"Dropped {repeats:,} rows that repeat a point.")
    if conflicts:
        notes.append(f"Dropped {conflicts:,} points whose rows disagree.")

"""Rows in one order whatever the file's, without round-off in the grid and without repeats."""

import numpy as np
from numpy.typing import NDArray

from flowfit.fields.errors import FlowfitError
from flowfit.formats.export import Values

Rows = dict[str, Values]
AXES = ("t", "z", "y", "x")

GRID_BITS = 15
"""An axis with up to 32,768 values is a grid's. Four such axes fit into one integer to sort by."""

ROUND_OFF = (1e-6, 1e-11)
"""Of the extent, in single and double precision. The first holds only if no real gap is near it."""
CLEAR_GAP = 100

AGREE = 0.02
"""Of a field's range: nodes shared by two mesh blocks differ by less."""
MAX_CONFLICTS = 0.1
"""More points than this with two values means that a coordinate is missing."""


def tidy(name: str, rows: Rows, notes: list[str]) -> Rows:
    """Return `rows` ordered by t, z, y, x, with each point once."""
    rows = dict(rows)
    axes = [axis for axis in AXES if axis in rows]
    code = np.zeros(len(rows["x"]), np.int64)
    for axis in axes:
        rows[axis], rank, count = _ranks(rows[axis], 62 // len(axes))
        code *= count
        code += rank
    if not np.all(code[1:] > code[:-1]):
        order = np.argsort(code)
        order, conflicts, repeats = _without_repeats(rows, axes, order, code[order])
        _report(name, conflicts, repeats, len(order), notes)
        for column in rows:
            rows[column] = rows[column][order]
    return rows


def levels(values: Values) -> tuple[Values, Values]:
    """Return an axis's distinct values, round-off aside, and the lowest value that each covers."""
    distinct = np.unique(values)
    gaps, extent = np.diff(distinct), distinct[-1] - distinct[0]
    floor = 8 * np.spacing(np.abs(distinct[[0, -1]]).max())
    coarse, fine = (max(share * extent, floor) for share in ROUND_OFF)
    blurred = np.any((gaps > coarse) & (gaps < CLEAR_GAP * coarse))
    starts = np.flatnonzero(np.r_[True, gaps > (fine if blurred else coarse)])
    return distinct[(starts + np.r_[starts[1:], len(distinct)] - 1) // 2], distinct[starts]


def _ranks(values: Values, bits: int) -> tuple[Values, NDArray[np.int64], int]:
    """Return the values, snapped if they are a grid's, their ranks, and the number of ranks."""
    sample = values[:: max(1, len(values) >> (GRID_BITS + 3))]
    if len(levels(sample)[0]) <= 2**GRID_BITS:
        centres, lows = levels(values)
        if len(centres) <= 2**GRID_BITS:
            rank = np.searchsorted(lows[1:], values, side="right")
            return centres[rank], rank, len(centres)
    low = values.min()
    return values, ((values - low) * ((2**bits - 1) / np.ptp(values))).astype(np.int64), 2**bits


def _without_repeats(
    rows: Rows, axes: list[str], order: NDArray[np.intp], code: NDArray[np.int64]
) -> tuple[NDArray[np.intp], int, int]:
    """Order the rows that share a code exactly, and keep one of those at the same point."""
    same = code[1:] == code[:-1]
    tied = np.flatnonzero(np.r_[same, False] | np.r_[False, same])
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
    conflict = np.zeros(len(starts), bool)
    for column in fields:
        values, whole = rows[column][order[tied]], rows[column]
        spread = np.fmax.reduceat(values, starts) - np.fmin.reduceat(values, starts)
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

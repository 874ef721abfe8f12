"""Rows in one order whatever the file's, without round-off in the grid and without repeats."""

import numpy as np
import pandas as pd

from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.grid import levels
from flowfit.formats.export import Values

Rows = dict[str, Values]
AXES = ("t", "z", "y", "x")

ROW = "row"
"""An optional column of row numbers, which is carried along and never compared."""

MAX_LEVELS = 2**15
"""An axis with more distinct values than this is scattered, and has no round-off to remove."""

ROUND_OFF = 1e-6
"""Single precision blurs a field by this share of its magnitude."""

AGREE = 0.02
"""Two rows at one point agree if they differ by less than this share of the field's range."""

MAX_CONFLICTS = 0.1
"""When more than this share of the points have rows that disagree, a coordinate is missing."""


def tidy(name: str, rows: Rows, notes: list[str]) -> Rows:
    """Return `rows` with each point once, ordered by t, z, y, x.

    `rows` is taken over, so that each column is freed as soon as it is reordered.
    """
    place = _snap(rows)
    if np.all(place[1:] > place[:-1]):
        return rows
    order = np.argsort(place)
    place = place.take(order)
    tied = np.r_[place[1:] == place[:-1], False]
    tied[1:] |= tied[:-1]
    if tied.any():
        order = _without_repeats(name, rows, order, tied, notes)
    return {column: rows.pop(column).take(order, mode="clip") for column in list(rows)}


def _snap(rows: Rows) -> Values:
    """Remove round-off from a grid's axes, and return a key that sorts the rows but for ties."""
    place, left = np.zeros(len(rows["x"])), 1.0
    for axis in (axis for axis in AXES if axis in rows):
        values = rows[axis]
        if len(levels(values[:: max(1, len(values) // (2 * MAX_LEVELS))])[0]) > MAX_LEVELS:
            place += (values - values.min()) * (left / 2 / np.ptp(values))
            left = 0.0
            continue
        which, distinct = pd.factorize(values, size_hint=MAX_LEVELS)
        centres, rank = levels(distinct)
        left /= len(centres)
        place += (rank * left).take(which)
        if len(centres) < len(distinct):
            rows[axis] = centres[rank][which]
    return place


def _without_repeats(
    name: str, rows: Rows, order: Values, tied: Values, notes: list[str]
) -> Values:
    """Order the `tied` rows exactly, and keep one of those at the same point."""
    axes = [axis for axis in AXES if axis in rows]
    fields = [column for column in rows if column not in (*axes, ROW)]
    ties = pd.DataFrame({column: rows[column][order[tied]] for column in axes + fields})
    ties = ties.sort_values(axes + fields)
    order[tied] = order[tied][ties.index]
    points = ties.groupby(axes)[fields]
    allowed = [
        AGREE * (np.fmax.reduce(rows[c]) - np.fmin.reduce(rows[c])) + ROUND_OFF * _size(rows, c)
        for c in fields
    ]
    conflict = (points.max() - points.min() > allowed).any(axis=1).to_numpy()
    keep = ~tied
    keep[np.flatnonzero(tied)[~ties.duplicated(axes)]] = ~conflict
    _report(name, int(conflict.sum()), len(ties) - len(conflict), int(keep.sum()), notes)
    return np.asarray(order[keep])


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

"""Which vectors a file marks as rejected, masked or replaced. A replaced vector is not data."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from flowfit.formats.columns.names import Roles, key
from flowfit.formats.export import Column, Export, Values

Mask = NDArray[np.bool_]

KEPT: dict[str, Callable[[Values], Mask]] = {
    "chc": lambda flag: flag > 0,
    **dict.fromkeys(("vectortype", "typevector"), lambda flag: (flag == 1) | (flag == 3)),
    **dict.fromkeys(("isvalid", "valid", "vtkvalidpointmask"), lambda flag: flag > 0),
    **dict.fromkeys(("isnan", "invalid", "rejected", "masked", "outlier"), lambda flag: flag == 0),
}
"""Columns whose name settles which of their values mark a valid vector."""

UNSETTLED = ("flag", "flags", "mask", "status")
"""Flags for which 1 means valid in one program and invalid in another."""

MAX_FLAG_LEVELS = 6
PLACEHOLDER = 1e9
"""A number this large stands for no value, as the 9.99e9 or 1e30 that programs write."""

NINES = (999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999)
"""A vector whose two components are both one of these, with either sign, stands for none."""


def rejected_rows(export: Export, roles: Roles, notes: list[str]) -> tuple[Mask, list[Column]]:
    """Return the rows that the file rejects, and the columns that say so. An empty flag is 0."""
    rejected = np.zeros(export.rows, bool) if export.rejected is None else export.rejected.copy()
    flags = []
    for column in export.columns:
        if any(column is used for used in roles.values()):
            continue
        name = key(column.name)
        if name in KEPT:
            rejected |= ~KEPT[name](np.nan_to_num(column.values))
        elif export.rejected is not None or not (name in UNSETTLED or name.isdecimal()):
            continue
        elif (valid := _valid_level(levels := np.nan_to_num(column.values), roles)) is not None:
            rejected |= levels != valid
            notes.append(
                f"Column {column.name} was taken for a flag on which {valid:g} means valid, as "
                "most moving vectors have it."
            )
        else:
            continue
        flags.append(column)
    return rejected, flags


def without_number(rows: dict[str, Values]) -> Mask:
    """Return the rows in which a position, a time or a velocity is missing or a placeholder."""
    missing = np.zeros(len(rows["u"]), bool)
    for role, values in rows.items():
        limit = PLACEHOLDER if role in ("u", "v", "w") else np.inf
        if role not in ("p", "uncertainty"):
            missing |= ~((values < limit) & (values > -limit))
    alike = np.flatnonzero(rows["u"] == rows["v"])
    missing[alike[np.isin(np.abs(rows["u"][alike]).round(2), NINES)]] = True
    return missing


def _valid_level(flag: Values, roles: Roles) -> float | None:
    """Return a flag's commonest value among the vectors that move; None if it is no flag."""
    if "u" not in roles or "v" not in roles or np.any(flag != np.round(flag)):
        return None
    moving = np.hypot(roles["u"].values, roles["v"].values) > 0
    levels, counts = np.unique(flag[moving], return_counts=True)
    return float(levels[counts.argmax()]) if 0 < len(levels) <= MAX_FLAG_LEVELS else None

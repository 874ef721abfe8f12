"""Several files or fields as one flow in time, or the reason why they are not one."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.grid import levels
from flowfit.formats.columns.rows import Rows
from flowfit.formats.export import Export, Values
from flowfit.formats.faults import listed
from flowfit.formats.foreign import advice, refuse_foreign
from flowfit.formats.listing import is_image
from flowfit.formats.numbering import check_numbering, families, several_sequences, without_strays
from flowfit.formats.settings import AGREEMENT, settle

Part = tuple[str, Rows]
"""The name of a file, and the rows of one of its fields."""

APPENDED = 4
"""So many fields at the end of a series may be statistics: mean, sum, deviation and energy."""

COMPARED = 2000
"""About so many vectors of each field are compared to tell whether it is such a statistic."""

CASES = "cases.csv"
NOT_DATA = re.compile(
    r"\.(md|rst|pdf|docx?|html|log|json|ya?ml|toml|ini|cfg|xml|py|m|ipynb|sh|bat|jou|fig"
    r"|svg|eps|bak|tmp)",
    re.IGNORECASE,
)


def flow_files(files: Sequence[Path], notes: list[str]) -> list[Path]:
    """Return the files that may hold a flow, leaving out pictures, scripts and the like."""
    if len(files) == 1:
        return list(files)
    unused = {p for p in files if is_image(p) or advice(p) or NOT_DATA.fullmatch(p.suffix)}
    data = [path for path in files if path not in unused]
    if not data:
        refuse_foreign(files)
        raise FlowfitError(
            f"There is no vector file or CFD export among {listed(files)}. "
            "Images go to --pipeline=piv_viscosity."
        )
    # A collection lists the other files, and knows their times.
    if len(collections := [path for path in data if path.suffix.lower() == ".pvd"]) == 1:
        return collections
    if unused:
        notes.append(f"Not flow data, and not used: {listed(p for p in files if p in unused)}.")
    return data


def one_series(files: Sequence[Path], notes: list[str]) -> list[Path]:
    """Return the files of the one series among `files`, in the order of their numbers."""
    files = flow_files(files, notes)
    if CASES in (path.name.lower() for path in files):
        raise FlowfitError(
            f"{files[0].parent} holds {CASES}, so its files are different cases and not one flow. "
            "Name one of them as the source."
        )
    groups = without_strays(families(files), notes)
    if len(groups) > 1:
        raise several_sequences(groups)
    return next(iter(groups.values()))


def check_one_case(files: Sequence[Path], exports: Sequence[Export]) -> None:
    """Refuse solutions for different parameters, which are not a series in time."""
    cases = dict.fromkeys(
        ", ".join(f"{name}={value:g}" for name, (value, _) in export.parameters.items())
        for export in exports
    )
    if len(cases) > 1:
        shown = "; ".join(list(cases)[:4] + ["..."] * (len(cases) > 4))
        raise FlowfitError(
            f"{exports[0].name} holds {len(cases)} cases ({shown}), and a "
            "viscosity belongs to one. Export one case; a sweep goes to --pipeline=fluidgan."
        )
    timeless = {"t", "time"}.isdisjoint(column.name.lower() for column in exports[0].columns)
    if len(files) > 1 and timeless and exports[0].parameters:
        raise FlowfitError(
            f"{listed(files)} are stationary COMSOL solutions, and not one flow in time. "
            "Name one of them as the source."
        )


def without_statistics(parts: list[Part], notes: list[str]) -> list[Part]:
    """Return the fields before one that is exactly their mean, their sum or their deviation.

    PIVlab appends such fields to a series, and most of its exports do not mark them.
    """
    if len({len(rows["u"]) for _, rows in parts}) > 1:
        return parts
    u = np.array([rows["u"][:: 1 + len(rows["u"]) // COMPARED] for _, rows in parts], float)
    for count in range(max(3, len(parts) - APPENDED), len(parts)):
        mean, deviation = u[:count].mean(0), u[:count].std(0, ddof=1)
        telling = (deviation > 0) & np.isfinite(u[count])
        errors = np.abs(np.abs([mean, mean * count, deviation]) - np.abs(u[count]))[:, telling]
        if telling.any() and np.all(errors < AGREEMENT * deviation[telling], axis=1).any():
            notes.append(
                f"Field {count + 1:,}, in {parts[count][0]}, is a statistic of those before it. "
                "The series was read up to there."
            )
            return parts[:count]
    return parts


def join(
    files: Sequence[Path],
    parts: Sequence[Part],
    interval: float | None,
    notes: list[str],
) -> tuple[Rows, bool]:
    """Return the parts as one table, and whether its `t` is in seconds or only counts fields."""
    first_name, first = parts[0]
    for name, part in parts:
        if part.keys() != first.keys():
            raise FlowfitError(
                f"{first_name} holds {', '.join(first)}, but {name} holds {', '.join(part)}. "
                "Export the same quantities at each time, or name one file as the source."
            )
    rows = {
        column: np.concatenate([part[column] for _, part in parts]) if parts[1:] else values
        for column, values in first.items()
    }
    t, counter = rows.pop("t", np.empty(0)), rows.pop("field", np.empty(0))
    # A program that knows no time writes 0 in each file, or the number of the step.
    if len(t) and (t.any() or len(parts) == 1) and not np.array_equal(t, counter):
        _check_apart(parts)
        return rows | {"t": with_interval(t, interval, notes)}, True
    check_numbering(files)
    if len(counter):
        steps = np.diff(levels(counter)[0])
        counter = (counter - counter.min()) / steps.min(initial=np.inf)
    elif len(parts) == 1:
        return rows, True
    else:
        counter = np.repeat(np.arange(len(parts), dtype=float), [len(p["x"]) for _, p in parts])
    if interval is None and counter.any():
        notes.append("The fields' times are not stated; set field_interval to give them.")
    return rows | {"t": counter * (interval or 1.0)}, interval is not None


def _check_apart(parts: Sequence[Part]) -> None:
    """Two files with the same time are two cases."""
    seen: dict[float, str] = {}
    for name, part in parts if len(parts) > 1 else ():
        for time in np.unique(part["t"]).tolist():
            if seen.setdefault(time, name) != name:
                raise FlowfitError(
                    f"{seen[time]} and {name} both hold t = {time:g} s, so they are not one flow "
                    "in time. Name one of them as the source."
                )


def with_interval(t: Values, interval: float | None, notes: list[str]) -> Values:
    """Return stated times, rescaled if `field_interval` disagrees with their shortest step."""
    if interval is None or not len(steps := np.diff(levels(t)[0])):
        return t
    shortest = float(np.mean(steps[steps < 1.5 * steps.min()]))
    settle("field_interval", "s", interval, shortest, notes)
    return t * (interval / shortest) if abs(interval / shortest - 1) > AGREEMENT else t

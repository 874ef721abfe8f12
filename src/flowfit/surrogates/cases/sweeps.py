"""A sweep's simulations and their parameters, to cases that a surrogate can learn from."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from flowfit.fields.cases import Case, Cases, InMemory, Layout, Parameter, Values
from flowfit.fields.errors import FlowfitError
from flowfit.fields.units import convert
from flowfit.runtime.checkpoint import fingerprint
from flowfit.surrogates.cases.conditions import describe_parameter
from flowfit.surrogates.cases.resampling import resample
from flowfit.surrogates.questions import TIME
from flowfit.surrogates.settings import FluidGanSettings

NO_LOSS = 5e-5
"""A loss that would be shown as 0.00%."""

RESERVED = ("x", "y", "t", "sample")
"""The coordinates of a prediction."""


def cases_from_sweep(
    exports: Sequence[xr.Dataset],
    parameters: Mapping[str, Any],
    settings: FluidGanSettings | None = None,
    units: Mapping[str, str] | None = None,
    names: Sequence[str] | None = None,
) -> Cases:
    """Return the cases of a sweep. `parameters` holds a column of values for each parameter.

    An export has x and y in metres, t in seconds if it varies, and any fields, all on the
    dimension `point`. The inputs are made of the parameters alone, never of a solution.
    """
    settings = settings or FluidGanSettings()
    names = names or [f"case {number}" for number in range(1, len(exports) + 1)]
    fields = tuple(str(name) for name in exports[0].data_vars if name not in RESERVED)
    columns = {str(name): np.asarray(parameters[name], float) for name in parameters}
    table = _checked_table(columns, names)
    if (time := next((name for name in columns if TIME.fullmatch(name)), None)) and len(
        columns
    ) > 1:
        seconds = convert(columns.pop(time), (units or {}).get(time) or "s", "s", time)
        exports, columns, names = _join_frames(exports, columns, names, seconds)
        table = _checked_table(columns, names)
    described = _describe(columns, units or {}, fields, settings.imposed)
    steady = ["t" not in export for export in exports]
    if len(set(steady)) > 1:
        raise FlowfitError(
            f"{names[steady.index(False)]} has several times, but {names[steady.index(True)]} has "
            "one. Export every case over time, or each at its last time alone."
        )
    grid = resample(dict(zip(names, exports, strict=True)), fields, settings.grid)
    layout = Layout(
        fields=fields,
        units=tuple(exports[0][name].attrs.get("units", "") for name in fields),
        inputs=tuple(dict.fromkeys(parameter.channel for parameter in described)),
        x=grid.x,
        y=grid.y,
        defined=grid.defined,
        steady=steady[0],
        parameters=described,
    )
    cases = [
        Case(conditions, times, frames, name=name)
        for conditions, times, frames, name in zip(
            table, grid.times, grid.frames, names, strict=True
        )
    ]
    lost = ", ".join(f"{error:.2%} of {name}" for name, error in grid.errors.items())
    lost = lost if max(grid.errors.values()) >= NO_LOSS else "nothing"
    notes = [f"Put on a grid of {len(grid.x)} × {len(grid.y)} nodes, which loses {lost}."]
    if masked := int((~grid.defined.all(axis=0)).sum()):
        notes.append(f"{masked:,} nodes lie in solids or holes, and are masked.")
    if logarithmic := [parameter.name for parameter in described if parameter.logarithmic]:
        notes.append(f"Taken on a logarithmic scale: {', '.join(logarithmic)}.")
    key = fingerprint(table, grid.times, grid.frames, described, fields)
    return Cases(layout, InMemory(cases), np.arange(len(cases)), key, tuple(notes), grid.errors)


def _join_frames(
    exports: Sequence[xr.Dataset], columns: dict[str, Values], names: Sequence[str], times: Values
) -> tuple[list[xr.Dataset], dict[str, Values], list[str]]:
    """Make one case of the exports that differ only in time, so that no split divides them."""
    for name, export in zip(names, exports, strict=True):
        if "t" in export:
            raise FlowfitError(f"{name} holds its own times. Remove the time from the parameters.")
    _, first, owner = np.unique(
        np.column_stack(list(columns.values())), return_index=True, return_inverse=True, axis=0
    )
    frames = [
        export.assign(t=("point", np.full(export.sizes["point"], time)))
        for export, time in zip(exports, times, strict=True)
    ]
    joined = [
        xr.concat([frames[row] for row in np.flatnonzero(owner == case)], "point")
        for case in range(len(first))
    ]
    return joined, {n: values[first] for n, values in columns.items()}, [names[k] for k in first]


def _checked_table(columns: Mapping[str, Values], names: Sequence[str]) -> Values:
    if not columns or any(
        column.shape != (len(names),) or not np.isfinite(column).all()
        for column in columns.values()
    ):
        raise FlowfitError(
            f"Each parameter needs one finite value for each of the {len(names)} cases."
        )
    table = np.column_stack(list(columns.values()))
    seen: dict[tuple[float, ...], str] = {}
    for name, row in zip(names, table.tolist(), strict=True):
        if (twin := seen.setdefault(tuple(row), name)) != name:
            raise FlowfitError(
                f"{twin} and {name} have the same {', '.join(columns)}, so one would be tested on "
                "the other. Remove one, or add a column for the parameter in which they differ."
            )
    return table


def _describe(
    columns: Mapping[str, Values],
    units: Mapping[str, str],
    fields: tuple[str, ...],
    imposed: Mapping[str, str],
) -> tuple[Parameter, ...]:
    for name in imposed.keys() - columns.keys():
        raise FlowfitError(
            f"fluidgan.imposed names {name}, but the parameters are {', '.join(columns)}."
        )
    for name in columns.keys() & {*RESERVED, *fields}:
        raise FlowfitError(
            f"{name} names both a parameter and a field or a coordinate. Rename the parameter, "
            f"for example to {name}_0."
        )
    return tuple(
        describe_parameter(name, values, units.get(name, ""), fields, imposed)
        for name, values in columns.items()
    )

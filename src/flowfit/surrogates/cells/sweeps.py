"""A sweep's simulations and their parameters, to cases that a surrogate can learn from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from flowfit.fields.cases import Case, InMemory, Layout, Parameter, Values
from flowfit.fields.errors import FlowfitError
from flowfit.fields.units import convert
from flowfit.formats.faults import listed
from flowfit.formats.sweeps.sweep import Simulation, Sweep
from flowfit.runtime.checkpoint import fingerprint
from flowfit.surrogates.asking.questions import TIME
from flowfit.surrogates.cases.conditions import describe_parameter
from flowfit.surrogates.cases.splits import FEWEST_CASES
from flowfit.surrogates.cells.cases import CellCases, Solution, solution_of
from flowfit.surrogates.cells.failures import find_failures
from flowfit.surrogates.cells.resampling import resample
from flowfit.surrogates.cells.sharing import share_points
from flowfit.surrogates.settings import FluidGanSettings

RESERVED = ("x", "y", "z", "t", "sample", "cell")
"""The coordinates of a prediction."""

NEW_SHAPES = 0.25
"""A question's shape may pass the cases' range by this share of it, in each of its modes. Unlike a
parameter's, that range was not chosen, and new shapes of the same kind often do."""


def cases_from_sweep(
    exports: Sequence[xr.Dataset],
    parameters: Mapping[str, Any],
    settings: FluidGanSettings | None = None,
    units: Mapping[str, str] | None = None,
    names: Sequence[str] | None = None,
) -> CellCases:
    """Return the cases of a sweep. `parameters` holds a column for each parameter and output.

    An export has x, y and any z in metres, t in seconds if it varies, and any fields, all on the
    dimension `point`. The inputs are made of the parameters alone, never of a solution.
    """
    settings = settings or FluidGanSettings()
    names = names or [f"case {number}" for number in range(1, len(exports) + 1)]
    columns = {str(name): np.asarray(parameters[name], float) for name in parameters}
    finite = all(np.isfinite(own).all() for n, own in columns.items() if n not in settings.outputs)
    if any(own.shape != (len(names),) for own in columns.values()) or not finite:
        raise FlowfitError(
            f"Each parameter needs one finite value for each of the {len(names)} cases."
        )
    simulations = tuple(
        Simulation(name, {key: float(own[row]) for key, own in columns.items()}, export)
        for row, (name, export) in enumerate(zip(names, exports, strict=True))
    )
    sweep = Sweep(simulations, dict.fromkeys(columns, "") | dict(units or {}), ())
    return resample(share_one_mesh(sweep, settings), settings)


def share_one_mesh(sweep: Sweep, settings: FluidGanSettings) -> CellCases:
    """Return the cases of `sweep` on one reference mesh, as yet without a grid."""
    simulations, units, first = list(sweep.cases), sweep.parameter_units, sweep.cases[0]
    fields = tuple(str(name) for name in first.data.data_vars if name not in RESERVED)
    time = next((name for name in first.parameters if TIME.fullmatch(name)), None)
    if time and len(first.parameters) > 1 + len(settings.outputs):
        simulations = _join_frames(simulations, time, units[time], settings.outputs)
    for name in set(settings.outputs) - set(simulations[0].parameters):
        given = ", ".join(simulations[0].parameters)
        raise FlowfitError(f"fluidgan.outputs names {name}, but the columns are {given}.")
    names = [name for name in simulations[0].parameters if name not in settings.outputs]
    solutions = _solutions(simulations, fields)
    table = np.array([[one.parameters[name] for name in names] for one in simulations])
    failed = find_failures(solutions, table, fields)
    failures = {solutions[row].name: why for row, why in failed.items()}
    simulations = [one for row, one in enumerate(simulations) if row not in failed]
    solutions = [one for row, one in enumerate(solutions) if row not in failed]
    table = np.delete(table, list(failed), axis=0)
    columns = dict(zip(names, table.T, strict=True))
    outputs = {
        name: (units[name], np.array([one.parameters[name] for one in simulations]))
        for name in settings.outputs
    }
    notes = [f"{name} has failed, and was left out: {why}." for name, why in failures.items()]
    notes += _blanks(outputs, simulations)
    shared = share_points(solutions, table)
    shapes = dict(zip(shared.placement.shape_parameters, shared.shapes.T, strict=True))
    table = np.hstack([table, shared.shapes])
    _refuse_twins(table, [*columns, *shapes], [one.name for one in solutions])
    described = _describe(columns, units, fields, settings.imposed)
    for name, values in shapes.items():
        reach = NEW_SHAPES * np.ptp(values)
        described += (Parameter(name, values.min() - reach, values.max() + reach, name, unit="m"),)
    layout = Layout(
        fields=fields,
        units=tuple(first.data[name].attrs.get("units", "") for name in fields),
        inputs=tuple(dict.fromkeys(parameter.channel for parameter in described)),
        x=np.zeros(1),
        y=np.zeros(1),
        defined=np.ones((len(fields), 1, 1), bool),
        steady="t" not in simulations[0].data,
        parameters=described,
    )
    cases = [
        Case(row, one.times, np.zeros((len(one.times), *layout.defined.shape)), name=one.name)
        for row, one in zip(table, solutions, strict=True)
    ]
    return CellCases(
        layout,
        InMemory(cases),
        np.arange(len(cases)),
        fingerprint(table, [one.times for one in solutions], shared.fields, described, fields),
        (*sweep.notes, *notes, shared.note),
        solutions=tuple(shared.solutions),
        shared=tuple(shared.fields),
        carried=tuple(shared.carried),
        placement=shared.placement,
        outputs=outputs,
        misfits={name: {} for name in failures},
    )


def _blanks(outputs: Mapping[str, tuple[str, Values]], cases: list[Simulation]) -> Iterator[str]:
    """Yield a note on each output that some cases lack."""
    for name, (_, values) in outputs.items():
        blank = [case.name for case, own in zip(cases, values, strict=True) if not np.isfinite(own)]
        if blank and len(cases) - len(blank) < FEWEST_CASES:
            raise FlowfitError(
                f"Only {len(cases) - len(blank)} cases have a value of {name}, and an output needs "
                f"{FEWEST_CASES}. Fill in more, or remove the column."
            )
        if blank:
            yield f"{name} has no value for {listed(blank)}, and is learned from the other cases."


def _solutions(simulations: list[Simulation], fields: tuple[str, ...]) -> list[Solution]:
    for axis, has in {"t": "several times", "z": "three dimensions"}.items():
        kinds = {axis in one.data: one.name for one in simulations}
        if len(kinds) > 1:
            raise FlowfitError(
                f"{kinds[True]} has {has}, but {kinds[False]} has not. Export every case alike."
            )
    return [
        replace(solution_of(one.data, fields, one.name, one.geometry), path=one.path)
        for one in simulations
    ]


def _join_frames(
    simulations: list[Simulation], time: str, unit: str, outputs: Sequence[str]
) -> list[Simulation]:
    """Make one case of the exports that differ only in time, so that no split divides them."""
    cases: dict[tuple[tuple[str, float], ...], list[Simulation]] = {}
    for one in sorted(simulations, key=lambda one: one.parameters[time]):
        if "t" in one.data:
            raise FlowfitError(
                f"{one.name} holds its own times. Remove the time from the parameters."
            )
        others = tuple((n, v) for n, v in one.parameters.items() if n not in (time, *outputs))
        cases.setdefault(others, []).append(one)
    joined = []
    for _, frames in sorted(cases.items()):
        times = np.array([frame.parameters[time] for frame in frames])
        _refuse_twins(times[:, None], ["parameters and time"], [frame.name for frame in frames])
        parameters = {n: value for n, value in frames[0].parameters.items() if n != time}
        for name in parameters.keys() & set(outputs):
            given = {own for frame in frames if np.isfinite(own := frame.parameters[name])}
            if len(given) > 1:
                raise FlowfitError(
                    f"The output {name} changes in time within {frames[0].name}'s case, but an "
                    "output is one number for a whole case. Give its last or its mean value."
                )
            parameters[name] = min(given, default=np.nan)
        parts = [
            frame.data.assign(t=("point", np.full(frame.data.sizes["point"], seconds)))
            for frame, seconds in zip(frames, convert(times, unit or "s", "s", time), strict=True)
        ]
        joined.append(replace(frames[0], parameters=parameters, data=xr.concat(parts, "point")))
    return joined


def _refuse_twins(table: Values, columns: Sequence[str], names: Sequence[str]) -> None:
    seen: dict[tuple[float, ...], str] = {}
    for name, row in zip(names, table.tolist(), strict=True):
        if (twin := seen.setdefault(tuple(row), name)) != name:
            same = ", ".join(columns) or "shape"
            raise FlowfitError(
                f"{twin} and {name} have the same {same}, so one would be tested on the other. "
                "Remove one, or add a column for the parameter in which they differ."
            )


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

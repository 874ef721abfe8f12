"""Thin nodes over `flowfit.surrogates.surrogate`."""

from pathlib import Path
from typing import Any

import xarray as xr

from flowfit.datasets.source import Source
from flowfit.fields.cases import Layout
from flowfit.fields.errors import FlowfitError
from flowfit.fields.units import convert
from flowfit.formats.sweeps.conditions import read_conditions
from flowfit.formats.sweeps.hdf5_channels import is_hdf5, read_inputs
from flowfit.project.run import current_run
from flowfit.surrogates.questions import meant_column, question_columns
from flowfit.surrogates.settings import FluidGanSettings
from flowfit.surrogates.surrogate import Surrogate

BUILT_IN_QUESTIONS = {"top_speed": 1.0, "top_temperature": 20.0, "t": [0.5, 2.0, 10.0, 60.0]}
"""A hot lid that starts to slide, at Re 100."""


def read_questions(source: Source | None, surrogate: Surrogate) -> dict[str, Any]:
    """Return the questions' columns, in the units that the surrogate was trained in."""
    layout = surrogate.layout
    columns = question_columns(layout)
    wanted = (
        f"a table with the columns {', '.join(columns)}"
        if layout.parameters
        else "an HDF5 file of input channels"
    )
    way_out = f"Set source to {wanted}; the model's folder holds a template."
    if source is None:
        if not layout.parameters or any(p.default is None for p in layout.parameters):
            raise FlowfitError(f"No questions are given. {way_out}")
        return {name: value for name, value in BUILT_IN_QUESTIONS.items() if name in columns}
    path = source.files[0]
    if len(source.files) > 1 or is_hdf5(path) == bool(layout.parameters):
        raise FlowfitError(f"{source.path.name} is not what this surrogate takes. {way_out}")
    return _read_table(path, layout) if layout.parameters else read_inputs(path, layout)


def _read_table(path: Path, layout: Layout) -> dict[str, Any]:

    table = read_conditions(path)
    units = {parameter.name: parameter.unit for parameter in layout.parameters} | {"t": "s"}
    columns = {}
    for header in table:
        name = meant_column(header, layout)
        if name in columns:
            raise FlowfitError(f"{path.name} has two columns for {name}. Remove one.")
        if name not in units and table[header].dtype.kind != "f":
            current_run().say(f"The column {name} holds no numbers, and was not used.")
            continue
        columns[name], stated = table[header].to_numpy(), table.attrs["units"].get(header)
        if stated and units.get(name) == "":
            raise FlowfitError(
                f"{path.name} gives {name} in {stated}, but the training cases stated no unit for "
                "it. Give it as they did, with no unit."
            )
        if stated and name in units and columns[name].dtype.kind == "f":
            columns[name] = convert(columns[name], stated, units[name], f"{name} in {path.name}")
    if not columns:
        raise FlowfitError(f"{path.name} holds no question. Put numbers under its header.")
    return columns


def predict_fields(
    questions: dict[str, Any], surrogate: Surrogate, settings: FluidGanSettings
) -> xr.Dataset:
    """Return prediction.nc."""
    prediction = surrogate.predict(questions, extrapolate=settings.extrapolate)
    layout = surrogate.layout
    unchecked = " Outside the training range its error is unknown." if settings.extrapolate else ""
    current_run().answer(
        f"Predicted {', '.join(layout.fields)} for {prediction.sizes['sample']:,} questions on "
        f"{len(layout.x)} × {len(layout.y)} nodes.{unchecked}"
    )
    return prediction

"""Thin nodes over `flowfit.surrogates.surrogate`. A list holds what not every model gives."""

from typing import Any

import pandas as pd
import xarray as xr

from flowfit.datasets.source import Source
from flowfit.fields.errors import FlowfitError
from flowfit.formats.sweeps.hdf5_channels import is_hdf5, read_inputs
from flowfit.project.config.setup import Setup
from flowfit.project.run import current_run
from flowfit.surrogates.asking.answers import label_cells
from flowfit.surrogates.asking.files import read_question_table
from flowfit.surrogates.asking.questions import question_columns
from flowfit.surrogates.settings import FluidGanSettings
from flowfit.surrogates.surrogate import Surrogate

BUILT_IN_QUESTIONS = {"top_speed": 1.0, "top_temperature": 20.0, "t": [0.5, 2.0, 10.0, 60.0]}
"""The built-in questions follow a hot lid that starts to slide, at Re 100."""

UNCHECKED = " Outside the training range its error is unknown."


def read_questions(source: Source | None, surrogate: Surrogate, setup: Setup) -> dict[str, Any]:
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
    if not layout.parameters:
        return read_inputs(path, layout)
    return read_question_table(path, surrogate, setup, current_run().say)


def predict_fields(
    questions: dict[str, Any], surrogate: Surrogate, setup: Setup, settings: FluidGanSettings
) -> tuple[list[xr.Dataset], list[xr.Dataset], list[Any]]:
    """Return prediction.nc, cells.nc and the meshes for ParaView."""
    layout, free = surrogate.layout, settings.extrapolate
    asked = surrogate.accept(questions, {}, free)
    model = {"model": setup.model or setup.study, "model_id": surrogate.identity}
    grid, cells, meshes, places = [], [], [], []
    if surrogate.placement:
        answers = surrogate.answer_cells(asked, free)
        cells = [label_cells(layout, asked, answers).assign_attrs(model)]
        meshes = [(layout, asked, answers)] * any(one.geometry.mesh for one in answers)
        places.append(f"{cells[0].sizes['cell']:,} cells")
    if surrogate.has_grid:
        grid = [surrogate.predict(questions, extrapolate=free).assign_attrs(model)]
        places.append(f"{len(layout.x)} × {len(layout.y)} nodes")
    current_run().answer(
        f"Predicted {', '.join(layout.fields)} for {len(asked.times):,} questions on "
        f"{' and on '.join(places)}.{UNCHECKED * free}"
    )
    return grid, cells, meshes


def predict_outputs(
    questions: dict[str, Any], surrogate: Surrogate, settings: FluidGanSettings
) -> list[pd.DataFrame]:
    """Return outputs.csv. Its columns are named as in cases.csv, with their units."""
    if not surrogate.outputs:
        return []
    table = surrogate.predict_outputs(questions, extrapolate=settings.extrapolate)
    units = {parameter.name: parameter.unit for parameter in surrogate.layout.parameters}
    for output in surrogate.outputs:
        units |= dict.fromkeys([output.name, f"{output.name}_uncertainty"], output.unit)
    return [
        table.rename(columns={name: f"{name} [{unit}]" for name, unit in units.items() if unit})
    ]

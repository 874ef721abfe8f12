"""A surrogate's answers with their labels, and labelled fields back as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from flowfit.fields.cases import Layout, Values
from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.cells import Geometry
from flowfit.formats.sweeps.meshes import write_vtu
from flowfit.surrogates.asking.questions import Questions

LOST = "relative_l2_lost_on_this_grid"
"""The attribute of a field that says how much the grid loses beside the solver's cells."""


@dataclass(frozen=True, eq=False)
class CellAnswer:
    """One question's `fields` and their standard uncertainty, both (field, point)."""

    geometry: Geometry
    fields: Values
    sigma: Values


def _names(layout: Layout) -> list[tuple[str, str]]:
    """Return the name and the unit of each field, and then of each field's uncertainty."""
    named = list(zip(layout.fields, layout.units, strict=True))
    return named + [(f"{name}_uncertainty", unit) for name, unit in named]


def _asked(layout: Layout, asked: Questions) -> dict[str, Any]:
    columns = {
        # NetCDF allows no / in a name.
        p.name.replace("/", "_"): ("sample", asked.conditions[:, index], {"units": p.unit})
        for index, p in enumerate(layout.parameters)
    }
    return columns | ({} if layout.steady else {"t": ("sample", asked.times, {"units": "s"})})


def label_grid(
    layout: Layout, asked: Questions, values: Values, lost: Mapping[str, float] | None
) -> xr.Dataset:
    """Return prediction.nc. `values` is (sample, fields and any uncertainties, field, y, x)."""
    maps = values.reshape(len(values), -1, *layout.shape).swapaxes(0, 1)
    variables = {
        name: xr.Variable(("sample", "y", "x"), own, {"units": unit}, fastpath=True)
        for (name, unit), own in zip(_names(layout), maps, strict=False)
    }
    for name, loss in (lost or {}).items():
        variables[name].attrs[LOST] = loss
    grid = layout.coordinates
    coordinates = xr.Coordinates({**grid.variables, **_asked(layout, asked)}, grid.xindexes)
    return xr.Dataset(variables, coordinates)


def label_cells(layout: Layout, asked: Questions, answers: Sequence[CellAnswer]) -> xr.Dataset:
    """Return cells.nc. A question with fewer cells than another is padded with NaN."""
    count, dimensions = max(len(one.geometry.points) for one in answers), ("sample", "cell")

    def stacked(rows: list[Values]) -> Values:
        if len(rows) == 1:
            return rows[0][None]
        pads = [[(0, 0), (0, count - row.shape[1])] for row in rows]
        return np.stack(
            [np.pad(*both, constant_values=np.nan) for both in zip(rows, pads, strict=True)]
        )

    geometries = [one.geometry for one in answers]
    if all(one is geometries[0] for one in geometries):  # A view, and one that cannot be changed.
        points = np.broadcast_to(
            geometries[0].points.T[:, None], (len(geometries[0].axes), len(answers), count)
        )
    else:
        points = stacked([one.points.T for one in geometries]).swapaxes(0, 1)
    fields, sigma = (
        stacked([one.fields for one in answers]),
        stacked([one.sigma for one in answers]),
    )
    columns = zip(_names(layout), [*fields.swapaxes(0, 1), *sigma.swapaxes(0, 1)], strict=True)
    axes = {a: (dimensions, own, {"units": "m"}) for a, own in zip("xyz", points, strict=False)}
    return xr.Dataset(
        {name: (dimensions, own, {"units": unit}) for (name, unit), own in columns},
        axes | _asked(layout, asked),
    )


def write_meshes(content: tuple[Layout, Questions, list[CellAnswer]], folder: Path) -> None:
    """Write a file for ParaView for each question that has a mesh, into a new `folder`."""
    layout, asked, answers = content
    folder.mkdir()
    for row, answer in enumerate(answers):
        if answer.geometry.mesh:
            names, values = dict(_names(layout)), [*answer.fields, *answer.sigma]
            time = None if layout.steady else float(asked.times[row])
            path = folder / f"question_{row + 1:0{len(str(len(answers)))}}.vtu"
            write_vtu(answer.geometry, dict(zip(names, values, strict=True)), time, path)


def stack_fields(fields: Mapping[str, Any], layout: Layout, cells: bool, grid: bool) -> Values:
    """Return fields to judge as (sample, field, y, x), or else as (sample, field, cell)."""
    first = fields.get(layout.fields[0], ())
    on_cells = "cell" in getattr(first, "dims", ()) or np.shape(first)[-2:] != layout.shape
    if cells and (on_cells or not grid):
        if missing := [name for name in layout.fields if name not in fields]:
            raise FlowfitError(f"The judge needs every field, but lacks {', '.join(missing)}.")
        return np.stack([np.array(fields[name], float, ndmin=2) for name in layout.fields], axis=1)
    arrays = []
    for name, defined in zip(layout.fields, layout.defined, strict=True):
        field = fields.get(name, ())
        if isinstance(field, xr.DataArray):
            field = field.sortby([axis for axis in "yx" if axis in field.coords])
            field = field.transpose(..., "y", "x")
        values = np.asarray(field, float)
        if values.shape[-2:] != layout.shape or not np.isfinite(values[..., defined]).all():
            raise FlowfitError(
                f"The judge needs each of {', '.join(layout.fields)} on the surrogate's grid of "
                f"shape {layout.shape}, finite outside solids, but {name} has shape {values.shape} "
                f"and {np.count_nonzero(~np.isfinite(values))} values that are not finite."
            )
        arrays.append(values.reshape(-1, *layout.shape))
    return np.stack(np.broadcast_arrays(*arrays), axis=1)

"""Cases that were exported from a solver, and are scored at the solver's own points."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
import xarray as xr

from flowfit.fields.cases import Case, Cases, Values
from flowfit.fields.geometry.cells import Geometry
from flowfit.fields.geometry.transfer import Transfer, least_squares
from flowfit.surrogates.cells.placement import Placement


@dataclass(frozen=True, eq=False)
class Solution:
    """One case at its own points. Each of `fields` is (time, point)."""

    name: str
    times: Values
    fields: tuple[Values, ...]
    geometry: Geometry
    path: str = ""


def solution_of(
    export: xr.Dataset, fields: tuple[str, ...], name: str, geometry: Geometry | None = None
) -> Solution:
    """Return an export on the dimension `point` as frames, which share the first one's points."""
    axes = "xyz" if "z" in export else "xy"
    values = [export[one].values for one in fields]
    if "t" not in export:
        geometry = geometry or Geometry(np.column_stack([export[a].values for a in axes]), axes)
        return Solution(name, np.zeros(1), tuple(one[None] for one in values), geometry)
    order = np.argsort(export["t"].values, kind="stable")
    times, starts = np.unique(export["t"].values[order], return_index=True)
    points, frames = np.column_stack([export[a].values for a in axes]), np.split(order, starts[1:])
    first, table = points[frames[0]], np.array(values)
    stacked = [
        table[:, rows]
        if np.array_equal(points[rows], first)
        else least_squares(points[rows], first)(table[:, rows])
        for rows in frames
    ]
    geometry = geometry or Geometry(first, axes)
    return Solution(name, times, tuple(np.stack(stacked, axis=1)), geometry)


@dataclass(frozen=True, eq=False, kw_only=True)
class CellCases(Cases):
    """The models work on the reference mesh, where a case's fields are `shared`.

    `carried` holds the reference's points in the shape of each case that has a mesh of its own.
    The shelf holds the cases on the generator's grid, to which `to_grid` leads. Each of `outputs`
    has its unit and its values. `misfits` are the runs that were left out, with their errors
    unless they failed outright.
    """

    solutions: tuple[Solution, ...]
    shared: tuple[tuple[Values, ...], ...]
    carried: tuple[Values | None, ...]
    placement: Placement
    to_grid: Transfer | None = None
    outputs: dict[str, tuple[str, Values]] = field(default_factory=dict)
    misfits: dict[str, dict[str, float]] = field(default_factory=dict)

    in_memory: ClassVar[bool] = True

    def snapshots(self, position: int, field: int) -> Values:
        return self.shared[self.indices[position]][field]

    def truth(self, position: int, everywhere: bool = False) -> tuple[Case, Transfer | None]:
        index = self.indices[position]
        own, points, case = self.solutions[index], self.carried[index], self.read(position)
        fields = np.stack(self.shared[index] if points is None else own.fields, axis=1, dtype=float)
        way = None if points is None else least_squares(points, own.geometry.points)
        return Case(case.conditions, case.times, fields, name=case.name), way

    def points_and_carried(self, position: int) -> tuple[Values, Values]:
        """Return a case's own points, and the reference's in that case's shape."""
        index = self.indices[position]
        own, carried = self.solutions[index].geometry.points, self.carried[index]
        return own, own if carried is None else carried

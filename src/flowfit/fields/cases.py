"""Simulated cases on one grid: what a surrogate learns from, read one case at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self, runtime_checkable

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from flowfit.fields.geometry.transfer import Transfer

Values = NDArray[np.floating[Any]]
Frames = slice | NDArray[np.intp]
"""Which frames of a case to read; indices ascend."""

ALL = slice(None)

PLACES: dict[str, Any] = {
    "top": np.s_[..., -1, :],
    "bottom": np.s_[..., 0, :],
    "left": np.s_[..., 0],
    "right": np.s_[..., -1],
    "initial": np.s_[..., 1:-1, 1:-1],
}
"""The nodes of an input channel that hold each wall's condition, and the initial one."""

MOST_NODES = 512 * 512


@dataclass(frozen=True)
class Parameter:
    """A number that sets a case, and the `places` of the input `channel` that it fills.

    With no places it fills the whole channel. A question that leaves it out gets `default`.
    A `two_valued` one took only its two ends, so nothing is known between them.
    """

    name: str
    low: float
    high: float
    channel: str
    places: tuple[str, ...] = ()
    unit: str = ""
    logarithmic: bool = False
    default: float | None = None
    two_valued: bool = False

    @property
    def header(self) -> str:
        """The heading of its column in a table."""
        return f"{self.name} [{self.unit}]" if self.unit else self.name


@dataclass(frozen=True, eq=False)
class Layout:
    """What all cases share. Rows run along y, and the grid's outer nodes lie on the boundary.

    `defined` is (field, y, x), and false in solids and holes. A grid in 3D has `z` before every
    such y. With no `parameters`, a case's conditions are its input channels themselves, and
    `channels` is their order in the file, time included. The last field is the sum of its
    responses to the `superposed` parameters.
    """

    fields: tuple[str, ...]
    units: tuple[str, ...]
    inputs: tuple[str, ...]
    x: Values
    y: Values
    defined: NDArray[np.bool_]
    steady: bool
    parameters: tuple[Parameter, ...] = ()
    symmetries: tuple[str, ...] = ()
    superposed: tuple[str, ...] = ()
    length_unit: str = "m"
    channels: tuple[str, ...] = ()
    z: Values | None = None

    @property
    def lines(self) -> tuple[Values, ...]:
        """The grid's x, y and any z."""
        return (self.x, self.y) if self.z is None else (self.x, self.y, self.z)

    @property
    def shape(self) -> tuple[int, ...]:
        """Any planes, rows and columns."""
        return tuple(len(line) for line in reversed(self.lines))

    @cached_property
    def coordinates(self) -> xr.Coordinates:
        """The grid's x and y. Indexing them would take a fifth of the time of each answer."""
        length = {"units": self.length_unit}
        return xr.Coordinates({"x": ("x", self.x, length), "y": ("y", self.y, length)})

    @property
    def interior(self) -> NDArray[np.bool_]:
        """The nodes at which errors are measured, as (field, y, x)."""
        return self.defined & np.pad(np.ones(np.subtract(self.shape, 2).clip(0), bool), 1)

    def labelled(self, frames: Values) -> xr.Dataset:
        """Return (sample, field, y, x) as one variable to a field, with its coordinates."""
        return xr.Dataset(
            {
                name: (("sample", "y", "x"), frames[:, index], {"units": unit})
                for index, (name, unit) in enumerate(zip(self.fields, self.units, strict=True))
            },
            self.coordinates,
        )


@dataclass(frozen=True, eq=False)
class Case:
    """One simulation: `fields` is (time, field, y, x). A steady one has the single time 0.

    `responses` is (time, superposed parameter, y, x), each for a unit value of its parameter.
    """

    conditions: Values
    times: Values
    fields: Values
    responses: Values | None = None
    name: str = ""

    @property
    def repeated_conditions(self) -> Values:
        """The conditions, once for each of the times."""
        return self.conditions[None].repeat(len(self.times), axis=0)


@runtime_checkable
class Shelf(Protocol):
    """Where cases are kept. It can be sent to another process."""

    def times(self, index: int) -> Values:
        """Return a case's times, ascending."""
        ...

    def read(self, index: int, frames: Frames) -> Case:
        """Return some frames of a case."""
        ...


@dataclass(frozen=True)
class InMemory:
    """A shelf of cases that are all at hand."""

    cases: Sequence[Case]

    def times(self, index: int) -> Values:
        return self.cases[index].times

    def read(self, index: int, frames: Frames) -> Case:
        case = self.cases[index]
        responses = None if case.responses is None else case.responses[frames]
        return replace(
            case, times=case.times[frames], fields=case.fields[frames], responses=responses
        )


@dataclass(frozen=True, eq=False)
class Cases:
    """Some of a shelf's cases. `key` changes whenever the shelf's content does.

    `resampling` is the relative L2 error that putting each field on the grid has cost.
    """

    layout: Layout
    shelf: Shelf
    indices: NDArray[np.intp]
    key: str
    notes: tuple[str, ...] = ()
    resampling: dict[str, float] | None = None

    in_memory: ClassVar[bool] = False

    def __len__(self) -> int:
        return len(self.indices)

    def __iter__(self) -> Iterator[Case]:
        return (self.read(position) for position in range(len(self)))

    def times(self, position: int) -> Values:
        """Return the times of the case at `position`."""
        return self.shelf.times(int(self.indices[position]))

    def read(self, position: int, frames: Frames = ALL) -> Case:
        """Return the case at `position`."""
        return self.shelf.read(int(self.indices[position]), frames)

    def snapshots(self, position: int, field: int) -> Values:
        """Return a field of a case as (time, point), at the points that all cases share."""
        frames = self.read(position).fields[:, field]
        return frames.reshape(len(frames), -1)

    def truth(self, position: int, everywhere: bool = False) -> tuple[Case, Transfer | None]:
        """Return a case as (time, field, point) at its own points, and the way to them, if any.

        A grid's outer nodes hold what was given, so they are NaN unless `everywhere`.
        """
        case, scored = (
            self.read(position),
            self.layout.defined if everywhere else self.layout.interior,
        )
        fields = np.where(scored, case.fields, np.nan).astype(float)
        return replace(case, fields=fields.reshape(*fields.shape[:2], -1)), None

    def take(self, positions: Frames) -> Self:
        """Return the cases at `positions`."""
        return replace(self, indices=self.indices[positions])

    def at_most(self, count: int) -> Self:
        """Return all the cases, or `count` of them, evenly spread."""
        return self.take(np.linspace(0, len(self) - 1, min(count, len(self))).astype(np.intp))

"""A trained surrogate: it answers new conditions, and judges fields."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from flowfit.fields.cases import Layout, Values
from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.transfer import Transfer
from flowfit.surrogates.asking.answers import CellAnswer, label_cells, label_grid, stack_fields
from flowfit.surrogates.asking.questions import Questions, accept_questions
from flowfit.surrogates.basis.model import Basis
from flowfit.surrogates.basis.outputs import Output
from flowfit.surrogates.basis.reduced import Axes
from flowfit.surrogates.cases.encoding import Encoding
from flowfit.surrogates.cells.placement import Placement
from flowfit.surrogates.domain import Domain
from flowfit.surrogates.fluidgan.model import FluidGan
from flowfit.surrogates.models import Answer, Blend
from flowfit.surrogates.uncertainty import Uncertainty

POINTS_AT_ONCE = 256 * 256
"""Many questions are answered in parts of about this many points, which bounds the memory."""

MOST_VALUES = 500_000_000
"""One answer holds at most this many numbers, which take 4 GB."""

SIGNED = ("u", "v", "w", "p")
"""An extrapolation may take these fields below zero, even if no case does."""


@dataclass(frozen=True, eq=False)
class Surrogate:
    """The `blend` answers at the points that the cases share: a grid's nodes, or a mesh's cells.

    Ask by keyword, `predict(top_speed=1, t=[1, 5])`, or with a mapping or a table of the same
    columns. `file` holds a mesh or points to answer at. A model trained on encoded inputs takes
    `inputs`, as (sample, channel, y, x). `gaps` is the basis, if a condition had three values.
    """

    encoding: Encoding
    domain: Domain
    blend: Blend
    fluidgan: FluidGan
    uncertainty: Uncertainty | None = None
    gaps: Basis | None = None
    identity: str = ""
    placement: Placement | None = None
    to_grid: Transfer | None = None
    floors: Values | None = None
    resampling: dict[str, float] | None = None
    axes: Axes | None = None
    outputs: tuple[Output, ...] = ()

    @property
    def layout(self) -> Layout:
        """The grid, the fields and the parameters."""
        return self.encoding.layout

    @property
    def has_grid(self) -> bool:
        """Whether answers are also given on a grid: not in 3D, nor where the shape varies."""
        return self.layout.z is None and (self.placement is None or self.placement.fixed)

    def predict(
        self, questions: Any = None, /, *, extrapolate: bool = False, **columns: Any
    ) -> xr.Dataset:
        """Return each field and its uncertainty on (sample, y, x), with NaN in solids.

        Without a grid it returns what `predict_cells` does.
        """
        if not self.has_grid:
            return self.predict_cells(questions, extrapolate=extrapolate, **columns)
        asked = self.accept(questions, columns, extrapolate)
        parts = self._in_parts(partial(self._on_grid, extrapolate=extrapolate), *asked[:2])
        return label_grid(self.layout, asked, parts, self.resampling)

    def predict_cells(
        self, questions: Any = None, /, *, extrapolate: bool = False, **columns: Any
    ) -> xr.Dataset:
        """Return the coordinates, each field and its uncertainty on (sample, cell)."""
        asked = self.accept(questions, columns, extrapolate)
        return label_cells(self.layout, asked, self.answer_cells(asked, extrapolate))

    def predict_outputs(
        self, questions: Any = None, /, *, extrapolate: bool = False, **columns: Any
    ) -> pd.DataFrame:
        """Return the questions, each of `fluidgan.outputs`, and its uncertainty."""
        if not self.outputs or self.axes is None:
            raise FlowfitError("The surrogate has no outputs. Train it with fluidgan.outputs.")
        if not self.layout.steady and "t" not in [
            *columns,
            *([] if questions is None else questions),
        ]:
            columns["t"] = self.encoding.clock.start  # An output belongs to a whole case.
        conditions = self.accept(questions, columns, extrapolate, fields=False).conditions
        table = {p.name: own for p, own in zip(self.layout.parameters, conditions.T, strict=True)}
        for output in self.outputs:
            table[output.name], table[f"{output.name}_uncertainty"] = output(self.axes, conditions)
        return pd.DataFrame(table)

    def judge(
        self,
        fields: Mapping[str, Any],
        questions: Any = None,
        /,
        *,
        extrapolate: bool = False,
        **columns: Any,
    ) -> xr.Dataset:
        """Return how like the training physics `fields` look, on the grid or on the cells.

        `realism` maps it from 0 (unlike) to 1, and `score` is its mean for each sample.
        """
        from flowfit.surrogates.asking.verdicts import judge_cells, judge_grid

        asked = self.accept(questions, columns, extrapolate)
        frames = stack_fields(fields, self.layout, self.placement is not None, self.has_grid)
        if len(asked.times) not in (1, len(frames)):
            raise FlowfitError(
                f"There are {len(frames)} samples to judge, but {len(asked.times)} sets of "
                "conditions. Give one set for all, or one for each."
            )
        asked = asked.take(np.arange(len(frames)) % len(asked.times))
        return (judge_grid if frames.ndim == 4 else judge_cells)(self, asked, frames)

    def accept(
        self, questions: Any, columns: Mapping[str, Any], extrapolate: bool, fields: bool = True
    ) -> Questions:
        """Return the questions as arrays, if they lie within what the cases cover."""
        given = {} if questions is None else {name: questions[name] for name in questions}
        asked = accept_questions(given | dict(columns), self.layout, self.placement, fields)
        most = MOST_VALUES // (len(self.layout.fields) * self._points)
        if fields and len(asked.times) > most:
            raise FlowfitError(
                f"{len(asked.times):,} questions are too many for one answer of this size. Ask at "
                f"most {most:,} at a time."
            )
        if not extrapolate:
            self.domain.check(self.encoding, asked.conditions, asked.times)
        return asked

    def answer_cells(self, asked: Questions, extrapolate: bool = False) -> list[CellAnswer]:
        """Return the answer to each question at its own points."""
        if self.placement is None:
            raise FlowfitError("The surrogate's cases came on a grid, not on cells. Use predict.")
        answers = []
        for row, (geometry, way) in enumerate(asked.placed(self.placement)):
            conditions, times = asked.conditions[[row]], asked.times[[row]]
            answer = self.blend(conditions, times, hints=True)
            fields, sigma = self.finish(answer, conditions, times, way, extrapolate)
            answers.append(CellAnswer(geometry, fields[0], sigma[0]))
        return answers

    def finish(
        self,
        answer: Answer,
        conditions: Values,
        times: Values,
        way: Transfer | None = None,
        extrapolate: bool = False,
    ) -> tuple[Values, Values]:
        """Return the blend's fields and their uncertainty, at the points that `way` leads to."""
        fields = way(answer.fields) if way else answer.fields
        if self.floors is not None:
            free = np.isin(self.layout.fields, SIGNED) & extrapolate
            fields = np.maximum(fields, np.where(free, -np.inf, self.floors)[:, None])
        if self.uncertainty is None:
            return fields, fields[:, :0]
        sigma = self.uncertainty(answer.hints, conditions, times)
        if self.gaps:
            sigma = np.sqrt(np.square(sigma, dtype=float) + self.gaps.untested(conditions, times))
        return fields, way.nearest(sigma) if way else sigma

    def frames(self, conditions: Values, times: Values) -> Values:
        """Return (sample, field, y, x) for conditions in the layout's order, with no checks."""
        fields = self._in_parts(lambda *rows: self.blend(*rows).fields, conditions, times)
        fields = self.to_grid(fields) if self.to_grid else fields
        return fields.reshape(len(times), *self.layout.defined.shape)

    def realism(self, conditions: Values, times: Values, frames: Values) -> Values:
        """Return the judge's map of `frames` as (sample, y, x), with no checks."""
        return self._in_parts(self.fluidgan.realism, conditions, times, frames)

    def _on_grid(self, conditions: Values, times: Values, extrapolate: bool) -> Values:
        """Return the fields, and after them any uncertainties."""
        answer = self.blend(conditions, times, hints=self.uncertainty is not None)
        both = np.hstack(self.finish(answer, conditions, times, self.to_grid, extrapolate))
        both = both.reshape(len(times), -1, *self.layout.defined.shape)
        return np.where(self.layout.defined, both, np.nan)

    @property
    def _points(self) -> int:
        cells = len(self.placement.reference.points) if self.placement else 0
        return max(cells, self.layout.defined[0].size)

    def _in_parts(self, function: Callable[..., Values], *samples: Values) -> Values:
        size = max(1, POINTS_AT_ONCE // self._points)
        parts = (slice(start, start + size) for start in range(0, len(samples[0]), size))
        return np.concatenate([function(*(one[rows] for one in samples)) for rows in parts])

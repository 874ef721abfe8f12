"""A trained surrogate: it answers new conditions, and judges fields."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from flowfit.fields.cases import Layout, Values
from flowfit.fields.errors import FlowfitError
from flowfit.surrogates.cases.encoding import Encoding
from flowfit.surrogates.domain import Domain
from flowfit.surrogates.fluidgan.model import FluidGan
from flowfit.surrogates.models import Blend, Model
from flowfit.surrogates.questions import parse_questions

NODES_AT_ONCE = 256 * 256
"""Many questions are answered in parts of about this many nodes, which bounds the memory."""

MOST_VALUES = 500_000_000
"""One answer holds at most this many numbers, which take 4 GB."""


@dataclass(frozen=True, eq=False)
class Surrogate:
    """A field of an answer is `shares` of the interpolation's and the rest of the generator's."""

    domain: Domain
    fluidgan: FluidGan
    interpolation: Model | None
    shares: Values

    @property
    def encoding(self) -> Encoding:
        """How conditions and fields become the networks' channels."""
        return self.fluidgan.encoding

    @property
    def layout(self) -> Layout:
        """The grid, the fields and the parameters."""
        return self.encoding.layout

    def predict(
        self, questions: Any = None, /, *, extrapolate: bool = False, **columns: Any
    ) -> xr.Dataset:
        """Return each field on (sample, y, x), in physical units, with NaN in solids.

        Ask by keyword, `predict(top_speed=1, t=[1, 5])`, or with a mapping or a table of the same
        columns. A model trained on encoded inputs takes `inputs`, as (sample, channel, y, x).
        """
        conditions, times = self._accept(questions, columns, extrapolate)
        asked = {
            # NetCDF allows no / in a name.
            p.name.replace("/", "_"): ("sample", conditions[:, index], {"units": p.unit})
            for index, p in enumerate(self.layout.parameters)
        }
        when = {} if self.layout.steady else {"t": ("sample", times, {"units": "s"})}
        return self.layout.labelled(self.frames(conditions, times), **asked, **when)

    def judge(
        self,
        fields: Mapping[str, Any],
        questions: Any = None,
        /,
        *,
        extrapolate: bool = False,
        **columns: Any,
    ) -> xr.Dataset:
        """Return how like the training physics `fields` look. Conditions are as in `predict`.

        `realism` maps it on (sample, y, x), from 0 (unlike) to 1, and `score` is its mean.
        """
        layout = self.layout
        conditions, times = self._accept(questions, columns, extrapolate)
        frames = _stack(fields, layout)
        if len(conditions) not in (1, len(frames)):
            raise FlowfitError(
                f"There are {len(frames)} samples to judge, but {len(conditions)} sets of "
                "conditions. Give one set for all, or one for each."
            )
        rows = np.arange(len(frames)) % len(conditions)
        realism = self.realism(conditions[rows], times[rows], frames)
        grid = layout.labelled(frames[:0])
        return xr.Dataset(
            {
                "realism": (("sample", "y", "x"), realism),
                "score": ("sample", np.nanmean(realism, axis=(1, 2))),
            },
            grid.coords,
        )

    def frames(self, conditions: Values, times: Values) -> Values:
        """Return (sample, field, y, x) for conditions in the layout's order, with no checks."""
        blend = Blend(self.fluidgan, self.interpolation, self.shares)
        return self._in_parts(blend, conditions, times)

    def realism(self, conditions: Values, times: Values, frames: Values) -> Values:
        """Return the judge's map of `frames` as (sample, y, x), with no checks."""
        return self._in_parts(self.fluidgan.realism, conditions, times, frames)

    def _in_parts(self, function: Callable[..., Values], *samples: Values) -> Values:
        size = max(1, NODES_AT_ONCE // self.layout.defined[0].size)
        parts = (slice(start, start + size) for start in range(0, len(samples[0]), size))
        return np.concatenate([function(*(one[rows] for one in samples)) for rows in parts])

    def _accept(
        self, questions: Any, columns: Mapping[str, Any], extrapolate: bool
    ) -> tuple[Values, Values]:
        given = {} if questions is None else {name: questions[name] for name in questions}
        conditions, times = parse_questions(given | dict(columns), self.layout)
        if len(times) * self.layout.defined.size > MOST_VALUES:
            raise FlowfitError(
                f"{len(times):,} questions are too many for one answer on this grid. Ask at most "
                f"{MOST_VALUES // self.layout.defined.size:,} at a time."
            )
        if not extrapolate:
            self.domain.check(self.encoding, conditions, times)
        return conditions, times


def _stack(fields: Mapping[str, Any], layout: Layout) -> Values:
    """Return the fields to judge as (sample, field, y, x)."""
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

"""A trained surrogate: it answers new conditions, and judges fields."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
import xarray as xr
from torch import Tensor

from flowfit.fields.cases import Layout, Values
from flowfit.fields.errors import FlowfitError
from flowfit.surrogates.basis.interpolation import Interpolation
from flowfit.surrogates.cases.encoding import Encoding
from flowfit.surrogates.cases.frames import through_frames
from flowfit.surrogates.cases.symmetry import turn
from flowfit.surrogates.domain import Domain
from flowfit.surrogates.fluidgan.networks import Discriminator, Generator
from flowfit.surrogates.fluidgan.single_frame import SingleFrame
from flowfit.surrogates.questions import parse_questions
from flowfit.surrogates.settings import FluidGanSettings

NODES_AT_ONCE = 256 * 256
"""In one pass through a network, which bounds the memory that many questions take."""

FEW_NODES = 64 * 64
"""Up to which one frame is faster without torch."""

MOST_VALUES = 500_000_000
"""In one answer: 4 GB."""


@dataclass(frozen=True, eq=False)
class Surrogate:
    """A field of an answer is `shares` of the interpolation's and the rest of the generator's."""

    encoding: Encoding
    domain: Domain
    settings: FluidGanSettings
    generator: Generator
    discriminator: Discriminator
    interpolation: Interpolation | None
    shares: Values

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
        frames = self.frames(conditions, times)
        if len(times) > 1:
            return self._labelled(frames, conditions, times)
        # Building a dataset takes twice as long as predicting one frame, so a copy is filled in.
        answer, layout = self._blank.copy(), self.layout
        columns_asked = [*conditions.T] if layout.parameters else []
        values = [*frames.swapaxes(0, 1), *columns_asked, *([] if layout.steady else [times])]
        sampled = (one for one in answer.variables.values() if "sample" in one.dims)
        for variable, data in zip(sampled, values, strict=True):
            variable.data = data
        return answer

    @cached_property
    def _blank(self) -> xr.Dataset:
        frames = np.zeros((1, *self.layout.defined.shape))
        return self._labelled(frames, np.zeros((1, len(self.layout.parameters))), np.zeros(1))

    def _labelled(self, frames: Values, conditions: Values, times: Values) -> xr.Dataset:
        asked = {
            # NetCDF allows no / in a name.
            p.name.replace("/", "_"): ("sample", conditions[:, index], {"units": p.unit})
            for index, p in enumerate(self.layout.parameters)
        }
        when = {} if self.layout.steady else {"t": ("sample", times, {"units": "s"})}
        return self.layout.labelled(frames, **asked, **when)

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
        answer = np.empty((len(times), *self.layout.defined.shape))
        for rows in self._parts(len(times)):
            inputs = self.encoding.encode(conditions[rows])
            scaled = self.generate(inputs, times[rows])
            if self.shares.any():
                scaled = self.blend(scaled, self.interpolate(inputs, times[rows]))
            answer[rows] = self.encoding.decode(conditions[rows], scaled)
        return answer

    def generate(self, inputs: Values, times: Values) -> Values:
        """Return the generator's flat, scaled fields for flat, scaled inputs."""
        return through_frames(self._generate, self.encoding.clock.frames, inputs, times)

    def _generate(self, inputs: Values, times: Values) -> Values:
        clock = self.encoding.clock.read(times)
        orientation, turned = self._orient(inputs)
        if len(inputs) == 1 and self._single_frame:
            fields = self._single_frame(turned[0], float(clock[0]))[None]
        else:
            with torch.inference_mode():
                grids, clocks = self._on_grid(turned), torch.tensor(clock, dtype=torch.float32)
                parts = [self.generator(grids[k], clocks[k]) for k in self._parts(len(inputs))]
                fields = torch.cat(parts).flatten(1).numpy()
        return turn(fields, self.encoding.undo_table[orientation])

    @cached_property
    def _single_frame(self) -> SingleFrame | None:
        plain = self.settings.generator.blocks and not self.settings.normalise
        small = self.layout.defined[0].size <= FEW_NODES
        return SingleFrame(self.generator, self.layout.shape) if plain and small else None

    def interpolate(self, inputs: Values, times: Values) -> Values:
        """Return the interpolation's flat, scaled fields for flat, scaled inputs."""
        return through_frames(self._interpolate, self.encoding.clock.frames, inputs, times)

    def _interpolate(self, inputs: Values, times: Values) -> Values:
        assert self.interpolation is not None
        return self.interpolation(self.domain.locate(inputs), self.encoding.clock.read(times))

    def blend(self, generated: Values, interpolated: Values) -> Values:
        """Return the surrogate's answer, given those of its two parts."""
        shares = np.repeat(self.shares, generated.shape[1] // len(self.shares))
        return generated + shares * (interpolated - generated)

    @torch.inference_mode()
    def realism(self, conditions: Values, times: Values, frames: Values) -> Values:
        """Return the discriminator's belief in each node's surroundings, as (sample, y, x)."""
        encoding, (height, width) = self.encoding, self.layout.shape
        maps = []
        for rows in self._parts(len(times)):
            orientation, inputs = self._orient(encoding.encode(conditions[rows]))
            fields = encoding.encode_fields(conditions[rows], frames[rows])
            fields = turn(fields, encoding.field_table[orientation])
            clock = torch.tensor(encoding.clock.read(times[rows]), dtype=torch.float32)
            patches = self.discriminator(self._on_grid(inputs), clock, self._on_grid(fields))
            patches = patches.sigmoid()
            nodes = torch.nn.functional.interpolate(patches, (height, width), mode="bilinear")
            as_scalar = (np.abs(encoding.undo_table[orientation, : height * width]) - 1) % (
                height * width
            )
            maps.append(turn(nodes.flatten(1).numpy(), as_scalar + 1))
        realism = np.concatenate(maps).reshape(-1, height, width)
        return np.where(self.layout.defined.any(axis=0), realism, np.nan)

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

    def _parts(self, count: int) -> list[slice]:
        size = max(1, NODES_AT_ONCE // self.layout.defined[0].size)
        return [slice(start, start + size) for start in range(0, count, size)]

    def _orient(self, inputs: Values) -> tuple[np.ndarray, Values]:
        # Rounded, so that between equal bearings the choice does not hang on a product's last bit.
        orientation = (inputs.astype(float) @ self.encoding.compass).round(4).argmax(axis=1)
        return orientation, turn(inputs, self.encoding.input_table[orientation])

    def _on_grid(self, values: Values) -> Tensor:
        return torch.from_numpy(values).view(len(values), -1, *self.layout.shape)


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

"""Physical values to the networks' numbers and back.

Each channel loses the training cases' mean at each node and is divided by their spread about it,
in double precision, so that neither a unit nor an offset such as 101,325 Pa reaches a network.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from flowfit.fields.cases import Cases, Layout, Values
from flowfit.fields.errors import FlowfitError
from flowfit.surrogates.cases.conditions import lay_out, patterns
from flowfit.surrogates.cases.frames import shared_frames
from flowfit.surrogates.cases.growth import Growth, fit_growth
from flowfit.surrogates.cases.symmetry import (
    Permutations,
    find_compass,
    inverse,
    symmetry_table,
    turn,
)

SURVEYED_VALUES = 8_000_000
"""Means and spreads are taken from this many training values, which gives both to 1%."""

SURVEYED_FRAMES = 8

EARLY = 1 / 200
"""Logarithmic time is about linear until this share of a video has passed."""

LOGARITHMIC_SHARE = 0.7
"""This share of the training samples is spread evenly in logarithmic time, and the rest in time."""


@dataclass(frozen=True)
class Clock:
    """Time as the networks see it: from 0 at `start` to 1 at `end`.

    `frames` are the only times that training has met, where those are few.
    """

    start: float
    end: float
    logarithmic: bool
    frames: tuple[float, ...] = ()

    def _elapsed(self, times: Values) -> Values:
        return (np.asarray(times, float) - self.start) / ((self.end - self.start) or 1.0)

    def read(self, times: Values) -> Values:
        """Return log(1 + t/τ) / log(1 + T/τ), which spreads out a start from rest; or t/T."""
        elapsed = self._elapsed(times)
        if not self.logarithmic:
            return elapsed
        return np.sign(elapsed) * np.log1p(np.abs(elapsed) / EARLY) / np.log1p(1 / EARLY)

    def attention(self, times: Values) -> Values:
        """Return the share of training that goes to the time before each of `times`."""
        return LOGARITHMIC_SHARE * self.read(times) + (1 - LOGARITHMIC_SHARE) * self._elapsed(times)

    def times_at(self, attention: Values) -> Values:
        """Return the inverse of `attention`."""
        times = self.start + (self.end - self.start) * np.linspace(0, 1, 1000) ** 2
        return np.interp(attention, self.attention(times), times)


@dataclass(frozen=True, eq=False)
class Scale:
    """The mean and the spread of flattened channels. What never varied has no spread."""

    mean: Values
    spread: Values

    @cached_property
    def gain(self) -> Values:
        """The reciprocal of the spread, and 0 where there is none."""
        return np.divide(1, self.spread, out=np.zeros_like(self.spread), where=self.spread > 0)

    def apply(self, values: Values) -> Values:
        """Return samples as flat rows of order one; what is undefined becomes 0."""
        scaled = ((values.reshape(len(values), -1) - self.mean) * self.gain).astype(np.float32)
        scaled[np.isnan(scaled)] = 0
        return scaled

    def undo(self, scaled: Values) -> Values:
        """Return flat rows in physical units, with NaN where the mean is undefined."""
        return scaled * self.spread + self.mean


@dataclass(frozen=True, eq=False)
class Encoding:
    """All that stands between a case and the networks."""

    layout: Layout
    clock: Clock
    inputs: Scale
    fields: Scale
    compass: Values
    growth: Growth | None

    @cached_property
    def patterns(self) -> Values:
        """See `conditions.patterns`."""
        return patterns(self.layout)

    @cached_property
    def input_table(self) -> Permutations:
        """The symmetries, acting on inputs."""
        return symmetry_table(self.layout, self.layout.inputs)

    @cached_property
    def field_table(self) -> Permutations:
        """The symmetries, acting on fields."""
        return symmetry_table(self.layout, self.layout.fields)

    @cached_property
    def undo_table(self) -> Permutations:
        """The inverse of each, acting on fields."""
        return inverse(self.field_table)

    def lay_out(self, conditions: Values) -> Values:
        """Return the flat input channels of each of `conditions`, before scaling."""
        return lay_out(self.layout, conditions, self.patterns)

    def encode(self, conditions: Values) -> Values:
        """Return the flat, scaled input channels of each of `conditions`."""
        return self.inputs.apply(self.lay_out(conditions))

    def encode_fields(self, conditions: Values, fields: Values) -> Values:
        """Return (sample, field, y, x) as flat, scaled rows. One row of conditions serves all."""
        return self.fields.apply(self.growth.remove(conditions, fields) if self.growth else fields)

    def sizes(self, conditions: Values) -> Values:
        """Return what one scaled unit of each field amounts to, as (sample, field)."""
        spreads = self.fields.spread[:: self.layout.defined[0].size]
        factors = self.growth.factors(conditions) if self.growth else 1
        return np.ones((len(conditions), 1)) * spreads * factors

    def decode(self, conditions: Values, scaled: Values) -> Values:
        """Return (sample, field, y, x) in physical units, with NaN in solids."""
        fields = self.fields.undo(scaled).reshape(-1, *self.layout.defined.shape)
        return self.growth.restore(conditions, fields) if self.growth else fields


def fit_clock(cases: Cases, log_time: bool = True) -> Clock:
    """Return the clock that spans all of `cases`."""
    videos = [cases.times(position) for position in range(len(cases))]
    start, end = min(times[0] for times in videos), max(times[-1] for times in videos)
    return Clock(float(start), float(end), log_time, shared_frames(videos))


def fit_encoding(cases: Cases, log_time: bool = True) -> Encoding:
    """Return the encoding that suits the training `cases`."""
    layout = cases.layout
    clock = fit_clock(cases, log_time)
    per_case = 1 if layout.steady else SURVEYED_FRAMES
    surveyed = cases.at_most(max(8, SURVEYED_VALUES // (per_case * layout.defined.size)))
    read = []
    for position in range(len(surveyed)):
        last = len(surveyed.times(position)) - 1
        read.append(surveyed.read(position, np.unique(np.linspace(last, 0, per_case, dtype=int))))
    inputs = lay_out(layout, np.stack([case.conditions for case in read]), patterns(layout))
    input_scale = _scale(inputs, layout, layout.inputs, None)
    growth = fit_growth(read, layout)
    shapes = [growth.remove(c.conditions[None], c.fields) if growth else c.fields for c in read]
    fields = np.concatenate(shapes, dtype=float)
    fields[:, ~layout.defined] = np.nan
    field_scale = _scale(fields.reshape(len(fields), -1), layout, layout.fields, layout.interior)
    if not field_scale.spread.any():
        raise FlowfitError(
            f"All {len(cases)} training cases hold the same fields, so there is nothing to learn. "
            "Check that each was exported from its own solution."
        )
    compass = find_compass(input_scale.apply(inputs), layout)
    return Encoding(
        replace(layout, superposed=()), clock, input_scale, field_scale, compass, growth
    )


def _scale(
    values: Values, layout: Layout, channels: tuple[str, ...], interior: np.ndarray | None
) -> Scale:
    """Return a scale that the symmetries leave as it is.

    A field's spread is its RMS over the `interior`. An input's is that of its liveliest node,
    since most of its nodes never change.
    """
    table = symmetry_table(layout, channels)
    # About the first sample, so that what is constant has exactly no variance.
    own = values[0] + (values - values[0]).mean(axis=0)
    means = turn(np.tile(own, (len(table), 1)), table)
    if (np.isnan(means) != np.isnan(own)).any():
        raise FlowfitError(
            f"fluidgan.symmetries is {' '.join(layout.symmetries)}, but the solids in these cases "
            "do not have that symmetry. Leave the setting out."
        )
    variance = np.square(values - own).mean(axis=0)[np.abs(table) - 1].mean(axis=0)
    variance = (variance + means.var(axis=0)).reshape(len(channels), -1)
    if interior is None:
        pooled = variance.max(axis=1)
    else:
        pooled = variance.mean(axis=1, where=interior.reshape(variance.shape))
    return Scale(means.mean(axis=0), np.repeat(np.sqrt(pooled), np.prod(layout.shape)))

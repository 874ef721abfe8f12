"""Training samples on the device. A set too large for the pool passes through it in parts."""

from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float
from torch import Tensor

from flowfit.fields.cases import ALL, Cases, Frames, Values
from flowfit.surrogates.cases.encoding import Clock, Encoding

POOL_BYTES = 280_000_000
"""Training holds this many bytes of samples at a time: the whole of the default built-in set."""

FEWEST_FRAMES = 24
"""A set that does not fit keeps at least this many frames of a case, and then drops whole cases."""

MARGIN = 0.1
"""Superposed parameters are drawn this share of their range past each end, to learn the ends."""


class Batch(NamedTuple):
    """Scaled samples in their standard orientation."""

    inputs: Tensor
    clock: Tensor
    fields: Tensor

    def first(self, count: int) -> "Batch":
        """Return the first `count` samples."""
        return Batch(self.inputs[:count], self.clock[:count], self.fields[:count])


class Pool:
    """As many of `cases` as fit in `capacity` bytes, chosen by `seed`. `whole` says if all did."""

    def __init__(
        self,
        cases: Cases,
        encoding: Encoding,
        device: torch.device,
        seed: int = 0,
        capacity: int = POOL_BYTES,
    ) -> None:
        layout, self.shape = cases.layout, cases.layout.shape
        nodes = int(np.prod(self.shape))
        linear = [k for k, p in enumerate(layout.parameters) if p.name in layout.superposed]
        kept = (len(layout.fields) - bool(linear)) * nodes
        width = kept + len(linear) * nodes
        chosen, self.whole = _choose(cases, encoding, seed, capacity // 4, width)
        counts = [len(cases.times(position)[frames]) for position, frames in chosen]
        inputs = np.empty((len(chosen), len(encoding.inputs.mean)), np.float32)
        values = np.empty((sum(counts), width), np.float32)
        clock, weights, start = [], [], 0
        for row, (position, frames) in enumerate(chosen):
            case = cases.read(position, frames)
            conditions, block = np.array(case.conditions), values[start : start + counts[row]]
            conditions[linear] = 0
            inputs[row] = encoding.encode(conditions[None])
            block[:, :kept] = encoding.encode_fields(case.conditions[None], case.fields)[:, :kept]
            if linear and case.responses is not None:
                block[:, kept:] = case.responses.reshape(len(block), -1)
            clock.append(encoding.clock.read(case.times))
            weights.append(_weights(case.times, encoding.clock))
            start += counts[row]

        def put(array: np.ndarray, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.as_tensor(array, dtype=dtype).to(device)

        self.inputs, self.values, self.clock = put(inputs), put(values), put(np.concatenate(clock))
        self.owner = put(np.repeat(np.arange(len(chosen)), counts), torch.int64)
        self.cumulative = put(np.cumsum(np.concatenate(weights))[:-1] / len(chosen))
        self.compass = put(encoding.compass)
        self.tables = [
            (put(np.abs(table) - 1, torch.int64), put(np.sign(table)))
            for table in (encoding.input_table, encoding.field_table)
        ]
        self.kept = kept
        self.low = put(np.array([layout.parameters[k].low for k in linear]))
        self.span = put(np.array([layout.parameters[k].high for k in linear])) - self.low
        self.patterns = put(
            encoding.patterns[linear].reshape(len(linear), inputs.shape[1]) * encoding.inputs.gain
        )
        self.mean, self.gain = put(encoding.fields.mean[kept:]), put(encoding.fields.gain[kept:])

    def draw(self, size: int) -> Batch:
        """Return random samples, without the host ever waiting for the device."""
        device = self.values.device
        rows = torch.searchsorted(self.cumulative, torch.rand(size, device=device))
        inputs, fields = self.inputs[self.owner[rows]], self.values.index_select(0, rows)
        if len(self.low):
            shares = torch.rand(size, len(self.low), device=device) * (1 + 2 * MARGIN) - MARGIN
            amounts = self.low + self.span * shares
            inputs = inputs.addmm(amounts, self.patterns)
            responses = fields[:, self.kept :].view(size, len(self.low), -1)
            last = ((amounts[..., None] * responses).sum(1) - self.mean) * self.gain
            fields = torch.cat([fields[:, : self.kept], last], 1)
        if self.compass.shape[1] > 1:
            orientation = (inputs @ self.compass).argmax(1)
            inputs, fields = (
                values.gather(1, index.index_select(0, orientation))
                * sign.index_select(0, orientation)
                for values, (index, sign) in zip((inputs, fields), self.tables, strict=True)
            )
        return Batch(self._on_grid(inputs), self.clock[rows], self._on_grid(fields))

    def _on_grid(self, values: Float[Tensor, "n values"]) -> Float[Tensor, "n c *grid"]:
        return values.view(len(values), -1, *self.shape)


def _choose(
    cases: Cases, encoding: Encoding, seed: int, room: int, width: int
) -> tuple[list[tuple[int, Frames]], bool]:
    """Return the cases and frames to load into `room` numbers, and whether those are all."""
    random, per_case = np.random.default_rng(seed), len(encoding.inputs.mean)
    counts = [len(cases.times(position)) for position in range(len(cases))]
    if len(cases) * per_case + sum(counts) * width <= room:
        return [(position, ALL) for position in range(len(cases))], True
    wanted = max(FEWEST_FRAMES, (room // len(cases) - per_case) // width)
    chosen: list[tuple[int, Frames]] = []
    for position in map(int, random.permutation(len(cases))):
        frames = np.arange(counts[position])
        if len(frames) > wanted:
            cumulative = np.cumsum(_weights(cases.times(position), encoding.clock))[:-1]
            strata = (np.arange(wanted) + random.random(wanted)) / wanted
            frames = np.unique(np.searchsorted(cumulative, strata))
        room -= per_case + len(frames) * width
        if room < 0 and chosen:
            break
        chosen.append((position, frames))
    return chosen, False


def _weights(times: Values, clock: Clock) -> Values:
    """Return each frame's share of its case: the attention due to the times nearest to it."""
    if len(times) == 1:
        return np.ones(1)
    widths = np.gradient(clock.attention(times))
    return widths / widths.sum()

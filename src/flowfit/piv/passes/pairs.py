"""Going through the pairs of a recording: in chunks, on the workers, resumably.

A worker reads and prepares its own frames, so memory does not grow with the recording.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from flowfit.fields.recording import Recording
from flowfit.fields.velocity import Flag
from flowfit.imaging.image import Image
from flowfit.imaging.view import frames_for
from flowfit.piv.passes.denoise import denoise
from flowfit.piv.passes.loop import Pair, Statistic, Tally, Vectors, run_passes
from flowfit.piv.prepare import Preparation
from flowfit.runtime.context import Runtime

CHUNK_PIXELS = 2**22
"""A worker gets pairs with this many pixels in their first frames: half a second's work."""

Chunk = tuple[Preparation, Any, Sequence[int]]
"""How to prepare frames, the frames by their index, and the first of each pair."""
Fields = dict[str, np.ndarray]


@dataclass(frozen=True)
class Pairs:
    """A recording, how to prepare it and where to work. `key` is all that results depend on."""

    recording: Recording
    preparation: Preparation
    runtime: Runtime
    key: str

    def fields(
        self, starts: range, windows: Sequence[int], last: int, denoised: bool
    ) -> Iterator[Fields]:
        """Yield `as_fields` of the pairs that begin at `starts`, a chunk at a time."""
        chunks = self._chunks(starts)
        kept = {
            part: self.runtime.checkpoint("piv", self.key, windows, last, part) for part in chunks
        }
        work = partial(_measure_chunk, windows, last, denoised)
        done = 0
        self.runtime.progress("Correlating pairs", done, len(starts))
        for part, fields in self._runtime_for(chunks).map_resumably(work, kept, self._to_send):
            done += len(part)
            self.runtime.progress("Correlating pairs", done, len(starts))
            yield fields

    @contextmanager
    def ensemble(self, starts: Sequence[int], task: str, expected: int) -> Iterator[Tally]:
        """Give the evidence of all these pairs together, for about `expected` uses.

        Each use reads them once more.
        """
        chunks = self._chunks(starts)
        used = 0

        def total(statistic: Statistic) -> Image:
            nonlocal used
            store = self.runtime.checkpoint("piv-ensemble", self.key, starts, task, used)
            done, summed = store.load() or (0, np.float32(0))
            foreseen = max(expected, used + 2) * len(chunks)  # Any use may call for another.
            work = map(self._to_send, chunks[done:])
            for part in self._runtime_for(chunks[done:]).map(partial(_sum_chunk, statistic), work):
                done, summed = done + 1, summed + part
                if store.due() or done == len(chunks):
                    store.save([done, summed])
                self.runtime.progress(task, used * len(chunks) + done, foreseen)
            used += 1
            return np.asarray(summed)

        yield Tally(total, self.preparation.size, len(starts))
        self.runtime.progress(task, used * len(chunks), used * len(chunks))

    def _chunks(self, starts: Sequence[int]) -> list[Sequence[int]]:
        parts = math.ceil(len(starts) * math.prod(self.preparation.size) / CHUNK_PIXELS)
        size = math.ceil(len(starts) / parts)
        return [starts[first : first + size] for first in range(0, len(starts), size)]

    def _runtime_for(self, chunks: list[Sequence[int]]) -> Runtime:
        """One chunk is over before a worker would have started."""
        return self.runtime if len(chunks) > 1 else replace(self.runtime, executor=None)

    def _to_send(self, starts: Sequence[int]) -> Chunk:
        moving = self.preparation.moving
        frames = frames_for(self.recording.frames, [*starts, *(start + 1 for start in starts)])
        return replace(self.preparation, moving=moving and moving.only(starts)), frames, starts


def as_fields(one: Vectors) -> Fields:
    """Return `right`, `down`, `uncertainty` and `flag` on (1, row, column); NaN if flagged."""
    numbers = np.where(one.valid, [*one.displacement.values, one.uncertainty], np.nan)
    fields = zip(
        ("right", "down", "uncertainty", "flag"),
        [*numbers.astype(np.float32), one.flag],
        strict=True,
    )
    return {name: values[None, *one.displacement.grid.reported] for name, values in fields}


def reject(fields: Fields, where: Any, flag: Flag) -> None:
    """Give this `flag`, and no numbers, to the vectors that `where` indexes."""
    for name, values in fields.items():
        values[where] = flag if name == "flag" else np.nan


def _pairs(chunk: Chunk) -> Iterator[Pair]:
    preparation, frames, starts = chunk
    own_masks = preparation.moving is not None and preparation.moving.starts is not None
    ready: dict[int, Image] = {}
    for start in starts:  # Consecutive pairs share a frame, which is prepared once.
        kept = {} if own_masks else ready
        ready = {
            index: kept[index] if index in kept else preparation(frames, index, start)
            for index in (start, start + 1)
        }
        yield ready[start], ready[start + 1]


def _measure_chunk(windows: Sequence[int], last: int, denoised: bool, chunk: Chunk) -> Fields:
    measured = []
    for pair in _pairs(chunk):
        vectors = run_passes(evidence := Tally.of(*pair), windows, last, rough=denoised)
        measured.append(as_fields(denoise(evidence, vectors) if denoised else vectors))
        centres = vectors.displacement.grid.reported_pixels()
        covered = np.isnan(pair[0][centres] + pair[1][centres])  # However little of its window is.
        reject(measured[-1], covered[None], Flag.MASKED)
    return {name: np.concatenate([one[name] for one in measured]) for name in measured[0]}


def _sum_chunk(statistic: Statistic, chunk: Chunk) -> Image:
    return np.asarray(sum(Tally.of(*pair).total(statistic) for pair in _pairs(chunk)))

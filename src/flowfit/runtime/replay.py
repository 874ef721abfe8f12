"""Record a function's GPU work once, and replay it in place of thousands of small launches."""

import gc
import logging
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

REHEARSALS = 2
"""This many plain calls precede a recording: libraries pick kernels, and gradients get memory."""

KINDS = ("cuda",)

TRIAL_STEPS = REHEARSALS + 4
"""A trial calls each replayed function this often, so that a loss follows a replayed update."""

TOLERANCE = 1e-3
"""In a trial, a replayed step's loss may differ from the plain one's by this fraction."""


@dataclass
class _Graphs:
    """Whether this process replays, and the trainings that it has tried."""

    allowed: bool = True
    tried: set[Hashable] = field(default_factory=set)

    def give_up(self, reason: str) -> None:
        self.allowed = False
        logging.getLogger(__name__).warning("Training goes on without CUDA graphs: %s", reason)


_graphs = _Graphs()


def replays(device: torch.device) -> bool:
    """Say whether `replayed` functions become graphs there. Gradients must then stay in place."""
    return device.type in KINDS


def replayed[Function: Callable[..., Any]](function: Function, device: torch.device) -> Function:
    """Return `function`, which on a CUDA card becomes a graph after its first calls.

    It takes tensors of fixed shapes, never reads a value back, and changes other tensors only in
    place. Its Python runs no more once it is recorded, and each call overwrites the last result.
    """
    return cast(Function, _Replay(function)) if replays(device) else function


def try_replays(trial: Callable[[], Sequence[float]], device: torch.device, key: Hashable) -> None:
    """Switch graphs off unless `trial` gives the same losses with them as without.

    `trial` takes the first steps of a throwaway copy of a training, and runs once for each `key`.
    One graph may hand its tensors to the next, so only whole steps can be compared.
    """
    if not (replays(device) and _graphs.allowed) or key in _graphs.tried:
        return
    _graphs.tried.add(key)

    def losses(allowed: bool) -> Sequence[float]:
        _graphs.allowed = allowed
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            return trial()

    try:
        plain = losses(False)
    finally:
        _graphs.allowed = True
    try:
        if not np.allclose(losses(True), plain, TOLERANCE, 0, equal_nan=True):
            _graphs.give_up("the first replayed steps differ from the plain ones.")
    except Exception as error:
        _graphs.give_up(f"a replayed step failed ({error}).")


@cache
def _recording_stream() -> torch.cuda.Stream:
    """One for all graphs, since a backward pass runs on the stream of its forward pass."""
    return torch.cuda.Stream()


class _Replay:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._calls = function, 0
        self._graph = torch.cuda.CUDAGraph()

    def __call__(self, *arguments: Tensor) -> Any:
        self._calls += 1
        if _graphs.allowed and self._calls == REHEARSALS + 1:
            try:
                self._record(arguments)
            except Exception as error:  # A recording does no work, so the step is still to take.
                _graphs.give_up(f"recording one failed ({error}).")
        if self._calls <= REHEARSALS or not _graphs.allowed:
            return self._call_plainly(arguments)
        for fixed, argument in zip(self._arguments, arguments, strict=True):
            fixed.copy_(argument)
        self._graph.replay()
        return self._result

    def _call_plainly(self, arguments: tuple[Tensor, ...]) -> Any:
        stream = _recording_stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            result = self._function(*arguments)
        torch.cuda.current_stream().wait_stream(stream)
        return result

    def _record(self, arguments: tuple[Tensor, ...]) -> None:
        self._arguments = [argument.clone() for argument in arguments]
        gc.disable()  # Collecting an old graph would end the recording with an error.
        try:
            with (
                torch.cuda.stream(torch.cuda.current_stream()),  # A failure would not restore it.
                torch.cuda.graph(self._graph, stream=_recording_stream()),
            ):
                self._result = self._function(*self._arguments)
        finally:
            gc.enable()

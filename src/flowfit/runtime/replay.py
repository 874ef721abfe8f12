"""Record a function's GPU work once, and replay it in place of thousands of small launches."""

import gc
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import torch
from torch import Tensor

Function = TypeVar("Function", bound=Callable[..., Any])

REHEARSALS = 2
"""This many plain calls precede a recording: libraries pick kernels, and gradients get memory."""

KINDS = ("cuda",)


def replays(device: torch.device) -> bool:
    """Say whether `replayed` functions become graphs there. Gradients must then stay in place."""
    return device.type in KINDS


def replayed(function: Function, device: torch.device) -> Function:
    """Return `function`, which on a CUDA card becomes a graph after its first calls.

    It takes tensors of fixed shapes, never reads a value back, and changes other tensors only in
    place. Its Python runs no more once it is recorded, and each call overwrites the last result.
    """
    return cast(Function, _Replay(function)) if replays(device) else function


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
        if self._calls <= REHEARSALS:
            return self._rehearse(arguments)
        if self._calls == REHEARSALS + 1:
            self._record(arguments)
        for fixed, argument in zip(self._arguments, arguments, strict=True):
            fixed.copy_(argument)
        self._graph.replay()
        return self._result

    def _rehearse(self, arguments: tuple[Tensor, ...]) -> Any:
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
            with torch.cuda.graph(self._graph, stream=_recording_stream()):
                self._result = self._function(*self._arguments)
        finally:
            gc.enable()

"""What long work takes from its caller: where to report, where to run and where to keep its state."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from flowfit.runtime.checkpoint import Checkpoint, fingerprint

Item = TypeVar("Item")
Result = TypeVar("Result")

QUEUED_PER_WORKER = 3
"""Enough to keep a worker busy, and few enough that memory does not grow with the job."""


class Progress(Protocol):
    """Told that `done` of the `total` steps of `task` are over, with any points of its curves."""

    def __call__(self, task: str, done: int, total: int, **curves: float) -> None: ...


def silent(task: str, done: int, total: int, **curves: float) -> None:
    """Report nothing."""


@dataclass(frozen=True)
class Runtime:
    """By default: in this process, silently, keeping nothing. Results never depend on it."""

    progress: Progress = silent
    executor: Executor | None = None
    workers: int = 1
    checkpoints: Path | None = None

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Yield `function` of each item, in order, computed by the executor."""
        if self.executor is None:
            yield from map(function, items)
            return
        queue: deque[Future[Result]] = deque()
        for item in items:
            queue.append(self.executor.submit(function, item))
            if len(queue) >= QUEUED_PER_WORKER * self.workers:
                yield queue.popleft().result()
        while queue:
            yield queue.popleft().result()

    def checkpoint(self, name: str, *depends_on: object) -> Checkpoint:
        """Return the checkpoint of the work called `name`, for exactly these inputs and settings."""
        if self.checkpoints is None:
            return Checkpoint()
        return Checkpoint(self.checkpoints / f"{name}-{fingerprint(*depends_on)}.npz")


IN_PROCESS = Runtime()

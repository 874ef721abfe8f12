"""What long work takes from its caller: where to report, to run and to keep its state."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from flowfit.fields.errors import FlowfitError
from flowfit.runtime.checkpoint import Checkpoint, fingerprint

QUEUED_PER_WORKER = 3
"""Each worker has this many tasks queued: it stays busy, and memory does not grow with the job."""

_LOST_CLUSTER = ("ClosedClientError", "CommClosedError")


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
    _asked_for: dict[Path, int | None] = field(default_factory=dict, repr=False, compare=False)

    def map[Item, Result](
        self, function: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """Yield `function` of each item, in order, computed by the executor."""
        if self.executor is None:
            yield from map(function, items)
            return
        queue: deque[Future[Result]] = deque()
        try:
            for item in items:
                queue.append(self.executor.submit(function, item))
                if len(queue) >= QUEUED_PER_WORKER * self.workers:
                    yield queue.popleft().result()
            while queue:
                yield queue.popleft().result()
        except Exception as error:
            # Dask is optional, so its errors are known here only by their names.
            if isinstance(error, CancelledError) or type(error).__name__ in _LOST_CLUSTER:
                raise FlowfitError(
                    "The cluster has lost its scheduler or all its workers. Start them again and "
                    "give the same command: the run goes on from its last checkpoint."
                ) from error
            if isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker":
                raise FlowfitError(
                    "A worker process was killed, most often for lack of memory. Give the same "
                    "command again to go on from the last checkpoint; the environment variable "
                    "LOKY_MAX_CPU_COUNT limits the number of local workers."
                ) from error
            raise

    def map_resumably[Item, Result](
        self,
        function: Callable[[Any], Result],
        stores: Mapping[Item, Checkpoint],
        to_send: Callable[[Item], Any],
    ) -> Iterator[tuple[Item, Result]]:
        """Yield each key of `stores` with `function` of what is sent for it, done only once."""
        missing = dict.fromkeys(item for item, store in stores.items() if not store.exists())
        fresh = self.map(function, map(to_send, missing))
        for item, store in stores.items():
            if item in missing:
                store.save(result := next(fresh))
            elif (result := store.load()) is None:
                store.save(result := function(to_send(item)))
            yield item, result

    def checkpoint(self, name: str, *depends_on: object) -> Checkpoint:
        """Return the checkpoint of the work called `name`, for just these inputs and settings."""
        if self.checkpoints is None:
            return Checkpoint()
        path = self.checkpoints / f"{name}-{fingerprint(*depends_on)}.safetensors"
        self._asked_for.setdefault(path, _written_at(path))
        return Checkpoint(path)

    def checkpoints_used(self) -> tuple[list[str], list[str]]:
        """Return the names of the checkpoints that were written here, and of those found here."""
        asked = self._asked_for.items()
        made = [path.stem for path, then in asked if _written_at(path) not in (None, then)]
        return made, [path.stem for path, then in asked if then]

    def prune_checkpoints(self) -> None:
        """Delete the checkpoints of other inputs or settings for the work that was done here."""
        names = {path.name.rpartition("-")[0] for path in self._asked_for}
        for path in self.checkpoints.glob("[!.]*") if self.checkpoints else ():
            ours = re.fullmatch(r"(.*)-[0-9a-f]{20}\.(npz|safetensors)", path.name)
            # No version since the first reads an npz file.
            if ours and (ours[1] in names or ours[2] == "npz") and path not in self._asked_for:
                path.unlink()


def _written_at(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


IN_PROCESS = Runtime()

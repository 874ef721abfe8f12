"""Where mapped work runs: this machine's cores, or a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from typing import Any

import loky  # Unlike multiprocessing, it needs no `__main__` guard in the caller's script.

from flowfit.runtime.cluster import open_cluster
from flowfit.runtime.tuning import collect_rarely

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
"""Each worker gets one thread: there is a worker for each core, so more would only take turns."""

NO_RESTARTS = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}
"""This keeps loky from replacing a worker that has imported torch, which it takes for a leak."""

IDLE_SECONDS = 30
"""A worker ends after this many idle seconds, and frees its memory for the next training."""

MOST_WORKERS = 64
"""No more workers are started: each holds eight files open, and the limit is often 1,024."""


@contextmanager
def open_executor(address: str = "local") -> Iterator[tuple[Executor | None, int]]:
    """Yield an executor and its number of workers, for `Runtime`.

    `address` is `local` or a Dask scheduler's. One local core needs no executor.
    """
    if address != "local":
        with open_cluster(address) as opened:
            yield opened
    elif (workers := min(loky.cpu_count(), MOST_WORKERS)) == 1:
        yield None, 1
    else:
        with _WarmestFirst(workers) as executor:
            yield executor, workers


def preload(executor: Executor, module: str, workers: int) -> None:
    """Have that many workers import `module` now, while the caller is busy with its own start."""
    for _ in range(workers):
        executor.submit(_import, module)


def _import(module: str) -> None:
    import_module(module)  # A module could not be sent back.


class _WarmestFirst(Executor):
    """Local processes, of which the last one used gets the next task.

    A common queue would hand two networks' rounds to each core in turn, and every one of those
    processes would spend seconds and most of a gigabyte on loading torch.
    """

    def __init__(self, workers: int) -> None:
        self._threads, self._lock = ThreadPoolExecutor(workers), threading.Lock()
        self._started: list[Any] = []
        self._idle: list[Any] = []
        self._closed = False

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._threads.submit(self._run, partial(function, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """End the workers at once: whoever wanted their results has had them, or has failed."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        with self._lock:
            self._closed = True
            for worker in self._started:
                worker.shutdown(kill_workers=True)

    def _run(self, work: Callable[[], Any]) -> Any:
        with self._lock:
            if self._closed:
                return None
            worker = self._idle.pop() if self._idle else self._start()
            future = worker.submit(work)
        try:
            return future.result()
        finally:
            self._idle.append(worker)

    def _start(self) -> Any:
        worker = loky.ProcessPoolExecutor(
            1,
            timeout=IDLE_SECONDS,
            env=ONE_THREAD | NO_RESTARTS,
            initializer=_follow,
            initargs=(os.getpid(),),
        )
        self._started.append(worker)
        return worker


def _follow(parent: int) -> None:
    """End this worker when its parent ends, however it does, and leave Ctrl-C to the parent."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    collect_rarely()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()

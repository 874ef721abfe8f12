"""Where mapped work runs: this machine's cores, or a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from flowfit.fields.errors import FlowfitError

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
"""There is a worker for each core, so more threads in one would only take turns."""

IDLE_SECONDS = 30
"""After this an idle worker ends, and gives its memory to the training that follows."""

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 120
"""Long enough for workers that a batch script starts beside the run."""

_TURN = threading.Lock()


@contextmanager
def open_executor(address: str = "local") -> Iterator[tuple[Executor | None, int]]:
    """Yield an executor and its number of workers, for `Runtime`.

    `address` is `local` or a Dask scheduler's. One local core needs no executor.
    """
    with _local() if address == "local" else _dask(address) as opened:
        yield opened


@contextmanager
def _local() -> Iterator[tuple[Executor | None, int]]:
    import loky  # Unlike multiprocessing, it needs no `__main__` guard in the caller's script.

    workers = loky.cpu_count()
    if workers == 1:
        yield None, 1
        return
    executor = loky.ProcessPoolExecutor(
        workers, timeout=IDLE_SECONDS, env=ONE_THREAD, initializer=_follow, initargs=(os.getpid(),)
    )
    try:
        yield executor, workers
    finally:
        executor.shutdown(kill_workers=True)


def _follow(parent: int) -> None:
    """End this worker when its parent ends, however it does, and leave Ctrl-C to the parent."""
    import psutil

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _dask(address: str) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client
    except ImportError:
        raise FlowfitError(
            f'executor={address} needs Dask. Install it with: pip install "distributed>=2025.1"'
        ) from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FlowfitError(
            f"No Dask scheduler answers at executor={address}. Start one with `dask scheduler` and "
            "give the address that it prints, or use executor=local."
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT_SECONDS)
        except TimeoutError as error:
            raise FlowfitError(
                f"The scheduler at executor={address} has had no worker for "
                f"{WORKER_WAIT_SECONDS} s. Start some with `dask worker {address} --nthreads 1`."
            ) from error
        threading.Thread(target=_close_if_deserted, args=(client,), daemon=True).start()
        # Not pure: Dask would hash every argument, and share results between runs by that hash.
        yield _OneAtATime(client.get_executor(pure=False)), sum(client.nthreads().values())


class _OneAtATime(Executor):
    """Has the threads of a worker take turns, as they would share torch's random numbers."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._executor.submit(_alone, partial(function, *args, **kwargs))


def _alone(work: Callable[[], Any]) -> Any:
    with _TURN:
        return work()


def _close_if_deserted(client: Any) -> None:
    """Cancel the run's tasks when its last worker is gone for good. Dask would wait for ever."""
    with suppress(Exception):  # The client is closed when the run ends.
        seen = time.monotonic()
        while time.monotonic() - seen < WORKER_WAIT_SECONDS:
            time.sleep(1)
            seen = time.monotonic() if client.nthreads() else seen
        client.close()

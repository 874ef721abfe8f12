"""A Dask cluster as an executor."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from flowfit.fields.errors import FlowfitError
from flowfit.runtime.versions import VERSION

CONNECT_SECONDS = 10
WORKER_WAIT_SECONDS = 120
"""A run waits this long for a worker, as a batch script may start them beside the run."""

LARGE_TASKS = {"distributed.admin.large-graph-warning-threshold": "2 GB"}
"""This silences Dask's warning about large tasks: each must carry its frames or points."""

_TURN = threading.Lock()


@contextmanager
def open_cluster(address: str) -> Iterator[tuple[Executor, int]]:
    """Yield an executor on the scheduler at `address`, and the number of its threads."""
    try:
        import dask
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
    with _quiet(), client, dask.config.set(LARGE_TASKS):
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


@contextmanager
def _quiet() -> Iterator[None]:
    """Keep Dask from logging tracebacks when its scheduler is lost. The run says so itself."""
    levels = {
        log: log.level for log in map(logging.getLogger, ("distributed", "distributed.client"))
    }
    try:
        for log in levels:
            log.setLevel(logging.CRITICAL)
        yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)


class _OneAtATime(Executor):
    """Has the threads of a worker take turns, as they would share torch's random numbers."""

    def __init__(self, executor: Executor) -> None:
        self._executor = executor

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        return self._executor.submit(_alone, partial(function, *args, **kwargs), VERSION)


def _alone(work: Callable[[], Any], wanted: str) -> Any:
    """Do `work` on a worker, unless that was started before an update or has another copy."""
    if wanted != VERSION:
        raise FlowfitError(
            f"A Dask worker runs flowfit {VERSION}, but this run is {wanted}. Install the same "
            "flowfit for all workers, and start them again."
        )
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

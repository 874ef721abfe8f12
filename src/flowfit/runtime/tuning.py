"""Settings of the whole process that change its speed, and no result."""

import ctypes
import gc
import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

BUSY = 0.2
"""A machine is busy if the main thread spends this share of its time waiting for a core."""


def collect_rarely() -> None:
    """Search long-lived objects for cycles less often: that search is a fifth of the imports."""
    gc.set_threshold(2000, 10, 1000)


def spin_briefly() -> None:
    """Let waiting threads spin only briefly, unless the user's environment says how they wait.

    On a busy machine a spinning thread takes the core from the one that it waits for. With no
    spinning at all, a training step on a quiet machine takes over twice as long. OpenBLAS
    would spin for 0.1 s after each product, on the cores that torch needs next.
    """
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # 2¹⁶ cycles
    if {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME"} & os.environ.keys():
        return
    os.environ.update(GOMP_SPINCOUNT="20000", KMP_BLOCKTIME="1")  # For GNU's, and for Intel's.
    # A library that is loaded already, as after `import torch`, has read the environment.
    if sys.platform == "linux":
        with suppress(OSError):
            gomp = ctypes.CDLL("libgomp.so.1", os.RTLD_NOLOAD)
            shares = _waiting_shares(_waited())
            threading.Thread(target=throttle_while_busy, args=(gomp, shares), daemon=True).start()


def throttle_while_busy(gomp: ctypes.CDLL, shares: Iterator[float]) -> None:
    """Keep an idle team of threads for as long as the `shares` of time spent waiting are large.

    GNU OpenMP hardly spins while it has more threads than cores, even sleeping ones.
    """

    def keep_team() -> None:  # The team lives as long as the thread that started it.
        gomp.GOMP_parallel(ctypes.CDLL(None).getpid, None, len(os.sched_getaffinity(0)) + 1, 0)
        next((share for share in shares if share < BUSY / 2), None)

    for share in shares:
        if share > BUSY:
            keeper = threading.Thread(target=keep_team, daemon=True)
            keeper.start()
            keeper.join()


def _waiting_shares(last: float) -> Iterator[float]:
    """Yield, each second, the share of it that the main thread has waited for a core."""
    while True:
        time.sleep(1)
        before, last = last, _waited()
        yield last - before


def _waited() -> float:
    return int(Path("/proc/self/schedstat").read_text().split()[1]) / 1e9

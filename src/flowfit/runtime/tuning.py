"""Settings of the whole process that change its speed, and no result."""

import ctypes
import gc
import os
import sys
import threading
from contextlib import suppress


def collect_rarely() -> None:
    """Search long-lived objects for cycles less often: that search is a fifth of the imports."""
    gc.set_threshold(2000, 10, 1000)


def spin_briefly() -> None:
    """Let OpenMP's threads spin only briefly, unless the user's environment says how they wait.

    On a busy machine a spinning thread takes the core from the one that it waits for. With no
    spinning at all, a training step on a quiet machine takes over twice as long.
    """
    if {"OMP_WAIT_POLICY", "GOMP_SPINCOUNT", "KMP_BLOCKTIME"} & os.environ.keys():
        return
    os.environ.update(GOMP_SPINCOUNT="20000", KMP_BLOCKTIME="1")  # For GNU's, and for Intel's.
    # A library that is loaded already, as after `import torch`, has read the environment.
    if sys.platform == "linux":
        with suppress(OSError):
            gomp = ctypes.CDLL("libgomp.so.1", os.RTLD_NOLOAD)
            threading.Thread(target=_keep_idle_team, args=(gomp,), daemon=True).start()


def _keep_idle_team(gomp: ctypes.CDLL) -> None:
    """GNU OpenMP hardly spins while it has more threads than cores, even sleeping ones."""
    nothing = ctypes.CDLL(None).getpid
    gomp.GOMP_parallel(nothing, None, len(os.sched_getaffinity(0)) + 1, 0)
    threading.Event().wait()  # The team lives as long as the thread that started it.

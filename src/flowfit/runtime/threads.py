"""Many small tensor operations on several cores."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from flowfit.runtime.context import Runtime

MOST_THREADS = 8
"""More threads than this would mostly wait for the interpreter."""


@contextmanager
def single_threads() -> Iterator[Runtime]:
    """Yield a runtime that gives each of torch's threads a task of its own.

    Threads that share one small product gain little, and stall each other on a busy machine.
    """
    usual = torch.get_num_threads()
    count = min(usual, MOST_THREADS)
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1, "blas"), ThreadPoolExecutor(count) as pool:
            yield Runtime(executor=pool if count > 1 else None, workers=count)
    finally:
        torch.set_num_threads(usual)

"""Mapped work gives the same results wherever it runs, and a lost worker gives a clear end."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest

from flowfit.fields.errors import FlowfitError
from flowfit.runtime import executor as executors
from flowfit.runtime.context import Runtime
from flowfit.runtime.executor import open_executor


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 2)


def test_local_workers_keep_the_order_and_have_one_thread(two_cores, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    with open_executor() as (executor, workers):
        runtime = Runtime(executor=executor, workers=workers)
        assert list(runtime.map(abs, range(0, -20, -1))) == list(range(20))
        assert list(runtime.map(os.getenv, ["OMP_NUM_THREADS"])) == ["1"]
        with pytest.raises(FlowfitError, match="worker process was killed"):
            list(runtime.map(os._exit, [1]))


PARENT = """
import os, time, loky
from flowfit.runtime.executor import open_executor
loky.cpu_count = lambda: 2
with open_executor() as (executor, _):
    worker = executor.submit(os.getpid).result()
    busy = [executor.submit(time.sleep, 600) for _ in range(2)]
    print(worker, flush=True)
    busy[0].result()
"""


def test_workers_end_with_a_killed_parent():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", PARENT], **pipes) as parent:
        assert int(parent.stdout.readline()) != parent.pid
        parent.kill()
        # The pipe closes when the last process that holds it has ended.
        assert parent.communicate(timeout=120)[0] == b""


def test_dask_outlives_a_worker_but_not_all(dask_cluster, monkeypatch):
    monkeypatch.setattr(executors, "WORKER_WAIT_SECONDS", 2)
    with open_executor(dask_cluster.address) as (executor, workers):
        assert workers == 2
        runtime = Runtime(executor=executor, workers=workers)
        results = runtime.map(lambda n: time.sleep(0.05) or n * n, range(12))
        first = next(results)
        dask_cluster.workers[0].kill()
        assert [first, *results] == [n * n for n in range(12)]
        dask_cluster.workers[1].kill()
        with pytest.raises(FlowfitError, match="lost its scheduler or all its workers"):
            list(runtime.map(abs, range(3)))


def test_the_threads_of_a_dask_worker_do_not_share_random_numbers():
    def draw(seed):
        np.random.seed(seed)
        time.sleep(0.02)
        return np.random.random()

    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=3, processes=False, **options
        ) as cluster,
        open_executor(cluster.scheduler_address) as (executor, workers),
    ):
        drawn = list(Runtime(executor=executor, workers=workers).map(draw, range(6)))
    assert drawn == [draw(seed) for seed in range(6)]


def test_a_missing_dask_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(FlowfitError, match="pip install"), open_executor("tcp://127.0.0.1:8786"):
        pass


def test_a_scheduler_that_has_gone_is_named(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(executors, "CONNECT_SECONDS", 0.3)
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster:
        address = cluster.scheduler_address
    with pytest.raises(FlowfitError, match="No Dask scheduler answers"), open_executor(address):
        pass

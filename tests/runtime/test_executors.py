"""Mapped work gives the same results wherever it runs, and a lost worker gives a clear end."""

import os
import subprocess
import sys
import time
from concurrent.futures import wait

import numpy as np
import psutil
import pytest

from flowfit.fields.errors import FlowfitError
from flowfit.runtime import cluster as clusters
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


def test_two_tasks_at_a_time_wake_only_two_of_many_workers(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 16)
    with open_executor() as (executor, workers):
        runtime = Runtime(executor=executor, workers=workers)
        used = {pid for _ in range(8) for pid in runtime.map(lambda _: os.getpid(), range(2))}
    assert len(used) <= 2
    assert os.getpid() not in used


def test_a_worker_that_has_idled_out_comes_back(two_cores, monkeypatch):
    monkeypatch.setattr("flowfit.runtime.executor.IDLE_SECONDS", 0.2)
    with open_executor() as (executor, _):
        first = executor.submit(os.getpid).result()
        while psutil.pid_exists(first):
            time.sleep(0.05)
        assert executor.submit(os.getpid).result() != first


PARENT = """
import os, time, loky
from flowfit.runtime.executor import open_executor
def work():
    os.write(1, f"{os.getpid()}\\n".encode())
    time.sleep(600)
loky.cpu_count = lambda: 2
with open_executor() as (executor, _):
    busy = [executor.submit(work) for _ in range(2)]
    busy[0].result()
"""


def is_alive(process):
    """An orphan that has ended stays a zombie where nothing collects it, as in a container."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_busy_workers_end_with_a_killed_parent():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", PARENT], **pipes) as parent:
        workers = {psutil.Process(int(parent.stdout.readline())) for _ in range(2)}
        were_alive = [worker.pid for worker in workers if is_alive(worker)]
        parent.kill()
    deadline = time.monotonic() + 60
    while (left := list(filter(is_alive, workers))) and time.monotonic() < deadline:
        time.sleep(0.05)
    for worker in left:
        worker.kill()
    assert len({*were_alive} - {parent.pid}) == 2
    assert left == []


@pytest.mark.filterwarnings("error:Sending large graph")
def test_dask_outlives_a_worker_but_not_all_and_refuses_one_with_other_code(
    dask_cluster, monkeypatch
):
    monkeypatch.setattr(clusters, "WORKER_WAIT_SECONDS", 2)
    with open_executor(dask_cluster.address) as (executor, workers):
        assert workers == 2
        runtime = Runtime(executor=executor, workers=workers)
        assert list(runtime.map(len, [np.ones(2_000_000)])) == [2_000_000]
        results = runtime.map(lambda n: time.sleep(0.05) or n * n, range(12))
        first = next(results)
        dask_cluster.workers[0].kill()
        assert [first, *results] == [n * n for n in range(12)]
        with monkeypatch.context() as patch, pytest.raises(FlowfitError, match="this run is next"):
            patch.setattr(clusters, "VERSION", "next")
            list(runtime.map(abs, [1]))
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
    monkeypatch.setattr(clusters, "CONNECT_SECONDS", 0.3)
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster:
        address = cluster.scheduler_address
    with pytest.raises(FlowfitError, match="No Dask scheduler answers"), open_executor(address):
        pass


def test_a_scheduler_that_is_lost_during_a_run_is_named(monkeypatch):
    monkeypatch.setattr(clusters, "CONNECT_SECONDS", 1)
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with (
        distributed.LocalCluster(n_workers=1, processes=False, **options) as cluster,
        open_executor(cluster.scheduler_address) as (executor, workers),
    ):
        runtime = Runtime(executor=executor, workers=workers)
        assert list(runtime.map(abs, [-1])) == [1]
        cluster.close()
        with pytest.raises(FlowfitError, match="lost its scheduler"):
            list(runtime.map(abs, range(3)))


def test_a_failed_run_does_not_wait_for_its_busy_workers(two_cores):
    with pytest.raises(KeyboardInterrupt), open_executor() as (executor, _):
        executor.submit(os.getpid).result()
        busy = [executor.submit(time.sleep, 3600) for _ in range(5)]
        raise KeyboardInterrupt
    assert not wait([future for future in busy if not future.cancelled()], timeout=120).not_done

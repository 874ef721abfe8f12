"""Damage and interruptions end in a message that names the cause, with no traceback."""

import os
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

POSIX = pytest.mark.skipif(sys.platform != "linux", reason="It needs Linux's names and signals.")


@pytest.mark.parametrize("text", ["", "{}", "[1]", '{"origins": {"a": 1}}', '{"origins": {'])
def test_a_damaged_record_of_origins(toy, text):
    toy.write("data/02_intermediate/demo/origins.json", text)
    assert "origins.json is damaged" in toy.refusal()


def test_a_damaged_velocity(toy, run_in):
    toy.run()
    velocity = toy.data / "03_primary/demo/velocity.nc"
    velocity.write_bytes(velocity.read_bytes()[:500])
    assert "velocity.nc cannot be read" in toy.refusal("", "--from-nodes=toy.judge")
    outcome = run_in(toy.folder, "--pipeline=viscosity", f"--params=source={velocity}", check=False)
    assert (outcome.exit_code, "velocity.nc" in outcome.output) == (1, True)


def test_a_damaged_store(toy):
    store = toy.write("data/mlflow/mlflow.db", "no database at all" * 100)
    assert "MLflow store cannot be used: file is not a database" in toy.refusal()
    kept = store.rename(store.with_suffix(".db.damaged"))
    toy.write("data/mlflow/unfinished")
    toy.run()
    assert kept.exists()


def test_a_read_only_store(toy, monkeypatch):
    connect = sqlite3.connect  # Permissions would not bind the superuser.
    monkeypatch.setattr(
        sqlite3, "connect", lambda path, **_: connect(f"{path.as_uri()}?mode=ro", uri=True)
    )
    assert "readonly database" in toy.refusal()


@POSIX
def test_a_disk_that_fills_during_the_work(toy):
    import resource

    toy.write("order.txt", "fine")
    toy.run("source=order.txt")
    before = toy.files()
    toy.write("order.txt", "wait")
    with toy.start("source=order.txt,dt=2") as process:
        toy.wait_for(process, "order")
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, 0))
        toy.write("go")
        output = process.communicate()[0]
    assert "has room" in output or "is full" in output
    assert (process.returncode, "Traceback" in output) == (1, False)
    assert before.items() <= toy.files().items()


@POSIX
def test_a_name_that_is_not_utf8(toy):
    name = os.fsdecode(b"5 \xb5m")
    toy.write(f"{name}/a.tif"), toy.write(f"tank/{name}.tif")
    assert "is not UTF-8" in toy.refusal(f"source={name}")
    toy.run("source=tank")


@POSIX
@pytest.mark.parametrize("words", [["flowfit"], ["kedro", "run"]])
def test_ctrl_c_during_the_imports(words):
    command = [sys.executable, "-X", "importtime", "-m", *words, "--pipeline=none"]
    with subprocess.Popen(
        command,
        cwd=Path(__file__).parents[2],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if "numpy" in line)
        process.send_signal(signal.SIGINT)
        rest = process.stderr.read()
    assert (process.returncode, "Interrupted" in rest, "Traceback" in rest) == (130, True, False)

"""What the terminal and MLflow say of a run, however it ends."""

import json
import sys
from importlib.util import find_spec
from unittest.mock import patch

import pytest
import toy_pipeline

from flowfit.project.hooks import PIV_MODULE
from flowfit.project.terminal import Terminal


def test_a_run_is_recorded_in_full(toy):
    output = toy.run("dt=5 ms,study=tank").output
    assert "Toy [m/s] [/a/b]: 1 of 2\nToy [m/s] [/a/b]: 2 of 2\n" in output
    assert "The answer is 42 [m/s]." in output
    (run,), (cell,) = toy.runs(), toy.runs(cells=True)
    assert (run.info.run_name, run.info.status) == ("tank", "FINISHED")
    assert run.data.tags["answer"] == "The answer is 42 [m/s]."
    assert run.data.params["dt"] == "0.005"
    assert run.data.tags["mlflow.note.content"] == r"The answer is 42 \[m/s\]."
    assert f"/#/experiments/{run.info.experiment_id}/runs?workflowType=machine_learning" in output
    used = [run.data.params[name] for name in ("density", "seed", "seed.used", "pixel_size")]
    assert used == ["998.0", "0", "7", "None"]
    assert run.data.metrics["kinematic_viscosity_mm2_per_s"] == 1
    assert run.data.metrics["dynamic_interval_mPa_s.high"] == 2
    assert "piv.passes" in run.data.params
    assert run.data.metrics["dt"] == 0.005
    (curve,) = (name for name in run.data.metrics if name.endswith("/loss"))
    assert [p.value for p in toy.client.get_metric_history(run.info.run_id, curve)] == [0.5, 0.25]
    files = {item.path for item in toy.client.list_artifacts(run.info.run_id)}
    assert files == {"toy.json", "velocity.nc", "stock.json", "questions"}
    assert cell.data.tags["mlflow.parentRunId"] == run.info.run_id
    assert (cell.data.params, cell.data.metrics) == ({"noise": "0.1"}, {"error": 0.02, "loss": 1})


def test_a_run_that_reuses_a_checkpoint_names_the_run_with_the_curves(toy):
    toy.run(), toy.run(), toy.run()
    first, second, third = toy.runs()
    description = third.data.tags["mlflow.note.content"]
    assert "checkpoints (toy)" in description
    assert first.info.run_id in description and second.info.run_id not in description


def test_kedro_viz_finds_the_last_run_and_its_commands_work_as_copied(toy, run_in):
    toy.write("pyproject.toml", "")
    toy.run()
    events = json.loads((toy.folder / ".viz" / "kedro_pipeline_events.json").read_text())
    assert [e["node"] for e in events if e["event"] == "after_node_run"] == ["work", "toy.judge"]
    others = {"__default__": ("fluidgan.create_pipeline",), "piv": ("piv.create_pipeline",)}
    with patch.dict("flowfit.pipeline_registry.PARTS", others, clear=True):
        run_in(toy.folder, "--to-nodes=toy.judge")
        run_in(toy.folder, "--to-outputs=toy_stock")
    assert [run.data.tags["pipeline"] for run in toy.runs()] == ["piv"] * 3


def test_a_terminal_gets_bars_and_the_step_at_hand(monkeypatch, capsys):
    monkeypatch.setenv("TTY_COMPATIBLE", "1"), monkeypatch.setenv("TTY_INTERACTIVE", "1")
    monkeypatch.setenv("TERM", "xterm")
    with Terminal() as terminal:
        terminal.step("draw [b]")
        terminal.progress("Fitting [m/s]", 1, 2)
        terminal.say("A note.")
        during = capsys.readouterr().out
    after = capsys.readouterr().out
    assert "draw [b]" in during
    assert "1 of 2" not in during
    assert "Fitting [m/s]" in after
    assert "draw" not in after.rpartition("Fitting")[2]


@pytest.mark.parametrize(
    ("order", "words", "status"),
    [
        ("refuse", "The toy refuses.", "FAILED"),
        ("fill", "is full", "FAILED"),
        ("interrupt", "Interrupted", "KILLED"),
    ],
)
def test_an_end_before_time_is_explained_and_recorded(toy, order, words, status):
    toy.write("order.txt", order)
    assert words in toy.refusal("source=order.txt")
    assert [run.info.status for run in toy.runs()] == [status]


def test_a_project_that_has_moved_writes_nothing_to_its_old_place(toy, run_in):
    toy.run()
    moved = toy.folder.rename(toy.folder.with_name("40%CaCl2 #2 what?"))
    run_in(moved, "--pipeline=piv")
    assert [path.name for path in moved.parent.iterdir()] == [moved.name]
    assert len(list(moved.glob("data/mlflow/artifacts/*/artifacts/toy.json"))) == 2


def test_a_store_that_a_killed_run_left_half_made_is_made_again(toy):
    toy.write("data/mlflow/mlflow.db", "half"), toy.write("data/mlflow/unfinished")
    toy.run()
    assert [run.info.status for run in toy.runs()] == ["FINISHED"]


def test_a_bug_keeps_its_traceback(toy):
    toy.write("order.txt", "crash")
    with pytest.raises(ZeroDivisionError):
        toy.run("source=order.txt")
    assert [run.info.status for run in toy.runs()] == ["FAILED"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM.")
def test_studies_run_side_by_side_but_each_only_once_and_outlive_a_kill(toy):
    toy.write("order.txt", "wait")
    studies = ("finished", "terminated", "killed")
    finished, terminated, killed = processes = [
        toy.start(f"source=order.txt,study={name}") for name in studies
    ]
    try:
        for process, study in zip(processes, studies, strict=True):
            toy.wait_for(process, study)
        assert "another process" in toy.refusal("study=finished")
        terminated.terminate(), killed.kill()
        assert "Interrupted" in terminated.communicate()[0]
        killed.communicate()
        toy.write("go")
        output = finished.communicate()[0]
    finally:
        for process in processes:
            process.kill()
    assert finished.returncode == 0
    assert len(output.splitlines()) <= 9, output
    toy.run("source=order.txt,study=killed")
    assert sorted((run.info.run_name, run.info.status) for run in toy.runs()) == [
        ("finished", "FINISHED"),
        ("killed", "FINISHED"),
        ("killed", "KILLED"),
        ("terminated", "KILLED"),
    ]


def test_what_workers_load_early_exists():
    assert find_spec(PIV_MODULE)


@pytest.mark.parametrize("option", ["--runner=ThreadRunner", "--runner-params=is_async=True"])
def test_a_versioned_stock_dataset_is_tracked_under_any_runner(toy, option):
    toy.folder = toy.folder.with_name("plain")  # Kedro finds no versions under a name with [].
    toy.data = toy.folder / "data"
    toy.write("conf/local/catalog.yml", f"{toy_pipeline.CATALOG}  versioned: true\n")
    toy.run("", option), toy.run("", option)
    assert len(list(toy.data.glob("08_reporting/demo/stock.json/*/stock.json"))) == 2
    assert len(list(toy.data.glob("mlflow/artifacts/*/artifacts/stock.json"))) == 2

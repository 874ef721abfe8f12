"""A run writes only to its own study, and leaves no earlier result to pass for its own."""

import pytest

from flowfit.datasets.source import Source
from flowfit.fields.errors import FlowfitError
from flowfit.project.naming import default_study
from flowfit.project.study import Study


@pytest.mark.parametrize("name", ["..", "../out", "a/b", "a\\b", "C:x", "x" * 300, "${a}"])
@pytest.mark.parametrize("setting", ["study", "model"])
def test_a_name_cannot_leave_data(toy, setting, name):
    assert f"{setting}=" in toy.refusal(f"{setting}={name}")


def test_default_names(tmp_path):
    for name in ("run 1.5/a.tif", "wake.csv", "03_primary/tank/velocity.nc", "a[1]/b.tif"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    sources = ["run 1.5", "run 1.5/*.tif", "wake.csv", "03_primary/tank/velocity.nc", "a[1]/*"]
    names = [default_study(tmp_path / source) for source in sources]
    assert names == ["run 1.5", "run 1.5", "wake", "tank", "a[1]"]


def test_a_default_name_is_not_taken_from_another_source(toy):
    toy.write("monday/tank/a.tif"), toy.write("friday/tank/a.tif")
    toy.run("source=monday/tank")
    toy.run("source=monday/tank/*.tif")
    assert "study=tank" in toy.refusal("source=friday/tank")
    assert "monday" in toy.answer("tank")["source"]
    toy.run("source=friday/tank,study=tank")
    assert "friday" in toy.answer("tank")["source"]


def test_a_failed_run_holds_no_name(toy):
    toy.write("monday/tank/a.tif", "refuse"), toy.write("friday/tank/a.tif")
    toy.refusal("source=monday/tank")
    toy.run("source=friday/tank")


def test_nothing_is_written_into_the_source(toy):
    toy.write("a.tif")
    assert "source=" in toy.refusal("source=.")
    toy.run("source=*.tif,study=tank")
    velocity = toy.data / "03_primary" / "tank" / "velocity.nc"
    before = velocity.stat().st_mtime_ns
    assert "source=" in toy.refusal(f"source={velocity}")
    assert velocity.stat().st_mtime_ns == before


@pytest.mark.parametrize("mistake", ["source=bad.txt", "source=nowhere", "dt=5 kg", "dtt=1"])
def test_a_failed_run_leaves_no_answer_and_loses_none(toy, mistake):
    toy.write("bad.txt", "refuse")
    toy.run("study=tank")
    assert "superseded" in toy.refusal(f"study=tank,{mistake}")
    assert toy.answer("tank") is None
    kept = toy.data / "02_intermediate" / "tank" / "superseded"
    assert {path.name for path in kept.iterdir()} == {"toy.json.old", "velocity.nc.old"}


def test_a_mistyped_source_leaves_the_demo_alone(toy):
    toy.run()
    toy.refusal("sorce=tank")
    assert toy.answer() is not None


def test_only_the_latest_checkpoint_of_each_work_is_kept(toy):
    other = toy.write("data/02_intermediate/demo/checkpoints/other-work-0123.npz")
    toy.run("dt=1")
    (first,) = other.parent.glob("toy-*")
    toy.run("dt=2")
    (second,) = other.parent.glob("toy-*")
    assert first != second
    assert other.exists()


def test_answers_kept_beside_a_model_do_not_take_its_name(tmp_path):
    study = Study(tmp_path, "sweep")
    sweep, questions = (Source(tmp_path / name, (tmp_path / name,)) for name in ("sweep", "asked"))
    model, answers = tmp_path / "model", tmp_path / "answers"
    for output, source in ((model, sweep), (answers, questions)):
        output.touch()
        study.record(output, source)
    study.check_free_for(sweep, [model])
    with pytest.raises(FlowfitError, match="already holds"):
        study.check_free_for(questions, [model])

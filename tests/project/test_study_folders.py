"""A run writes only to its own study, and leaves no earlier result to pass for its own."""

import pytest

from flowfit.project.study.naming import default_study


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


def test_a_mistyped_source_leaves_the_demo_alone(toy):
    toy.run()
    toy.refusal("sorce=tank")
    assert toy.answer() is not None


def test_only_the_latest_checkpoint_of_each_work_is_kept(toy):
    other = toy.write("data/02_intermediate/demo/checkpoints/other-work-0123.npz")
    released = toy.write(f"data/02_intermediate/demo/checkpoints/pinn-{'0' * 20}.npz")
    toy.run("dt=1")
    (first,) = other.parent.glob("toy-*")
    toy.run("dt=2")
    (second,) = other.parent.glob("toy-*")
    assert first != second
    assert other.exists() and not released.exists()

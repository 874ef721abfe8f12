"""A run touches only what flowfit wrote, and no result stands beside inputs not its own."""

import json
import shutil

import pytest

from flowfit.project.study.origins import Ledger, Origin
from flowfit.project.study.replacement import displaced


@pytest.fixture
def tank(toy):
    toy.write("tank/a.tif")
    toy.run("source=tank,dt=2")
    return toy


def test_what_a_user_saves_or_edits_among_the_questions_stays(tank):
    folder = "data/06_models/tank/questions"
    own, edited = tank.write(f"{folder}/mine.csv", "a"), tank.write(f"{folder}/template.csv", "b")
    for dt in (3, 4, 5):
        tank.run(f"source=tank,dt={dt}")
    found = {path.name: path.read_text() for path in own.parent.iterdir()}
    assert found == {own.name: "a", edited.name: "b", "template.2.csv": "5.0"}
    assert not list(tank.data.glob("mlflow/**/mine.csv"))


def test_an_edited_result_is_neither_moved_nor_replaced(tank):
    tank.write("data/08_reporting/tank/toy.json", "{}")
    before = tank.files()
    assert "toy.json has changed since" in tank.refusal("source=tank")
    assert tank.files() == before


def test_a_file_of_the_users_under_a_results_name_stays(toy):
    toy.run("", "--to-nodes=work")
    toy.write("data/08_reporting/demo/stock.json", "mine")
    assert "was not written by flowfit" in toy.refusal()


def test_only_the_last_results_are_kept_aside_and_any_edited_there(tank):
    tank.run("source=tank,dt=3")
    edited = tank.write("data/02_intermediate/tank/superseded/toy.json.old", "mine")
    tank.run("source=tank,dt=4"), tank.run("source=tank,dt=5")
    assert edited.read_text() == "mine"
    (kept,) = edited.parent.glob("stock*")
    assert json.loads(kept.read_text())["u"] == 4


@pytest.mark.parametrize(
    "mistake", ["source=refuse.txt", "source=late.txt", "source=nowhere", "dt=5 kg", "dtt=1"]
)
def test_a_refused_run_changes_nothing(tank, mistake):
    tank.write("refuse.txt", "refuse"), tank.write("late.txt", "late"), tank.write("b/tank/a.tif")
    tank.run("source=tank,dt=3")
    before = tank.files()
    tank.refusal(f"study=tank,{mistake}")
    assert tank.files() == before
    assert "already holds" in tank.refusal("source=b/tank")


def test_a_first_velocity_outlives_a_later_refusal(toy):
    toy.write("late.txt", "late")
    toy.refusal("source=late.txt")
    assert toy.answer("late")


@pytest.mark.parametrize("with_record", [True, False])
def test_built_in_data_never_replace_a_users_results(tank, with_record):
    if not with_record:
        shutil.rmtree(tank.data / "02_intermediate")
    before = tank.files()
    assert "built-in data would replace" in tank.refusal("study=tank")
    assert tank.files() == before
    tank.run("source=tank")


def test_a_new_velocity_outdates_what_was_made_from_the_old_and_the_same_does_not(tank):
    tank.run("source=tank,dt=2", "--to-nodes=work")
    assert tank.answer("tank", "stock.json")["u"] == 2
    assert "stock.json" in tank.run("source=tank,dt=3", "--to-nodes=work").output
    assert tank.answer("tank", "stock.json") is None
    assert (tank.data / "02_intermediate/tank/superseded/stock.json.old").exists()


def test_later_nodes_run_again_on_what_is_stored_and_know_its_source_and_settings(tank):
    velocity = tank.data / "03_primary/tank/velocity.nc"
    written = velocity.stat().st_mtime_ns
    source = (tank.folder / "tank").rename(tank.folder / "other").with_name("tank")
    assert "come from" in tank.refusal("study=tank,source=other", "--from-nodes=toy.judge")
    assert "made with dt=2" in tank.refusal("study=tank,dt=3", "--from-nodes=toy.judge")
    tank.run("study=tank", "--from-nodes=toy.judge")
    assert velocity.stat().st_mtime_ns == written
    assert tank.answer("tank", "stock.json")["source"] == str(source)
    first, again = tank.runs()
    assert again.data.params["dt"] == "2.0"
    assert first.info.run_id in again.data.tags["mlflow.note.content"]


def test_the_first_releases_record_is_read_and_its_results_are_never_deleted(tank):
    path = tank.data / "02_intermediate/tank/origins.json"
    origins = json.loads(path.read_text())["origins"]
    old = {name: {key: o[key] for key in ("source", "files")} for name, o in origins.items()}
    old["08_reporting/tank/viscosity.json"] = old["03_primary/tank/velocity.nc"]
    path.write_text(json.dumps({"format_version": 1, "origins": old}))
    viscosity = tank.write("data/08_reporting/tank/viscosity.json", "old")
    assert "built-in data would replace" in tank.refusal("study=tank")
    tank.run("source=tank,dt=3"), tank.run("source=tank,dt=4")
    assert not viscosity.exists()
    kept = path.parent.glob("superseded/toy.json*")
    assert {json.loads(file.read_text())["dt"] for file in kept} == {2, 3}


def test_which_results_make_way():
    images, vectors = Origin("images"), Origin("vectors")
    ledger = Ledger(
        {
            "velocity": images,
            "viscosity": Origin("images", made_from=("velocity", "verdict")),
            "verdict": Origin("images", made_from=("velocity", "viscosity")),
            "model": Origin("sweep", measurement=False),
            "answers": Origin("asked", made_from=("model",), measurement=False),
        }
    )

    def gone(name, origin, read=()):
        return set(displaced(ledger, {name: origin}, read))

    assert gone("viscosity", images) == {"viscosity", "verdict"}  # From the beads, say.
    assert gone("pressure", vectors) == {"velocity", "viscosity", "verdict"}
    assert gone("pressure", images, ["velocity"]) == set()
    assert gone("model", ledger.origins["model"]) == {"model", "answers"}
    assert gone("answers", Origin("more", measurement=False), ["model"]) == {"answers"}

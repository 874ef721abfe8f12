"""Settings reach a node as they were meant, or stop the run with a message that names them."""

import pytest

from flowfit.project.config.given import read_parameters, split_params
from flowfit.project.config.validation import GROUPS, validate


def test_the_order_is_base_env_local_params(toy):
    toy.write("conf/mine/parameters.yml", "dt: 1\npiv: {passes: [64, 32]}")
    toy.run("", "--env=mine")
    assert toy.answer()["dt"] == 1
    toy.write("conf/local/parameters.yml", "dt: 2 ms\npiv:\n")
    toy.run("", "--env=mine")
    assert toy.answer()["dt"] == pytest.approx(0.002)
    toy.run("dt=3e-3", "--env=mine")
    assert (toy.answer()["dt"], toy.answer()["passes"]) == (0.003, [64, 32])


@pytest.mark.parametrize("passes", ["96 48", "[96,48]", "96, 48", "'96 48'"])
def test_a_list_can_be_typed_in_the_usual_ways(toy, passes):
    toy.run(f"piv.passes={passes},dt=5 ms")
    assert toy.answer()["passes"] == [96, 48]


def test_a_local_file_keeps_names_as_typed_and_takes_dotted_keys(toy):
    toy.write("conf/local/parameters.yml", "\ufeffstudy: 007\r\npiv.passes: 32\r\ndt: 1e-3\r\n")
    toy.run()
    assert (toy.answer("007")["passes"], toy.answer("007")["dt"]) == ([32], 0.001)


def test_a_file_is_read_as_the_command_line_is(toy):
    toy.write("conf/local/parameters.yml", "study: 2024-13-45\npiv:\n  passes: [064, 032]")
    toy.run()
    assert toy.answer("2024-13-45")["passes"] == [64, 32]


@pytest.mark.parametrize("name", ["run #2/a, b", "${x}", "yes", "1.10"])
def test_a_path_stays_as_typed(toy, name):
    folder = toy.write(f"{name}/frame.tif").parent
    toy.run(f"source={name}/*.tif,study=007")
    assert toy.answer("007")["source"] == str(folder / "*.tif")


def test_a_file_may_merge_anchors_and_spell_null_as_yaml_does(tmp_path):
    path = tmp_path / "parameters.yml"
    path.write_text("pinn: &few {steps: 50, batch: 8}\nfluidgan: {batch: 4, <<: *few}\ndt: NULL")
    settings = read_parameters(path)
    assert (settings["fluidgan"], settings["dt"]) == ({"steps": "50", "batch": "4"}, None)


def test_params_may_be_given_twice():
    assert split_params(("a=1, b=x,y", "c=2,")) == {"a": "1", "b": "x,y", "c": "2"}


def test_a_study_may_be_named_after_a_parameter():
    assert split_params(("study=Re=100",)) == {"study": "Re=100"}
    assert split_params(("study='run Re=100'",)) == {"study": "run Re=100"}


def test_a_quoted_path_stays_whole(toy):
    toy.write("Re=100,Pr=7/a.tif")
    assert "quote that" in toy.refusal("source=Re=100,Pr=7")
    toy.run("source='Re=100,Pr=7',dt=1")
    assert toy.answer("Re=100,Pr=7")["dt"] == 1
    assert split_params(("a=it's,b='x',c=\"y,d=1\"",)) == {"a": "it's", "b": "x", "c": "y,d=1"}


def test_a_config_file_gives_params(toy, run_in):
    toy.write("run.yml", "run:\n  pipeline: piv\n  params:\n    dt: 4 ms\n")
    run_in(toy.folder, "--config=run.yml")
    assert toy.answer()["dt"] == pytest.approx(0.004)


@pytest.mark.parametrize(
    ("params", "words"),
    [
        ("sorce=tank", "Did you mean source?"),
        ("piv.pases=32", "Did you mean piv.passes?"),
        ("pvi.passes=32", "Did you mean piv.passes?"),
        ("passes=32", "Did you mean piv.passes?"),
        ("pinn.no_such=1", "no setting pinn.no_such"),
        ("units.lenght=mm", "Did you mean units.length?"),
        ("piv.dt=1", "Did you mean dt?"),
        ("piv.max_pair=1", "Did you mean piv.max_pairs?"),
        ("source=,study=tank", "no value for source"),
        ("source='',study=tank", "no value for source"),
        ("study=tank density=1000", "comma between settings"),
        ("seed=-1", "seed=-1 is out of range"),
        ("pipeline=piv", "--pipeline="),
        ("piv=3", "piv is a group"),
        ("dt=5 kg", "dt=5 kg"),
        ("dt=0,5 ms", "decimal point"),
        ("dt=-1", "dt=-1"),
        ("dt=nan", "dt=nan"),
        ("dt=true", "dt=true"),
        ("dt=1,dt=2", "dt twice"),
        ("dt", "key=value"),
        ("seed=1.5", "seed=1.5"),
        ("planar=maybe", "planar=maybe"),
        ("piv.passes=big", "piv.passes=big"),
        ("sequencing=pair", "sequencing=pair"),
        ("executor=dask", "executor=dask"),
        ("source=nowhere", "nowhere"),
    ],
)
def test_a_mistake_is_named(toy, params, words):
    assert words in toy.refusal(params)
    assert toy.answer() is None


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--pipeline=piv_viscocity"], "Did you mean piv_viscosity?"),
        (["--pipelines=piv", "--env=thorogh"], "Did you mean thorough?"),
        (["--pipelines=piv", "--only-missing-outputs"], "--only-missing-outputs"),
        (["--pipeline=piv", "--params=dt=5", "ms"], "one pair of quotes"),
        (["--pipelines=piv", "--runner=ParallelRunner"], "--runner"),
        (["--pipeline=piv", "--to-nodes=corelate"], "nodes named ['corelate']"),
        (["--pipeline=piv", "--runner=Sequental"], "no --runner=Sequental"),
        (["--pipeline=piv", "--from-nodes=toy.judge"], "which is not stored"),
        (["--pipeline=piv", "--tags=fast"], "contains no nodes"),
    ],
)
def test_a_mistaken_option_is_named(toy, run_in, arguments, words):
    outcome = run_in(toy.folder, *arguments, check=False)
    assert outcome.exit_code == 1
    assert words in outcome.output


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("source: *.tif", 'parameters.yml", line 1'),
        ("dt=5 ms", "parameters.yml holds no settings"),
        ("dt: 1\ndt: 2", "line 2, gives dt a second time"),
        ("piv:\n  clahe: true\npiv:\n  max_pairs: 3", "line 3, gives piv a second time"),
        ("piv: {<<: fine}", "<< takes a group's anchor"),
        ("dt: 1:30", "dt=1:30"),
        ("seed: 1:30", "seed=1:30"),
    ],
)
def test_a_mistake_in_the_local_file_is_named(toy, text, words):
    toy.write("conf/local/parameters.yml", text)
    assert words in toy.refusal()


def test_a_column_goes_by_its_name_or_its_number():
    given = {"setup": {"columns": {"u": "3", "v": "on", "w": "w [m/s]"}}} | dict.fromkeys(GROUPS)
    assert validate(given, ["setup"])["setup"].columns == {"u": 3, "v": "on", "w": "w [m/s]"}


def test_a_quantity_reaches_the_node_as_it_was_read(monkeypatch):
    measured = type("Measured", (float,), {})(0.005)
    monkeypatch.setattr("flowfit.project.config.validation.to_si", lambda *_: measured)
    given = {"setup": {"dt": "5 ms", "channel": {}}} | dict.fromkeys(GROUPS)
    assert validate(given, ["setup"])["setup"].dt is measured

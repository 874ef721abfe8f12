"""Folders of files: one flow in time, a sweep of cases, or neither."""

import flow_files as files
import numpy as np
import pytest
from flow_files import DENSITY, TIMES, U, V, X, Y, assert_flow, lines, read, write

from flowfit.fields.errors import FlowfitError
from flowfit.formats.listing import list_source
from flowfit.formats.sweeps.conditions import read_conditions
from flowfit.formats.sweeps.sweep import read_sweep


def test_listing(tmp_path, monkeypatch):
    folder = tmp_path / "tank é [2]"
    folder.mkdir()
    for name in ("f10.TIF", "f2.TIF", "._f2.TIF", "Thumbs.db", ".DS_Store", "README.md", "LICENSE"):
        (folder / name).touch()
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    for source in (folder, f"~/{folder.name}", folder / "f*", folder / "*.tif"):
        assert list_source(source) == (folder / "f2.TIF", folder / "f10.TIF")
    for source, message in (
        ("nothing", "does not exist"),
        ("*.png", "matches no"),
        ("", "folders"),
    ):
        with pytest.raises(FlowfitError, match=message):
            list_source(tmp_path / source)


def test_a_glob_takes_extensions_in_both_cases_at_once(tmp_path):
    paths = tuple(write(tmp_path / name, "") for name in ("f1.tif", "f2.TIF", "f3.tif"))
    assert list_source(tmp_path / "*.tif") == paths


def test_an_openfoam_case_is_one_source(tmp_path):
    case = files.openfoam(tmp_path)
    (case / "a.foam").touch()
    assert list_source(case) == list_source(case / "a.foam") == (case,)


@pytest.mark.parametrize(
    "numbers",
    [("8", "9", "10"), ("0.25", "0.5", "0.75"), ("96", "100", "104"), ("2.8", "2.9", "2.10")],
)
def test_a_series_is_in_the_order_of_its_numbers(numbers, tmp_path):
    for index, number in enumerate(numbers):
        files.table(tmp_path, f"flow_{number}.csv", t=index * 0.1)
    for stray in ("notes.txt", "mean.csv", "plot.png", "run.py"):
        write(tmp_path / stray, "not data")
    samples = read(tmp_path, density=DENSITY, field_interval=0.1)
    assert_flow(samples, 3 * X.size, pressure=True)
    assert "mean.csv" in samples.attrs["notes"]
    assert read(tmp_path, density=DENSITY)["t"].units == "field"
    consecutive = read(tmp_path, density=DENSITY, dt=0.1, sequencing="consecutive")
    assert consecutive["t"].max() == pytest.approx(0.2)


def test_times_come_from_the_files_unless_a_setting_overrules_them(tmp_path):
    for number, t in zip((1, 2, 7), TIMES, strict=True):
        files.dantec(tmp_path, name=f"Export.{number:06}.csv", t=t)
    assert_flow(read(tmp_path), 3 * np.sum(~files.REJECTED))
    overruled = read(tmp_path, field_interval=1)
    assert np.unique(overruled["t"]).tolist() == [1, 2, 3]
    assert "field_interval=1 s disagrees with the file's 0.25 s" in overruled.attrs["notes"]


@pytest.mark.parametrize("stamp", ["{step},{step}", "{step},0"])
def test_a_time_that_only_counts_is_unknown(stamp, tmp_path):
    for step in range(3):
        rows = (f"{stamp.format(step=step)},{row}" for row in lines(X, Y, U, V))
        write(tmp_path / f"slice_{step}.csv", "TimeStep,Time,x,y,u,v", *rows)
    assert read(tmp_path)["t"].units == "field"
    assert read(tmp_path, field_interval=0.25)["t"].max() == 0.5


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (("a1.csv", "a2.csv", "a4.csv"), r"gap between a2\.csv and a4\.csv"),
        (("coarse.csv", "fine.csv"), "2 sets of files"),
        (("r1_1.csv", "r1_2.csv", "r2_1.csv"), "one sequence"),
        (("a1.csv", "a2.csv", "cases.csv"), "different cases"),
    ],
)
def test_files_that_are_not_one_series(names, message, tmp_path):
    for name in names:
        files.table(tmp_path, name)
    with pytest.raises(FlowfitError, match=message):
        read(tmp_path, density=DENSITY)


def test_cases_are_not_merged_into_one_flow(tmp_path):
    for name in ("a1.csv", "a2.csv"):
        write(tmp_path / name, "x,y,u,v,t", *lines(X, Y, U, V, 3))
    with pytest.raises(FlowfitError, match="both hold t = 3"):
        read(tmp_path)
    with pytest.raises(FlowfitError, match=r"2 cases \(Re=1; Re=2\)"):
        read(files.comsol(tmp_path, cases=(", Re=1", ", Re=2")), density=DENSITY)


@pytest.mark.parametrize(
    "text",
    [
        ["file,speed [mm/s],wall_m", "001,1.5,2", "b c.csv,2.5,3"],
        [
            "Sweep of May",
            "Runs;2",
            "",
            "File ; speed (mm/s);wall_m;",
            "001;1,5;2;",
            "b c.csv;2,5;3;",
            ";;;",
        ],
        ["file\tspeed\twall_m", "\tmm/s\t-", "001\t1.5\t2", "b c.csv\t2.5\t3"],
        [",file,speed [mm/s],wall_m", "0,001,1.5,2", "1,b c.csv,2.5,3"],
    ],
)
def test_conditions(text, tmp_path):
    frame = read_conditions(write(tmp_path / "cases.csv", *text))
    assert frame.to_dict("list") == {
        "file": ["001", "b c.csv"],
        "speed": [1.5, 2.5],
        "wall_m": [2, 3],
    }
    assert frame.attrs["units"] == {"speed": "mm/s"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (["Re", "100"], {"Re": [100]}),
        (["lid speed", "0.5", "", "-1e-2"], {"lid speed": [0.5, -0.01]}),
        (["file,Re", "a.csv,100"], {"file": ["a.csv"], "Re": [100]}),
        (
            ["file,note,Re", "a,slow,1", "b,,2"],
            {"file": ["a", "b"], "note": ["slow", ""], "Re": [1, 2]},
        ),
        (["file,Re", "1,5", "b,6"], {"file": ["1", "b"], "Re": [5, 6]}),
    ],
)
def test_narrow_conditions(text, expected, tmp_path):
    assert read_conditions(write(tmp_path / "a.csv", *text)).to_dict("list") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (["a,b", "1,", "2,3"], "column b, row 1"),
        (["file,b", "x.csv,", "y.csv,3", "z.csv,4"], "column b, row 1"),
        (["a,b", "1,fast", "2,3"], "column b, row 1"),
        (["a,b", "1,2", "fast,slow", "2,3"], "column a, row 2"),
        (["a,b", "1,5 mm", "2,3 mm"], "5 mm"),
        (["a,Re", '1,"1,000"'], "decimals or thousands"),
        (["1,2", "3,4"], "no header"),
        (["a,a", "1,2"], "two columns"),
    ],
)
def test_conditions_are_never_guessed(text, message, tmp_path):
    with pytest.raises(FlowfitError, match=message):
        read_conditions(write(tmp_path / "a.csv", *text))


def sweep_folder(folder):
    header = (
        "nodenumber,x [mm],y [mm],z [mm],x-velocity,y-velocity,z-velocity,temperature [{}],c/c0"
    )
    for name, unit, heat in (("cold.csv", "K", 273.15), ("warm.csv", "°C", 10)):
        rows = lines(X * 0, X * 1e3, Y * 1e3, 0, files.spoiled(U, np.nan), V, 0, heat, X)
        write(folder / name, header.format(unit), *rows[::-1])
    write(folder / "cases.csv", "file,heat [W]", "cold.csv,1", "warm.csv,2")


@pytest.mark.parametrize("source", ["", "cases.csv"])
def test_a_folder_of_cases(source, tmp_path):
    sweep_folder(tmp_path)
    sweep = read_sweep(list_source(tmp_path / source))
    assert [case.parameters for case in sweep.cases] == [{"heat": 1}, {"heat": 2}]
    assert sweep.parameter_units == {"heat": "W"}
    warm = sweep.cases[1].data
    assert set(warm) == {"x", "y", "u", "v", "T", "c_c0"} and warm["T"].units == "K"
    np.testing.assert_allclose(warm["T"], 283.15)
    expected = [X.ravel(), files.spoiled(U, np.nan).ravel()]
    np.testing.assert_allclose([warm["x"], warm["u"]], np.fliplr(expected))  # The file's order.


def test_a_comsol_sweep(tmp_path):
    sweep = read_sweep([files.comsol(tmp_path, ",", cases=(", Re=1, A=5", ", Re=2, A=5"))])
    assert [case.parameters for case in sweep.cases] == [{"Re": 1, "A": 5}, {"Re": 2, "A": 5}]
    data = sweep.cases[1].data
    assert_flow(data.assign(p=data["p"] / DENSITY), 3 * X.size, pressure=True)


def test_a_parameter_has_one_unit_in_all_exports(tmp_path):
    for name, speed in (("a.txt", "5 mm/s"), ("b.txt", "0.01 m/s")):
        files.comsol(tmp_path, cases=[f", Uin={speed}"]).rename(tmp_path / name)
    sweep = read_sweep(list_source(tmp_path))
    assert [case.parameters["Uin"] for case in sweep.cases] == pytest.approx([5, 10])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("cases.csv", ["file,a", "cold.csv,1", "hot.csv,2"], r"lists hot\.csv"),
        ("cases.csv", ["file,a", "cold.csv,1", "cold.csv,2"], "twice"),
        ("cases.csv", ["name,a", "cold.csv,1"], "column named file"),
        ("warm.csv", ["x,y,u,v", *lines(X, Y, U, V)], "same quantities"),
        ("warm.csv", ["x,y,z,q", *lines(X, Y, X * Y, U)], "has x, y, z, q"),
    ],
)
def test_faults_in_a_sweep(name, text, message, tmp_path):
    sweep_folder(tmp_path)
    write(tmp_path / name, *text)
    with pytest.raises(FlowfitError, match=message):
        read_sweep(list_source(tmp_path))


def test_exports_without_parameters_ask_for_a_table_of_cases(tmp_path):
    with pytest.raises(FlowfitError, match=r"cases\.csv"):
        read_sweep([files.table(tmp_path)])

import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from flowfit.examples import gusty_cylinder
from flowfit.inference.pressure import windows
from flowfit.inference.pressure.measure import measure_pressure

PRESSURE = "--pipeline=pressure"


def results(outcome, study):
    reports = outcome.data / "08_reporting" / study
    field = xr.load_dataset(outcome.data / "07_model_output" / study / "pressure.nc")
    answer = json.loads((reports / "pressure.json").read_text())
    return answer, field, pd.read_csv(reports / "forces.csv")


@pytest.fixture(scope="module")
def demo(run_in, tmp_path_factory):
    return run_in(tmp_path_factory.mktemp("demo"), PRESSURE)


def test_the_built_in_flow_gives_its_pressure_and_force(demo):
    answer, field, forces = results(demo, "demo")
    assert answer["verdict"] == "recovered"
    assert field["p"].dims == field["p_uncertainty"].dims == field["u"].dims == ("t", "y", "x")
    assert gusty_cylinder.error(field, 0, from_images=False) < 0.03
    true = gusty_cylinder.DENSITY * np.array(
        [gusty_cylinder.FLOW.force(t) for t in forces["t [s]"]]
    )
    np.testing.assert_allclose(forces[["force_x [N/m]", "force_y [N/m]"]], true, atol=0.1)


def test_the_page_steps_through_time(demo, browser):
    page = browser.new_page()
    page.goto((demo.data / "08_reporting" / "demo" / "pressure.html").as_uri())
    page.locator(".player input[type=range]").fill("30")
    assert "t = 0.5 s" in page.locator(".player").inner_text()


def test_paraview_s_reader_finds_the_times(demo):
    reader = pytest.importorskip("vtkmodules.vtkIONetCDF").vtkNetCDFCFReader()
    reader.SetFileName(str(demo.data / "07_model_output" / "demo" / "pressure.nc"))
    reader.UpdateTimeStep(0.5)
    image = reader.GetOutput()
    assert image.GetDimensions() == (80, 64, 1)
    expected = results(demo, "demo")[1]["p"].sel(t=0.5, method="nearest")
    assert image.GetPointData().GetArray("p").GetValue(0) == pytest.approx(float(expected[0, 0]))


def test_images_give_a_pressure(flowfit):
    answer, field, _ = results(flowfit("--pipeline=piv_pressure"), "demo")
    assert (answer["verdict"], answer["method"]) == ("recovered", "instantaneous")
    assert gusty_cylinder.error(field, 0, from_images=True) < 0.1


def test_the_fluid_is_asked_for_before_the_source_is_read(flowfit, tmp_path):
    (tmp_path / "vectors.csv").write_text("not a table")
    outcome = flowfit(PRESSURE, f"--params=source={tmp_path / 'vectors.csv'}", check=False)
    assert outcome.exit_code == 1
    assert "needs assumed_viscosity and density" in " ".join(outcome.output.split())


def test_separate_profiles_are_withheld(flowfit, shared_data):
    source = shared_data / "pressure" / "nozzle_profiles.csv"
    outcome = flowfit(PRESSURE, f"--params=source={source},assumed_viscosity=3.3e-6,density=1056")
    answer, field, forces = results(outcome, "nozzle_profiles")
    assert answer["verdict"] == "withheld"
    assert field["p"].isnull().all()
    assert forces.empty


def test_a_large_result_is_the_same_on_disk(monkeypatch):
    vectors = gusty_cylinder.vectors(0, 5)
    in_memory = measure_pressure(vectors, 1e-6, 1000.0).field
    monkeypatch.setattr(windows, "LARGE", 0)
    xr.testing.assert_identical(measure_pressure(vectors, 1e-6, 1000.0).field, in_memory)

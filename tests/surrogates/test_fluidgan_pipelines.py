import json

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

from flowfit.examples.buoyant_sweep import write_buoyant_sweep


def summary(outcome, study, name="fluidgan"):
    return json.loads((outcome.data / "08_reporting" / study / f"{name}.json").read_text())


def prediction(outcome, study):
    return xr.load_dataset(outcome.data / "07_model_output" / study / "prediction.nc")


def test_the_built_in_cavity_is_learned_and_asked(flowfit, tmp_path):
    outcome = flowfit("--pipeline=fluidgan")
    results = summary(outcome, "demo")
    assert list(results["relative_l2"]) == list(results["mae"]) == ["u", "v", "p", "T"]
    assert results["continuity"]["truth"] > 0 and results["continuity"]["prediction"] > 0
    assert "data:image/gif" in (outcome.data / "08_reporting/demo/fluidgan.html").read_text("utf-8")
    assert prediction(flowfit("--pipeline=fluidgan_predict"), "demo")["T"].shape == (4, 16, 16)

    questions = tmp_path / "asked.csv"
    questions.write_text("Time [ms];Top speed [cm/s];left_temperature [K]\n500;150,5;283,15\n")
    ask = ("--pipeline=fluidgan_predict", f"--params=source={questions},model=demo")
    asked = prediction(flowfit(*ask), "asked").isel(sample=0)
    values = [asked[name].item() for name in ("t", "top_speed", "left_temperature")]
    assert values == pytest.approx([0.5, 1.505, 10])
    questions.write_text("t,top_speed\n1,3\n")
    refused = flowfit(*ask, check=False)
    assert refused.exit_code and "-2 to 2" in " ".join(refused.output.split())
    assert flowfit(ask[0], f"{ask[1]},fluidgan.extrapolate=true").exit_code == 0


def test_a_folder_of_exports_is_learned_and_its_template_answered(flowfit, tmp_path):
    folder = write_buoyant_sweep(tmp_path / "sweep", count=8, nodes=12)
    outcome = flowfit("--pipeline=fluidgan", f"--params=source={folder}")
    assert summary(outcome, "sweep")["cross_validated"]
    again = ("--from-nodes=evaluation.predict_unseen_cases", f"--params=source={folder}")
    first = summary(outcome, "sweep")
    assert summary(flowfit("--pipeline=fluidgan", *again), "sweep") == first
    template = outcome.data / "06_models/sweep/questions/template.csv"
    assert list(pd.read_csv(template)) == ["rayleigh", "prandtl"]
    asked = flowfit("--pipeline=fluidgan_predict", f"--params=source={template},model=sweep")
    heat = prediction(asked, "template")["T"]
    assert heat.attrs["units"] == "K"
    np.testing.assert_allclose(heat.isel(x=[0, -1]).mean(("sample", "y")), [300, 290], atol=0.5)


def test_hdf5_cases_are_learned_and_their_template_answered(flowfit, tmp_path):
    data = np.zeros((100, 6, 9, 2))
    data[:, :, 0, 0] = np.linspace(1, 2, 100)[:, None]
    data[..., 1] = data[:, :, :1, 0] * np.linspace(1, 0, 9)
    with h5py.File(tmp_path / "rod.h5", "w") as file:
        file.create_dataset("data", data=data).attrs["channels"] = ["c"]
    outcome = flowfit("--pipeline=fluidgan", f"--params=source={tmp_path / 'rod.h5'}")
    results = summary(outcome, "rod")
    assert results["test_cases"] == 20 and results["relative_l2"]["c"] < 0.01
    assert results["continuity"] == {"prediction": None, "truth": None}
    template = outcome.data / "06_models/rod/questions/template.h5"
    asked = flowfit("--pipeline=fluidgan_predict", f"--params=source={template},model=rod")
    assert prediction(asked, "template")["c"].shape == (3, 6, 9)


def test_the_studies_run(flowfit):
    results = summary(flowfit("--pipeline=fluidgan_studies"), "demo", "fluidgan_studies")
    assert [row["cases"] for row in results["amounts"]] == [6, 12]
    assert [row["weight"] for row in results["weights"]] == [0, 0.001]
    assert set(results["lead"]) == {"best", "worst"} and 0 < results["couplings"]["p"] < 2

"""The viscosity's pipelines, through the command."""

import json

import pandas as pd
import pytest
import xarray as xr

from flowfit.flows.exact import Kovasznay
from flowfit.flows.sampling import grid_points, sample_flow


def test_a_table_gives_the_files_that_users_were_promised(flowfit, tmp_path):
    table = sample_flow(Kovasznay(0.025), 0, grid_points(-0.5, 0.5, 24)).to_pandas()
    table.assign(p=1000 * table["p"]).to_csv(tmp_path / "grid wake.csv", index=False)
    settings = f"source={tmp_path / 'grid wake.csv'},study=wake,density=1 g/cm^3,pinn.steps=500"
    outcome = flowfit("--pipeline=viscosity", f"--params={settings}")
    answer = json.loads((outcome.data / "08_reporting/wake/viscosity.json").read_text("utf-8"))
    assert answer["verdict"] == "identified"
    assert answer["interval"][0] < 0.025 < answer["interval"][1]
    assert answer["dynamic_viscosity"] == pytest.approx(25, rel=0.02)
    assert f"{answer['kinematic_viscosity']:.3e} m²/s" in outcome.output
    flow = xr.load_dataset(outcome.data / "07_model_output/wake/flow.nc")
    units = {name: flow[name].attrs["units"] for name in flow}
    assert units == {"u": "m/s", "v": "m/s", "p": "Pa", "vorticity": "1/s"}

    again = flowfit(
        "--pipeline=viscosity", f"--params={settings}", "--from-nodes=inference.judge_viscosity"
    )
    assert "Training" not in again.output
    assert (
        json.loads((again.data / "08_reporting/wake/viscosity.json").read_text("utf-8")) == answer
    )


def test_the_studies_give_a_row_for_each_cell(flowfit):
    outcome = flowfit("--pipeline=viscosity_studies")
    table = pd.read_csv(outcome.data / "08_reporting/demo/viscosity_studies.csv")
    assert list(table["study"]) == ["slices", "noise", "points"]
    assert table["network_error"].notna().all()

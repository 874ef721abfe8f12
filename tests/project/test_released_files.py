"""What each release stored still opens, whole."""

import numpy as np
import pytest
import xarray as xr

import flowfit
from flowfit.datasets.netcdf import NetCDFDataset

QUESTIONS = {
    "cavity": {"top_speed": 1.0, "top_temperature": 20.0, "t": [2.0, 60.0]},
    "sweep": {"speed": 1.5, "heat": 1.5},
}


@pytest.fixture(params=["c108c83"])
def release(shared_data, request):
    return shared_data / "released" / request.param


@pytest.mark.parametrize("name", ["velocity.nc", "mean_flow.nc", "flow.nc"])
def test_a_field_opens_whole(release, name):
    field = NetCDFDataset(release / name).load()
    xr.testing.assert_identical(field, xr.load_dataset(release / name, decode_timedelta=False))
    assert field.u.attrs["units"] == "m/s"


def test_a_velocity_is_still_a_source(release):
    velocity = xr.load_dataset(release / "velocity.nc", decode_timedelta=False)
    samples = flowfit.read_samples([release / "velocity.nc"])
    np.testing.assert_allclose(np.unique(samples.t), velocity.t)
    assert np.isin(samples.u.astype(velocity.u.dtype), velocity.u).all()
    assert samples.u.size > 0.9 * velocity.u.count()
    mean = xr.load_dataset(release / "mean_flow.nc")
    xr.testing.assert_allclose(flowfit.mean_flow(velocity).u, mean.u)


@pytest.mark.parametrize("model", QUESTIONS)
def test_a_surrogate_gives_the_answer_that_it_gave(release, model, tmp_path):
    surrogate = flowfit.load_surrogate(release / model)
    flowfit.save_surrogate(surrogate, tmp_path / "again.safetensors")
    for loaded in (surrogate, flowfit.load_surrogate(tmp_path / "again.safetensors")):
        answer = loaded.predict(**QUESTIONS[model])
        for name, then in xr.load_dataset(release / model / "answer.nc").items():
            np.testing.assert_allclose(answer[name], then, atol=1e-4 * float(abs(then).max()))

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from flowfit.examples.cavity_cases import cavity_layout
from flowfit.fields.errors import FlowfitError
from flowfit.surrogates.evaluation.errors import squared_divergence
from flowfit.surrogates.model_file import load_surrogate, save_surrogate


@pytest.fixture(scope="module")
def surrogate(cavity_fit):
    return cavity_fit.surrogate


def test_the_reported_errors_are_those_of_the_predictions(cavity_fit, cavities):
    names = [parameter.name for parameter in cavities.test.layout.parameters]
    truth, predicted = [], []
    for case in cavities.test:
        answer = cavity_fit.surrogate.predict(
            dict(zip(names, case.conditions, strict=True)), t=case.times
        )
        predicted.append(answer[list("uvpT")].to_dataarray().values[..., 1:-1, 1:-1])
        truth.append(case.fields.swapaxes(0, 1)[..., 1:-1, 1:-1])
    truth, predicted = (np.concatenate(one, 1).reshape(4, -1) for one in (truth, predicted))
    error, accuracy = predicted - truth, cavity_fit.accuracy()
    relative = np.sqrt(np.square(error).mean(1)) / truth.std(1)
    assert list(accuracy["relative_l2"].values()) == pytest.approx(relative, rel=1e-3)
    assert list(accuracy["mae"].values()) == pytest.approx(np.abs(error).mean(1), rel=1e-3)
    assert accuracy["relative_l2"]["u"] < 0.7 * accuracy["baselines"]["mean_field"]["u"]


def test_the_continuity_residual_of_a_known_field():
    layout = cavity_layout()
    x, y = np.meshgrid(layout.x, layout.y)
    assert squared_divergence(np.array([[3 * x + y, -y + x, x, x]]), layout) == pytest.approx([4])


def test_a_saved_surrogate_gives_the_same_answer_in_the_order_asked(surrogate, tmp_path):
    save_surrogate(surrogate, tmp_path / "surrogate.safetensors")
    questions = pd.DataFrame({"t": [60, 0, 7.5], "top_speed": [2, -2, 0.3]})
    answer = load_surrogate(tmp_path).predict(questions)
    xr.testing.assert_identical(answer, surrogate.predict(questions))
    assert answer["u"].dims == ("sample", "y", "x")
    alone = surrogate.predict(t=7.5, top_speed=0.3, left_temperature=0)
    surrogate.predict(t=1, top_speed=1)["T"].attrs.clear()  # Answers share nothing.
    xr.testing.assert_allclose(alone, answer.isel(sample=[2]), atol=1e-4)
    assert alone["T"].units == "degC" and alone["top_speed"].units == "m/s"


def test_the_generators_mirror_image_is_exact(surrogate):
    conditions = np.array([[1, 0.2, 0.5, -2, 1, 2, 3, 4], [-1, -0.2, -2, 0.5, 1, 2, 4, 3]], float)
    one, other = surrogate.fluidgan(conditions, np.array([0.5, 0.5])).fields.reshape(2, 4, 16, 16)
    np.testing.assert_allclose(one, other[..., ::-1] * np.c_[[-1, 1, 1, 1]][..., None], atol=1e-4)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"top_speed": [1, 2.01], "t": 1}, r"Question 2 has top_speed = 2\.01.*-2 to 2 m/s"),
        ({"t": 61}, r"t = 61.*0 to 60"),
        ({"top_sped": 1, "t": 1}, "Did you mean top_speed"),
        ({"top_speed": 1}, "lack t"),
        ({"top_speed": [1, 1], "t": [1, 2, 3]}, "top_speed 2, t 3"),
        ({"top_speed": np.nan, "t": 1}, "no finite value for top_speed"),
        ({"top_speed": "fast", "t": 1}, "must be numbers"),
    ],
)
def test_a_wrong_question_is_named(surrogate, question, message):
    with pytest.raises(FlowfitError, match=message):
        surrogate.predict(question)


def test_extrapolation_can_be_asked_for(surrogate):
    assert np.isfinite(surrogate.predict(top_speed=2.5, t=70, extrapolate=True)["u"]).all()


def test_the_judges_map_turns_with_the_field(surrogate):
    fields = surrogate.predict(top_speed=1, left_speed=0.4, t=2)
    fields["T"][0, 3:6, 10:13] += 30
    mirrored = fields.assign_coords(x=1 - fields["x"]).assign(u=lambda turned: -turned["u"])
    verdict = surrogate.judge(fields, top_speed=1, left_speed=0.4, t=2)
    other = surrogate.judge(mirrored, top_speed=-1, right_speed=0.4, t=2)
    assert 0 < verdict["score"].item() < 1 and verdict["realism"].std() > 0
    np.testing.assert_allclose(verdict["realism"], other["realism"][..., ::-1], atol=1e-4)
    top_row_first = fields.isel(y=slice(None, None, -1))
    xr.testing.assert_identical(
        verdict, surrogate.judge(top_row_first, top_speed=1, left_speed=0.4, t=2)
    )
    with pytest.raises(FlowfitError, match="p has shape"):
        surrogate.judge(fields.drop_vars("p"), t=2)


@pytest.mark.parametrize("content", [b"", b"not a model at all", None])
def test_a_damaged_model_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "surrogate.safetensors").write_bytes(content)
    with pytest.raises(FlowfitError, match="cannot be read as a surrogate"):
        load_surrogate(tmp_path)


@pytest.mark.parametrize(
    ("name", "question"),
    [
        ("cavity", {"top_speed": 1.0, "top_temperature": 20.0, "t": [2.0, 60.0]}),
        ("sweep", {"speed": 1.5, "heat": 1.5}),
    ],
)
def test_a_released_model_gives_its_stored_answer(shared_data, tmp_path, name, question):
    folder = shared_data / "released" / "c108c83" / name
    save_surrogate(load_surrogate(folder), tmp_path / "surrogate.safetensors")
    for stored in (folder, tmp_path):
        answer = load_surrogate(stored).predict(question)
        xr.testing.assert_allclose(answer, xr.load_dataset(folder / "answer.nc"), atol=1e-4)

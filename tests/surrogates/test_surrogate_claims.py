"""The error that is reported must hold for the questions that are answered."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.reports.surrogate.accuracy import answer_sentence, percent
from flowfit.surrogates.cases.frames import shared_frames
from flowfit.surrogates.cases.splits import folds, split_cases
from flowfit.surrogates.cells.sweeps import cases_from_sweep
from flowfit.surrogates.fit import fit_surrogate
from flowfit.surrogates.model_file import load_surrogate, save_surrogate

X, Y = np.meshgrid(np.linspace(0, 2, 11), np.linspace(0, 1, 5))


@pytest.fixture
def brief(tiny):
    return replace(tiny, steps=6)


def export(**columns):
    columns = dict(
        zip(["x", "y", *columns], np.broadcast_arrays(X, Y, *columns.values()), strict=True)
    )
    return xr.Dataset({name: ("point", values.ravel()) for name, values in columns.items()})


def relative(predicted, truth):
    predicted, truth = np.asarray(predicted), np.asarray(truth)
    return np.sqrt(np.square(predicted - truth).mean()) / truth.std()


def plume(place, power, slope=0):
    return power * np.exp(-((X - place) ** 2) / 0.15) * np.sin(np.pi * Y) + slope * X * Y


def all_combinations(*counts):
    table = np.array(list(product(*(np.linspace(0.4, 1.6, count) for count in counts))))
    exports = [export(T=plume(*row)) for row in table]
    return cases_from_sweep(exports, dict(zip("abc", table.T, strict=False)))


def conditions(cases):
    return np.array([case.conditions for case in cases])


@pytest.mark.parametrize("counts", [(3, 3, 3), (4, 5, 3)])
def test_a_sweep_over_all_combinations_is_no_worse_between_them_than_it_claims(brief, counts):
    fit = fit_surrogate(all_combinations(*counts), brief)
    asked = np.random.default_rng(0).uniform(0.4, 1.6, (40, 3))
    answer = fit.surrogate.predict(dict(zip("abc", asked.T, strict=True)))
    error = relative(answer["T"], [plume(*row) for row in asked])
    assert error < 1.5 * fit.accuracy()["relative_l2"]["T"] < 15 * error


@pytest.mark.parametrize("counts", [(3, 3), (8, 2), (5, 5, 5), (8, 8, 8)])
def test_each_test_case_of_such_a_sweep_has_a_value_that_training_lacks(brief, counts):
    split = split_cases(all_combinations(*counts), brief)
    parts = folds(split.training)
    assert split.test is None and len(parts) > 1
    tested = np.concatenate([test.indices for _, test in parts])
    assert len(set(tested)) == len(tested)
    for training, test in parts:
        assert 2 * len(training) >= len(split.training)
        known = (conditions(test)[:, None] == conditions(training)).any(axis=1)
        assert not known.all(axis=1).any()


@pytest.mark.parametrize("counts", [(3, 3), (4, 3)])
def test_a_field_that_is_linear_in_one_parameter_and_ignores_another_is_exact(brief, counts):
    """As a forced flow's velocity ignores the heat load."""
    table = np.array(list(product(*(np.linspace(1, 2, count) for count in counts))))
    exports = [export(u=speed * Y) for speed, _ in table]
    cases = cases_from_sweep(exports, dict(zip(["speed", "heat"], table.T, strict=True)))
    speeds = np.linspace(1, 2, 21)
    interpolation = fit_surrogate(cases, brief).surrogate
    answer = interpolation.predict(speed=speeds, heat=1.3)
    assert relative(answer["u"], speeds[:, None, None] * Y) < 1e-4


def test_a_front_that_moves_its_width_from_case_to_case_is_not_smoothed_away(brief):
    places = np.linspace(0.4, 1.6, 8)
    fronts = np.tanh((X - places[:, None, None]) / 0.12 + Y)
    cases = cases_from_sweep([export(T=front) for front in fronts], {"place": places})
    interpolation = fit_surrogate(cases, brief).surrogate
    assert relative(interpolation.predict(place=places)["T"], fronts) < 0.01


def test_nothing_is_answered_between_the_only_two_values(brief):
    fit = fit_surrogate(all_combinations(3, 2, 1), brief)
    assert fit.accuracy()["cross_validated"]
    assert fit.surrogate.predict(a=0.7, b=[0.4, 1.6])["c"].values.tolist() == [0.4, 0.4]
    with pytest.raises(FlowfitError, match=r"b = 1, but the cases have only 0\.4 and 1\.6"):
        fit.surrogate.predict(a=0.7, b=1)


@pytest.mark.parametrize("pairs", [8, 100])
def test_mirror_images_stay_on_one_side_of_a_split(brief, pairs):
    speeds = np.outer(np.linspace(1, 2, pairs), [1, -1]).ravel()
    settings = replace(brief, imposed={"lid": "u top"}, symmetries=("mirror_x",))
    cases = cases_from_sweep([export(u=lid * Y) for lid in speeds], {"lid": speeds}, settings)
    split = split_cases(cases, settings)
    for training, test in [(split.training, split.test)] if split.test else folds(split.training):
        assert not np.isin(np.abs(conditions(test)), np.abs(conditions(training))).any()


def videos(history, times_of, count=8):
    powers = np.linspace(1, 2, count)
    frames = [(power, times_of(power)[:, None, None]) for power in powers]
    exports = [export(t=t, T=plume(1, power) * history(t)) for power, t in frames]
    return cases_from_sweep(exports, {"power": powers})


@pytest.mark.parametrize(
    ("history", "times", "most"),
    [
        (lambda t: np.exp(-t / 3), np.linspace(0, 4, 9), 0.001),
        (lambda t: 1 - np.exp(-t), np.array([0, 0.01, 0.1, 0.3, 1, 2, 4]), 0.02),
        (lambda t: 1 - np.exp(-t / 0.1), np.linspace(0, 4, 9), 0.2),
    ],
    ids=["smooth", "uneven", "jump"],
)
def test_the_error_between_frames_is_stated(brief, tmp_path, history, times, most):
    fit = fit_surrogate(videos(history, lambda _: times), brief)
    save_surrogate(fit.surrogate, tmp_path / "surrogate.safetensors")
    asked, claimed = np.linspace(0, 4, 81), fit.accuracy()
    answer = load_surrogate(tmp_path).predict(power=1.5, t=asked)
    error = relative(answer["T"], plume(1, 1.5) * history(asked[:, None, None]))
    assert error < min(most, 1.5 * claimed["between_frames"]["T"])
    assert f"{percent(claimed['between_frames']['T'])} in T between" in answer_sentence(claimed)


def test_frames_are_shared_despite_jitter_and_an_early_end():
    times = np.arange(6.0)
    assert shared_frames([times, times + 0.02, times[:3]]) == tuple(times)
    assert shared_frames([times, times + 0.4]) == shared_frames([times, times + 1]) == ()


def test_a_case_that_ends_early_has_no_say_in_later_times(brief):
    fit = fit_surrogate(videos(np.cos, lambda power: np.arange(0, 4 * power, 0.5), 12), brief)
    for power, t in ((1.6, 5.5), (1.87, 6.5)):
        answer = fit.surrogate.predict(power=power, t=t)
        assert relative(answer["T"], [plume(1, power) * np.cos(t)]) < 1e-4
    assert not fit.accuracy()["bad_runs"]
    with pytest.raises(FlowfitError, match="nearest training case does not reach"):
        fit.surrogate.predict(power=1, t=7)


def test_percentages_are_plain():
    shown = [percent(one) for one in (4e-16, 3.3e-5, 0.0996, 0.123, 0.9996, 1.234)]
    assert shown == ["0%", "0.0033%", "10%", "12%", "100%", "123%"]

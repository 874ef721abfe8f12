from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.surrogates.cases.splits import folds, split_cases
from flowfit.surrogates.cells.sweeps import cases_from_sweep
from flowfit.surrogates.fit import fit_surrogate

X, Y = np.meshgrid(np.linspace(0, 2, 21), np.linspace(0, 1, 11))


def scattered(seed, radius=0.2, centre=0.7):
    """A jittered mesh with points on its walls and around a round hole."""
    x, y = np.meshgrid(np.linspace(0, 2, 61), np.linspace(0, 1, 31))
    jitter = np.random.default_rng(seed).uniform(-0.011, 0.011, (2, 29, 59))
    x[1:-1, 1:-1] += jitter[0]
    y[1:-1, 1:-1] += jitter[1]
    outside = np.hypot(x - centre, y - 0.5) > radius + 0.015
    ring = radius * np.exp(1j * (np.linspace(0, 2 * np.pi, 40, endpoint=False) + seed))
    return np.r_[x[outside], centre + ring.real], np.r_[y[outside], 0.5 + ring.imag]


def sweep(plate, count=20, loads=None, decays=None):
    random = np.random.default_rng(0)
    loads = random.uniform(10, 30, count) if loads is None else loads
    decays = random.uniform(0.5, 2, count) if decays is None else decays
    exports = [plate(X, Y, *pair) for pair in zip(loads, decays, strict=True)]
    return exports, {"load": loads, "decay": decays}


def resample(exports, fields):
    exports = [export[["x", "y", *fields]] for export in exports.values()]
    cases = cases_from_sweep(exports, {"number": range(len(exports))})
    grid = {name: getattr(cases.layout, name) for name in ("x", "y", "defined")}
    return SimpleNamespace(**grid, frames=[case.fields for case in cases], errors=cases.resampling)


def test_an_even_grid_is_kept_as_it_is(plate):
    export = plate(X, Y, 10, 1)
    grid = resample({"a": export}, ["T"])
    np.testing.assert_allclose(grid.frames[0].ravel(), export["T"], rtol=1e-12)
    assert grid.errors["T"] < 1e-9


def test_remeshed_cases_share_one_masked_hole(plate):
    grid = resample({str(seed): plate(*scattered(seed), 10, 1) for seed in range(3)}, ["T"])
    x, y = np.meshgrid(grid.x, grid.y)
    distance = np.hypot(x - 0.7, y - 0.5)
    assert not grid.defined[0, distance < 0.18].any() and grid.defined[0, distance > 0.201].all()
    error = grid.frames[0].ravel() - plate(x, y, 10, 1)["T"].values
    assert np.nanmax(np.abs(error)) < 0.06 and len(grid.x) > 1.5 * len(grid.y)
    assert 0 < grid.errors["T"] < 0.01


@pytest.mark.parametrize("kind", ["random", "graded", "staggered"])
def test_a_mesh_without_holes_gets_no_mask(plate, kind):
    x, y = np.random.default_rng(0).random((2, 3000))
    if kind == "graded":  # Flat cells on a wall, skewed so that they are no lattice.
        x, y = np.meshgrid(np.linspace(0, 1, 30), np.linspace(0, 1, 60) ** 3)
        x = x + 0.05 * np.sin(np.pi * x) * np.sin(np.pi * y**0.5)
    if kind == "staggered":
        x, y = np.meshgrid(np.linspace(0, 1, 41), np.linspace(0, 1, 41))
        x, y = x.ravel()[::2], y.ravel()[::2]
    assert resample({"a": plate(x, y, 10, 1)}, ["T"]).defined.all()


def test_a_constant_column_of_remeshed_cases_stays_constant(plate):
    exports = {str(seed): plate(*scattered(seed), 10, 1) for seed in range(2)}
    exports = {name: one.assign(density=0 * one["T"] + 998.2) for name, one in exports.items()}
    grid = resample(exports, ["density"])
    assert grid.errors == {"density": 0}
    assert all((frames[:, grid.defined] == 998.2).all() for frames in grid.frames)


def test_missing_rows_and_nan_are_the_same_solid(plate):
    solid = ((np.abs(X - 1) < 0.25) & (Y < 0.35)).ravel()
    export = plate(X, Y, 10, 1)
    exports = {"a": export.isel(point=~solid), "b": export.assign(T=export["T"].where(~solid))}
    assert np.array_equal(resample(exports, ["T"]).defined.ravel(), ~solid)


def test_comsols_unstructured_mesh_shows_its_two_discs(shared_data):
    table = np.loadtxt(
        shared_data / "cfd/comsol_unstructured/ns2d.dat", comments="%", encoding="utf-8"
    )
    export = xr.Dataset({name: ("point", table[:, k]) for k, name in enumerate("xyu")})
    grid = resample({"a": export}, ["u"])
    x, y = np.meshgrid(grid.x, grid.y)
    clearance = np.minimum(np.hypot(x - 6, y - 6) - 1, np.hypot(x - 2, y - 1) - 0.5)
    assert grid.defined[0, clearance > 0.01].all() and not grid.defined[0, clearance < -0.05].any()


@pytest.mark.parametrize("other", [scattered(1, centre=1.2), scattered(1, 0.32)])
def test_another_shape_is_told_from_another_mesh(plate, other):
    exports = [plate(*points, 10, 1) for points in (scattered(0), scattered(2), other)]
    assert cases_from_sweep(exports[:2], {"k": [1, 2]}).placement.fixed
    assert cases_from_sweep(exports, {"k": [1, 2, 3]}).placement.morph


def test_another_number_of_bodies_is_refused(plate):
    with pytest.raises(FlowfitError, match="case 2 has 0 holes or bodies, and others have 1"):
        cases_from_sweep([plate(*scattered(0), 10, 1), plate(X, Y, 10, 1)], {"k": [1, 2]})


def test_faults_of_a_sweep_are_named(plate, tiny):
    exports, parameters = sweep(plate, 6)
    with pytest.raises(FlowfitError, match="case 1 and case 2 have the same load"):
        cases_from_sweep(exports, {"load": [1, 1, 2, 3, 4, 5]})
    with pytest.raises(FlowfitError, match="imposed names heat"):
        cases_from_sweep(exports, parameters, replace(tiny, imposed={"heat": "T left"}))
    with pytest.raises(FlowfitError, match="at least 6"):
        fit_surrogate(cases_from_sweep(exports, parameters).take(slice(5)), tiny)
    with pytest.raises(FlowfitError, match="square grid"):
        fit_surrogate(
            cases_from_sweep(exports, parameters), replace(tiny, symmetries=("diagonal",))
        )


def test_no_case_is_on_both_sides_of_a_split(plate, tiny):
    cases = cases_from_sweep(*sweep(plate, 100))
    split = split_cases(cases, tiny)
    parts = [split.training.indices, split.validation.indices, split.test.indices]
    assert sorted(np.concatenate(parts)) == list(range(100)) and len(parts[2]) == 20
    few = split_cases(cases.take(slice(40)), tiny).training
    assert sorted(np.concatenate([test.indices for _, test in folds(few)])) == list(range(40))
    assert not any(np.isin(test.indices, training.indices).any() for training, test in folds(few))


def test_a_small_sweep_is_as_good_as_it_claims_despite_its_offset(plate, tiny):
    fit = fit_surrogate(cases_from_sweep(*sweep(plate)), replace(tiny, steps=6))
    claimed = fit.accuracy()
    assert claimed["cross_validated"] and claimed["test_cases"] == 20
    asked = {"load": [14.0, 21.0, 26.0], "decay": [1.7, 0.8, 1.2]}
    truth = np.array([plate(X, Y, *pair)["T"].values for pair in zip(*asked.values(), strict=True)])
    error = fit.surrogate.predict(asked)["T"].values.reshape(3, -1) - truth
    assert np.sqrt(np.square(error).mean()) / truth.std() < 2 * claimed["relative_l2"]["T"] < 0.03


def test_a_field_that_spans_decades_is_right_in_the_smallest_case(plate, tiny):
    cases = cases_from_sweep(*sweep(plate, loads=np.geomspace(1e-2, 1e2, 20)))
    answer = fit_surrogate(cases, replace(tiny, steps=6)).surrogate.predict(load=0.013, decay=1.1)
    np.testing.assert_allclose(answer["q"].values.ravel(), plate(X, Y, 0.013, 1.1)["q"], rtol=0.02)


def test_a_range_over_many_decades_keeps_its_low_end(plate, tiny):
    cases = cases_from_sweep(*sweep(plate, loads=np.geomspace(1e-9, 1, 20)))
    surrogate = fit_surrogate(cases, replace(tiny, steps=6)).surrogate
    with pytest.raises(FlowfitError, match="load = 2e-10"):
        surrogate.predict(load=2e-10, decay=1.1)


def test_a_combination_that_no_case_comes_near_is_refused(plate, tiny):
    line, short = np.linspace(1, 2, 12), replace(tiny, steps=6)
    together = sweep(plate, loads=10 * line, decays=line)
    one_at_a_time = sweep(
        plate, loads=np.r_[10 * line, [10] * 11], decays=np.r_[[1] * 12, line[1:]]
    )
    for parts, question in ((together, (12, 1.8)), (one_at_a_time, (19, 1.9))):
        surrogate = fit_surrogate(cases_from_sweep(*parts), short).surrogate
        with pytest.raises(FlowfitError, match="outside the range"):
            surrogate.predict(load=question[0], decay=question[1])


def test_a_sweep_over_time_is_asked_with_a_time(plate, tiny):
    def video(load, times):
        frames = [
            plate(X, Y, load * (1 - np.exp(-t)), 1).assign(t=("point", [t] * X.size)) for t in times
        ]
        return xr.concat(frames, "point")

    loads = np.linspace(10, 20, 8)
    exports = [video(load, np.linspace(0, 2, 9 + k % 2)) for k, load in enumerate(loads)]
    answer = fit_surrogate(cases_from_sweep(exports, {"load": loads}), tiny).surrogate.predict(
        load=15, t=1
    )
    np.testing.assert_allclose(answer["T"].values.ravel(), video(15, [1.0])["T"], atol=0.2)


def test_exports_listed_with_their_times_are_joined_into_cases(plate):
    loads, times = np.repeat([10.0, 20.0], 3), np.tile([300.0, 100.0, 200.0], 2)
    exports = [plate(X, Y, load * time, 1) for load, time in zip(loads, times, strict=True)]
    cases = cases_from_sweep(
        exports, {"load": loads, "Flow time": times}, units={"Flow time": "ms"}
    )
    assert len(cases) == 2 and not cases.layout.steady
    assert cases.read(1).times == pytest.approx([0.1, 0.2, 0.3])
    assert cases.read(1).fields[:, 1, 0, 0] == pytest.approx([2000, 4000, 6000])

"""Friction, shear thinning and a rig's faults are measured or refused, and never pass for ν."""

from functools import partial

import numpy as np
import pytest
from scipy.ndimage import uniform_filter

from benchmarks.fluids import VISCOSITY, carreau, record
from flowfit.fields.results import Verdict
from flowfit.fields.velocity import UNKNOWN_TIME
from flowfit.flows.exact import Kovasznay, TaylorGreen
from flowfit.flows.sampling import grid_points, sample_flow
from flowfit.formats.samples import read_samples
from flowfit.formats.settings import ReadSettings
from flowfit.inference.viscosity.measure import measure_viscosity
from flowfit.pinn import pieces
from flowfit.pinn.problem import pose
from flowfit.pinn.settings import PinnSettings
from flowfit.pinn.weak_form import adjoint
from flowfit.reports.viscosity.answer import answer_sentence

SMALL = {"side": 40, "fields": 12, "duration": 1.5, "noise": 0.005, "wavenumber": 1.5}

# Networks that are trained so briefly lose to the splines, which then answer on any processor.
measure = partial(measure_viscosity, settings=PinnSettings(steps=20))


@pytest.fixture(autouse=True)
def coarse_lattice(monkeypatch):
    monkeypatch.setattr(adjoint, "CELLS", {2: 500})


@pytest.fixture(scope="module")
def newtonian():
    return record(1, **SMALL)


def test_friction_is_found_and_does_not_bias_the_viscosity():
    samples = record(2, friction=0.03, **SMALL)
    answer = measure(samples).viscosity
    assert answer.kinematic_viscosity == pytest.approx(VISCOSITY, rel=0.02)
    assert answer.friction == pytest.approx(0.03, rel=0.05)
    assert answer.friction_interval[0] < 0.03 < answer.friction_interval[1]
    given = measure(samples, friction=0.03).viscosity
    assert given.kinematic_viscosity == pytest.approx(VISCOSITY, rel=0.01)
    assert given.friction is None and given.sensitivity["friction"] < -0.1


def test_one_vortex_mode_cannot_tell_friction_from_viscosity():
    grid, times = grid_points(0, 5, 24), np.linspace(0, 2, 10)
    samples = sample_flow(TaylorGreen(0.05), times, grid, 0.01).drop_vars("p")
    answer = measure(samples).viscosity
    assert answer.verdict is Verdict.NOT_IDENTIFIABLE and "friction=0" in answer.reason
    declared = measure(samples, friction=0.0).viscosity
    assert declared.kinematic_viscosity == pytest.approx(0.05, rel=0.02)


def test_a_thinning_fluid_gets_its_curve_and_no_single_number():
    answer = measure(record(3, thinning=carreau(0.7), **SMALL), density=1000.0).viscosity
    assert answer.verdict is Verdict.NON_NEWTONIAN
    assert answer.kinematic_viscosity is answer.dynamic_viscosity is answer.friction is None
    curve = answer.flow_curve
    truth = VISCOSITY * carreau(0.7)(np.array(curve["shear_rate"]))
    assert curve["kinematic_viscosity"][4:] == pytest.approx(truth[4:], rel=0.03)
    assert np.mean((curve["low"] < truth) & (truth < curve["high"])) > 0.8
    assert abs(curve["carreau"]["index"] - 0.7) < curve["carreau"]["index_margin"] < 0.25


def test_a_newtonian_fluid_is_called_one_unless_its_solver_says_otherwise(newtonian):
    answer = measure(newtonian.assign_attrs(assumed="SI was assumed.")).viscosity
    assert answer.friction is answer.flow_curve is None
    assert answer.interval[0] < VISCOSITY < answer.interval[1]
    assert answer_sentence(answer).endswith("SI was assumed.")
    assert "SI was assumed." in answer.assumptions
    marked = measure(newtonian.assign_attrs(varying_viscosity=1)).viscosity
    assert marked.verdict is Verdict.POOR_FIT


@pytest.mark.parametrize("missing", [0, 0.05])
def test_noise_that_overlapping_windows_share_is_no_departure(missing):
    samples = record(5, noise=0.02, side=48, fields=14, window=3, wavenumber=1.5)
    kept = np.random.default_rng(0).random(samples.sizes["point"]) >= missing
    answer = measure(samples.isel(point=kept), friction=0.0).viscosity
    assert answer.kinematic_viscosity == pytest.approx(VISCOSITY, rel=0.04)
    assert answer.interval[1] < 1.1 * answer.interval[0]
    assert answer.parts["departures from the equation"] < answer.parts["noise in the data"]


@pytest.mark.parametrize(("noise", "duration"), [(0.0, 1.5), (0.0, 6.0), (0.02, 1.5)])
def test_independent_noise_and_a_fast_flow_get_no_twin(noise, duration):
    samples = record(5, noise=noise, side=24, fields=10, duration=duration, wavenumber=1.5)
    assert not pose(samples, PinnSettings(), 0).twinned


def test_shared_noise_is_no_departure_in_the_mean_of_a_steady_flow():
    samples = sample_flow(Kovasznay(0.025), np.arange(6), grid_points(-0.5, 0.5, 40)).drop_vars("p")
    samples["t"].attrs["units"] = UNKNOWN_TIME
    white = np.random.default_rng(0).normal(size=(2, 6, 40, 40))
    for name, noise in zip("uv", uniform_filter(white, (1, 1, 2, 2)), strict=True):
        samples[name] += 0.04 * noise.ravel()
    answer = measure(samples, friction=0.0).viscosity
    assert answer.interval[0] < 0.025 < answer.interval[1]
    assert answer.parts["departures from the equation"] < answer.parts["noise in the data"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"through_plane": 0.03}, "motion out of the plane"),
        ({"jitter": 0.04}, "timing jitter"),
        ({"stirring": 0.05}, "a force"),
    ],
)
def test_a_rigs_fault_is_named_first(fault, cause):
    answer = measure(record(4, **fault, **SMALL)).viscosity
    assert answer.interval is None
    assert f"in order: {cause}" in answer.reason or f"They also show {cause}" in answer.reason


def test_a_long_record_is_fitted_whole_and_its_pieces_check_each_other(monkeypatch):
    monkeypatch.setattr(pieces, "MOST_POINTS", {2: 12_000})
    grid, times = grid_points(0, 3, 24), np.linspace(0, 4, 32)
    samples = sample_flow(TaylorGreen(0.05), times, grid, 0.005)
    found = measure(samples)
    assert sum(len(piece.problem.points) for piece in found.fit.pieces) == 32 * 24**2 > 12_000
    assert found.viscosity.kinematic_viscosity == pytest.approx(0.05, rel=0.01)
    assert found.flow["u"].values.ravel() == pytest.approx(samples["u"].values, abs=0.02)

    warmed = sample_flow(TaylorGreen(0.03), times, grid, 0.005)
    changed = measure(samples.where(samples["t"] < 2, warmed)).viscosity
    assert changed.interval is None or changed.interval[0] < 0.035 < 0.045 < changed.interval[1]


def test_a_dense_record_is_cut_until_its_pieces_are_shorter_in_time_than_in_space():
    samples = sample_flow(TaylorGreen(0.001), np.linspace(0, 15, 150), grid_points(0, 3, 48), 0.005)
    problems = list(pieces.cut(samples, PinnSettings(), 0))
    assert [problem.half_sides.argmax() > 0 for problem in problems] == [True] * 4


@pytest.mark.parametrize(("length", "speed"), [("px", "px/frame"), ("m", "m/s")])
def test_a_calibration_counts_only_where_it_scaled_the_file(tmp_path, length, speed):
    table = sample_flow(Kovasznay(0.025), 0, grid_points(-0.5, 0.5, 24)).to_pandas()[list("xyuv")]
    header = [f"x [{length}]", f"y [{length}]", f"u [{speed}]", f"v [{speed}]"]
    table.to_csv(tmp_path / "f.csv", header=header, index=False)
    samples = read_samples([tmp_path / "f.csv"], ReadSettings(pixel_size=1e-3, dt=0.1))
    sensitivity = measure(samples, friction=0.0).viscosity.sensitivity
    assert sensitivity.get("pixel_size") == (2 if length == "px" else None)

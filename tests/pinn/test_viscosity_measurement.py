"""Samples to a viscosity, a pressure, or a refusal, on small exact flows."""

import tarfile
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.no_answer import EXAMPLES
from flowfit.fields.errors import FlowfitError
from flowfit.fields.results import Verdict
from flowfit.fields.samples import make_samples
from flowfit.flows.exact import Kovasznay, Poiseuille, TaylorGreen
from flowfit.flows.sampling import grid_points, sample_flow
from flowfit.flows.turbulence import decaying_flow
from flowfit.formats.listing import list_source
from flowfit.formats.samples import read_samples
from flowfit.inference.viscosity.measure import measure_viscosity
from flowfit.pinn import ensemble, flow_field
from flowfit.pinn.settings import PinnSettings
from flowfit.pinn.weak_form import adjoint
from flowfit.runtime import checkpoint
from flowfit.runtime.context import Runtime

QUICK = PinnSettings(layers=2, width=24, steps=250, batch=64, learning_rate=0.03)
TRAINED = replace(QUICK, train="always")
WAKE, GRID = Kovasznay(0.025), grid_points(-0.5, 0.5, 32)


@pytest.fixture(autouse=True)
def coarse_grids(monkeypatch):
    monkeypatch.setattr(adjoint, "CELLS", {2: 200, 3: 100})
    monkeypatch.setattr(flow_field, "MOST_VALUES", 20_000)


def holds(answer, truth, tolerance):
    assert answer.verdict is Verdict.IDENTIFIED, answer.reason
    assert answer.kinematic_viscosity == pytest.approx(truth, rel=tolerance)
    assert answer.interval[0] < truth < answer.interval[1]


@pytest.mark.parametrize("settings", [QUICK, replace(TRAINED, steps=600)])
def test_velocity_alone_gives_the_viscosity_and_the_pressure(settings):
    samples = sample_flow(WAKE, 0, GRID).drop_vars("p")
    found = measure_viscosity(samples, settings, density=2.0, friction=0.0)
    assert found.fit.by_networks == (settings.train == "always")
    holds(found.viscosity, WAKE.viscosity, 0.005)
    assert found.viscosity.dynamic_viscosity == 2 * found.viscosity.kinematic_viscosity
    pressure = found.flow["p"].squeeze()
    truth = 2 * WAKE.pressure(0, *np.meshgrid(pressure["x"], pressure["y"]))
    assert pressure.attrs["units"] == "Pa"
    assert (pressure - truth).std() < 0.05 * truth.std()
    u, _ = WAKE.velocity(0, *np.meshgrid(pressure["x"], pressure["y"]))
    assert (found.flow["u"].squeeze() - u).std() < 0.01 * u.std()


def test_units_rotation_a_pressure_offset_a_hole_and_bad_rows_change_nothing():
    grid = grid_points(-0.5, 0.5, 64)
    base = sample_flow(WAKE, 0, grid[:, np.hypot(*grid) > 0.12])
    base["u"][::150] += 1.5
    length, speed, turn = 2e-4, 0.3, np.exp(0.6j)
    position = length * turn * (base["x"] + 1j * base["y"]) + 5.0
    velocity = speed * turn * (base["u"] + 1j * base["v"])
    samples = make_samples(
        x=position.real,
        y=position.imag,
        u=velocity.real,
        v=velocity.imag,
        p=speed**2 * base["p"] + 1e5,
    )
    found = measure_viscosity(samples, replace(QUICK, steps=500))
    holds(found.viscosity, WAKE.viscosity * length * speed, 0.02)
    assert found.flow["u"].sel(x=5.0, y=0.0, method="nearest").isnull().all()


def test_blurred_networks_do_not_hide_a_meshs_error(shared_data, tmp_path):
    with tarfile.open(shared_data / "cfd/openfoam_step_fluids.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    (case,) = tmp_path.glob("*/newtonian")
    holds(measure_viscosity(read_samples(list_source(case)), QUICK).viscosity, 2e-5, 0.02)


def test_an_unsteady_flow_with_its_own_pressure_level_at_each_time():
    samples = sample_flow(TaylorGreen(0.1), np.linspace(0, 2, 8), grid_points(0, 3, 16), 0.005)
    samples["p"] += 50 * np.cos(40 * samples["t"])
    holds(measure_viscosity(samples, QUICK).viscosity, 0.1, 0.02)


def test_a_flow_in_three_dimensions():
    x, y, z = np.random.default_rng(0).uniform(0, 2.5, (3, 2000))
    t = np.linspace(0, 1, 2000)
    u, v, w = np.exp(-0.3 * t) * [
        np.sin(z) + np.cos(y),
        np.sin(x) + np.cos(z),
        np.sin(y) + np.cos(x),
    ]
    samples = make_samples(t=t, x=x, y=y, z=z, u=u, v=v, w=w, p=-(u * u + v * v + w * w) / 2)
    found = measure_viscosity(samples, replace(QUICK, steps=400))
    holds(found.viscosity, 0.3, 0.02)
    assert found.fit.curves, "So few points are the networks' task."


def test_uncertain_vectors_count_for_less():
    samples, rng = sample_flow(WAKE, 0, GRID).drop_vars("p"), np.random.default_rng(0)
    spoilt = rng.random(GRID.shape[1]) < 0.4
    samples["u"] += 0.2 * spoilt * np.sin(9 * samples["y"])
    samples["uncertainty"] = ("point", np.where(spoilt, 0.2, 0.002))
    holds(measure_viscosity(samples, QUICK, friction=0.0).viscosity, WAKE.viscosity, 0.02)


@pytest.mark.parametrize(
    "name",
    [
        "channel_without_pressure",
        "creeping_flow",
        "solid_rotation",
        "parallel_with_pressure",
        "noise",
        "negative_viscosity",
    ],
)
def test_data_with_no_answer_get_their_verdict_and_no_number(name):
    (expected,) = (verdict for verdict, examples in EXAMPLES.items() if name in examples)
    samples = EXAMPLES[expected][name](0)
    found = measure_viscosity(samples, QUICK, density=1.0)
    answer = found.viscosity
    assert answer.verdict is expected, answer.reason
    assert answer.kinematic_viscosity is answer.interval is answer.dynamic_viscosity is None
    assert ("p" in found.flow) == ("p" in samples)


def test_a_parallel_flow_declared_planar_gets_its_viscosity_from_the_pressure():
    long_cells = sample_flow(Poiseuille(3.0), 0, GRID * [[20], [1]])
    answer = measure_viscosity(long_cells, replace(QUICK, steps=500), planar=True).viscosity
    holds(answer, 3.0, 0.01)
    assert answer.sensitivity["pressure"] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("bend", [10.0, 1e4])
def test_a_pipe_gets_no_viscosity_though_it_is_bent_or_has_bad_rows(bend):
    along, across = grid_points(-1, 1, 40) * [[3], [1]]
    turn = np.exp(1j * along / bend)
    position, velocity = (bend + across) * turn - bend, 1j * turn * (1 - across**2)
    velocity[::130] += 0.8
    x, y, u, v = position.real, position.imag, velocity.real, velocity.imag
    answer = measure_viscosity(
        make_samples(x=x, y=y, u=u, v=v, p=-4 * along), replace(QUICK, steps=600)
    ).viscosity
    assert answer.verdict is Verdict.NOT_IDENTIFIABLE
    assert "planar=true" in answer.reason


def test_eddies_that_are_hardly_resolved_are_not_called_a_parallel_flow():
    x, y = grid_points(0, 24, 40)
    u, v = 3 + np.sin(x) * np.cos(y), -np.cos(x) * np.sin(y)
    noise = 0.5 * np.random.default_rng(0).normal(size=(2, len(x)))
    found = measure_viscosity(
        make_samples(x=x, y=y, u=u + noise[0], v=v + noise[1]), replace(QUICK, steps=20)
    )
    assert found.viscosity.interval is None
    assert "parallel" not in found.viscosity.reason


def test_an_equation_that_does_not_hold_does_not_flatten_the_stored_flow():
    """Eddies that reverse within an instant, as no laminar flow does."""
    x, y = grid_points(0, 6, 24)
    t, sign = np.array([[0], [1e-3]]), np.array([[1], [-1]])
    u, v = 3 + sign * np.sin(x) * np.cos(y), -sign * np.cos(x) * np.sin(y)
    found = measure_viscosity(make_samples(t=t, x=x, y=y, u=u, v=v), QUICK)
    assert found.viscosity.interval is None
    assert "p" not in found.flow
    np.testing.assert_allclose(found.flow["u"].values.reshape(u.shape), u, atol=0.1)


def test_smoothing_by_an_unknown_window_does_not_pass_for_viscosity():
    flow, times = decaying_flow(0.02, 1.5, 5, wavenumber=1.2), np.linspace(0, 1.5, 12)
    grid, across = grid_points(0, 5, 24), grid_points(-0.12, 0.12, 2)  # Gauss's rule for W = 0.42.
    fields = [sample_flow(flow, times, grid + offset[:, None]) for offset in across.T]
    samples = (sum(fields) / len(fields)).drop_vars("p").assign_attrs(unknown_window=1)
    holds(measure_viscosity(samples, QUICK, friction=0.0).viscosity, 0.02, 0.03)
    uncorrected = measure_viscosity(samples.drop_attrs(deep=False), QUICK, friction=0.0)
    assert uncorrected.fit.estimates[0][1] > 1.05 * 0.02


def test_a_poor_fit_gives_no_pressure_even_with_the_true_viscosity():
    snapshot = EXAMPLES[Verdict.POOR_FIT]["snapshot"](0)
    found = measure_viscosity(snapshot, replace(QUICK, steps=120), assumed_viscosity=0.01)
    assert found.viscosity.verdict is Verdict.POOR_FIT
    assert "p" not in found.flow


def test_an_assumed_viscosity_gives_a_pressure_and_is_never_the_answer():
    samples = sample_flow(Poiseuille(3.0), 0, GRID).drop_vars("p")
    found = measure_viscosity(samples, replace(QUICK, steps=400), assumed_viscosity=3.0)
    assert found.viscosity.kinematic_viscosity is None
    assert found.flow["p"].differentiate("x").median() == pytest.approx(-6, rel=0.03)


@pytest.mark.parametrize(
    ("viscosity", "gap", "reason"),
    [(1e-4, 0, "Reynolds stresses"), (3.0, 0.15, "levels are unrelated")],
)
def test_a_pressure_that_may_be_wrong_is_left_to_the_pressure_pipeline(viscosity, gap, reason):
    grid = grid_points(-0.5, 0.5, 60)
    samples = sample_flow(Poiseuille(3.0), 0, grid[:, abs(grid[0]) > gap]).drop_vars("p")
    flow = measure_viscosity(samples, QUICK, assumed_viscosity=viscosity).flow
    assert "p" not in flow
    assert reason in flow.attrs["pressure"] and "--pipeline=pressure" in flow.attrs["pressure"]


def test_the_papers_route_is_refused_where_it_hands_the_assumption_back():
    samples = sample_flow(Poiseuille(3.0), 0, GRID).drop_vars("p")
    route = replace(QUICK, steps=160, derive_pressure=True)
    answer = measure_viscosity(samples, route, assumed_viscosity=3.0, planar=True).viscosity
    assert answer.verdict is Verdict.NOT_IDENTIFIABLE
    assert "hands the assumption back" in answer.reason
    with pytest.raises(FlowfitError, match="assumed_viscosity"):
        measure_viscosity(samples, route)


def test_an_interrupted_fit_goes_on_to_the_same_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "SAVE_INTERVAL", 0.0)
    monkeypatch.setattr(ensemble, "ROUND", 30)
    samples, settings, seen = sample_flow(WAKE, 0, GRID), replace(TRAINED, steps=100), []

    def interrupt(task, done, total, **curves):
        if done == 90:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        measure_viscosity(samples, settings, runtime=Runtime(interrupt, checkpoints=tmp_path))
    runtime = Runtime(
        lambda task, done, total, **_: "Training" in task and seen.append(done),
        checkpoints=tmp_path,
    )
    resumed = measure_viscosity(samples, settings, runtime=runtime)
    assert seen[:2] == [90, 100]
    assert resumed.flow.identical(measure_viscosity(samples, settings).flow)

    rescaled = samples.assign(x=2 * samples["x"], y=2 * samples["y"])
    again = measure_viscosity(rescaled, settings, runtime=runtime).flow
    np.testing.assert_allclose(again["vorticity"], resumed.flow["vorticity"] / 2, rtol=1e-4)


def test_diverging_training_is_a_clear_error(monkeypatch):
    monkeypatch.setattr("flowfit.pinn.training._schedule", lambda *_: 1e30)
    with pytest.raises(FlowfitError, match=r"diverged.*pinn\.learning_rate"):
        measure_viscosity(sample_flow(WAKE, 0, GRID), TRAINED)

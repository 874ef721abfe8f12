from dataclasses import dataclass

import numpy as np
import pytest
import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.fields.samples import make_samples
from flowfit.flows.exact import Kovasznay, Poiseuille, TaylorGreen
from flowfit.flows.vectors import vector_fields, with_noise
from flowfit.inference.pressure import verdict
from flowfit.inference.pressure.gridding import velocity_of
from flowfit.inference.pressure.measure import measure_pressure
from flowfit.inference.pressure.solver import window
from flowfit.inference.pressure.solver.calculus import Calculus
from flowfit.inference.pressure.solver.shake import find_jitter
from flowfit.piv.statistics import mean_flow

NU = 0.02
LINES = np.linspace(0, 5, 36), np.linspace(0, 4, 30)
TIMES = np.arange(20) * 0.15
RANDOM = np.sort(np.random.default_rng(0).uniform(0, 3, 24))


@dataclass(frozen=True)
class Drifting:
    """Taylor and Green's vortices, carried by a stream."""

    vortices = TaylorGreen(NU)

    def velocity(self, t, x, y):
        u, v = self.vortices.velocity(t, x - t, y - t / 2)
        return u + 1, v + 0.5

    def pressure(self, t, x, y):
        return self.vortices.pressure(t, x - t, y - t / 2)


def fields(flow, times=TIMES, lines=LINES, noise=0.01):
    velocity = np.stack([flow.velocity(t, *np.meshgrid(*lines)) for t in times], 1)
    return vector_fields(np.asarray(times, float), lines, with_noise(velocity, noise, 0))


def errors(result, flow):
    """Return the relative error, and the share of the errors within one sigma."""
    assert result.answer.verdict == "recovered", result.answer.reason
    p = result.field["p"]
    true = 0 * p + [flow.pressure(t, *np.meshgrid(p["x"], p["y"])) for t in p["t"].values]
    true -= true.mean(("y", "x"))
    ratio = (abs(p - true) / result.field["p_uncertainty"]).values
    return float((p - true).std() / true.std()), np.mean(ratio[np.isfinite(ratio)] < 1)


def test_each_field_of_a_long_record_gets_its_pressure():
    result = measure_pressure(fields(Drifting(), np.arange(80) * 0.15), NU, 1.0)
    error, covered = errors(result, Drifting())
    assert result.answer.method == "instantaneous"
    assert result.field["p"].notnull().all()
    assert error < 0.06
    assert 0.5 < covered < 0.9


def test_units_do_not_matter():
    flow = fields(Drifting())
    small = (flow * 1e-2).assign_coords(x=flow.x * 1e-4, y=flow.y * 1e-4, t=flow.t * 1e-2)
    p, scaled = measure_pressure(flow, NU, 1.0), measure_pressure(small, NU * 1e-6, 1e4)
    np.testing.assert_allclose(scaled.field["p"], p.field["p"], atol=5e-3)


def test_gaps_outliers_and_lost_fields_are_filled():
    flow, rng = fields(Drifting()), np.random.default_rng(0)
    wild = rng.random(flow["u"].shape) < 0.02
    flow["u"].values[wild] = rng.uniform(-4, 4, wild.sum())
    for field in flow["v"].values:
        for row, column in rng.integers(0, 30, (8, 2)):
            field[row : row + 5, column : column + 5] = np.nan
    flow["u"].values[6] = np.nan
    result = measure_pressure(flow.drop_isel(t=12), NU, 1.0)
    whole = errors(measure_pressure(fields(Drifting()), NU, 1.0), Drifting())[0]
    assert errors(result, Drifting())[0] < 2 * whole
    assert result.field["p"].notnull().all()
    assert result.field.sizes["t"] == 19
    assert 0.01 < result.answer.outliers / result.answer.vectors < 0.025


@pytest.mark.parametrize("times", [TIMES[:2], TIMES[:5], np.r_[TIMES[:10], TIMES[10:] + 3], RANDOM])
def test_short_uneven_and_interrupted_records(times):
    result = measure_pressure(fields(Drifting(), times, noise=0.002), NU, 1.0)
    assert errors(result, Drifting())[0] < (0.3 if len(times) == 2 else 0.05)


def test_a_field_between_two_pauses_gets_no_pressure():
    result = measure_pressure(fields(Drifting(), np.r_[TIMES[:10], 4, TIMES[10:] + 6]), NU, 1.0)
    assert list(np.flatnonzero(result.field["p"].isnull().all(("y", "x")))) == [10]


@pytest.mark.parametrize(("fault", "most"), [("shake", 0.5), ("misfire", 0.1), ("patch", 0.12)])
def test_faults_of_a_recording_are_found(fault, most):
    """Taken for flow, the shake would make an error of 250%."""
    flow, rng = fields(Drifting(), noise=0.003), np.random.default_rng(0)
    for values in (flow["u"].values, flow["v"].values):
        if fault == "shake":
            values += rng.normal(0, 0.03, (20, 1, 1))
        elif fault == "misfire":
            values[8] = rng.normal(size=values[8].shape)
        else:
            values[..., :16] += rng.normal(0, 0.05, values[..., :16].shape)
    result = measure_pressure(flow, NU, 1.0)
    assert errors(result, Drifting())[0] < min(most, 2.5 * result.answer.relative_uncertainty)


@pytest.mark.parametrize(
    "strength", [1 + 0 * TIMES, np.sin(7 * TIMES), 2 + np.sin(14 * TIMES), 0.1 + (TIMES > 1.4)]
)
def test_a_flow_that_pulses_or_starts_has_no_jitter(strength):
    assert jitter_in(strength) is None


def test_jitter_between_the_exposures_is_found():
    factors = np.random.default_rng(0).normal(1, 0.03, len(TIMES))
    assert np.std(jitter_in(factors)[0].ravel() / factors) < 0.015


def jitter_in(factors):
    u = velocity_of(fields(Drifting(), noise=0.003)) * np.float32(factors)[:, None, None]
    return find_jitter(u, np.ones(u.shape[1:], bool), Calculus([TIMES, *LINES[::-1]]))


def test_a_stereo_plane_keeps_its_third_component():
    flow, true = fields(Drifting()), fields(Drifting(), noise=0.0)["v"]
    noise = np.random.default_rng(0).normal(0, 0.1, true.shape)
    result = measure_pressure(flow.assign(w=true + noise), NU, 1.0)
    assert float((result.field["w"] - true).std()) < 0.04


@pytest.mark.parametrize("noise", [0.0, 0.02])
@pytest.mark.parametrize("flow", [Kovasznay(0.025), Poiseuille(0.5)])
def test_steady_flow_on_a_graded_grid(flow, noise):
    lines = np.linspace(1, 1.6, 48) ** 2 - 1.5, np.linspace(-1, 1, 48)
    result = measure_pressure(fields(flow, [0], lines, noise), flow.viscosity, 1.0)
    assert result.answer.method == "steady"
    assert errors(result, flow)[0] < (0.08 if noise else 0.01)


class Scraping:
    """Taylor's creeping flow in the corner of a sliding wall, whose pressure grows as 1/r."""

    viscosity = 100.0
    a, b, c = np.array([-(np.pi**2) / 4, np.pi / 2, 1]) / (np.pi**2 / 4 - 1)

    def velocity(self, t, x, y):
        angle = np.arctan2(y, x)
        sin, cos = np.sin(angle), np.cos(angle)
        f = self.a * sin + angle * (self.b * sin + self.c * cos)
        slope = self.a * cos + self.b * (sin + angle * cos) + self.c * (cos - angle * sin)
        return slope * cos + f * sin, slope * sin - f * cos

    def pressure(self, t, x, y):
        return 2 * self.viscosity * (self.b * y + self.c * x) / (x**2 + y**2)


def scraped(*cells, start=0.0):
    lines = [start + (np.arange(count) + 0.5) / count for count in cells]
    return measure_pressure(fields(Scraping(), [0], lines, 0.0), Scraping.viscosity, 1.0)


def test_the_uncertainty_covers_a_singular_corner():
    result = scraped(40, 40)
    assert 0.5 < result.answer.relative_uncertainty / errors(result, Scraping())[0] < 2
    doubt = result.field["p_uncertainty"][0]
    assert doubt[0, 0] > 20 * doubt.median()


def test_a_pressure_that_the_grid_misses_is_withheld_for_that_reason():
    answer = scraped(24, 24, start=-0.019).answer
    assert answer.verdict == "withheld"
    assert "finer grid" in answer.reason


def test_a_view_clear_of_that_corner_loses_little_to_the_grid():
    result = scraped(24, 24, start=0.5)
    assert errors(result, Scraping())[0] < 0.02
    assert result.answer.parts["grid"] < 0.01


def test_many_fields_of_a_steady_flow_beat_one():
    flow, lines = Poiseuille(0.5), (np.linspace(0, 2, 32), np.linspace(-1, 1, 32))
    one, many = (measure_pressure(fields(flow, range(n), lines, 0.05), 0.5, 1.0) for n in (1, 50))
    assert errors(many, flow)[0] < 0.03
    assert many.answer.relative_uncertainty < one.answer.relative_uncertainty / 2


def test_scattered_vectors():
    flow, (x, y) = Kovasznay(0.025), np.random.default_rng(0).uniform(-0.5, 1, (2, 2500))
    u, v = flow.velocity(0, x, y)
    result = measure_pressure(make_samples(x=x, y=y, u=u, v=v), flow.viscosity, 1.0)
    assert errors(result, flow)[0] < 0.02
    assert not result.forces.sizes["row"]


def test_particles_that_move():
    flow, (x, y) = Drifting(), np.random.default_rng(0).uniform(0, 4, (2, 12, 600))
    t = TIMES[:12, None]
    u, v = flow.velocity(t, x, y)
    result = measure_pressure(make_samples(t=t, x=x, y=y, u=u, v=v), NU, 1.0)
    assert errors(result, flow)[0] < 0.03


def test_a_few_particles_at_each_time_give_the_mean():
    flow, (t, x, y) = Kovasznay(0.025), np.random.default_rng(0).uniform(-0.5, 1, (3, 60_000))
    u, v = flow.velocity(0, x, y)
    result = measure_pressure(make_samples(t=t, x=x, y=y, u=u, v=v), flow.viscosity, 1.0)
    assert result.answer.method == "mean"
    assert errors(result, flow)[0] < 0.1


def test_friction_of_a_shallow_cell():
    flow = Poiseuille(0.5)
    lines = np.linspace(0, 4, 24), np.linspace(-1, 1, 24)
    plug = xr.ones_like(fields(flow, [0], lines))
    result = measure_pressure(plug.assign(v=0 * plug["v"]), 0.5, 2.0, friction=3.0)
    assert float(result.field["p"].differentiate("x").mean()) == pytest.approx(-6, rel=0.01)


class Pulsing:
    """Vortices of random strength on a shear: the mean pressure is all in the stresses."""

    def velocity(self, t, x, y):
        u, v = TaylorGreen(0).velocity(0, x, y)
        strength = np.random.default_rng(int(t)).normal()
        return strength * u + np.cos(y) / 2, strength * v

    def pressure(self, t, x, y):
        return TaylorGreen(0).pressure(0, x, y)


def test_unrelated_fields_give_the_mean_pressure_also_through_their_statistics():
    flow = fields(Pulsing(), np.arange(400))
    for source in (flow, mean_flow(flow)):
        result = measure_pressure(source, 1e-6, 1.0)
        assert (result.answer.method, result.field.sizes["t"]) == ("mean", 1)
        assert errors(result, Pulsing())[0] < 0.2


class Street:
    """A row of vortices in a fast stream, caught at a random phase each time."""

    def velocity(self, t, x, y):
        u, v = TaylorGreen(0).velocity(
            0, x - np.random.default_rng(int(t)).uniform(0, 2 * np.pi), y
        )
        return u + 5, v

    def pressure(self, t, x, y):
        return sum(TaylorGreen(0).pressure(0, x + shift, y) for shift in (0, np.pi / 2)) / 2


def test_the_sampling_error_of_a_few_modes_is_taken_off(monkeypatch):
    flow = fields(Street(), np.arange(300), noise=0.001)
    found = errors(measure_pressure(flow, 1e-6, 1.0), Street())[0]
    monkeypatch.setattr(window, "explain_sampling", lambda *_: None)
    monkeypatch.setattr(verdict, "MOSTLY_ERROR", np.inf)
    assert found < errors(measure_pressure(flow, 1e-6, 1.0), Street())[0] / 2


def test_a_snapshot_and_a_mean_without_stresses_are_withheld():
    snapshot = fields(Drifting(), [0])
    modelled = fields(Kovasznay(0.025), [0], (LINES[0] / 4, LINES[1] / 4))
    for flow in (snapshot, modelled.assign_attrs(turbulent_mean=1)):
        result = measure_pressure(flow, 0.025, 1.0)
        assert result.answer.verdict == "withheld"
        assert "stresses" in result.answer.reason
        assert result.field["p"].isnull().all()


@pytest.mark.parametrize("velocity", [0.0, 1.0, np.nan, "noise"])
@pytest.mark.parametrize("count", [1, 12])
def test_a_flow_without_a_pressure_is_withheld(velocity, count):
    shape = (2, count, 30, 36)
    noise = np.random.default_rng(0).normal(size=shape)
    values = noise if velocity == "noise" else np.full(shape, velocity)
    result = measure_pressure(vector_fields(TIMES[:count], LINES, values), NU, 1.0)
    assert result.answer.verdict == "withheld"


@pytest.mark.parametrize("cut", ["blank", "zeros", "dropped"])
def test_separate_regions_have_their_own_levels(cut):
    flow = fields(Drifting())
    apart = flow.where((flow.x < 2.5) | (flow.x > 3.2), drop=cut == "dropped")
    result = measure_pressure(apart.fillna(0) if cut == "zeros" else apart, NU, 1.0)
    assert result.answer.regions == 2
    assert any("unrelated" in sentence for sentence in result.answer.assumptions)
    for number in (1, 2):
        own = result.field.where(result.field["region"] == number)
        assert errors(type(result)(result.answer, own, result.forces), Drifting())[0] < 0.08


def test_pixels_and_a_missing_fluid_are_refused():
    flow = fields(Drifting(), [0])
    with pytest.raises(FlowfitError, match="density"):
        measure_pressure(flow, NU, None)
    flow["u"].attrs["units"] = "px/frame"
    with pytest.raises(FlowfitError, match="pixel_size and dt"):
        measure_pressure(flow, NU, 1.0)

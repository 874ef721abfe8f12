"""What happens to samples before a fit."""

import numpy as np
import pytest
import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.holes import in_fluid
from flowfit.fields.results import Verdict
from flowfit.fields.samples import make_samples
from flowfit.fields.velocity import UNKNOWN_TIME
from flowfit.flows.exact import Kovasznay, TaylorGreen
from flowfit.flows.sampling import grid_points, sample_flow
from flowfit.inference.viscosity.screening import screen
from flowfit.pinn.domain import collocation_points

GRID = grid_points(0, 1, 24)


def untimed(samples):
    samples["t"].attrs["units"] = UNKNOWN_TIME
    return samples


def test_fill_values_and_nan_are_dropped():
    samples = sample_flow(Kovasznay(0.025), 0, GRID)
    samples["u"][3], samples["v"][9], samples["p"][20], samples["x"][40] = 9999, np.nan, -1e30, 1e6
    data = screen(samples)
    assert data.samples.sizes["point"] == 24**2 - 4
    assert "Dropped 4 rows" in data.notes[0]


def test_noisy_fields_of_a_steady_flow_are_averaged_even_without_times():
    data = screen(untimed(sample_flow(Kovasznay(0.025), np.arange(16), GRID, noise=0.04)))
    u, _ = Kovasznay(0.025).velocity(0, data.samples["x"].values, data.samples["y"].values)
    assert data.objection is None
    assert (data.samples["u"] - u).std() == pytest.approx(0.01 * u.std(), rel=0.15)


def test_a_changing_flow_without_times_gets_no_viscosity():
    data = screen(untimed(sample_flow(TaylorGreen(0.02), np.arange(4), GRID, noise=0.01)))
    assert data.objection.verdict is Verdict.POOR_FIT
    assert "field_interval" in data.objection.reason


def test_a_solver_start_from_rest_is_dropped_and_the_steady_rest_averaged():
    samples = sample_flow(Kovasznay(0.025), np.arange(4), GRID)
    for name in "uv":
        samples[name] = samples[name].where(samples["t"] > 0, 0)
    data = screen(samples)
    assert "t" not in data.samples
    assert data.samples["u"].max() == pytest.approx(samples["u"].max())


def test_a_short_record_of_a_slow_decay_stays_unsteady():
    assert "t" in screen(sample_flow(TaylorGreen(0.01), [0, 0.001, 0.002], GRID)).samples


def test_velocity_through_the_plane_is_an_objection():
    samples = sample_flow(TaylorGreen(0.01), 0, GRID)
    assert screen(samples.assign(w=samples["u"])).objection.verdict is Verdict.POOR_FIT
    assert screen(samples.assign(w=xr.zeros_like(samples["u"]))).objection is None


@pytest.mark.parametrize(("count", "message"), [(20, "too few"), (200, "do not span an area")])
def test_points_that_are_no_field_are_refused(count, message):
    s = np.linspace(0, 1, count)
    with pytest.raises(FlowfitError, match=message):
        screen(make_samples(x=s, y=2 * s, u=s, v=s))


@pytest.mark.parametrize("scattered", [False, True])
def test_nothing_is_enforced_or_drawn_in_a_hole(scattered):
    rng = np.random.default_rng(0)
    places = rng.uniform(-1, 1, (4000, 2)) if scattered else grid_points(-1, 1, 60).T
    places = places[np.hypot(*places.T) > 0.3]
    points = np.column_stack([np.zeros(len(places)), places]).astype(np.float32)
    assert np.hypot(*collocation_points(points, rng)[:, 1:].T).min() > 0.29
    queries = rng.uniform(-0.95, 0.95, (5000, 2))
    inside, radius = in_fluid(places, queries), np.hypot(*queries.T)
    assert not inside[radius < 0.15].any()
    assert inside[radius > 0.3].mean() > 0.995


def test_long_cells_are_fluid_and_a_wall_across_the_grid_is_not():
    places = grid_points(0, 1, 41).T * [30, 1]
    places = places[abs(places[:, 1] - 0.5) > 0.11]
    queries = np.random.default_rng(0).uniform(0, 1, (2000, 2)) * [30, 1]
    inside, distance = in_fluid(places, queries), abs(queries[:, 1] - 0.5)
    assert inside[distance > 0.13].all()
    assert not inside[distance < 0.05].any()

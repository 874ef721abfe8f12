from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.cavity_checks import advection_error, centreline_error, convection_figures
from flowfit.examples.cavity_cases import solve_case
from flowfit.fields.errors import FlowfitError
from flowfit.flows import cavity_kernels as kernels
from flowfit.flows.cavity import Cavity, buoyant_cavity, simulate


@pytest.mark.parametrize("reynolds", [100, 400])
def test_centrelines_match_ghia(shared_data, reynolds):
    cavity = Cavity((1, 0, 0, 0), viscosity=1 / reynolds, diffusivity=1 / reynolds)
    u, v = simulate(cavity, [np.inf], 97)[0, :2]
    assert centreline_error(u, v, shared_data / "cfd" / "tables", reynolds) < 0.02


@pytest.mark.parametrize("row", range(4))
def test_convection_matches_de_vahl_davis(shared_data, row):
    table = pd.read_csv(shared_data / "cfd" / "tables" / "de_vahl_davis_1983.csv").iloc[row]
    for name, value in convection_figures(table["rayleigh"]).items():
        assert value == pytest.approx(table[name], rel=0.03), name


def test_heat_transport_is_second_order():
    coarse, fine = advection_error(16), advection_error(32)
    assert np.log2(coarse / fine) == pytest.approx(2, abs=0.1)


def test_a_step_leaves_no_divergence():
    n, random = 12, np.random.default_rng(0)
    state = random.normal(size=(4, (n + 2) ** 2)).astype(np.float32)
    rates, walls = np.zeros((2, *state.shape), np.float32), np.ones((2, 4), np.float32)
    poisson = kernels.poisson_factors(n)
    kernels.advance(state, rates, walls, poisson, (0.01, 0.01, 0.0), 0.01, (0, 1), False)
    u, v = state[:2].reshape(2, n + 2, n + 2)
    assert np.abs(np.diff(u[1:-1, :-1], axis=1) + np.diff(v[:-1, 1:-1], axis=0)).max() < 1e-4


def test_walls_slide_along_x_and_y_and_the_start_is_at_rest():
    start, later = simulate(Cavity((1, -2, 0.5, -0.25), ((20, 5, 10, 0),)), [0, 0.2])
    assert not start[:, 1:-1, 1:-1].any()
    walls = [later[0, -1, 8], later[0, 0, 8], later[1, 8, 0], later[1, 8, -1]]
    beside = [later[0, -2, 8], later[0, 1, 8], later[1, 8, 1], later[1, 8, -2]]
    assert walls == [1, -2, 0.5, -0.25]
    assert np.array_equal(np.sign(beside[:2]), [1, -1])
    assert later[3, -1, 0] == 15
    assert later[2, 1:-1, 1:-1].mean() == pytest.approx(0, abs=1e-6)


def test_superposed_temperature_is_the_simulated_one():
    conditions, times = np.array([1.5, -0.3, 0.7, -2, 3, 17, 8, 11]), np.array([0.5, 4.0])
    direct, summed = (solve_case(conditions, times, flag).fields for flag in (False, True))
    np.testing.assert_allclose(summed, direct, atol=1e-3)


def test_stopping_once_steady_changes_nothing(monkeypatch):
    cavity = Cavity((1.5, -0.3, 0.7, -2), ((3, 17, 8, 11),))
    stopped = simulate(cavity, [60])
    monkeypatch.setattr("flowfit.flows.cavity.STEPS_PER_CHECK", 10**6)
    np.testing.assert_allclose(stopped, simulate(cavity, [60]), atol=2e-3)


def test_a_grid_that_is_too_coarse_is_an_error():
    with pytest.raises(FlowfitError, match=r"blew up|no steady state"):
        simulate(replace(buoyant_cavity(1e9, 0.01), cells=8), [np.inf])

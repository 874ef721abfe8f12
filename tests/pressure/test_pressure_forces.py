import numpy as np
import pytest

from flowfit.flows.cylinder import Cylinder
from flowfit.flows.vectors import vector_fields, with_noise
from flowfit.imaging.masks import MovingMask
from flowfit.inference.pressure.measure import measure_pressure
from flowfit.inference.pressure.motion import acceleration

LINES = np.linspace(-3.5, 3.5, 48), np.linspace(-4, 4, 56)
X, Y = np.meshgrid(*LINES)


def around(flow, times, towed=0.0):
    """Return the vectors, as a camera sees them that moves along x at the speed `towed`."""
    places = [(t, X + towed * t, Y) for t in times]
    velocity = np.stack([np.where(flow.inside(*a), np.nan, flow.velocity(*a)) for a in places], 1)
    velocity[0] -= towed
    return vector_fields(times, LINES, with_noise(velocity, 0.01, 0))


def misses(result, flow):
    """Return the median error of the force's worse component."""
    found = result.forces[["force_x", "force_y"]].to_dataarray().values.T
    return np.median(np.abs(found - [flow.force(t) for t in result.forces["t"].values]), 0).max()


def test_force_on_a_cylinder_that_heaves():
    flow, times = Cylinder(circulation=-2, gust=0.3, heave=0.6), np.arange(30) * 0.2
    vectors = around(flow, times)
    result = measure_pressure(vectors, 1e-3, 1.0)
    p = result.field["p"]
    true = 0 * p + [flow.pressure(t, X, Y) for t in times]
    assert (p - true).std(("y", "x")).mean() < 0.05 * true.std(("y", "x")).mean()
    assert (p.isnull() == vectors["u"].isnull()).all()
    assert misses(result, flow) < 0.2


def test_a_body_that_only_passes_through_the_view():
    flow = Cylinder(circulation=-2)
    result = measure_pressure(around(flow, np.arange(36) * 0.25 - 4.5, towed=1.0), 1e-3, 1.0)
    assert result.forces.sizes["row"] > 10
    assert misses(result, flow) < 0.2


def test_masks_give_the_force_where_the_body_moves_by_a_cell():
    flow, times = Cylinder(circulation=-2, heave=0.15, omega=2), np.arange(16) * 0.08
    rows, columns = (8 * np.arange(len(line)) for line in LINES[::-1])
    pixels = np.meshgrid(*(np.linspace(*line[[0, -1]], 8 * len(line) - 7) for line in LINES))
    masks = MovingMask([flow.inside(t, *pixels) for t in np.arange(17) * 0.08 - 0.04])
    vectors = around(flow, times)
    vectors["masked"] = vectors["u"].isnull()
    vectors["solid"] = vectors["u"].copy(data=masks.shares(range(16), rows, columns, 8))
    assert misses(measure_pressure(vectors, 1e-3, 1.0), flow) < 0.25


def test_the_acceleration_of_a_jerky_path_has_an_honest_uncertainty():
    t = np.cumsum(np.random.default_rng(0).uniform(0.03, 0.07, 150))
    path = np.column_stack([np.sin(t), 3 * t])
    found, sigma = acceleration(t, (path * 50).round() / 50)
    error = np.abs(found - np.column_stack([-np.sin(t), 0 * t]))
    assert np.median(error) < 0.03
    assert np.mean(error < 2 * sigma) > 0.8


def test_a_shadow_is_no_body_and_a_spot_beside_a_body_joins_it():
    flow = Cylinder(radius=0.7, circulation=-2, gust=0.3)
    vectors = around(flow, np.arange(12) * 0.2)
    hidden = (np.hypot(X + 2, Y + 2.4) < 0.45) | (np.hypot(X, Y - 1.4) < 0.35)
    result = measure_pressure(vectors.where(vectors["u"].notnull() & ~hidden), 1e-3, 1.0)
    assert set(result.forces["body"].values) == {1}
    assert misses(result, flow) < 0.2
    joined, shadow = result.answer.holes
    assert "2 holes" in joined
    assert "shadow" in shadow


def test_a_shadow_to_the_edge_is_said_to_cut_the_loop():
    vectors = around(Cylinder(circulation=-2, gust=0.3), np.arange(4) * 0.2)
    result = measure_pressure(vectors.where((abs(vectors.x) > 1) | (vectors.y > 0)), 1e-3, 1.0)
    assert not result.forces.sizes["row"]
    assert "no force" in result.answer.holes[0]


def test_drag_of_a_cylinder_in_creeping_flow():
    r = np.where(np.hypot(X, Y) > 1, np.hypot(X, Y), np.nan)
    outward, back = np.log(r) - 0.5 + 0.5 / r**2, np.log(r) + 0.5 - 0.5 / r**2
    velocity = np.array([outward * X**2 + back * Y**2, (outward - back) * X * Y]) / r**2
    vectors = vector_fields(np.zeros(1), LINES, with_noise(velocity[:, None], 0.003, 0))
    forces = measure_pressure(vectors, 1e3, 1.0).forces
    assert forces["force_x"].item() == pytest.approx(4e3 * np.pi, rel=0.01)


def test_force_on_a_sphere_in_an_accelerating_stream():
    line, times = np.linspace(-3, 3, 30), np.arange(5) * 0.1
    z, y, x = np.meshgrid(line, line, line, indexing="ij")
    r = np.where(x**2 + y**2 + z**2 > 1, np.sqrt(x**2 + y**2 + z**2), np.nan)
    shape = -1.5 * x * np.array([x, y, z]) / r**5
    shape[0] += 1 + 0.5 / r**3
    velocity = shape[:, None] * (1 + times)[:, None, None, None]
    forces = measure_pressure(vector_fields(times, (line,) * 3, velocity), 1e-3, 1.0).forces
    np.testing.assert_allclose(forces["force_x"], 2 * np.pi, rtol=0.03)
    np.testing.assert_allclose(forces["force_z"], 0, atol=0.1)

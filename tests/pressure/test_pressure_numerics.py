import numpy as np
import pytest

from flowfit.flows.vectors import with_noise
from flowfit.inference.pressure.settings import Fluid
from flowfit.inference.pressure.solver.calculus import Calculus, derivative_matrix
from flowfit.inference.pressure.solver.integration import Integrator
from flowfit.inference.pressure.solver.momentum import RotationalForm
from flowfit.inference.pressure.solver.noise import noise_power


def test_derivatives_are_sixth_order_inside():
    def error(count):
        x = np.linspace(0, 12, count) ** 1.1
        return np.abs(derivative_matrix(x) @ np.sin(x) - np.cos(x))[3:-3].max()

    assert np.log2(error(25) / error(49)) > 5.3


@pytest.mark.parametrize("shape", [(6, 7, 8), (4, 6, 7, 8)])
def test_the_transposed_response_is_the_transpose(shape):
    rng = np.random.default_rng(0)
    on = Calculus([np.cumsum(rng.uniform(1, 2, count)) for count in shape])
    u, a, b = rng.standard_normal((3, len(shape) - 1, *shape), np.float32)
    equation = RotationalForm(on, u, Fluid(0.3, 1.0, friction=0.2), None)
    back = np.vdot(a, equation.response_transposed(b))
    assert np.vdot(equation.response(a), b) == pytest.approx(back, rel=1e-3)


def test_a_gradient_is_integrated_round_a_hole_on_a_graded_grid():
    lines = [np.zeros(1), np.linspace(0, 3, 30), np.linspace(1, 2, 40) ** 2]
    _, y, x = np.meshgrid(*lines, indexing="ij")
    fluid = np.hypot(x - 2.5, y - 1.5) > 0.6
    gradient = np.float32([-np.sin(x) * np.sin(y), np.cos(x) * np.cos(y)])
    found = Integrator(Calculus(lines), np.float32(fluid))(gradient)
    assert (found - np.sin(x) * np.cos(y))[fluid].std() < 2e-4


@pytest.mark.parametrize(("width", "area"), [(0.0, 1.0), (0.85, 4 * np.pi * 0.85**2)])
def test_the_noise_of_long_waves_is_measured(width, area):
    shape = (16, 48, 48)
    velocity = with_noise(np.ones((2, *shape), np.float32), 0.1, 0, width).astype(np.float32)
    on, everywhere = Calculus([np.arange(count * 1.0) for count in shape]), np.ones(shape, bool)
    assert noise_power(velocity, on, everywhere, everywhere) == pytest.approx(0.01 * area, rel=0.3)

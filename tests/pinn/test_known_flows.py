"""The flows that judge the fit obey the Navier-Stokes equations themselves."""

import numpy as np
import pytest

from flowfit.flows.exact import Kovasznay, Poiseuille, TaylorGreen
from flowfit.flows.turbulence import decaying_flow

FLOWS = {
    "taylor_green": (lambda: TaylorGreen(0.1), 2),
    "kovasznay": (lambda: Kovasznay(0.025), 2),
    "poiseuille": (lambda: Poiseuille(0.1), 2),
    "plane": (lambda: decaying_flow(0.02, 0.5, 0, length=0.8, speed=1.5), 2),
    "volume": (lambda: decaying_flow(0.02, 0.3, 0, dimensions=3, wavenumber=1.0), 3),
}


@pytest.mark.parametrize("name", FLOWS)
def test_the_flow_conserves_mass_and_momentum(name):
    make, dimensions = FLOWS[name]
    flow, t, h = make(), 0.21, 1e-4
    x = np.random.default_rng(0).uniform(0, 1, (dimensions, 30))
    steps = h * np.eye(dimensions)[:, :, None]

    def u(t, x):
        return np.array(flow.velocity(t, *x))

    gradient = np.array([(u(t, x + s) - u(t, x - s)) / (2 * h) for s in steps])
    viscous = flow.viscosity * sum(u(t, x + s) - 2 * u(t, x) + u(t, x - s) for s in steps) / h**2
    force = (u(t + h, x) - u(t - h, x)) / (2 * h) + np.einsum("in,ijn->jn", u(t, x), gradient)
    force += [(flow.pressure(t, *(x + s)) - flow.pressure(t, *(x - s))) / (2 * h) for s in steps]
    assert abs(np.trace(gradient)).max() < 1e-5
    assert np.linalg.norm(force - viscous) < 0.01 * np.linalg.norm(viscous)

"""Networks and splines on grids and at points."""

import numpy as np
import pytest
import torch

from flowfit.pinn.network import FlowNetwork
from flowfit.pinn.settings import PinnSettings
from flowfit.pinn.smooth_flow import NetworkFlow
from flowfit.pinn.splines.basis import DEGREE, FIELDS, Knots, Sampler, along_axes


@pytest.mark.parametrize("pace", [1, 40])
def test_many_times_of_a_slow_or_a_fast_network_are_those_of_each_time_alone(pace):
    settings = PinnSettings(layers=2, width=16)
    weights = dict(FlowNetwork(torch.zeros(2), 5.0, settings, 0).state_dict())
    weights["weights.0"][:, 0] *= pace
    flow, times, line = NetworkFlow(settings, weights), np.linspace(-1, 1, 120), np.arange(20) / 20
    for chosen in (slice(0, 3), slice(58, 61)):
        alone = flow.on_grid([times[chosen], line, line])
        for whole, part in zip(flow.on_grid([times, line, line]), alone, strict=True):
            assert (whole[chosen] - part).norm() < 0.01 * part.norm()


@pytest.mark.parametrize("degrees", [(0, DEGREE, DEGREE), (3, DEGREE, DEGREE, DEGREE)])
def test_the_sampler_is_the_tensor_product_and_its_transpose(degrees):
    rng, line = np.random.default_rng(0), np.linspace(-1, 1, 5)
    knots = [Knots(np.linspace(-1, 1, 3 + axis), degree) for axis, degree in enumerate(degrees)]
    nodes = np.stack(np.meshgrid(*[line] * len(knots), indexing="ij"), -1)
    sampler, matrices = (
        Sampler(knots, nodes.reshape(-1, len(knots))),
        [k.matrix(line) for k in knots],
    )
    coefficients = rng.normal(size=(*sampler.shape, FIELDS))
    values = along_axes(matrices, coefficients)
    np.testing.assert_allclose(sampler(coefficients), values.reshape(-1, FIELDS), atol=1e-5)
    back = along_axes([matrix.T for matrix in matrices], values)
    np.testing.assert_allclose(sampler.transposed(values.reshape(-1, FIELDS)), back, atol=1e-5)

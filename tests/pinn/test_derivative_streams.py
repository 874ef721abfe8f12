"""The forward streams and the consistency schemes, against autograd and exact solutions."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.nested_autograd import NestedNetwork
from flowfit.pinn.consistency import evaluate
from flowfit.pinn.derivatives.activation import activate, activate_with_tensors
from flowfit.pinn.derivatives.streams import streams
from flowfit.pinn.equation import Momentum
from flowfit.pinn.network import FlowNetwork, State
from flowfit.pinn.settings import PAPER, PinnSettings
from flowfit.pinn.smooth_flow import NetworkFlow
from flowfit.pinn.trial import trial

SMALL = {"layers": 3, "width": 20, "steps": 100, "time_step": 0.02}


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("recipe", [PAPER, PinnSettings()], ids=["paper", "default"])
def test_loss_and_gradients_are_those_of_nested_autograd(dimensions, recipe):
    ours = trial(dimensions, replace(recipe, **SMALL)).restore(None)
    ours.held.fill_(0.3)
    nested = copy.deepcopy(ours)
    nested.network = NestedNetwork(nested.network)
    batch = torch.arange(64)
    points = ours.collocation[batch]
    for found, expected in zip(
        ours.network.state(points), nested.network.state(points), strict=True
    ):
        torch.testing.assert_close(found, expected, rtol=0, atol=1e-4 * expected.abs().max().item())

    losses = [objective(batch, batch) for objective in (ours, nested)]
    torch.testing.assert_close(*losses)
    gradients = [
        torch.cat([g.ravel() for g in torch.autograd.grad(loss, list(o.network.parameters()))])
        for loss, o in zip(losses, (ours, nested), strict=True)
    ]
    assert (gradients[0] - gradients[1]).norm() < 1e-4 * gradients[1].norm()


@pytest.mark.parametrize("sine", [True, False])
@pytest.mark.parametrize("dimensions", [2, 3])
def test_the_kernel_agrees_with_the_tensor_rule_that_a_gpu_runs(dimensions, sine):
    rule, generator = streams(dimensions, 3), torch.Generator().manual_seed(0)
    z, weights = torch.randn(2, len(rule), 71, 19, generator=generator)
    inputs = z.requires_grad_(), torch.randn(19, generator=generator, requires_grad=True)
    outputs = [way(*inputs, rule, sine) for way in (activate, activate_with_tensors)]
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=1e-4)
    gradients = [torch.autograd.grad(output, inputs, weights) for output in outputs]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-4)


@pytest.mark.parametrize("dimensions", [2, 3])
def test_the_velocity_has_no_divergence(dimensions):
    network = FlowNetwork(torch.ones(dimensions), 5.0, PinnSettings(), seed=1)
    gradient = network.state(torch.linspace(-1, 1, 60).view(-1, dimensions + 1)).gradient
    assert torch.einsum("ini->n", gradient).abs().max() < 1e-5 * gradient.abs().max()


@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_stored_network_gives_the_same_motion_on_a_grid(dimensions):
    network = FlowNetwork(torch.ones(dimensions), 5.0, PinnSettings(), seed=1)
    lines = [np.linspace(-1, 1, 2 + axis) for axis in range(dimensions + 1)]
    motion = NetworkFlow(PinnSettings(), dict(network.state_dict())).on_grid(lines)
    points = torch.cartesian_prod(*(torch.tensor(line).float() for line in lines))
    gradient = NestedNetwork(network).state(points).gradient.permute(1, 0, 2)
    torch.testing.assert_close(motion.velocity.flatten(0, -2), network(points)[:, :-1])
    torch.testing.assert_close(motion.gradient.flatten(0, -3), gradient)


def test_a_step_stays_on_its_device_and_reads_nothing_back():
    """Tensors on the meta device hold no values, so waiting for one or mixing devices fails."""
    for recipe in (PAPER, PinnSettings()):
        objective = trial(2, replace(recipe, **SMALL)).restore(None).to("meta")
        batch = torch.arange(32, device="meta")
        objective(batch, batch).backward()
        assert objective.network.weights[0].grad.device.type == "meta"


class DecayingShear:
    """u = exp(-t) sin y, which solves the equation for ν = 1."""

    def __call__(self, points):
        u = torch.exp(-points[:, 0]) * torch.sin(points[:, 2])
        return torch.column_stack([u, 0 * u, 0 * u])

    def state(self, points):
        velocity = self(points)[:, :2]
        gradient = torch.zeros(2, len(points), 2, dtype=points.dtype)
        gradient[1, :, 0] = torch.exp(-points[:, 0]) * torch.cos(points[:, 2])
        return State(velocity, gradient, -velocity, 0 * velocity)


@pytest.mark.parametrize(("scheme", "order"), [("backward_euler", 1), ("midpoint", 2)])
def test_each_scheme_converges_at_its_order(scheme, order):
    points, errors = torch.tensor([[0.3, 0.1, 0.8]], dtype=torch.float64), []
    for step in (0.04, 0.02):
        _, state, balance = evaluate(
            DecayingShear(), Momentum(1.0, 1.0, step, scheme), points, points
        )
        errors.append((balance.force - state.laplacian).norm().item())
    assert np.log2(errors[0] / errors[1]) == pytest.approx(order, abs=0.05)

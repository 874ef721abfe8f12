"""The same network differentiated the usual way: the oracle of the tests, and the step to beat."""

import torch
from torch import Tensor

from flowfit.pinn.network import FlowNetwork, State


def _grad(values: Tensor, points: Tensor) -> Tensor:
    """Return the spatial gradient of one value for each point."""
    return torch.autograd.grad(values.sum(), points, create_graph=True)[0][:, 1:]


class NestedNetwork(torch.nn.Module):
    """Shares the weights of `network`, and none of its code."""

    def __init__(self, network: FlowNetwork) -> None:
        super().__init__()
        self.network = network

    def _fields(self, points: Tensor) -> tuple[Tensor, Tensor]:
        network, h = self.network, points
        *hidden, last = network.weights
        for weight, bias in zip(hidden, network.biases, strict=True):
            z = torch.nn.functional.linear(h, weight, bias)
            h = torch.sin(z) if network.sine else torch.nn.functional.silu(z)
        *potential, pressure = (h @ last.T).T
        a, *others = (_grad(component, points).T for component in potential)
        if others:
            b, c = others
            velocity = [c[1] - b[2], a[2] - c[0], b[0] - a[1]]
        else:
            velocity = [a[1], -a[0]]
        return network.mean_velocity + torch.stack(velocity, 1), pressure + network.pressure_level

    def forward(self, points: Tensor) -> Tensor:
        return torch.column_stack(self._fields(points.detach().requires_grad_()))

    def state(self, points: Tensor) -> State:
        points = points.detach().requires_grad_()
        velocity, pressure = self._fields(points)
        slopes = [_grad(component, points) for component in velocity.T]
        laplacian = [sum(_grad(s, points)[:, i] for i, s in enumerate(row.T)) for row in slopes]
        gradient = torch.stack(slopes, -1).transpose(0, 1)
        return State(velocity, gradient, torch.stack(laplacian, 1), _grad(pressure, points))

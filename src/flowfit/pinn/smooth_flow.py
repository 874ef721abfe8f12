"""A smooth flow through the data, be it a network or a spline, in the units of its problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor

from flowfit.fields.geometry.grid import Array
from flowfit.pinn.network import POINTS_PER_PASS, FlowNetwork
from flowfit.pinn.problem import TIME_STEP
from flowfit.pinn.settings import PinnSettings


class Kinematics(NamedTuple):
    """A flow and its derivatives, with the points first. `gradient[..., i, j]` is ∂u_j/∂x_i."""

    velocity: Tensor
    change: Tensor
    gradient: Tensor
    laplacian: Tensor
    pressure: Tensor
    pressure_gradient: Tensor

    def inertia(self, strouhal: float) -> Tensor:
        """Return S ∂u/∂t + u·∇u."""
        return strouhal * self.change + (self.velocity[..., None] * self.gradient).sum(-2)


@runtime_checkable
class SmoothFlow(Protocol):
    """What the weak form and `flow.nc` need of a fit."""

    def values(self, points: Array) -> Array:
        """Return the velocity's components and the pressure at rows of (t, x, y[, z])."""
        ...

    def on_grid(self, lines: Sequence[Array]) -> Kinematics:
        """Return the motion at the crossings of `lines`, on (t, x, y[, z])."""
        ...


def mean_kinematics(motions: Sequence[Kinematics]) -> Kinematics:
    """Return the mean of several flows at the same points."""
    return Kinematics(*(torch.stack(parts).mean(0) for parts in zip(*motions, strict=True)))


@dataclass(frozen=True)
class NetworkFlow:
    """A trained network. Its change is a short centred step, whatever scheme trained it."""

    settings: PinnSettings
    weights: dict[str, Tensor]

    @cached_property
    def network(self) -> FlowNetwork:
        """The module that holds the `weights`."""
        network = FlowNetwork(self.weights["mean_velocity"], 0.0, self.settings, 0)
        network.load_state_dict(self.weights)
        return network

    @torch.no_grad()
    def values(self, points: Array) -> Array:
        passes = torch.tensor(points, dtype=torch.float32).split(POINTS_PER_PASS)
        return torch.cat([self.network(part) for part in passes]).numpy()

    @torch.no_grad()
    def on_grid(self, lines: Sequence[Array]) -> Kinematics:
        nodes = torch.tensor(np.stack(np.meshgrid(*lines, indexing="ij"), -1), dtype=torch.float32)
        passes = [self._at(part) for part in nodes.flatten(0, -2).split(POINTS_PER_PASS)]
        parts = zip(*passes, strict=True)
        return Kinematics(*(torch.cat(part).unflatten(0, nodes.shape[:-1]) for part in parts))

    def _at(self, points: Tensor) -> Kinematics:
        state, shift = self.network.state(points), torch.eye(points.shape[1])[0] * TIME_STEP / 2
        earlier, later = self.network(torch.cat([points - shift, points + shift])).chunk(2)
        return Kinematics(
            velocity=state.velocity,
            change=(later - earlier)[:, :-1] / TIME_STEP,
            gradient=state.gradient.transpose(0, 1),
            laplacian=state.laplacian,
            pressure=(later + earlier)[:, -1] / 2,
            pressure_gradient=state.pressure_gradient,
        )

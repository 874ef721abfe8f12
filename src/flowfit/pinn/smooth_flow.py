"""A smooth flow through the data, be it a network or a spline, in the units of its problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
import torch
from scipy.interpolate import make_interp_spline
from torch import Tensor

from flowfit.fields.geometry.grid import Array
from flowfit.pinn.network import POINTS_PER_PASS, FlowNetwork
from flowfit.pinn.problem import TIME_STEP
from flowfit.pinn.settings import PinnSettings

FEWEST_TIMES = 16
"""A network's motion is interpolated in time from no fewer fields than this."""
PROBES = 150
INTERPOLATION_ERROR = 3e-3
"""It is interpolated if, at about so many places, no part errs by this share of its RMS."""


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

    def on_grid(self, lines: Sequence[Array]) -> Kinematics:
        """Where times are closer than the motion needs, it is interpolated between fewer."""
        times, *space = lines
        counts = [len(times) // share for share in (6, 4, 3, 2)]
        if counts := [count for count in counts if count >= FEWEST_TIMES]:
            few = [line[:: int(len(line) / PROBES ** (1 / len(space))) + 1] for line in space]
            exact = self._on_nodes([times, *few])
            for count in counts:
                tried = zip(self._between(count, times, few), exact, strict=True)
                if all((a - b).norm() < INTERPOLATION_ERROR * b.norm() for a, b in tried):
                    return self._between(count, times, space)
        return self._on_nodes(lines)

    def _between(self, count: int, times: Array, space: Sequence[Array]) -> Kinematics:
        nodes = np.linspace(times.min(), times.max(), count)
        weights = torch.tensor(make_interp_spline(nodes, np.eye(count), k=7)(times)).float()
        motion = self._on_nodes([nodes, *space])
        return Kinematics(*(torch.tensordot(weights, part, 1) for part in motion))

    @torch.no_grad()
    def _on_nodes(self, lines: Sequence[Array]) -> Kinematics:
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

"""The temporal-consistency condition: one step of the momentum equation, on the network's flow."""

from typing import NamedTuple, Protocol, runtime_checkable

import torch
from jaxtyping import Float
from torch import Tensor

from flowfit.pinn.equation import Momentum
from flowfit.pinn.network import State


@runtime_checkable
class Flow(Protocol):
    """A flow that can be differentiated in space, such as `FlowNetwork`."""

    def __call__(self, points: Tensor) -> Tensor:
        """Return the velocity's components and the pressure."""
        ...

    def state(self, points: Tensor) -> State:
        """Return the velocity and its derivatives."""
        ...


class Balance(NamedTuple):
    """The side of the momentum equation that has no unknown coefficient."""

    acceleration: Float[Tensor, "n d"]
    convection: Float[Tensor, "n d"]
    pressure_gradient: Float[Tensor, "n d"]

    @property
    def force(self) -> Float[Tensor, "n d"]:
        """What the equation's terms have to balance."""
        return self.acceleration + self.convection + self.pressure_gradient


def evaluate(
    flow: Flow,
    equation: Momentum,
    data_points: Float[Tensor, "m coordinates"],
    points: Float[Tensor, "n coordinates"],
) -> tuple[Float[Tensor, "m fields"], State, Balance]:
    """Return the fields at `data_points`, and the state and the balance at `points`, where

        ∂u/∂t = (u(t + Δt/2) - u(t - Δt/2)) / Δt    by the midpoint rule, of second order
        ∂u/∂t = (u(t) - u(t - Δt)) / Δt             by backward Euler, of first order

    The data share one pass through the network with the other ends of the step.
    """
    state = flow.state(points)
    step = equation.time_step
    shifts = (-step / 2, step / 2) if equation.scheme == "midpoint" else (-step,)
    ends = [_later(points, shift) for shift in shifts] if equation.strouhal else []
    fields, *others = flow(torch.cat([data_points, *ends])).split(
        [len(data_points), *map(len, ends)]
    )
    if ends:
        earlier, later, *_ = *(other[:, :-1] for other in others), state.velocity
        acceleration = (later - earlier) * (equation.strouhal / step)
    else:
        acceleration = torch.zeros_like(state.velocity)
    convection = (state.velocity.T[..., None] * state.gradient).sum(0)
    pressure_gradient = equation.euler * state.pressure_gradient
    return fields, state, Balance(acceleration, convection, pressure_gradient)


def _later(points: Tensor, shift: float) -> Tensor:
    return torch.cat([points[:, :1] + shift, points[:, 1:]], 1)

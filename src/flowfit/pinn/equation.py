"""The momentum equation, as inertia and pressure beside a list of terms with unknown coefficients.

    S ∂u/∂t + u·∇u + E ∇p = Σ c_j F_j(u)

A new force is a new class here. The loss takes any list of `Force`s, and the weak form takes
`Stress`es too.
"""

from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np
import torch
from jaxtyping import Float
from scipy.interpolate import BSpline
from torch import Tensor

CURVE_SPLINES = 10
"""A flow curve is a sum of this many cubic splines in the logarithm of the shear rate."""


@runtime_checkable
class Force(Protocol):
    """A term that is linear and its own adjoint, so one function serves flows and test fields."""

    def unit(self, length: float, speed: float) -> float:
        """Return the coefficient's unit in SI, for these units of length and speed."""
        ...

    def force(self, field: Any) -> Tensor:
        """Return F for the `velocity` and `laplacian` of `field`."""
        ...


@runtime_checkable
class Stress(Protocol):
    """Terms F = ∇·τ, where τ is any function of the velocity's gradient."""

    def unit(self, length: float, speed: float) -> float:
        """Return the coefficients' unit in SI, for these units of length and speed."""
        ...

    def stress(self, gradient: Tensor, rate: float) -> Tensor:
        """Return each τ along a last axis. `gradient[..., i, j]` is ∂u_j/∂x_i over `rate`."""
        ...


@dataclass(frozen=True)
class Viscous:
    """ν ∇²u."""

    def unit(self, length: float, speed: float) -> float:
        return length * speed

    def force(self, field: Any) -> Tensor:
        return field.laplacian


@dataclass(frozen=True)
class Friction:
    """−α u: the drag of a floor on a thin layer, or of the air on a film."""

    def unit(self, length: float, speed: float) -> float:
        return speed / length

    def force(self, field: Any) -> Tensor:
        return -field.velocity


@dataclass(frozen=True)
class WindowStress:
    """−β ∇·(∇u)ᵀ∇u with β = W²/12: what means over a window of side W lack."""

    def unit(self, length: float, speed: float) -> float:
        return length**2

    def stress(self, gradient: Tensor, rate: float) -> Tensor:
        return -(gradient.mT @ gradient)[..., None]


@dataclass(frozen=True)
class RateDependent:
    """∇·(2 ν(γ̇) S), where ν is a spline in log γ̇ from `lowest` to `highest`, in 1/s."""

    lowest: float
    highest: float

    def unit(self, length: float, speed: float) -> float:
        return length * speed

    def splines(self, rates: np.ndarray) -> np.ndarray:
        """Return each spline at `rates`. Beyond the ends ν keeps its last value."""
        knots = np.pad(np.linspace(0, 1, CURVE_SPLINES - 2), 3, "edge")
        place = np.log(rates.clip(self.lowest, self.highest) / self.lowest)
        return BSpline(knots, np.eye(CURVE_SPLINES), 3)(place / np.log(self.highest / self.lowest))

    def stress(self, gradient: Tensor, rate: float) -> Tensor:
        splines = torch.tensor(self.splines(rate * shear_rate(gradient).numpy())).float()
        return (gradient + gradient.mT)[..., None] * splines[..., None, None, :]


def shear_rate(gradient: Float[Tensor, "*points d d"]) -> Float[Tensor, "*points"]:
    """Return γ̇ = √(2 S:S)."""
    return ((gradient + gradient.mT).square().sum((-2, -1)) / 2).sqrt()


@dataclass(frozen=True)
class Momentum:
    """The equation in the network's units, with the time step of its consistency condition.

    The Strouhal number S is 0 for a steady flow. The Euler number E is the pressure's scale.
    The first of the `terms` is the viscous one.
    """

    strouhal: float
    euler: float
    time_step: float
    scheme: Literal["midpoint", "backward_euler"]
    terms: tuple[Force, ...] = (Viscous(),)

    def force(self, field: Any, coefficients: Any) -> Tensor:
        """Return Σ c_j F_j."""
        first, *others = (c * t.force(field) for c, t in zip(coefficients, self.terms, strict=True))
        return sum(others, first)

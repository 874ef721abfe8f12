"""The momentum equation, as inertia and pressure beside a list of terms with unknown coefficients.

    S ∂u/∂t + u·∇u + E ∇p = Σ c_j F_j(u)

A new force is a new term here. The loss and the weak form take any list of them.
"""

from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

from torch import Tensor


@runtime_checkable
class Term(Protocol):
    """A force per unit of its coefficient. It is linear and its own adjoint, so that the same
    function serves a flow and a test field."""

    def force(self, field: Any) -> Tensor:
        """Return F for the `velocity` and `laplacian` of `field`."""
        ...


@dataclass(frozen=True)
class Viscous:
    """ν ∇²u."""

    def force(self, field: Any) -> Tensor:
        """Return ∇²u."""
        return field.laplacian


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
    terms: tuple[Term, ...] = (Viscous(),)

    def force(self, field: Any, coefficients: Any) -> Tensor:
        """Return Σ c_j F_j."""
        first, *others = (c * t.force(field) for c, t in zip(coefficients, self.terms, strict=True))
        return sum(others, first)

"""The momentum equation in its rotational form, and how it responds to a change of velocity.

    −∇H = a(u) = ∂u/∂t + ω × u − ν∇²u + αu + ∇·⟨u′u′⟩,      H = p/ρ + |u|²/2

A flow obeys it where a is a gradient: ∇ × a = 0 is the vorticity equation.
"""

from flowfit.inference.pressure.settings import Fluid
from flowfit.inference.pressure.solver.calculus import Calculus, Field


class RotationalForm:
    """The equation around the velocity `u`. `forcing` is ∇·⟨u′u′⟩, for a mean flow."""

    def __init__(self, on: Calculus, u: Field, fluid: Fluid, forcing: Field | None) -> None:
        self.on, self.u, self.forcing = on, u, forcing
        self.viscosity, self.friction = fluid.viscosity, fluid.friction
        self.vorticity = on.curl(u)

    def acceleration(self) -> Field:
        """Return a(u)."""
        total = self._carried(self.u, self.vorticity)
        return total if self.forcing is None else total + self.forcing

    def response(self, change: Field) -> Field:
        """Return a(u + change) − a(u), to first order."""
        total = self._carried(change, self.on.curl(change))
        return self.on.add_cross(total, self.vorticity, change)

    def response_transposed(self, weights: Field) -> Field:
        """Apply the transpose of `response`."""
        on = self.on
        spin = on.wedge(weights, self.u)
        spin -= self.viscosity * on.curl(weights, transposed=True)
        total = on.rotate(spin, transposed=True)
        total += self.unsteady(weights, transposed=True)
        return on.add_cross(total, -self.vorticity, weights)

    def unsteady(self, u: Field, transposed: bool = False) -> Field:
        """Return ∂u/∂t + αu, or apply its transpose."""
        rate = self.on.rate(u, transposed)
        return rate + self.friction * u if self.friction else rate

    def _carried(self, u: Field, vorticity: Field) -> Field:
        """Return ∂u/∂t + αu + ω × U − ν∇²u, where U is the velocity that the equation is around."""
        total = self.on.rotate(-self.viscosity * vorticity)
        total += self.unsteady(u)
        return self.on.add_cross(total, vorticity, self.u)

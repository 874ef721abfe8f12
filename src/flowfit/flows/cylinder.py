"""Potential flow round a cylinder: an exact solution with a body and a force, at any viscosity."""

from dataclasses import dataclass

import numpy as np

from flowfit.flows.flow import Array


@dataclass(frozen=True)
class Cylinder:
    """A stream U = speed·(1 + gust·sin ωt) past a cylinder at z_b = i·heave·sin ωt; z = x + iy.

        W = Uz + V a²/ζ − i Γ/2π log ζ,      ζ = z − z_b,      V = U − dz_b/dt

    The fluid slips along the wall. Pressure and force are over the density.
    """

    radius: float = 1.0
    speed: float = 1.0
    circulation: float = 0.0
    gust: float = 0.0
    heave: float = 0.0
    omega: float = 1.0

    def inside(self, t: float, x: Array, y: Array, margin: float = 0.0) -> np.ndarray:
        """Mark the points in the cylinder, or within `margin` of it."""
        return np.abs(x + 1j * y - self._motion(t, 0)[1]) < self.radius + margin

    def velocity(self, t: float, x: Array, y: Array) -> tuple[Array, Array]:
        """Return u and v."""
        slope = self._motion(t, 0)[0] + self._disturbance(t, x + 1j * y)
        return slope.real, -slope.imag

    def pressure(self, t: float, x: Array, y: Array) -> Array:
        """Return p = −Re ∂W/∂t − |u|²/2."""
        z, (gust, drift), jolt = x + 1j * y, self._motion(t, 1), self._motion(t, 2)[1]
        dipole = (gust - jolt) * self.radius**2 / (z - self._motion(t, 0)[1])
        rate = gust * z + dipole - drift * self._disturbance(t, z)
        return np.asarray(-rate.real - np.hypot(*self.velocity(t, x, y)) ** 2 / 2)

    def force(self, t: float) -> tuple[float, float]:
        """Return the force per span: πa²(2 dU/dt − d²z_b/dt²) − iΓV."""
        inertia = np.pi * self.radius**2 * (2 * self._motion(t, 1)[0] - self._motion(t, 2)[1])
        force = inertia - 1j * self.circulation * (self._motion(t, 0)[0] - self._motion(t, 1)[1])
        return force.real, force.imag

    def _motion(self, t: float, order: int) -> tuple[float, complex]:
        """Return this derivative of U and of z_b."""
        wave = self.omega**order * np.sin(self.omega * t + order * np.pi / 2)
        return self.speed * ((order == 0) + self.gust * wave), 1j * self.heave * wave

    def _disturbance(self, t: float, z: Array) -> Array:
        """Return dW/dz − U."""
        (stream, centre), drift = self._motion(t, 0), self._motion(t, 1)[1]
        swirl = 1j * self.circulation / (2 * np.pi * (z - centre))
        return np.asarray(-(stream - drift) * self.radius**2 / (z - centre) ** 2 - swirl)

"""Exact solutions of the Navier-Stokes equations. Pressures are over the density."""

from dataclasses import dataclass

import numpy as np

from flowfit.flows.flow import Array


@dataclass(frozen=True)
class TaylorGreen:
    """Decaying vortices: ψ = sin x sin y exp(-2νt)."""

    viscosity: float

    def velocity(self, t: float, x: Array, y: Array) -> tuple[Array, Array]:
        """Return u and v."""
        decay = np.exp(-2 * self.viscosity * t)
        return decay * np.sin(x) * np.cos(y), -decay * np.cos(x) * np.sin(y)

    def pressure(self, t: float, x: Array, y: Array) -> Array:
        """Return p."""
        return np.asarray(np.exp(-4 * self.viscosity * t) * (np.cos(2 * x) + np.cos(2 * y)) / 4)


@dataclass(frozen=True)
class Kovasznay:
    """The steady wake of a grid: u = 1 - exp(λx) cos 2πy, with λ = 1/2ν - √(1/4ν² + 4π²)."""

    viscosity: float

    @property
    def rate(self) -> float:
        """λ."""
        return float(0.5 / self.viscosity - np.hypot(0.5 / self.viscosity, 2 * np.pi))

    def velocity(self, t: float, x: Array, y: Array) -> tuple[Array, Array]:
        """Return u and v."""
        wake, phase = np.exp(self.rate * x), 2 * np.pi * y
        return 1 - wake * np.cos(phase), self.rate / (2 * np.pi) * wake * np.sin(phase)

    def pressure(self, t: float, x: Array, y: Array) -> Array:
        """Return p."""
        return (1 - np.exp(2 * self.rate * x)) / 2


@dataclass(frozen=True)
class Poiseuille:
    """Steady flow between plates at y = ±1: u = 1 - y²."""

    viscosity: float

    def velocity(self, t: float, x: Array, y: Array) -> tuple[Array, Array]:
        """Return u and v."""
        return 1 - y**2, np.zeros_like(x)

    def pressure(self, t: float, x: Array, y: Array) -> Array:
        """Return p."""
        return -2 * self.viscosity * x

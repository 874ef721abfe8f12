"""Fully developed laminar flow in a rectangular duct: μ∇²u = −G, with u = 0 on the walls."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from flowfit.flows.flow import Array

TERMS = 100
"""The series is cut after this many terms, which leaves 10⁻⁵ of the top speed at a wall."""


@dataclass(frozen=True)
class Duct:
    """A cross-section, in metres. Speeds are for G/μ = 1, and scale with it."""

    width: float
    depth: float

    def speed(self, offset: ArrayLike, height: ArrayLike) -> Array:
        """Return u at y = `offset` from the axis and z = `height` above the floor; 0 outside.

        u = z(D − z)/2 − (4D²/π³) Σ sin(nπz/D) cosh(nπy/D) / (n³ cosh(nπW/2D)),  n odd
        """
        y, z = np.broadcast_arrays(np.abs(np.asarray(offset, float)), np.asarray(height, float))
        width, depth = self.width, self.depth
        if depth > width:  # The series converges fast only across the shorter side.
            return Duct(depth, width).speed(z - depth / 2, width / 2 - y)
        inside = (y < width / 2) & (z > 0) & (z < depth)
        n = np.arange(1, 2 * TERMS, 2)
        k = n * np.pi / depth
        gap = (width / 2 - np.where(inside, y, 0))[..., None]
        ratio = (np.exp(-k * gap) + np.exp(-k * (width - gap))) / (1 + np.exp(-k * width))
        sides = 4 * depth**2 / np.pi**3 * (np.sin(k * z[..., None]) * ratio / n**3).sum(axis=-1)
        return np.where(inside, z * (depth - z) / 2 - sides, 0.0)

    def flow_rate(self) -> float:
        """Return Q = (WD³/12) · (1 − (192 D/π⁵W) Σ tanh(nπW/2D)/n⁵), n odd."""
        short, long = sorted((self.width, self.depth))
        n = np.arange(1.0, 2 * TERMS, 2)
        series = np.sum(np.tanh(n * np.pi * long / (2 * short)) / n**5)
        return float(long * short**3 / 12 * (1 - 192 * short / (np.pi**5 * long) * series))

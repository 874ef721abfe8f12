"""Steady fields that try a PIV program. They solve no momentum equation."""

from dataclasses import dataclass

import numpy as np

from flowfit.flows.flow import Array


@dataclass(frozen=True)
class Linear:
    """u = u₀ + shear·y − spin·y,  v = v₀ + spin·x."""

    u: float = 0.0
    v: float = 0.0
    shear: float = 0.0
    spin: float = 0.0

    def velocity(self, t: float, x: Array, y: Array) -> tuple[Array, Array]:
        return self.u + (self.shear - self.spin) * y, self.v + self.spin * x


@dataclass(frozen=True)
class Jet:
    """speed · sech²(n / half_width), at the distance n from a line through `centre` at `angle`."""

    speed: float
    half_width: float
    centre: tuple[float, float]
    angle: float = 0.0

    def velocity(self, t: float, x: Array, y: Array) -> tuple[Array, Array]:
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        distance = cos * (y - self.centre[1]) - sin * (x - self.centre[0])
        speed = self.speed / np.cosh(distance / self.half_width) ** 2
        return cos * speed, sin * speed


@dataclass(frozen=True)
class Eddies:
    """Random waves from `shortest` to `longest`, with Kolmogorov's spectrum k^(−5/3).

    `rms` is that of each component. `slope` gives another power of k. With a `tilt`, the waves move
    that many radians RMS off their crests, so that the field has divergence, as a slice of a 3D
    flow does.
    """

    shortest: float
    longest: float
    rms: float
    seed: int = 0
    slope: float = -5 / 3
    tilt: float = 0.0
    waves: int = 80

    def velocity(self, t: float, x: Array, y: Array) -> tuple[Array, Array]:
        k = 2 * np.pi / np.geomspace(self.shortest, self.longest, self.waves)
        rng = np.random.default_rng(self.seed)
        direction, phase = rng.uniform(0, 2 * np.pi, (2, self.waves))
        amplitude = k ** ((self.slope + 1) / 2)
        amplitude *= 2 * self.rms / np.linalg.norm(amplitude)
        cos, sin = np.cos(direction), np.sin(direction)
        waves = np.cos((x[..., None] * (k * cos) + y[..., None] * (k * sin) + phase).astype("f4"))
        motion = direction + self.tilt * rng.standard_normal(self.waves)
        return waves @ (amplitude * np.sin(motion)), waves @ (-amplitude * np.cos(motion))

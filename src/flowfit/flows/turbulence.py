"""Decaying flow in a periodic box, in 2D or 3D, by a pseudo-spectral solution of Navier-Stokes."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.interpolate import CubicSpline

from flowfit.flows.flow import Array

Spectrum = NDArray[np.complex128]

TIME_STEP = 0.02
"""The solver's step, in units of length over speed. Its error is then about 1e-6."""
POINTS_PER_PASS = 4096


@dataclass(frozen=True)
class PeriodicFlow:
    """A Fourier series over a box of side 2π·`length`, whose coefficients are splines in time."""

    viscosity: float
    length: float
    speed: float
    coefficients: CubicSpline

    def velocity(self, t: float, *position: Array) -> tuple[Array, ...]:
        """Return the velocity's components at the time `t`."""
        return tuple(self.speed * self._series(t, position, slice(-1)))

    def pressure(self, t: float, *position: Array) -> Array:
        """Return the pressure over the density at the time `t`."""
        return np.asarray(self.speed**2 * self._series(t, position, slice(-1, None))[0])

    def _series(self, t: float, position: tuple[Array, ...], fields: slice) -> Array:
        coefficients = self.coefficients(t * self.speed / self.length)[fields]
        axes = np.broadcast_arrays(*position)
        angles = np.stack(axes).reshape(len(axes), -1) / self.length
        passes = np.array_split(angles, angles.shape[1] // POINTS_PER_PASS + 1, axis=1)
        values = np.concatenate([_fourier_sum(coefficients, part) for part in passes], axis=1)
        return values.reshape(len(values), *axes[0].shape)


def _fourier_sum(coefficients: Spectrum, angles: Array) -> Array:
    """Sum the series one axis at a time. The last axis holds only wavenumbers from zero up."""
    highest = coefficients.shape[-1] - 1
    powers = np.ones((highest + 1, *angles.shape), complex)
    powers[1:] = np.exp(1j * angles)
    np.cumprod(powers, axis=0, out=powers)
    partial = np.tensordot(coefficients, powers[:, -1], 1)
    for axis in reversed(range(len(angles) - 1)):
        waves = np.concatenate([powers[:0:-1, axis].conj(), powers[:, axis]])
        partial = np.einsum("...kn,kn->...n", partial, waves)
    return np.asarray(partial.real)


class _Box:
    """The operators of a periodic box of side 2π, without the aliased third of its modes."""

    def __init__(self, dimensions: int, nodes: int) -> None:
        self.shape = (nodes,) * dimensions
        self.axes = tuple(range(-dimensions, 0))
        self.highest = (nodes - 1) // 3
        whole, half = fft.fftfreq(nodes, 1 / nodes), fft.rfftfreq(nodes, 1 / nodes)
        self.k = np.stack(np.meshgrid(*[whole] * (dimensions - 1), half, indexing="ij"))
        self.k2 = (self.k**2).sum(0)
        self.kept = (abs(self.k) <= self.highest).all(0)

    def to_modes(self, values: Array) -> Spectrum:
        return np.asarray(fft.rfftn(values, axes=self.axes, norm="forward") * self.kept)

    def to_nodes(self, modes: Spectrum) -> Array:
        return np.asarray(fft.irfftn(modes, self.shape, axes=self.axes, norm="forward"))

    def project(self, force: Spectrum) -> tuple[Spectrum, Spectrum]:
        """Return f - ∇p and p, for the p that leaves no divergence."""
        pressure = -1j * (self.k * force).sum(0) / np.maximum(self.k2, 1)
        return force - 1j * self.k * pressure, pressure

    def viscous(self, velocity: Spectrum, viscosity: Callable[[Array, Array], Array]) -> Spectrum:
        """Return ∇·(2νS), for a ν that depends on the shear rate and on x."""
        gradient = self.to_nodes(1j * self.k[:, None] * velocity)
        strain = gradient + gradient.swapaxes(0, 1)
        x = 2 * np.pi * np.indices(self.shape)[0] / self.shape[0]
        stress = viscosity(np.sqrt((strain**2).sum((0, 1)) / 2), x) * strain
        return np.asarray(1j * (self.k * self.to_modes(stress)).sum(1))

    def inertia(self, velocity: Spectrum) -> Spectrum:
        """Return -∇·(uu)."""
        u = self.to_nodes(velocity)
        return np.asarray(-1j * (self.k * self.to_modes(u[:, None] * u)).sum(1))

    def series(self, modes: Spectrum) -> Spectrum:
        """Return the kept modes in the order that `_fourier_sum` takes."""
        for axis in self.axes[:-1]:
            modes = modes.take(np.arange(-self.highest, self.highest + 1), axis)
        # Each mode off the zero plane also stands for its complex conjugate.
        return modes[..., : self.highest + 1] * np.where(np.arange(self.highest + 1), 2, 1)


def decaying_flow(
    viscosity: float,
    duration: float,
    seed: int,
    *,
    dimensions: int = 2,
    length: float = 1.0,
    speed: float = 1.0,
    wavenumber: float = 2.0,
    friction: float = 0.0,
    stirring: float = 0.0,
    thinning: Callable[[Array, Array], Array] | None = None,
) -> PeriodicFlow:
    """Return the flow that follows from random eddies of about `wavenumber` / `length`.

    Each component starts with an RMS of `speed`. The grid resolves speed·length/viscosity up to
    about 200 in 2D, and 100 in 3D for a `wavenumber` of 1 and a `duration` of 1.5 length/speed.
    `friction` is in 1/s, and `stirring` the RMS of a steady random force over speed²/length.
    `thinning(γ̇, x)` is the local viscosity over `viscosity`.
    """
    box = _Box(dimensions, 96 if dimensions == 2 else 32)
    rng, ratio = np.random.default_rng(seed), viscosity / (speed * length)

    def eddies() -> Spectrum:
        noise = box.to_modes(rng.normal(size=(dimensions, *box.shape)))
        modes, _ = box.project(noise * box.k2 * np.exp(-1.5 * box.k2 / wavenumber**2))
        return np.asarray(modes / np.sqrt(np.mean(box.to_nodes(modes) ** 2)))

    def forces(u: Spectrum) -> tuple[Spectrum, Spectrum]:
        total = box.inertia(u) + steady
        if thinning is not None:
            total += ratio * box.viscous(
                u, lambda g, x: thinning(g * speed / length, x * length) - 1
            )
        return box.project(total)

    u, steady, h = eddies(), stirring * eddies(), TIME_STEP
    decay = np.exp(-(ratio * box.k2 + friction * length / speed) * h / 2)
    history = []
    for _ in range(math.ceil(duration * speed / length / h) + 2):
        # Fourth-order Runge-Kutta, with the viscous decay integrated exactly.
        a, pressure = forces(u)
        history.append(box.series(np.concatenate([u, pressure[None]])))
        b, _ = forces(decay * (u + h / 2 * a))
        c, _ = forces(decay * u + h / 2 * b)
        d, _ = forces(decay * (decay * u + h * c))
        u = decay * (decay * (u + h / 6 * a) + h / 3 * (b + c)) + h / 6 * d
    return PeriodicFlow(viscosity, length, speed, CubicSpline(h * np.arange(len(history)), history))

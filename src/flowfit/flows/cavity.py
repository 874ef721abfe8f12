"""Flow and heat in the unit square, started from rest, whose walls slide and hold a temperature.

    ∂u/∂t + u·∇u + ∇p = ν ∇²u + gβ T ŷ,    ∇·u = 0,    ∂T/∂t + u·∇T = α ∇²T

Central differences and Adams-Bashforth steps make the solver second order in space and time.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flowfit.fields.errors import FlowfitError
from flowfit.flows import cavity_kernels as kernels

Walls = tuple[float, ...]
"""One value for each wall: top, bottom, left, right."""

INSULATED = math.nan

COURANT = 0.5
"""The fastest fluid crosses this many cells in a step. Not far above, the scheme is unstable."""

DIFFUSION_NUMBER = 0.116
"""The step keeps ν Δt / h² below this, just inside Adams-Bashforth's limit of 1/8."""

TICK = 0.1
"""Frames are multiples of this many seconds apart. The step divides it, so they fall on steps."""

STEPS_PER_CHECK = 200

SETTLED = 1e-3
"""A field is steady once it changes by less than this share of its size per diffusion time.

Its slowest mode decays some twenty times faster than that, so about 1e-4 of it is yet to come.
"""

LONGEST = 6.0
"""The solver waits this many diffusion times for a steady state."""


@dataclass(frozen=True)
class Cavity:
    """A wall slides along +x or +y. Each of `temperatures` is one field carried by the same flow.

    `buoyancy` is gβ, and acts through the first of them.
    """

    speeds: Walls = (0.0, 0.0, 0.0, 0.0)
    temperatures: tuple[Walls, ...] = ((0.0, 0.0, 0.0, 0.0),)
    viscosity: float = 0.01
    diffusivity: float = 0.01
    buoyancy: float = 0.0
    cells: int = 48

    @property
    def time_step(self) -> float:
        """The longest stable step that divides `TICK`."""
        # A third of the free-fall speed √(gβ ΔT L) bounds that of laminar convection in the box.
        fall = math.sqrt(abs(self.buoyancy) * float(np.nanmax(np.abs(self.temperatures)))) / 3
        speed = max(*map(abs, self.speeds), fall, 1e-12)
        diffusion = max(self.viscosity, self.diffusivity) * self.cells**2
        longest = min(COURANT / (speed * self.cells), DIFFUSION_NUMBER / diffusion)
        return TICK / math.ceil(TICK / longest)


def buoyant_cavity(rayleigh: float, prandtl: float, cells: int = 64) -> Cavity:
    """Return de Vahl Davis's cavity: hot left, cold right, the rest insulated; α = 1 and ΔT = 1."""
    return Cavity(
        temperatures=((INSULATED, INSULATED, 0.5, -0.5),),
        viscosity=prandtl,
        diffusivity=1.0,
        buoyancy=rayleigh * prandtl,
        cells=cells,
    )


def simulate(cavity: Cavity, times: Sequence[float], nodes: int = 16) -> NDArray[np.float32]:
    """Return u, v, p and each T as (time, field, y, x), on a grid whose outer nodes are the walls.

    `times` ascend, and are rounded to whole steps; infinity asks for the steady state. The
    pressure's mean over the interior nodes is zero.
    """
    run = _Run(cavity)
    frames = []
    for time in times:
        run.advance_to(time)
        frames.append(run.state.copy())
    return _at_nodes(np.stack(frames), cavity, nodes, np.asarray(times) == 0)


class _Run:
    """A simulation under way, which stops stepping what has become steady."""

    def __init__(self, cavity: Cavity) -> None:
        n = cavity.cells
        self.cavity, self.dt, self.step = cavity, cavity.time_step, 0
        self.walls = np.array([cavity.speeds, *cavity.temperatures], np.float32)
        self.state = np.zeros((3 + len(cavity.temperatures), (n + 2) ** 2), np.float32)
        self.rates = np.zeros((2, *self.state.shape), np.float32)
        self.poisson = kernels.poisson_factors(n)
        self.frozen = self.steady = False
        kernels.slide_walls(self.state[0], self.state[1], self.walls[0], n)
        for heat, temperatures in zip(self.state[3:], self.walls[1:], strict=True):
            kernels.heat_walls(heat, temperatures, n)
        self.checked = self.state.copy()
        self.diffusion_steps = 1 / (min(cavity.viscosity, cavity.diffusivity) * self.dt)

    def advance_to(self, time: float) -> None:
        cavity = self.cavity
        properties = (float(cavity.viscosity), float(cavity.diffusivity), float(cavity.buoyancy))
        last = round(time / self.dt if math.isfinite(time) else LONGEST * self.diffusion_steps)
        while self.step < last and not self.steady:
            steps = (self.step, min(last, (self.step // STEPS_PER_CHECK + 1) * STEPS_PER_CHECK))
            kernels.advance(
                self.state, self.rates, self.walls, self.poisson, properties, self.dt, steps,
                self.frozen,
            )  # fmt: skip
            self.step = steps[1]
            if self.step % STEPS_PER_CHECK == 0:
                self._check()
        if math.isinf(time) and not self.steady:
            raise FlowfitError(
                f"{cavity} is still changing after {self.step * self.dt:.3g} s, so it has no "
                "steady state to give. Ask for frames at given times instead."
            )

    def _check(self) -> None:
        if not np.isfinite(self.state).all():
            raise FlowfitError(
                f"The simulation of {self.cavity} blew up by t = {self.step * self.dt:.3g} s. "
                "Give it more cells."
            )
        change = self.state - self.checked
        self.checked = self.state.copy()
        tolerance = SETTLED * STEPS_PER_CHECK / self.diffusion_steps
        # With short steps that tolerance would lie below single precision's own noise.
        tolerance = max(tolerance, 1e-6)
        flow, heat = (
            bool(np.linalg.norm(change[part]) <= tolerance * np.linalg.norm(self.state[part]))
            for part in (slice(2), slice(3, None))
        )
        self.frozen = flow and not self.cavity.buoyancy
        self.steady = flow and heat


def _at_nodes(
    frames: NDArray[np.float32], cavity: Cavity, nodes: int, initial: NDArray[np.bool_]
) -> NDArray[np.float32]:
    n = cavity.cells
    frames = frames.reshape(*frames.shape[:2], n + 2, n + 2)
    frames[:, 2] = np.pad(frames[:, 2, 1:-1, 1:-1], ((0, 0), (1, 1), (1, 1)), mode="edge")
    position = np.linspace(0, n, nodes)[:, None] - np.arange(n + 2)
    faces, centres = (
        np.clip(1 - np.abs(position + shift), 0, None).astype(np.float32) for shift in (0, 0.5)
    )
    fields = centres @ frames @ centres.T
    fields[:, 0] = centres @ frames[:, 0] @ faces.T
    fields[:, 1] = faces @ frames[:, 1] @ centres.T
    fields[initial] = 0
    fields[:, 2] -= fields[:, 2, 1:-1, 1:-1].mean(axis=(1, 2), keepdims=True)
    fields[:, 0, -1], fields[:, 0, 0], fields[:, 1, :, 0], fields[:, 1, :, -1] = cavity.speeds
    for heat, (top, bottom, left, right) in enumerate(cavity.temperatures, start=3):
        held = np.full((2, nodes, nodes), np.nan)
        held[0, -1], held[0, 0], held[1, :, 0], held[1, :, -1] = top, bottom, left, right
        count = np.isfinite(held).sum(axis=0)
        # A corner between two held walls takes their mean.
        fields[:, heat, count > 0] = np.nansum(held, axis=0)[count > 0] / count[count > 0]
    return fields

"""The force on a body from the momentum balance of loops around it, which needs no wall vectors.

With φ falling from 1 to 0 across a band around the body, and T = uu + p/ρ − ν(∇u + ∇uᵀ) + ⟨u′u′⟩,

    F/ρ = ∫ T·∇φ + x (∂u/∂t·∇φ) dV + V ẍ

The second term is the change of momentum inside the band, which continuity moves onto it. The last,
for a body of volume V whose centre moves, is added when its whole path is known.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from scipy import ndimage

from flowfit.inference.pressure.solver.calculus import Calculus, Field, Line, Mask
from flowfit.inference.pressure.solver.momentum import RotationalForm
from flowfit.inference.pressure.solver.recovery import UNEVEN, FittedWindow, Recovered

NARROWEST = 4.0
"""Nodes of fluid that a body needs all round it."""
WIDEST = 1.5
"""A band ends within this many of the body's diameters, since errors grow with its length."""
BANDS = ((0.15, 1.0), (0.1, 0.6), (0.3, 0.8), (0.5, 1.0))
"""Where each band starts and ends, as shares of the clear distance. The first gives the force."""


@dataclass(frozen=True)
class Body:
    """A hole in one field. `slopes` is ∇φ dV of each band, on (band, axis, node) at `nodes`."""

    centre: Line
    volume: float
    nodes: tuple[Any, ...]
    arms: Line
    slopes: Line


def find_bodies(fluid: Mask, on: Calculus) -> list[Body]:
    """Return the holes of one field that enough fluid encloses."""
    labels, count = ndimage.label(~np.pad(fluid, 1), np.ones((3,) * fluid.ndim))
    widths = [np.gradient(line) for line in on.lines[1:]]
    cells = reduce(np.multiply.outer, widths)
    inner = (slice(1, -1),) * fluid.ndim
    places = np.array(np.meshgrid(*on.lines[1:], indexing="ij"))
    bodies = []
    for label in range(2, count + 1):
        distance = ndimage.distance_transform_edt(labels != label)
        clear = distance[(labels > 0) & (labels != label)].min() - 1
        if clear < NARROWEST:
            continue
        inside = labels[inner] == label
        clear = min(clear, max(WIDEST * inside.sum() ** (1 / fluid.ndim), 3 * NARROWEST))
        nodes: Any = np.nonzero((distance[inner] <= clear + 1) & ~inside)
        centre = np.average(places[:, inside], 1, cells[inside])
        slopes = np.array(list(_slopes(distance[inner] / clear, cells, widths)))[:, :, *nodes]
        arms = places[:, *nodes] - centre[:, None]
        bodies.append(Body(centre, float(cells[inside].sum()), nodes, arms, slopes))
    return bodies


def _slopes(distance: Line, cells: Line, widths: list[Line]) -> Iterator[list[Line]]:
    """Yield ∇φ dV by central differences, so that a uniform stress sums to no force exactly."""
    for start, end in BANDS:
        first = max(start, float(distance[distance > 0].min()))
        fall = np.cos(np.pi / 2 * np.clip((distance - first) / (end - first), 0, 1)) ** 2
        fall = np.pad(fall, 1)
        yield [
            np.gradient(fall, axis=axis)[(slice(1, -1),) * fall.ndim]
            * cells
            / width.reshape(-1, *[1] * (fall.ndim - 1 - axis))
            for axis, width in enumerate(widths)
        ]


def body_rows(found: Recovered, fluid: Mask, momentum: RotationalForm) -> tuple[np.ndarray, Line]:
    """Return the field of each body found, and its row: volume, centre, F/ρ and that one's sigma.

    The sigma holds the draws of the error, the model's error and the spread between the bands.
    """
    bodies: list[list[Body]] = []
    for field, now in enumerate(fluid):
        same = field and np.array_equal(now, fluid[field - 1])
        bodies.append(bodies[-1] if same else find_bodies(now, momentum.on))
    fields = np.repeat(np.arange(len(bodies)), [len(present) for present in bodies])
    if not len(fields):
        return fields, np.empty((0, 1 + 3 * len(momentum.u)))
    state = found.state
    forces = _forces(bodies, state, momentum)

    def shift(du: Field | float, dp: Field, ds: Field | None) -> Line:
        stress = state.stress if ds is None or state.stress is None else state.stress + ds
        moved = _forces(bodies, FittedWindow(state.u + du, state.p + dp, stress), momentum)
        return (moved - forces)[:, 0]

    of_noise = np.mean([shift(error.u, error.p, error.stress) ** 2 for error in found.errors], 0)
    places = np.array([[body.volume, *body.centre] for present in bodies for body in present])
    swing = found.swing[fields, None]
    rank = np.concatenate([np.arange(len(present)) for present in bodies])
    for own in (rank == number for number in np.unique(rank)):
        of_noise[own] = swing[own] * (of_noise[own] / swing[own]).mean(0)
    variance = UNEVEN**2 * of_noise + shift(0.0, found.unseen, None) ** 2 + forces[:, 1:].var(1)
    return fields, np.column_stack([places, forces[:, 0], np.sqrt(variance)])


def _forces(bodies: list[list[Body]], state: FittedWindow, momentum: RotationalForm) -> Line:
    """Return F/ρ on (body of each field in turn, band, axis)."""
    u, rate, forces = state.u, momentum.unsteady(state.u), []
    for field, present in enumerate(bodies):
        shear = momentum.viscosity * momentum.on.gradient(u[:, field])
        for body in present:
            at: Any = (field, *body.nodes)
            strain = shear[:, :, *body.nodes]
            flux = u[:, *at][:, None] * u[:, *at] - strain - strain.swapaxes(0, 1)
            flux = (
                flux + np.eye(len(u))[..., None] * state.p[at] + body.arms[:, None] * rate[:, *at]
            )
            if state.stress is not None:
                flux += state.stress[:, :, *at]
            forces.append(np.einsum("ijn,bjn->bi", flux, body.slopes))
    return np.array(forces)

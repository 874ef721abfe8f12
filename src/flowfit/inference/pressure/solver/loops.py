"""The force on a body from the momentum balance of loops around it, which needs no wall vectors.

With φ falling from 1 to 0 across a band around the body, and T = uu + p/ρ − ν(∇u + ∇uᵀ) + ⟨u′u′⟩,

    F/ρ = ∫ T·∇φ + x (∂u/∂t·∇φ) dV + V ẍ

The second term is the change of momentum inside the band, which continuity moves onto it. The last,
for a body of volume V whose centre moves, is added when its whole path is known.
"""

from typing import Any

import numpy as np

from flowfit.inference.pressure.solver.calculus import Field, Line, Mask
from flowfit.inference.pressure.solver.enclosure import Hole, find_holes
from flowfit.inference.pressure.solver.momentum import RotationalForm
from flowfit.inference.pressure.solver.recovery import UNEVEN, FittedWindow, Recovered

Sightings = np.ndarray
"""Records of the type `sighting`: one for each enclosed hole in each field."""


def sighting(d: int) -> np.dtype:
    """Return the record of a `Hole` at the time `t`, with F/ρ but for V ẍ, and that one's sigma.

    `along` is the mean velocity on its rim, and `across` the one that fits the flux through it.
    """
    vectors = [(name, float, d) for name in ("centre", "force", "sigma", "along", "across")]
    return np.dtype([*((name, float) for name in ("t", "volume", "margin", "pieces")), *vectors])


def sight_bodies(
    found: Recovered, fluid: Mask, solid: Field | None, momentum: RotationalForm
) -> tuple[np.ndarray, Sightings]:
    """Return the field of each hole that fluid encloses, and its record without the time.

    The sigma holds the draws of the error, the model's error and the spread between the bands.
    """
    lines, state = momentum.on.lines[1:], found.state
    if solid is None and (fluid == fluid[0]).all():
        holes = [find_holes(fluid[0], None, lines, joined=True)] * len(fluid)
    else:
        shares = [None] * len(fluid) if solid is None else solid
        holes = [find_holes(now, share, lines) for now, share in zip(fluid, shares, strict=True)]
    fields = np.repeat(np.arange(len(holes)), [len(present) for present in holes])
    seen = np.zeros(len(fields), sighting(len(lines)))
    if not len(fields):
        return fields, seen
    every = [hole for present in holes for hole in present]
    for name in ("volume", "margin", "pieces", "centre"):
        seen[name] = [getattr(hole, name) for hole in every]
    for record, field, hole in zip(seen, fields, every, strict=True):
        u = state.u[:, field][:, *hole.rim]
        record["along"] = u.mean(1)
        record["across"] = np.linalg.lstsq(hole.normals.T, (u * hole.normals).sum(0))[0]
    forces = _forces(holes, state, momentum)

    def shift(du: Field | float, dp: Field, ds: Field | None) -> Line:
        stress = state.stress if ds is None or state.stress is None else state.stress + ds
        moved = _forces(holes, FittedWindow(state.u + du, state.p + dp, stress), momentum)
        return (moved - forces)[:, 0]

    of_noise = np.mean([shift(error.u, error.p, error.stress) ** 2 for error in found.errors], 0)
    swing = found.swing[fields, None]
    rank = np.concatenate([np.arange(len(present)) for present in holes])
    for own in (rank == number for number in np.unique(rank)):
        of_noise[own] = swing[own] * (of_noise[own] / swing[own]).mean(0)
    variance = UNEVEN**2 * of_noise + shift(0.0, found.unseen, None) ** 2 + forces[:, 1:].var(1)
    seen["force"], seen["sigma"] = forces[:, 0], np.sqrt(variance)
    return fields, seen


def _forces(holes: list[list[Hole]], state: FittedWindow, momentum: RotationalForm) -> Line:
    """Return F/ρ on (hole of each field in turn, band, axis)."""
    u, rate, forces = state.u, momentum.unsteady(state.u), []
    for field, present in enumerate(holes):
        shear = momentum.viscosity * momentum.on.gradient(u[:, field])
        for hole in present:
            at: Any = (field, *hole.nodes)
            strain = shear[:, :, *hole.nodes]
            flux = u[:, *at][:, None] * u[:, *at] - strain - strain.swapaxes(0, 1)
            flux = (
                flux + np.eye(len(u))[..., None] * state.p[at] + hole.arms[:, None] * rate[:, *at]
            )
            if state.stress is not None:
                flux += state.stress[:, :, *at]
            forces.append(np.einsum("ijn,bjn->bi", flux, hole.slopes))
    return np.array(forces)

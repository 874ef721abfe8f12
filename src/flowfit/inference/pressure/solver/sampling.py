"""The sampling error of a mean flow, as far as the vorticity equation shows it.

A finite record leaves a mean of ∂u/∂t, whose curl is the equation's defect. Where a few modes hold
the fluctuations, as in a shedding wake, the draws of the sampling error show which error goes
with which defect, and it can be taken off.
"""

import numpy as np

from flowfit.inference.pressure.solver.calculus import Field, Line, Mask, local_mean
from flowfit.inference.pressure.solver.momentum import RotationalForm

WIDTH = 2.0
"""The defects are compared in waves longer than this many nodes, which noise disturbs little."""
RIDGE = 0.1
"""The regression's damping, as a share of a draw's power."""
FORESEEN = 0.5
"""It is used only if it leaves less than this share of the power of draws that it was not told."""

Draws = list[tuple[Field, Field]]


def explain_sampling(
    momentum: RotationalForm, draws: Draws, fluid: Mask
) -> tuple[Field, Field, Draws] | None:
    """Return the likely errors of the velocity and stresses, and draws of what is left, or None."""
    on, widths = momentum.on, [WIDTH] * len(momentum.u)
    forces = [momentum.acceleration(), *(momentum.response(u) + on.divergence(s) for u, s in draws)]
    defects = local_mean(np.array([on.curl(force) for force in forces]), fluid, widths)
    # Where the flow's own defect is far above the draws', as at a wall, it counts for little.
    power = (defects[0] ** 2 + (defects[1:] ** 2).mean(0)).sum(0)
    scale = local_mean(power, fluid, [2 * WIDTH] * len(widths)) + power[fluid].mean() + 1e-30
    scaled = (defects / np.sqrt(scale))[..., fluid].reshape(len(forces), -1).astype(float)
    own, drawn, each = scaled[0], scaled[1:], np.eye(len(draws))

    def shares(defect: Line, told: Line) -> Line:
        """Return the shares of the draws, of which only those `told` count, that explain it."""
        centred = told - told.mean(0)
        known = centred @ drawn
        gram = known @ known.T
        gram += (RIDGE * gram.diagonal().mean() + 1e-30) * np.eye(len(gram))
        return np.linalg.solve(gram, known @ defect) @ centred

    left = each - [shares(defect, np.delete(each, i, 0)) for i, defect in enumerate(drawn)]
    errors = np.array([u[:, fluid].ravel() for u, _ in draws])
    if np.sum((left @ errors) ** 2) >= FORESEEN * np.sum(errors**2):
        return None
    mixes = np.vstack([shares(own, each), left]).astype(np.float32)
    velocity, stress = (np.tensordot(mixes, part, 1) for part in zip(*draws, strict=True))
    return velocity[0], stress[0], list(zip(velocity[1:], stress[1:], strict=True))

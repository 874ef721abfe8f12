"""The scalar whose gradient is nearest to a vector field, by least squares over the fluid.

Each link between two neighbouring nodes of fluid gives one equation. No boundary condition enters.
"""

import numpy as np

from flowfit.inference.pressure.solver.calculus import (
    Calculus,
    Field,
    along,
    integral_matrix,
    outer_sum,
    transform,
)
from flowfit.inference.pressure.solver.conjugate import solve

TOLERANCE = 3e-5
MOST_STEPS = 1000
"""Some twenty steps are usual, and only a maze takes this many."""


def _ends(axis: int) -> tuple[tuple, tuple]:
    rest = (slice(None),) * (-1 - axis)
    return (..., slice(None, -1), *rest), (..., slice(1, None), *rest)


class Integrator:
    """`weights` lie on (t, [z,] y, x): at most 1, and 0 outside the fluid."""

    def __init__(self, on: Calculus, weights: Field) -> None:
        self.on = on
        self.integrals = [integral_matrix(line) for line in on.lines[1:]]
        self.links, self.modes, stiffness = [], [], []
        for axis, line in zip(on.space, on.lines[1:], strict=True):
            low, high = _ends(axis)
            inverse = np.diff(line) ** -2.0
            link = np.minimum(weights[low], weights[high])
            self.links.append(link * inverse.astype(np.float32).reshape(-1, *[1] * (-1 - axis)))
            differences = np.diff(np.eye(len(line)), axis=0)
            values, vectors = np.linalg.eigh(differences.T * inverse @ differences)
            self.modes.append(vectors.astype(np.float32))
            stiffness.append(values)
        total = outer_sum(stiffness)
        total.flat[0] = np.inf
        self.compliance = 1 / total

    def __call__(self, vector: Field, tolerance: float = TOLERANCE) -> Field:
        """Return the scalar. Each region's level is arbitrary, and so is all outside the fluid."""
        rises = [along(self.integrals[axis], vector[axis], axis) for axis in self.on.space]
        return solve(self._laplacian, self._gather(rises), self._open_view, MOST_STEPS, tolerance)

    def remainder(self, vector: Field, scalar: Field) -> Field:
        """Return `vector` less the gradient of `scalar`, as the links beside each node see it."""
        total = np.zeros_like(vector)
        for axis in self.on.space:
            steps = np.diff(self.on.lines[axis]).astype(np.float32).reshape(-1, *[1] * (-1 - axis))
            misfit = along(self.integrals[axis], vector[axis], axis) - np.diff(scalar, axis=axis)
            misfit *= (self.links[axis] > 0) / (2 * steps)
            for end in _ends(axis):
                total[axis][end] += misfit
        return total

    def _gather(self, rises: list[Field]) -> Field:
        total = np.zeros([len(line) for line in self.on.lines], np.float32)
        for axis in self.on.space:
            low, high = _ends(axis)
            rises[axis] *= self.links[axis]
            total[high] += rises[axis]
            total[low] -= rises[axis]
        return total

    def _laplacian(self, scalar: Field) -> Field:
        return self._gather([np.diff(scalar, axis=axis) for axis in self.on.space])

    def _open_view(self, sources: Field) -> Field:
        """Return the exact solution for a view that is all fluid."""
        amplitudes = transform([modes.T for modes in self.modes], sources)
        return transform(self.modes, amplitudes * self.compliance)

"""Conjugate gradients in single precision, on arrays of any shape."""

from collections.abc import Callable

import numpy as np

from flowfit.inference.pressure.solver.calculus import Field

Operator = Callable[[Field], Field]


def solve(matrix: Operator, right: Field, guess: Operator, steps: int, tolerance: float) -> Field:
    """Return x for which `matrix`(x) is `right`. `guess` is a rough inverse of `matrix`.

    It ends after `steps`, or when the residual has fallen by the factor `tolerance`.
    """
    x, residual = np.zeros_like(right), right.copy()
    direction = guess(residual)
    size = first = float(np.vdot(residual, direction))
    for _ in range(steps):
        if size <= tolerance**2 * first:
            break
        image = matrix(direction)
        length = size / float(np.vdot(direction, image))
        x += length * direction
        residual -= length * image
        improved = guess(residual)
        size, before = float(np.vdot(residual, improved)), size
        direction *= size / before
        direction += improved
    return x

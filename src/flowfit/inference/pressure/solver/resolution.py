"""The pressure's error where the velocity is finer than the grid, as in a singular corner.

A viscous term ν ∂²uᵢ/∂xⱼ² is known no better than ν δⱼ⁵uᵢ / hⱼ², with δ⁵ the first difference that
the stencils at an edge leave out. Along one cell that is a pressure of hᵢ times as much.
Deeper in the fluid the stencils are centred and longer, and the term is not counted.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import minimum_filter

from flowfit.inference.pressure.solver.calculus import (
    EDGE_NODES,
    REACH,
    Field,
    Line,
    Mask,
    local_mean,
)
from flowfit.inference.pressure.solver.momentum import RotationalForm

EXPLAINED = 3.0
"""Roughness up to this many times the power that the draws of the error have is noise."""


def grid_variance(momentum: RotationalForm, errors: Sequence[Field], fluid: Mask) -> Field:
    """Return that error squared at each node, beyond what `errors` of the velocity explain."""
    lines = momentum.on.lines[1:]
    drawn = np.mean([_roughness(error, lines, fluid) for error in errors], 0)
    explained = EXPLAINED * local_mean(drawn, fluid, [1.0] * len(lines))
    excess = np.maximum(_roughness(momentum.u, lines, fluid) - explained, 0)
    deep = minimum_filter(fluid, (1, *[2 * REACH + 1] * len(lines)), mode="constant")
    return momentum.viscosity**2 * excess * ~deep


def _roughness(u: Field, lines: Sequence[Line], fluid: Mask) -> Field:
    """Return Σ (hᵢ δⱼ⁵uᵢ / hⱼ²)², from divided differences that lie wholly in the fluid."""
    total = np.zeros(fluid.shape, np.float32)
    grid = [line.astype(np.float32) for line in np.ix_(*(line - line[0] for line in lines))]
    for along, component in enumerate(u):
        cell = np.gradient(grid[along], axis=along)
        known = np.where(fluid, component, np.float32("nan"))
        for axis, line in enumerate(grid, -len(grid)):
            if line.size > EDGE_NODES:
                total += cell**2 * _doubt_of_curvature(known, line.ravel(), axis)
    return total


def _doubt_of_curvature(values: Field, line: Line, axis: int) -> Field:
    """Return (δ⁵/h²)² at the nodes. Those near an edge take the nearest whole stencil's."""
    values = np.moveaxis(values, axis, -1)
    for order in range(1, EDGE_NODES + 1):
        step = (line[order:] - line[:-order]) / order
        values = np.diff(values) / step
    squares = np.nan_to_num(values * step ** (EDGE_NODES - 2)) ** 2
    links = np.clip(np.arange(len(line) + 1) - (EDGE_NODES + 1) // 2, 0, len(step) - 1)
    return np.moveaxis((squares[..., links[:-1]] + squares[..., links[1:]]) / 2, -1, axis)

"""What smooth flows leave of the data, and that as a field on the lattice."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from flowfit.fields.geometry.grid import Array
from flowfit.pinn.domain import shared_variance
from flowfit.pinn.problem import Problem
from flowfit.pinn.smooth_flow import SmoothFlow
from flowfit.pinn.weak_form.adjoint import Splines
from flowfit.runtime.threads import single_threads

NEIGHBOURS = 8
"""A mean about a point takes at least this many data of one half."""
APART = 10
"""A vector's tenth nearest neighbour shares little of its PIV window, and so of its noise."""
ROUND_OFF = 1e-5


@dataclass(frozen=True)
class Residuals:
    """Each datum less the flow of its half, with outliers reined in.

    `variance` is that of each field about the other half's flow, and 0 for one that was not
    measured. `unresolved` is the RMS of the velocity that the flows miss or disagree on.
    """

    values: Array
    variance: Array
    unresolved: float


def residuals_of(problem: Problem, halves: Sequence[Sequence[SmoothFlow]]) -> Residuals:
    """Return the residuals about the mean of each half's flows."""
    with single_threads() as threads:
        first, second = threads.map(
            lambda flows: np.mean([flow.values(problem.points) for flow in flows], 0), halves
        )
    in_first, measured = problem.half[:, None] == 0, problem.weights > 0
    own, other = (problem.values - np.where(side, first, second) for side in (in_first, ~in_first))
    for residual in (own, other):
        residual[:, -1] -= problem.offsets(residual[:, -1])
    trust = measured * problem.trust(other)[:, None]
    own, other = measured * problem.trust(own)[:, None] * own, trust * other
    variance = (other**2).sum(0) / measured.sum(0).clip(1) + ROUND_OFF**2
    variance[:-1] = variance[:-1].mean()
    variance[-1] *= problem.has_pressure
    disagreement = np.mean((trust * (first - second))[:, :-1] ** 2) / 2
    missed = shared_variance(problem.points, own[:, :-1], APART)
    return Residuals(own, variance, math.sqrt(disagreement + missed))


class ErrorField(NamedTuple):
    """One half's residuals at the fluid's nodes, as (cells, nodes, fields).

    `lumped` holds each residual at its nearest node, times the volume that it stands for. Unlike
    the local `mean`, that blurs nothing, however sparse the data. `confidence` is the mean weight.
    """

    lumped: Tensor
    mean: Tensor
    confidence: Tensor


def error_field(splines: Splines, residuals: Residuals, half: int) -> ErrorField:
    """Return the field. Each node shares its volume among enough data that all are used."""
    problem, lattice = splines.problem, splines.lattice
    rows, metric = problem.half == half, [problem.half_sides[0], *[1.0] * problem.dimensions]
    points, values, weights = problem.points[rows], residuals.values[rows], problem.weights[rows]
    nodes = lattice.nodes[splines.fluid].numpy()
    count = min(max(NEIGHBOURS, 3 * len(points) // nodes[..., 0].size), len(points))
    near = KDTree(points * metric, balanced_tree=False).query(nodes * metric, count)[1]
    weights = weights / weights.mean(0).clip(ROUND_OFF)
    confidence = weights[near].mean(2).clip(1e-3)
    shares = lattice.weights.numpy()[:, None] / (count * confidence)
    shape = tuple(map(len, lattice.lines))
    along = zip(lattice.lines, points.T, strict=True)
    nearest = np.ravel_multi_index(
        [np.searchsorted((a[1:] + a[:-1]) / 2, x) for a, x in along], shape
    )
    sums = []
    for share, weighted in zip(np.moveaxis(shares, -1, 0), (weights * values).T, strict=True):
        volume = np.bincount(near.ravel(), share.repeat(count), len(points))
        sums.append(np.bincount(nearest, volume * weighted, math.prod(shape)).reshape(shape))
    lumped = (
        lattice.by_cell(torch.tensor(np.stack(sums, -1)))[splines.fluid] / lattice.weights[:, None]
    )
    mean = torch.tensor((weights * values)[near].mean(2) / confidence)
    return ErrorField(lumped.float(), mean.float(), torch.tensor(confidence).float())

"""What a network leaves of the data, and the means of that about any points."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from jaxtyping import Float, Int
from scipy.spatial import KDTree
from torch import Tensor

from flowfit.pinn.domain import neighbours_in_field
from flowfit.pinn.network import POINTS_PER_PASS
from flowfit.pinn.objective import Objective, robust_weight
from flowfit.pinn.problem import Array, Problem

NEIGHBOURS = 6
BLOCKS = 150
"""Errors are taken as independent only between this many blocks of the data."""
ROUND_OFF = 1e-5


@dataclass(frozen=True)
class Residuals:
    """Data less network, with outliers reined in.

    `variance` is 0 for a field that was not measured. `optimism` is how much larger the residuals
    would be had the network not seen these data.
    """

    values: Float[Tensor, "points fields"]
    variance: Float[Tensor, " fields"]
    optimism: float


def residuals_of(objective: Objective, problem: Problem, held_out: np.ndarray) -> Residuals:
    """Return the residuals at all points, of which those `held_out` were not fitted."""
    passes = torch.arange(len(problem.points)).split(POINTS_PER_PASS)
    values = torch.cat(
        [objective.residual(objective.network(objective.points[p]), p) for p in passes]
    )
    measured = objective.weights > 0
    squares = (objective.weights * values**2).sum(1)
    values = values * measured * robust_weight(squares, 4 * squares[held_out].median())[:, None]
    squares = (objective.weights * values**2).sum(1)
    variance = (values**2).sum(0) / measured.sum(0).clamp(min=1) + ROUND_OFF**2
    variance[:-1] = variance[:-1].mean()
    variance[-1] *= problem.has_pressure
    optimism = math.sqrt(squares[held_out].mean() / (squares.mean() + ROUND_OFF**2))
    return Residuals(values, variance, max(1.0, optimism))


@dataclass(frozen=True)
class LocalMeans:
    """The weighted mean of the data nearest to each node. `confidence` is their mean weight."""

    near: Int[Tensor, "nodes neighbours"]
    shares: Float[Tensor, "nodes neighbours fields"]
    confidence: Float[Tensor, "nodes fields"]
    points: int

    def __call__(self, values: Float[Tensor, "points fields"]) -> Float[Tensor, "nodes fields"]:
        """Return the means of `values`."""
        return (values[self.near] * self.shares).sum(1)

    def transposed(self, at_nodes: Float[Tensor, "nodes fields"]) -> Float[Tensor, "points fields"]:
        """Return each datum's factor in the sum of the means times `at_nodes`."""
        parts = (at_nodes[:, None] * self.shares).flatten(0, 1)
        return parts.new_zeros(self.points, parts.shape[1]).index_add_(0, self.near.ravel(), parts)


def local_means(problem: Problem, nodes: Float[Tensor, "nodes coordinates"]) -> LocalMeans:
    """Return means about `nodes`, over enough neighbours that every datum is used."""
    metric = np.array([problem.half_sides[0], *[1.0] * problem.dimensions])
    points, weights = len(problem.points), torch.tensor(problem.weights)
    count = min(max(NEIGHBOURS, 4 * points // len(nodes)), points)
    near = torch.tensor(KDTree(problem.points * metric).query(nodes.numpy() * metric, count)[1])
    shares = (weights / weights.mean(0).clamp(min=ROUND_OFF))[near]
    confidence = shares.mean(1).clamp(min=1e-3)
    return LocalMeans(near, shares / (count * confidence[:, None]), confidence, points)


def block_deviation(pulls: Array, problem: Problem) -> float:
    """Return the standard deviation of the sum of `pulls`, under the worst kind of correlation:
    none, within a patch of space at all times, or within a stretch of time."""
    bins = round(BLOCKS ** (1 / problem.dimensions))
    groups = [pulls, np.histogramdd(problem.points[:, 1:], bins, weights=pulls)[0]]
    if problem.equation.strouhal:
        groups.append(np.histogram(problem.points[:, 0], BLOCKS, weights=pulls)[0])
    return max(float(np.linalg.norm(group)) for group in groups)


def shared_variance(coordinates: Array, values: Array, rank: int) -> float:
    """Return the covariance of `values` with those of the `rank`th nearest point at the same time.

    Noise has none; a flow that `values` still hold has. Rows of `coordinates` are (t, x, …).
    """
    rows, others = neighbours_in_field(coordinates, [rank])
    return max(float(np.mean(values[rows] * values[others[:, 0]])), 0.0)

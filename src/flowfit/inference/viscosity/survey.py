"""What a fitted flow is like, whatever its fluid: its shear rates, and whether it is parallel."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from flowfit.fields.geometry.grid import Array, nodes_of
from flowfit.fields.geometry.holes import in_fluid
from flowfit.pinn.equation import shear_rate
from flowfit.pinn.pieces import Piece
from flowfit.pinn.smooth_flow import Kinematics, mean_kinematics

LINES = {2: 32, 3: 10}
"""The flow is surveyed on this many lines along each axis, which crowd where the data do."""
TIMES = 5
FLICKER_FIELDS = 16
STRAIGHT = 0.05
"""A flow is straight if its cross-stream velocity is below this fraction of its speed's spread."""
DEVELOPED = 0.1
"""In a bent pipe the speed changes along the stream by less than this fraction of its gradient."""


@dataclass(frozen=True)
class Survey:
    """`rates` are shear rates in 1/s, as frequent as in the data. A `straight` flow, or a
    `developed` one that a pressure drives, could be the mid-plane of a pipe. `divergence` is the
    RMS of ∇·u over that of ∇u, and `change` the velocity's between two fields, over its spread.
    `wavenumber` is the typical one of ∇u, in 1/m. `flicker` is the relative scatter of the whole
    flow's speed from one of its `fields` to the next.
    """

    rates: Array
    straight: bool
    developed: bool
    divergence: float
    change: float
    wavenumber: float
    flicker: float
    fields: int


def survey(piece: Piece) -> Survey:
    """Judge the fitted flows. A product of the two halves' values is free of their noise."""
    problem = piece.problem
    counts = [
        TIMES if problem.equation.strouhal else 1,
        *[LINES[problem.dimensions]] * problem.dimensions,
    ]
    lines = [
        np.quantile(column[:: len(column) // 50_000 * 2 + 1], (np.arange(count) + 0.5) / count)
        for column, count in zip(problem.points.T, counts, strict=True)
    ]
    nodes = nodes_of(tuple(lines[:0:-1]))[..., ::-1]
    fluid = in_fluid(problem.points[:, 1:], nodes.reshape(-1, problem.dimensions))
    inside = torch.tensor(fluid.reshape(nodes.shape[:-1]))
    first, second = (
        Kinematics(
            *(
                part[:, inside].flatten(0, 1)
                for part in mean_kinematics([f.on_grid(lines) for f in flows])
            )
        )
        for flows in piece.halves
    )
    mean = mean_kinematics([first, second])

    def shared(one: Tensor, other: Tensor) -> float:
        return float((one * other).mean().clamp(min=0).sqrt())

    across, along = torch.linalg.eigh(mean.velocity.T @ mean.velocity)[1].T[[0, -1]]
    sideways = shared(first.velocity @ across, second.velocity @ across)
    noise = float((first.velocity - second.velocity).std())
    direction = torch.nn.functional.normalize(mean.velocity)
    speed_gradient = torch.einsum("nij,nj->ni", mean.gradient, direction)
    streamwise = (speed_gradient * direction).sum(1)
    traces = (flow.gradient.diagonal(0, 1, 2).sum(1) for flow in (first, second))
    steps = np.diff(np.unique(problem.points[:, 0]))
    planar = problem.dimensions == 2
    return Survey(
        rates=shear_rate(mean.gradient).numpy() * problem.scales.rate,
        straight=planar
        and sideways
        <= STRAIGHT * float((mean.velocity @ along).std())
        + min(noise, STRAIGHT * float(mean.velocity.norm(dim=1).mean())),
        developed=planar
        and bool(streamwise.abs().mean() < DEVELOPED * speed_gradient.norm(dim=1).mean()),
        divergence=shared(*traces) / (float(mean.gradient.square().sum((1, 2)).mean().sqrt()) or 1),
        change=shared(first.change, second.change) * float(np.median(steps)) if len(steps) else 0.0,
        wavenumber=shared(first.laplacian, second.laplacian)
        / (shared(first.gradient, second.gradient) * problem.dimensions**0.5 or 1)
        / problem.scales.length,
        flicker=_flicker(piece, [line[::3] for line in lines[1:]]),
        fields=len(steps) + 1,
    )


def _flicker(piece: Piece, lines: list[Array]) -> float:
    """Uneven timing scales whole fields. A fourth difference keeps that, and drops their decay."""
    problem = piece.problem
    times, field = np.unique(problem.points[:, 0], return_inverse=True)
    rows = np.flatnonzero(field < FLICKER_FIELDS)
    if len(times) < 6 or len(rows) < 100 * FLICKER_FIELDS:
        return 0.0
    fitted, measured = piece.values(problem.points[rows])[:, :-1], problem.values[rows, :-1]
    times, sides = times[:FLICKER_FIELDS], 2 * field[rows] + (problem.points[rows, 1] > 0)
    along, own = (
        np.bincount(sides, (fitted * v).sum(1), 2 * len(times)) + 1e-9 for v in (measured, fitted)
    )
    left, right = (along / own).reshape(-1, 2).T
    speeds = piece.on_grid([times, *lines]).velocity.flatten(1).norm(dim=1).numpy()
    # Noise differs between the two sides of the view, and jitter does not.
    both, apart = speeds / (speeds.mean() or 1) * (left + right) / 2, (left - right) / 2
    common, noise = (np.mean(np.diff(series, 4) ** 2) / 70 for series in (both, apart))
    return float(np.sqrt(max(common - 4 * noise, 0)))

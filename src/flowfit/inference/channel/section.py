"""Fully developed flow in a duct, of a fluid whose viscosity depends on the stress.

    ∇·(μ(τ) ∇u) = −G

The pressure gradient G fixes the stress τ almost alone, so a few fixed-point steps solve this.
"""

from collections.abc import Callable

import numpy as np
from scipy.interpolate import RegularGridInterpolator
from scipy.linalg import solveh_banded

from flowfit.flows.flow import Array
from flowfit.inference.channel.settings import Channel

CELLS = 28
"""A quarter of the cross-section has this many cells along each side, crowded at the walls."""
STEPS = 10
RELAXATION = 0.6
"""Each step moves log μ by this share of its change. Whole steps swing in a plug-like core."""


def solve_section(
    channel: Channel, viscosity: Callable[[Array], Array] | None, across: Array
) -> tuple[Array, Array]:
    """Return the speed and the stress in the image plane, so far `across` from the view's centre.

    G is 1, and so is μ without a `viscosity`. Finite volumes cover a quarter of the duct, from its
    axis to the walls. Each cell has a face towards either wall.
    """
    edges = np.sin(np.linspace(0, np.pi / 2, CELLS + 1))
    halves = channel.width / 2, channel.depth / 2
    lines = [half * np.r_[(edges[1:] + edges[:-1]) / 2, 1] for half in halves]
    wide, deep = (half * np.diff(edges) for half in halves)
    gap_y, gap_z = np.diff(lines[0])[:, None], np.diff(lines[1])
    mu = np.ones((CELLS, CELLS))
    for step in range(STEPS if viscosity else 1):
        padded = np.pad(mu, (0, 1), "edge")
        on_y, on_z = np.sqrt(mu * padded[1:, :-1]) / gap_y, np.sqrt(mu * padded[:-1, 1:]) / gap_z
        speed = np.pad(_balance(on_y * deep, on_z * wide[:, None], np.outer(wide, deep)), (0, 1))
        y = np.pad(on_y * np.diff(speed, axis=0)[:, :-1], (1, 0))
        z = np.pad(on_z * np.diff(speed, axis=1)[:-1], (1, 0))
        stress = np.hypot(y[1:, 1:] + y[:-1, 1:], z[1:, 1:] + z[1:, :-1]) / 2
        mu = mu * (viscosity(stress) / mu) ** (RELAXATION if step else 1) if viscosity else mu
    height = abs(channel.focal_height - channel.depth / 2)
    places = np.column_stack([abs(channel.offset + across), np.full(len(across), height)])
    fields = np.stack([speed, np.pad(stress, (0, 1), "edge")], -1)
    speed, stress = RegularGridInterpolator(lines, fields, "linear", False, None)(places).T
    return speed, stress


def _balance(along_y: Array, along_z: Array, areas: Array) -> Array:
    """Return the speeds at which faces of these conductances carry off each cell's force."""
    band = np.zeros((CELLS + 1, CELLS, CELLS))
    band[0] = along_y + along_z
    band[0, 1:] += along_y[:-1]
    band[0, :, 1:] += along_z[:, :-1]
    band[1, :, :-1], band[CELLS, :-1] = -along_z[:, :-1], -along_y[:-1]
    speeds = solveh_banded(band.reshape(CELLS + 1, -1), areas.ravel(), lower=True)
    return np.asarray(speeds.reshape(CELLS, CELLS))

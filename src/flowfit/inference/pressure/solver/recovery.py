"""The pressure of a fitted flow, and the parts of its variance.

Draws of the flow's error, put through the same integration, give the part that noise leaves. What
remains of the acceleration beside a gradient gives the part that the model lacks. The part that
the grid leaves comes from `resolution`.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter

from flowfit.inference.pressure.solver.calculus import Field, Line, Mask, local_mean, transform
from flowfit.inference.pressure.solver.fluid import Regions
from flowfit.inference.pressure.solver.integration import Integrator
from flowfit.inference.pressure.solver.momentum import RotationalForm
from flowfit.inference.pressure.solver.resolution import grid_variance
from flowfit.inference.pressure.solver.smoothing import extend
from flowfit.inference.pressure.solver.spectrum import waves, waves_in_time

DEFIANT = 10.0
"""The integration avoids links whose defect has more than this many times the median power."""
LEAST_WEIGHT = 1e-3
"""A link keeps this weight where the equation is worst obeyed, as in a thin boundary layer.
With more, the viscous term at a wall would shift the pressure all over the view."""
ROUGH = 1e-2
"""The tolerance of an integration that only gives the size of an error."""
SHORTEST_RECORD = 12
"""Fields from which the pressure is filtered in time once more."""
LONGEST_WAVES = 12
"""The filter touches this many of the longest waves along each axis, which hold most error."""
FLICKER = 1.7
"""A wave is removed unless it has this many times the power of the draws."""
LOCAL = 3.0
"""Nodes. Errors shorter than this belong to a place and time, such as a gap; longer ones do not."""
UNEVEN = 1.3
"""Real errors over those of the draws, whose flow is equally rough all over the view."""
EXPLAINED = 3.0
"""What is left of the acceleration is put down to noise up to this many times a draw's power."""
UNSEEN = 2.0
"""The pressure of a missing force, over the potential of its visible part turned by a right angle.
An open view hides the longest waves of a force, and they carry most of its pressure."""
PEAKED = 0.3
"""A fourth difference above this share of the pressure's RMS is a peak that the grid misses."""
CROSSING = 2.5
"""That factor grows by this many times the divergence's share of the velocity gradient, since flow
across the plane hides more of its force than a fault in the plane does."""


@dataclass(frozen=True)
class FittedWindow:
    """A velocity, its pressure and any Reynolds stresses, or a change of them."""

    u: Field
    p: Field
    stress: Field | None


@dataclass(frozen=True)
class Recovered:
    """The flow, draws of its error, a pressure as large as the model's error, and the variances.

    `swing` is how the noise's variance changes from field to field.
    """

    state: FittedWindow
    errors: list[FittedWindow]
    unseen: Field
    swing: Field
    of_noise: Field
    of_model: Field
    of_grid: Field


def recover(
    momentum: RotationalForm,
    stress: Field | None,
    draws: Sequence[tuple[Field, Field | None]],
    regions: Regions,
) -> Recovered:
    """Return the pressure. `draws` are errors of the velocity and of the stresses."""
    on, u, fluid, acceleration = momentum.on, momentum.u, regions.fluid, momentum.acceleration()
    defect = local_mean((on.curl(acceleration) ** 2).sum(0), fluid, [1.0] * len(u))
    usual = DEFIANT * np.median(defect[fluid]) + 1e-30
    weights = fluid * np.maximum(usual / (usual + defect), LEAST_WEIGHT)
    integrate = Integrator(on, weights)

    def split(vector: Field, kinetic: Field) -> tuple[Field, Field, Field]:
        """Return the pressure, what is no gradient, and the potential of that when turned."""
        head = integrate(vector)
        left = integrate.remainder(vector, head)
        turned = np.roll(left * weights, 1, 0)
        turned[0] *= -1
        return regions.level(-head - kinetic), left, regions.level(integrate(turned, ROUGH))

    errors, explained = [], 0.0
    for du, ds in draws:
        response = momentum.response(du) + (0 if ds is None else on.divergence(ds))
        dp, _, seen = split(response, (u * du).sum(0))
        errors.append(FittedWindow(du, dp, ds))
        explained += EXPLAINED * float((seen**2).sum()) / len(draws)
    p, left, seen = split(acceleration, (u**2).sum(0) / 2)
    factor = UNSEEN * (1 + CROSSING * _divergence_share(momentum, fluid))
    unseen = factor * max(1 - explained / (float((seen**2).sum()) + 1e-30), 0) ** 0.5 * seen
    dps = [error.p for error in errors]
    if len(p) >= SHORTEST_RECORD:
        p, *dps = map(regions.level, _filter_in_time(p, dps, fluid, on.lines[0]))
    swing, of_noise = _noise_variance(dps, fluid)
    # Half of the model's part stays where the equation is disobeyed, and half spreads. What the
    # integration avoided spoils only its own cell.
    near = local_mean(unseen**2, fluid, [1.0, *[LOCAL] * len(u)])
    own = local_mean((((1 - weights) * left / 2) ** 2).sum(0), fluid, [1.0] * len(u))
    of_model = (near + regions.mean(near)) / 2 + own + _unresolved(p, of_noise, regions) ** 2
    of_grid = grid_variance(momentum, [error.u for error in errors], fluid)
    of_grid += regions.mean(np.sqrt(of_grid) / 2) ** 2  # A peak cut short shifts the level.
    return Recovered(FittedWindow(u, p, stress), errors, unseen, swing, of_noise, of_model, of_grid)


def _unresolved(p: Field, of_noise: Field, regions: Regions) -> Field:
    """Return the error of a peak that the grid cannot hold, beyond the roughness of noise."""
    known, roughest = np.where(regions.fluid, p, np.float32("nan")), np.zeros_like(p)
    for axis in range(1, p.ndim):
        ends = [(2, 2) if other == axis else (0, 0) for other in range(p.ndim)]
        np.fmax(roughest, np.pad(np.abs(np.diff(known, 4, axis)), ends, "edge"), roughest)
    return np.maximum(roughest - PEAKED * np.sqrt(regions.mean(p**2)) - 8 * np.sqrt(of_noise), 0)


def _divergence_share(momentum: RotationalForm, fluid: Mask) -> float:
    """Return 0 for a planar flow, and 0.4 for a plane of isotropic turbulence."""
    on, u = momentum.on, momentum.u
    gradient = sum(float((on.d(u, axis) ** 2 * fluid).sum()) for axis in on.space)
    return (float((on.divergence(u) ** 2 * fluid).sum()) / (gradient + 1e-30)) ** 0.5


def _filter_in_time(p: Field, errors: list[Field], fluid: Mask, times: Line) -> list[Field]:
    """Return the pressure and its errors without long waves that flicker no more than the errors.

    A potential flow that comes and goes obeys every equation, so only this filter can remove it.
    """
    rows = [waves_in_time(times), *(waves(count)[:LONGEST_WAVES] for count in p.shape[1:])]
    found, *drawn = (transform(rows, extend(part, fluid)) for part in (p, *errors))
    noise = uniform_filter(np.mean(np.square(drawn, dtype=float), 0), (5, *[3] * (p.ndim - 1)))
    power = uniform_filter(np.square(found, dtype=float), 3)
    gain = np.clip(1 - FLICKER * noise / (np.abs(power) + 1e-30), 0, 1).astype(np.float32)
    back = [row.T for row in rows]
    # What the filter takes of the true pressure is an error too, which the root accounts for.
    rest = (
        e + transform(back, (np.sqrt(gain) - 1) * c) for e, c in zip(errors, drawn, strict=True)
    )
    return [p + transform(back, (gain - 1) * found), *rest]


def _noise_variance(errors: list[Field], fluid: Mask) -> tuple[Field, Field]:
    """Return how the variance swings from field to field, and the variance at each node.

    One draw holds too few long waves to give it, so their pattern is pooled over the fields. Their
    slopes, which are many, show how it rises towards the ends of the record.
    """
    space, widths = tuple(range(1, fluid.ndim)), [LOCAL] * (fluid.ndim - 1)
    broad = [local_mean(error, fluid, widths) for error in errors]
    slopes = (np.gradient(part, axis=axis) ** 2 * fluid for part in broad for axis in space)
    swing = sum(slope.sum(space, keepdims=True) for slope in slopes) + np.float32(1e-30)
    swing /= swing.mean()
    pattern = np.sum([(part**2 / swing).mean(0) for part in broad], 0)
    fine = np.sum([(error - part) ** 2 for error, part in zip(errors, broad, strict=True)], 0)
    rest = (np.square(errors) - np.square(broad))[:, fluid].sum()
    fine *= max(rest / (fine[fluid].sum() + 1e-30), 1)
    variance = swing * pattern + local_mean(fine, fluid, widths)
    return swing.ravel(), variance * (UNEVEN**2 / len(errors))

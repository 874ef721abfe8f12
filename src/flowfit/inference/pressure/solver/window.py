"""One stretch of fields to its pressure, uncertainty and forces: the work of one task."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import cycle

import numpy as np
from numpy.typing import NDArray

from flowfit.inference.pressure.settings import Fluid, PressureSettings
from flowfit.inference.pressure.solver.assimilation import Fitted, assimilate, assimilate_steady
from flowfit.inference.pressure.solver.calculus import Calculus, Field, Line, Mask, outer_sum
from flowfit.inference.pressure.solver.fluid import Regions, find_fluid, zero_filled
from flowfit.inference.pressure.solver.loops import Sightings, sight_bodies
from flowfit.inference.pressure.solver.momentum import RotationalForm
from flowfit.inference.pressure.solver.recovery import recover
from flowfit.inference.pressure.solver.sampling import explain_sampling
from flowfit.inference.pressure.solver.smoothing import (
    Observed,
    Smoothed,
    extend,
    smooth,
    smooth_beside,
)
from flowfit.inference.pressure.solver.spectrum import wavenumbers

BODY_LEEWAY = 10.0
"""Beside a body the flow is far finer than on average, so the filter allows this much more."""
STEADY_LEEWAY = 1000.0
"""In a steady laminar flow the equations do the smoothing, and the filter all but stands back."""
SHORTEST_WAVE = 1.8
"""But the stencils, and so the equations, are blind to waves of over so many radians a node."""
FAINT = 1e-3
"""Stresses that vary by less than this share of the squared speed may be uneven noise."""


@dataclass(frozen=True)
class Window:
    """In SI, with NaN where there is no vector. Only the fields numbered `kept` are returned.

    `weights` say how good each vector is, up to 1, and `least_noise` is the variance stated for
    those of weight 1. A mean flow has the tensor `stress`, and may have `deviations`: draws of the
    sampling error of its velocity and of that tensor. `solid` is a mask's share of each cell,
    and `third` a stereo plane's velocity across it.
    """

    lines: list[Line]
    velocity: Field
    weights: Field
    least_noise: float
    masked: Mask
    fluid: Fluid
    settings: PressureSettings
    kept: NDArray[np.intp]
    stress: Field | None = None
    deviations: tuple[tuple[Field, Field], ...] = ()
    solid: Field | None = None
    third: Field | None = None

    def scaled(self, cell: float, speed: float) -> Window:
        """Return the window in these units of length and speed."""
        return replace(
            self,
            lines=[self.lines[0] * speed / cell, *(line / cell for line in self.lines[1:])],
            velocity=self.velocity / speed,
            least_noise=self.least_noise / speed**2,
            fluid=Fluid(
                self.fluid.viscosity / (speed * cell), 1.0, self.fluid.friction * cell / speed
            ),
            stress=None if self.stress is None else self.stress / speed**2,
            deviations=tuple((u / speed, stress / speed**2) for u, stress in self.deviations),
        )


@dataclass(frozen=True)
class Solved:
    """In SI, with pressures and forces over the density, and NaN outside the fluid.

    `sums` holds for each field the sums of squares of the pressure and of the uncertainty's parts
    from noise, model and grid, and the numbers of vectors, outliers and nodes of fluid.
    """

    velocity: Field
    pressure: Field
    uncertainty: Field
    region: NDArray[np.int8]
    sums: Line
    bodies: Sightings


def solve_window(window: Window) -> Solved | None:
    """Return the window's result, or None if it has no fluid to speak of."""
    absent = np.isnan(window.velocity).any(0) | window.masked | zero_filled(window.velocity)
    regions = Regions(find_fluid(absent, window.masked))
    fluid, kept, times = regions.fluid, window.kept, window.lines[0]
    measured = fluid & ~absent
    if not measured.any():
        return None
    # Cells and the typical speed are the units that suit single precision.
    speed = float(np.sqrt(np.mean(window.velocity[:, measured] ** 2, dtype=float))) or 1.0
    cell = float(np.mean([np.diff(line).mean() for line in window.lines[1:]]))
    window = window.scaled(cell, speed)

    stress = None if window.stress is None else extend(window.stress, measured)
    (momentum, errors), fit = _fit(window, measured, fluid, stress)
    if fit.shaken is not None:
        errors = [error + left for error, left in zip(cycle(errors), fit.shaken)]
    draws: Sequence[tuple[Field, Field | None]] = [(error, None) for error in errors]
    if momentum.forcing is not None and window.deviations:
        draws = sampled = [(extend(u, measured), extend(s, measured)) for u, s in window.deviations]
        if stress is not None and (explained := explain_sampling(momentum, sampled, fluid)):
            du, ds, draws = explained
            on, stress = momentum.on, stress - ds
            momentum = RotationalForm(on, momentum.u - du, window.fluid, on.divergence(stress))
    found = recover(momentum, None if momentum.forcing is None else stress, draws, regions)
    fields, seen = sight_bodies(found, fluid, window.solid, momentum)

    d, blank = len(momentum.u), np.where(fluid[kept], np.float32(1), np.nan)
    variances = found.of_noise, found.of_model, found.of_grid
    parts = found.state.p**2, *variances, measured, measured & (fit.weights == 0), fluid
    sums = np.array([(part * fluid).sum(tuple(momentum.on.space), float) for part in parts]).T
    units = {"volume": cell**d, "margin": cell**d, "centre": cell, "along": speed, "across": speed}
    for name, unit in (
        units | dict.fromkeys(("force", "sigma"), speed**2 * cell ** (d - 1))
    ).items():
        seen[name] *= unit
    seen["t"] = times[fields]
    velocity = momentum.u[:, kept]
    if window.third is not None:
        third = smooth_beside(fit, window.velocity, window.third / speed, momentum.on)
        velocity = np.concatenate([velocity, third[:, kept]])
    return Solved(
        velocity * blank * speed,
        found.state.p[kept] * blank * speed**2,
        np.sqrt(sum(variances))[kept] * blank * speed**2,
        regions.numbers[kept],
        sums[kept] * [*[speed**4] * 4, 1, 1, 1],
        seen[np.isin(fields, kept)],
    )


def _fit(
    window: Window, measured: Mask, fluid: Mask, stress: Field | None
) -> tuple[Fitted, Smoothed]:
    """Return the fitted flow, and the filter that it began with."""
    on = Calculus(window.lines)
    equation = partial(RotationalForm, on, fluid=window.fluid, forcing=None)
    data = np.where(measured, window.velocity, 0)
    vectors = Observed(data, window.weights * measured, fluid, window.least_noise)
    if len(fluid) == 1 and _may_be_laminar(window, measured):
        effort = window.settings.for_steady(fluid.size)
        short = outer_sum([(k / SHORTEST_WAVE) ** 8 for k in wavenumbers(fluid.shape)])
        fit = smooth(vectors, on, effort.steps, STEADY_LEEWAY * np.exp(-short.clip(max=30)))
        if fitted := assimilate_steady(fit, fluid, equation, effort):
            return fitted, fit
    if stress is not None:
        equation = partial(equation, forcing=on.divergence(stress))
    effort = window.settings.for_window(len(fluid))
    fit = smooth(vectors, on, effort.steps, 1.0 if fluid.all() else BODY_LEEWAY)
    return assimilate(fit, fluid, equation, effort), fit


def _may_be_laminar(window: Window, measured: Mask) -> bool:
    """Tell whether there are no stresses, or only such as noise gives the mean of a steady flow."""
    if window.stress is None or not window.deviations:
        return window.stress is None
    sampling = np.mean([stress[..., measured] ** 2 for _, stress in window.deviations])
    return bool(window.stress[..., measured].var(-1).mean() < max(2 * sampling, FAINT**2))

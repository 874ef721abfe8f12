"""The velocity and the pressure that a fit can vouch for, as `flow.nc` holds them."""

import numpy as np
import xarray as xr
from scipy.ndimage import label

from flowfit.fields.geometry.grid import Array
from flowfit.fields.geometry.holes import is_cut
from flowfit.fields.results import Verdict, Viscosity
from flowfit.fields.samples import UNITS
from flowfit.inference.pressure.solver.calculus import Calculus
from flowfit.inference.pressure.solver.integration import Integrator
from flowfit.inference.viscosity.fit import Experiment, Fit
from flowfit.inference.viscosity.reading import read
from flowfit.inference.viscosity.refusals import NEGLIGIBLE, is_poor
from flowfit.inference.viscosity.verdict import fluid_in
from flowfit.pinn.flow_field import GriddedFlow, on_data_grid

LAMINAR = 2000
"""Above this Reynolds number across the view, a steady field may be the mean of a turbulent one."""
CONTRADICTED = 4.0
"""Data contradict an assumed viscosity that is this many standard errors, and 20%, from theirs."""
ONE_REGION = 0.95
"""The pressure is given where one connected region holds this share of the fluid."""
ELSEWHERE = "--pipeline=pressure, with assumed_viscosity and density, may still give it"


class _WithheldError(Exception):
    """The pressure would be wrong."""


def recover_flow(experiment: Experiment, fit: Fit, viscosity: Viscosity) -> xr.Dataset:
    """Return the fitted velocity and vorticity, NaN outside the fluid, and any pressure.

    That has zero mean at each time, and is in Pa where there is a density.
    """
    if not fit.pieces:
        return xr.Dataset(
            attrs={"pressure": "withheld: no flow was fitted", "verdict": str(viscosity.verdict)}
        )
    grid = on_data_grid(fit.pieces, fit.data.samples)
    d = len(grid.lines) - 1
    spins = ["vorticity"] if d == 2 else ["vorticity_x", "vorticity_y", "vorticity_z"]
    fields = dict(zip("uvw", np.moveaxis(grid.velocity, -1, 0), strict=False))
    units = UNITS | {"p": "Pa"} if experiment.density else UNITS
    try:
        pressure, source = _pressure(experiment, fit, viscosity, grid)
        level = np.nanmean(pressure[:, grid.fluid], 1).reshape(-1, *[1] * d)
        fields["p"] = (pressure - level) * (experiment.density or 1.0)
    except _WithheldError as reason:
        source = f"withheld: {reason}"
    fields |= zip(spins, np.moveaxis(grid.vorticity, -1, 0), strict=True)
    axes = ["t", *"zyx"[-d:]]
    return xr.Dataset(
        {
            name: (
                axes,
                np.where(grid.fluid, values, np.nan).astype(np.float32),
                {"units": units.get(name, "1/s")},
            )
            for name, values in fields.items()
        },
        {
            axis: (axis, line, {"units": UNITS[axis]})
            for axis, line in zip(axes, grid.lines, strict=True)
        },
        {
            "velocity": "fitted with the equation"
            if fit.by_networks
            else "smoothed without the equation",
            "pressure": source,
            "verdict": str(viscosity.verdict),
        },
    )


def _pressure(
    experiment: Experiment, fit: Fit, answer: Viscosity, grid: GriddedFlow
) -> tuple[Array, str]:
    """Return the pressure over the density, and where it comes from."""
    assumed = f"assumed_viscosity={experiment.assumed_viscosity or 0:g} m^2/s"
    if fit.control is not None:
        return grid.pressure, f"derived with {assumed}"
    if fit.pieces[0].problem.has_pressure:
        return grid.pressure, "fitted to the measured pressure"
    if fit.evidence is None:
        raise _WithheldError("in a channel it is channel.pressure_gradient, not the plane's own")
    if answer.verdict is Verdict.NON_NEWTONIAN:
        raise _WithheldError("it is found only for a fluid with one viscosity")
    viscosity, source = answer.kinematic_viscosity, "the identified viscosity"
    if viscosity is None:
        viscosity, source = _assumed_viscosity(experiment, fit, answer, grid), assumed
    regions = label(grid.fluid)[0]
    sizes = np.bincount(regions[grid.fluid])
    if sizes.max() < ONE_REGION * sizes.sum() or is_cut(grid.lines[:0:-1], grid.fluid):
        raise _WithheldError(
            f"no fluid joins the data's regions, so their levels are unrelated; {ELSEWHERE}"
        )
    friction = answer.friction or experiment.friction or 0.0
    gradient = viscosity * grid.laplacian - friction * grid.velocity - grid.inertia
    region = np.broadcast_to(regions == sizes.argmax(), gradient.shape[:-1])
    components = np.where(region, np.moveaxis(gradient, -1, 0)[::-1], 0).astype(np.float32)
    cell, size = np.diff(grid.lines[-1]).mean(), abs(components).max() or 1.0
    scaled = Calculus(
        [np.arange(float(len(grid.lines[0]))), *(line / cell for line in grid.lines[1:])]
    )
    pressure = Integrator(scaled, region.astype(np.float32))(components / size) * (cell * size)
    return np.where(region, pressure, np.nan), f"from the velocity and {source}"


def _assumed_viscosity(
    experiment: Experiment, fit: Fit, answer: Viscosity, grid: GriddedFlow
) -> float:
    """Return it, if these data may be a laminar flow of that fluid."""
    assert fit.evidence is not None
    fluid, assumed = fluid_in(experiment, fit.evidence), experiment.assumed_viscosity
    creeping = all(witness.creeping for witness in fit.evidence.witnesses)
    if fluid is None:
        raise _WithheldError("the points are too few to test the equation that would give it")
    if (
        answer.verdict is Verdict.POOR_FIT
        or fit.data.objection
        or (is_poor(fluid) and not creeping)
    ):
        raise _WithheldError(f"these data do not obey the laminar equation; {ELSEWHERE}")
    if assumed is None:
        raise _WithheldError("it depends on the viscosity; give assumed_viscosity to get it")
    speed = np.sqrt(np.mean(np.sum(grid.velocity[:, grid.fluid] ** 2, -1)))
    reynolds = speed * min(map(np.ptp, grid.lines[1:])) / assumed
    if len(grid.lines[0]) == 1 and reynolds > LAMINAR:
        raise _WithheldError(
            f"at a Reynolds number of {reynolds:,.0f} this may be the mean of a turbulent flow, "
            f"whose pressure needs its Reynolds stresses; {ELSEWHERE}"
        )
    reading = read(fit.evidence, experiment.known_friction)
    felt = not creeping and fluid.signal > NEGLIGIBLE
    if felt and abs(reading.viscosity - assumed) > max(CONTRADICTED * reading.error, assumed / 5):
        raise _WithheldError(f"these data contradict assumed_viscosity; {ELSEWHERE}")
    return assumed

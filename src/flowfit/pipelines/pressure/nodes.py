"""The steps from vectors to pressure and forces."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from flowfit.datasets.source import Source
from flowfit.examples import gusty_cylinder
from flowfit.fields.errors import FlowfitError
from flowfit.fields.recording import Recording
from flowfit.inference.pressure import gridding, measure, reconstruction, verdict
from flowfit.inference.pressure.reconstruction import Reconstruction
from flowfit.inference.pressure.settings import Fluid, PressureSettings
from flowfit.inference.pressure.verdict import PressureVerdict
from flowfit.piv.settings import PivSettings
from flowfit.project.config.setup import Setup
from flowfit.project.run import current_run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EXAMPLES = {
    "assumed_viscosity": "1.004e-6",
    "density": "998.2",
    "dt": "5 ms",
    "pixel_size": "41 um",
}


def read_vectors(source: Source | None, setup: Setup) -> tuple[xr.Dataset, Fluid]:
    """Return the user's vectors and fluid, or the built-in ones."""
    from flowfit.formats.samples import read_gridded

    fluid = _fluid(setup)
    if source is None:
        vectors = gusty_cylinder.vectors(setup.seed)
    else:
        vectors = read_gridded(source.files, replace(setup, use_pressure=False))
    current_run().say(vectors.attrs["notes"])
    return vectors, fluid


def ask_for_fluid(
    recording: Recording, setup: Setup, settings: PivSettings
) -> tuple[PivSettings, Fluid]:
    """Stop before the PIV starts if the fluid or the calibration is not given."""
    return settings, _fluid(setup, dt=recording.dt, pixel_size=recording.pixel_size)


def take_vectors(velocity: xr.Dataset) -> xr.Dataset:
    """Return the PIV's fields, which it has calibrated already."""
    from flowfit.formats.velocity import velocity_in_si

    return velocity_in_si(velocity)


def put_on_grid(vectors: xr.Dataset) -> xr.Dataset:
    """Return the vectors on their own grid, or scattered ones on an even grid."""
    return gridding.on_grid(vectors)


def solve(vectors: xr.Dataset, fluid: Fluid, settings: PressureSettings) -> Reconstruction:
    """Return the cleaned velocity and its pressure: of each field, or of the mean flow."""
    return reconstruction.reconstruct(vectors, fluid, settings, current_run().runtime)


def judge(vectors: xr.Dataset, found: Reconstruction) -> tuple[PressureVerdict, dict[str, Any]]:
    """Return the verdict, and the content of `pressure.json`."""
    answer = verdict.judge(vectors, found)
    return answer, asdict(answer) | {"notes": vectors.attrs.get("notes", "").splitlines()}


def release(found: Reconstruction, answer: PressureVerdict) -> xr.Dataset:
    """Return the content of `pressure.nc`, which has no pressure where that is withheld."""
    return measure.pressure_field(found, answer)


def follow_bodies(found: Reconstruction, answer: PressureVerdict) -> pd.DataFrame:
    """Return the force on each body at each time."""
    forces = measure.forces_on_bodies(found, answer)
    return pd.DataFrame(
        {f"{name} [{v.units}]".removesuffix(" [1]"): v for name, v in forces.items()}
    )


def draw(answer: PressureVerdict, field: xr.Dataset, forces: pd.DataFrame) -> dict[str, "Figure"]:
    """Return the report's figures."""
    from flowfit.reports.pressure.figures import pressure_figures

    return pressure_figures(answer, field, forces)


def report(
    answer: PressureVerdict,
    field: xr.Dataset,
    forces: pd.DataFrame,
    figures: dict[str, bytes],
    setup: Setup,
) -> str:
    """Return the page, and give the run its answer."""
    from flowfit.reports.pressure.page import pressure_page, summarise

    run, inputs = current_run(), {}
    summary = summarise(answer, field, forces)
    run.answer("\n".join([summary.sentence, answer.reason, *summary.forces]))
    if setup.source is None and answer.verdict == "recovered":
        error = gusty_cylinder.error(field, setup.seed, from_images=run.pipeline == "piv_pressure")
        inputs["Error against the true pressure, which the solver is not told"] = f"{error:.1%}"
        run.answer(f"The example's true pressure differs from it by {error:.1%}.")
    provenance = run.provenance(inputs, without=["pinn", "fluidgan"])
    return pressure_page(answer, field, summary, figures, provenance)


def _fluid(setup: Setup, **calibration: float | None) -> Fluid:
    """Return the fluid that the user gave. Both built-in flows are water."""
    if setup.channel.given or (setup.source is None and setup.example != Setup.example):
        raise FlowfitError(
            "A microchannel's pressure comes from shear along the line of sight, which a plane "
            "does not show. Leave out example and the channel settings, and give friction, in 1/s."
        )
    given = {"assumed_viscosity": setup.assumed_viscosity, "density": setup.density}
    if setup.source is None:
        water = gusty_cylinder.VISCOSITY, gusty_cylinder.DENSITY
        given = {name: given[name] or own for name, own in zip(given, water, strict=True)}
    if missing := [name for name, value in (given | calibration).items() if value is None]:
        raise FlowfitError(
            f"A pressure needs {' and '.join(missing)}. Give "
            f"{','.join(f'{name}={EXAMPLES[name]}' for name in missing)} with your own values. "
            "The viscosity is the kinematic one, in m^2/s."
        )
    current_run().used(given)
    viscosity, density = (value or 0.0 for value in given.values())
    return Fluid(viscosity, density, setup.friction or 0.0)

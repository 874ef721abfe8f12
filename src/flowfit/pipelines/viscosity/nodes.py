"""The steps from samples of a flow to its viscosity."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import xarray as xr

from flowfit.datasets.source import Source
from flowfit.fields.errors import FlowfitError
from flowfit.fields.results import Verdict, Viscosity
from flowfit.pinn.settings import PinnSettings
from flowfit.project.config.setup import Setup
from flowfit.project.run import current_run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from flowfit.inference.viscosity.fit import Experiment, Fit
    from flowfit.inference.viscosity.recovery import Recovery
    from flowfit.inference.viscosity.screening import Screened


def read_flow(source: Source | None, setup: Setup) -> "Experiment":
    """Return the user's samples, or noisy vectors of the built-in flow."""
    from flowfit.examples import decaying_water
    from flowfit.formats.samples import read_samples

    if source is not None:
        samples = read_samples(source.files, setup)
    elif setup.example == "decaying_water":
        samples = decaying_water.samples(setup.seed)
    else:
        raise FlowfitError(f"example={setup.example} is images. Use --pipeline=piv_viscosity.")
    current_run().say(samples.attrs["notes"])
    return _experiment(samples, setup)


def take_vectors(velocity: xr.Dataset, setup: Setup) -> "Experiment":
    """Return the valid vectors, which the PIV has calibrated already."""
    from flowfit.formats.velocity import velocity_samples

    return _experiment(velocity_samples(velocity), setup)


def screen_samples(experiment: "Experiment", settings: PinnSettings) -> "Screened":
    """Return the samples to fit."""
    from flowfit.inference.viscosity.fit import prepare

    data = prepare(experiment, settings)
    for note in data.notes:
        current_run().say(note)
    return data


def train_consistent_networks(
    experiment: "Experiment", data: "Screened", settings: PinnSettings
) -> "Fit":
    """Return networks that fit the data and are consistent with the momentum equation."""
    from flowfit.inference.viscosity.fit import fit_flow

    run = current_run()
    if run.env == "paper":
        fits = settings.networks * (4 if settings.derive_pressure else 1)
        run.state_cost(fits / 2 * settings.core_hours(3 if "z" in data.samples else 2), 0.1)
    return fit_flow(experiment, data, settings, run.runtime)


def judge_viscosity(experiment: "Experiment", fit: "Fit") -> tuple[Viscosity, dict[str, Any]]:
    """Return the verdict, and the content of `viscosity.json`."""
    from flowfit.inference.viscosity.measure import conclude

    viscosity = conclude(experiment, fit)
    return viscosity, asdict(viscosity) | {"notes": fit.data.all_notes}


def refit_for_pressure(experiment: "Experiment", fit: "Fit", viscosity: Viscosity) -> "Recovery":
    """Return networks whose pressure goes with the viscosity, trained again if need be."""
    from flowfit.inference.viscosity import recovery

    return recovery.refit(experiment, fit, viscosity, current_run().runtime)


def recover_pressure(
    experiment: "Experiment", fit: "Fit", viscosity: Viscosity, recovery: "Recovery"
) -> xr.Dataset:
    """Return the fitted velocity, pressure and vorticity."""
    from flowfit.inference.viscosity.recovery import recover_flow

    return recover_flow(experiment, fit, viscosity, recovery)


def draw_fit(
    experiment: "Experiment", fit: "Fit", viscosity: Viscosity, flow: xr.Dataset
) -> dict[str, "Figure"]:
    """Return the report's figures."""
    from flowfit.reports.viscosity.figures import viscosity_figures

    return viscosity_figures(experiment, fit, viscosity, flow)


def report_viscosity(
    experiment: "Experiment",
    fit: "Fit",
    viscosity: Viscosity,
    flow: xr.Dataset,
    figures: dict[str, bytes],
    setup: Setup,
) -> str:
    """Return the page, and give the run its answer."""
    from flowfit.examples import decaying_water, microchannel
    from flowfit.reports.viscosity.page import answer_sentence, viscosity_page

    run = current_run()
    run.answer(answer_sentence(fit, viscosity))
    if viscosity.verdict is not Verdict.IDENTIFIED:
        run.answer(viscosity.reason)
    inputs = {}
    if setup.source is None:
        truth = f"ν = {decaying_water.VISCOSITY:.3e} m²/s"
        if setup.example == "microchannel":
            truth = f"μ = {microchannel.VISCOSITY:.3e} Pa·s"
            known = (f"{name}={value:.4g}" for name, value in asdict(experiment.channel).items())
            inputs["Channel, in SI"] = ", ".join(known)
        inputs["Density"] = f"{experiment.density:g} kg/m³"
        inputs["True viscosity, which the fit is not told"] = truth
        run.answer(f"The example was simulated with {truth}.")
    provenance = run.provenance(inputs, without=["fluidgan"])
    return viscosity_page(fit, viscosity, flow, figures, provenance)


def _experiment(samples: xr.Dataset, setup: Setup) -> "Experiment":
    from flowfit.examples import decaying_water, microchannel
    from flowfit.inference.viscosity.fit import Experiment

    density, channel = setup.density, setup.channel
    if setup.source is None and setup.example == "microchannel":
        density = density or microchannel.DENSITY
        channel = channel if channel.given else microchannel.CHANNEL
    elif setup.source is None:
        density = density or decaying_water.DENSITY
    return Experiment(samples, density, setup.planar, setup.assumed_viscosity, channel, setup.seed)

"""The steps from samples of a flow to its viscosity."""

from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr

from flowfit.datasets.source import Source
from flowfit.fields.errors import FlowfitError
from flowfit.fields.results import Verdict, Viscosity
from flowfit.fields.samples import make_samples
from flowfit.pinn.settings import PinnSettings
from flowfit.project.config.setup import Setup
from flowfit.project.config.validation import flatten
from flowfit.project.run import current_run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from flowfit.inference.brownian.summary import BeadSummary
    from flowfit.inference.viscosity.fit import Experiment, Fit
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

    try:
        return _experiment(velocity_samples(velocity), setup)
    except FlowfitError:
        if not _has_beads(setup):
            raise
        return _experiment(make_samples(x=[], y=[], u=[], v=[]), setup)


def screen_samples(experiment: "Experiment", settings: PinnSettings, setup: Setup) -> "Screened":
    """Return the samples to fit. Too few end the run, unless beads may still give the answer."""
    from flowfit.inference.viscosity.fit import prepare
    from flowfit.inference.viscosity.screening import Screened

    try:
        data = prepare(experiment, settings)
    except FlowfitError as error:
        if not _has_beads(setup):
            raise
        nothing = Screened(experiment.samples.isel(point=slice(0)))
        data = nothing.objecting(Verdict.NOT_IDENTIFIABLE, str(error))
    for note in data.notes:
        current_run().say(note)
    return data


def fit_splines(experiment: "Experiment", data: "Screened", settings: PinnSettings) -> "Fit":
    """Return splines through the data, and show what they say of ν as a first estimate."""
    from flowfit.inference.viscosity.fit import CLEAR, smooth
    from flowfit.inference.viscosity.reading import read

    run = current_run()
    fit = smooth(experiment, data, settings, run.runtime)
    if fit.evidence and not data.objection:
        first = read(fit.evidence, experiment.known_friction)
        if first.error < CLEAR * first.viscosity:
            run.say(f"First estimate, before its checks: ν ≈ {first.viscosity:.3g} m²/s.")
    return fit


def train_consistent_networks(
    experiment: "Experiment", splines: "Fit", settings: PinnSettings
) -> "Fit":
    """Return networks that are consistent with the momentum equation, where they do better."""
    from flowfit.inference.viscosity.fit import train_networks

    run = current_run()
    if run.env == "paper":
        fits = settings.networks * (4 if settings.derive_pressure else 1)
        run.state_cost(fits / 2 * settings.core_hours(3 if "z" in experiment.samples else 2), 0.1)
    fit = train_networks(experiment, splines, settings, run.runtime)
    if fit.evidence and not fit.curves:
        run.say("No network can improve on the splines here. pinn.train=always trains them anyway.")
    return fit


def judge_viscosity(experiment: "Experiment", fit: "Fit") -> Viscosity:
    """Return the verdict, with any numbers."""
    from flowfit.inference.viscosity.verdict import conclude

    return conclude(experiment, fit)


def recover_pressure(experiment: "Experiment", fit: "Fit", viscosity: Viscosity) -> xr.Dataset:
    """Return the fitted velocity, pressure and vorticity."""
    from flowfit.inference.viscosity.recovery import recover_flow

    return recover_flow(experiment, fit, viscosity)


def state_answer(
    fit: "Fit", verdict: Viscosity, setup: Setup, beads: "BeadSummary | tuple[()]" = ()
) -> tuple[Viscosity, dict[str, Any], pd.DataFrame]:
    """Return the final answer, and the content of `viscosity.json` and of `flow_curve.csv`."""
    from flowfit.inference.agreement import combined
    from flowfit.inference.calibration import calibrated
    from flowfit.inference.viscosity.verdict import BEADS_ADVICE

    settings = flatten(setup)
    if beads:
        verdict = replace(verdict, reason=verdict.reason.removesuffix(f" {BEADS_ADVICE}"))
    answer = combined(calibrated(verdict, settings), beads.viscosity if beads else None, settings)
    empty: dict[str, Any] = {
        name: [] for name in ("shear_rate", "kinematic_viscosity", "low", "high")
    }
    curve = {name: v for name, v in (answer.flow_curve or empty).items() if isinstance(v, list)}
    return answer, asdict(answer) | {"notes": fit.data.all_notes}, pd.DataFrame(curve)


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
    beads: "BeadSummary | tuple[()]" = (),
    bead_figures: dict[str, bytes] | None = None,
) -> str:
    """Return the page, and give the run its answer."""
    from flowfit.examples import decaying_water, microchannel
    from flowfit.reports.viscosity.answer import REFUSALS, answer_sentence
    from flowfit.reports.viscosity.page import viscosity_page

    run = current_run()
    run.answer(answer_sentence(viscosity))
    if viscosity.verdict in REFUSALS:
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
    if not beads:
        return viscosity_page(fit, viscosity, flow, figures, provenance)
    from flowfit.reports.brownian.page import EXPLANATIONS, bead_sections

    sections = bead_sections(beads, bead_figures or {})
    return viscosity_page(fit, viscosity, flow, figures, provenance, sections, EXPLANATIONS)


def _has_beads(setup: Setup) -> bool:
    return bool(setup.beads.diameter and setup.temperature)


def _experiment(samples: xr.Dataset, setup: Setup) -> "Experiment":
    from flowfit.examples import decaying_water, microchannel
    from flowfit.inference.viscosity.fit import Experiment

    density, channel = setup.density, setup.channel
    if setup.source is None and setup.example == "microchannel":
        density = density or microchannel.DENSITY
        channel = channel if channel.given else microchannel.CHANNEL
    elif setup.source is None:
        density = density or decaying_water.DENSITY
    current_run().used({"density": density} | channel.by_name)
    known = setup.planar, setup.assumed_viscosity, channel, setup.seed, setup.friction
    return Experiment(samples, density, *known)

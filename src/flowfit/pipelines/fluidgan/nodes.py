"""Thin nodes over `flowfit.surrogates`."""

from pathlib import Path
from typing import Any

import xarray as xr

from flowfit.datasets.source import Source
from flowfit.examples.cavity_cases import cost, simulate_cavities
from flowfit.fields.cases import Cases
from flowfit.project.config.setup import Setup
from flowfit.project.run import current_run
from flowfit.reports.surrogate.accuracy import answer_sentence
from flowfit.reports.surrogate.page import draw_figures, surrogate_page
from flowfit.surrogates import fit
from flowfit.surrogates.cases.encoding import Encoding, fit_encoding
from flowfit.surrogates.cases.reading import read_cases
from flowfit.surrogates.cases.splits import Split, is_stepped, split_cases
from flowfit.surrogates.evaluation.errors import Contest, measure_errors, summarise
from flowfit.surrogates.evaluation.examples import pick_examples
from flowfit.surrogates.fluidgan.model import FluidGan
from flowfit.surrogates.models import Fitted, Shares
from flowfit.surrogates.settings import FluidGanSettings
from flowfit.surrogates.surrogate import Surrogate

PAPER_STEP_SECONDS = 0.02
"""One training step of the paper's networks takes about this many seconds on 2 cores."""


def simulate_cavity(source: Source | None, setup: Setup, settings: FluidGanSettings) -> list[Split]:
    """Return the built-in cases, unless there is a source."""
    return [] if source else [simulate_built_in(setup, settings)]


def simulate_built_in(setup: Setup, settings: FluidGanSettings, trainings: int = 1) -> Split:
    """Return the built-in cases, having said what they and the `trainings` will cost."""
    settings.refuse_export_settings("the built-in cavity")
    run = current_run()
    hours, gigabytes = cost(settings)
    if run.env == "paper" or hours > 1:
        run.state_cost(hours + trainings * settings.steps * PAPER_STEP_SECONDS / 3600, gigabytes)
    folder = run.scratch or Path("data", "02_intermediate")
    return simulate_cavities(folder, settings, setup.seed, run.runtime)


def read_simulations(
    source: Source | None, setup: Setup, settings: FluidGanSettings
) -> list[Cases]:
    """Return the user's cases, if there is a source."""
    if source is None:
        return []
    run = current_run()
    if run.env == "paper":
        run.state_cost(settings.steps * PAPER_STEP_SECONDS / 3600, 0)
    cases = read_cases(source.files, settings, setup, run.scratch, run.runtime)
    for note in cases.notes:
        run.say(note)
    return [cases]


def hold_out_cases(
    built_in: list[Split], own: list[Cases], setup: Setup, settings: FluidGanSettings
) -> Split:
    """Return which cases train and which test. The built-in ones were simulated apart."""
    return built_in[0] if built_in else split_cases(own[0], settings, setup.seed)


def encode_conditions(split: Split, settings: FluidGanSettings) -> Encoding:
    """Return how boundary and initial conditions, the time and the fields become channels."""
    return fit_encoding(split.training, settings.log_time)


def train_fluidgan(
    split: Split, encoding: Encoding, setup: Setup, settings: FluidGanSettings
) -> FluidGan:
    """Train the generator against the discriminator."""
    return fit.train_fluidgan(split, encoding, settings, setup.seed, current_run().runtime)


def cross_validate_fluidgan(fluidgan: FluidGan, split: Split, setup: Setup) -> Fitted:
    """Train again without each fold, where the cases are too few to keep some apart."""
    return fit.cross_validate_fluidgan(fluidgan, split, setup.seed, current_run().runtime)


def blend_models(split: Split, generator: Fitted, rival: Fitted) -> tuple[Surrogate, Shares]:
    """Return the surrogate, and each model's share of it."""
    trained = fit.blend_models(split, generator, rival)
    return trained.surrogate, trained.contest.shares


def predict_unseen_cases(
    split: Split, generator: Fitted, rival: Fitted, shares: Shares
) -> tuple[xr.Dataset, dict[str, list[xr.Dataset]]]:
    """Return the errors of each test sample, and the typical and the worst cases."""
    contest = Contest(split.tested, {"generator": generator, "interpolation": rival}, shares)
    errors = measure_errors(contest, current_run().runtime)
    return errors, pick_examples(contest, errors)


def summarise_errors(
    errors: xr.Dataset, split: Split, rival: Any, surrogate: Surrogate
) -> dict[str, Any]:
    """Return fluidgan.json."""
    layout = surrogate.layout
    summary = summarise(errors) | {
        "units": dict(zip(layout.fields, layout.units, strict=True)),
        "training_cases": len(split.training),
        "whole_values_left_out": split.test is None and is_stepped(split.training),
        "interpolated_cases": len((*rival.refits, rival.model)[0].points),
        "interpolation_share": dict(zip(layout.fields, surrogate.shares.tolist(), strict=True)),
        "resampling": split.training.resampling,
    }
    current_run().answer(answer_sentence(summary))
    return summary


def draw_surrogate(
    errors: xr.Dataset, examples: dict[str, list[xr.Dataset]], surrogate: Surrogate
) -> dict[str, Any]:
    """Return the figures."""
    return draw_figures(errors, examples, surrogate.layout)


def report_surrogate(
    summary: dict[str, Any],
    examples: dict[str, list[xr.Dataset]],
    pictures: dict[str, bytes],
    surrogate: Surrogate,
    split: Split,
) -> str:
    """Return fluidgan.html."""
    layout = surrogate.layout
    inputs = {
        "Training cases": f"{len(split.training):,}",
        "Grid": f"{len(layout.x)} × {len(layout.y)} nodes",
        "Symmetries": ", ".join(layout.symmetries) or "none declared",
        **({"What was read": " ".join(split.training.notes)} if split.training.notes else {}),
    }
    provenance = current_run().provenance(inputs, without=["piv", "pinn"])
    return surrogate_page(summary, examples, pictures, surrogate, provenance)

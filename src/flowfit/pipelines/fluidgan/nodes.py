"""Thin nodes over `flowfit.surrogates`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from flowfit.project.run import current_run

if TYPE_CHECKING:
    import xarray as xr

    from flowfit.datasets.source import Source
    from flowfit.project.config.setup import Setup
    from flowfit.surrogates.cases.encoding import Encoding
    from flowfit.surrogates.cases.splits import Split
    from flowfit.surrogates.evaluation.errors import Trial
    from flowfit.surrogates.settings import FluidGanSettings
    from flowfit.surrogates.surrogate import Surrogate

PAPER_STEP_SECONDS = 0.02
"""One step of the paper's networks on 2 cores."""


def gather_cases(source: Source | None, setup: Setup, settings: FluidGanSettings) -> Split:
    """Return the user's cases or simulate the built-in ones, and split them by case."""
    from flowfit.surrogates.cases.reading import read_cases
    from flowfit.surrogates.cases.splits import split_cases

    run = current_run()
    if source is None:
        settings.refuse_export_settings("the built-in cavity")
        return simulate_built_in(setup, settings)
    if run.env == "paper":
        run.state_cost(settings.steps * PAPER_STEP_SECONDS / 3600, 0)
    cases = read_cases(source.files, settings, setup, run.scratch, run.runtime)
    for note in cases.notes:
        run.say(note)
    return split_cases(cases, settings, setup.seed)


def simulate_built_in(setup: Setup, settings: FluidGanSettings, trainings: int = 1) -> Split:
    """Return the built-in cases, having said what they and the `trainings` will cost."""
    from flowfit.examples.cavity_cases import cost, simulate_cavities

    run = current_run()
    hours, gigabytes = cost(settings)
    if run.env == "paper" or hours > 1:
        run.state_cost(hours + trainings * settings.steps * PAPER_STEP_SECONDS / 3600, gigabytes)
    folder = run.scratch or Path("data", "02_intermediate")
    return simulate_cavities(folder, settings, setup.seed, run.runtime)


def encode_conditions(split: Split, settings: FluidGanSettings) -> Encoding:
    """Return how boundary and initial conditions, the time and the fields become channels."""
    from flowfit.surrogates.cases.encoding import fit_encoding

    return fit_encoding(split.training, settings.log_time)


def train_fluidgan(
    split: Split, encoding: Encoding, setup: Setup, settings: FluidGanSettings
) -> tuple[Surrogate, list[Trial]]:
    """Train the generator against the discriminator."""
    from flowfit.surrogates.fit import fit_surrogate

    fit = fit_surrogate(split, settings, setup.seed, current_run().runtime, encoding)
    return fit.surrogate, fit.trials


def predict_unseen_cases(trials: list[Trial]) -> tuple[xr.Dataset, dict[str, list[xr.Dataset]]]:
    """Return the errors of each test sample, and the typical and the worst cases."""
    from flowfit.surrogates.evaluation.errors import measure_errors
    from flowfit.surrogates.evaluation.examples import pick_examples

    errors = measure_errors(trials, current_run().runtime)
    return errors, pick_examples(trials, errors)


def summarise_errors(
    errors: xr.Dataset, split: Split, trials: list[Trial], surrogate: Surrogate
) -> dict[str, Any]:
    """Return fluidgan.json."""
    from flowfit.reports.surrogate.accuracy import answer_sentence
    from flowfit.surrogates.cases.splits import is_stepped
    from flowfit.surrogates.evaluation.errors import summarise

    layout, interpolation = surrogate.layout, trials[0].surrogate.interpolation
    summary = summarise(errors) | {
        "units": dict(zip(layout.fields, layout.units, strict=True)),
        "training_cases": len(split.training),
        "whole_values_left_out": split.test is None and is_stepped(split.training),
        "interpolated_cases": len(interpolation.points) if interpolation else 0,
        "interpolation_share": dict(zip(layout.fields, surrogate.shares.tolist(), strict=True)),
        "resampling": split.training.resampling,
    }
    current_run().answer(answer_sentence(summary))
    return summary


def draw_surrogate(
    errors: xr.Dataset, examples: dict[str, list[xr.Dataset]], surrogate: Surrogate
) -> dict[str, Any]:
    """Return the figures."""
    from flowfit.reports.surrogate.page import draw_figures

    return draw_figures(errors, examples, surrogate.layout)


def report_surrogate(
    summary: dict[str, Any],
    examples: dict[str, list[xr.Dataset]],
    pictures: dict[str, bytes],
    surrogate: Surrogate,
    split: Split,
) -> str:
    """Return fluidgan.html."""
    from flowfit.reports.surrogate.page import surrogate_page

    layout = surrogate.layout
    inputs = {
        "Training cases": f"{len(split.training):,}",
        "Grid": f"{len(layout.x)} × {len(layout.y)} nodes",
        "Symmetries": ", ".join(layout.symmetries) or "none declared",
        **({"What was read": " ".join(split.training.notes)} if split.training.notes else {}),
    }
    provenance = current_run().provenance(inputs, without=["piv", "pinn"])
    return surrogate_page(summary, examples, pictures, surrogate, provenance)


def make_template(split: Split) -> Any:
    """Return questions that the surrogate can answer, for the user to edit."""
    from flowfit.surrogates.question_template import template_for

    return template_for(split.training)

"""Thin nodes over `flowfit.surrogates`. A list holds what not every source has."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from flowfit.datasets.source import Source
from flowfit.examples.cavity_cases import DESCRIPTION, cost, simulate_cavities
from flowfit.fields.cases import Cases
from flowfit.formats.sweeps.sweep import Sweep
from flowfit.project.config.setup import Setup
from flowfit.project.run import current_run
from flowfit.reports.surrogate.accuracy import answer_sentence
from flowfit.reports.surrogate.page import surrogate_page
from flowfit.surrogates import fit
from flowfit.surrogates.basis.fitting import FittedBasis
from flowfit.surrogates.basis.proposals import propose_cases
from flowfit.surrogates.cases import reading
from flowfit.surrogates.cases.encoding import Encoding, fit_encoding
from flowfit.surrogates.cases.splits import Split, split_cases
from flowfit.surrogates.cells import sweeps
from flowfit.surrogates.cells.cases import CellCases
from flowfit.surrogates.cells.resampling import resample
from flowfit.surrogates.evaluation.errors import measure_errors
from flowfit.surrogates.evaluation.examples import pick_examples
from flowfit.surrogates.evaluation.summary import describe_fit, summarise, summarise_corners
from flowfit.surrogates.fluidgan import schedule
from flowfit.surrogates.models import Contest, Refitted, Shares
from flowfit.surrogates.settings import FluidGanSettings
from flowfit.surrogates.surrogate import Surrogate

PAPER_STEP_SECONDS = 0.02
"""One training step of the paper's networks takes about this many seconds on 2 cores."""

Examples = dict[str, list[xr.Dataset]]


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
) -> list[Cases | Sweep]:
    """Return the user's simulations, if there is a source."""
    if source is None:
        return []
    run = current_run()
    if run.env == "paper":
        run.state_cost(settings.steps * PAPER_STEP_SECONDS / 3600, 0)
    return [reading.read_simulations(source.files, settings, setup, run.scratch, run.runtime)]


def share_one_mesh(read: list[Cases | Sweep], settings: FluidGanSettings) -> list[Cases]:
    """Bring exports to one reference mesh. Cases in HDF5 share their grid already."""
    return [sweeps.share_one_mesh(one, settings) if isinstance(one, Sweep) else one for one in read]


def resample_to_grid(own: list[Cases], settings: FluidGanSettings) -> list[Cases]:
    """Give exports the grid that the generator needs."""
    own = [resample(one, settings) if isinstance(one, CellCases) else one for one in own]
    for note in (note for cases in own for note in cases.notes):
        current_run().say(note)
    return own


def drop_bad_runs(own: list[Cases]) -> list[Cases]:
    """Leave out the runs that do not fit with the others."""
    return list(map(fit.drop_misfits, own))


def hold_out_cases(
    built_in: list[Split], own: list[Cases], setup: Setup, settings: FluidGanSettings
) -> Split:
    """Return which cases train and which test. The built-in ones were simulated apart."""
    return built_in[0] if built_in else split_cases(own[0], settings, setup.seed)


def encode_conditions(split: Split, settings: FluidGanSettings) -> Encoding:
    """Return how boundary and initial conditions, the time and the fields become channels."""
    return fit_encoding(split.training, settings.log_time)


def try_generator(
    split: Split, basis: FittedBasis, setup: Setup, settings: FluidGanSettings
) -> list[Refitted]:
    """Return a briefly trained generator, if that shows that more training cannot matter."""
    return schedule.try_briefly(split, basis, settings, setup.seed, current_run().runtime)


def train_fluidgan(
    split: Split,
    encoding: Encoding,
    trial: list[Refitted],
    setup: Setup,
    settings: FluidGanSettings,
) -> Refitted:
    """Train the generator against the discriminator, and with few cases again for each fold."""
    runtime = current_run().runtime
    return schedule.train_in_full(split, encoding, trial, settings, setup.seed, runtime)


def predict_unseen_cases(
    split: Split,
    generator: Refitted,
    basis: FittedBasis,
    shares: Shares,
    surrogate: Surrogate,
) -> tuple[list[xr.Dataset], Examples]:
    """Return the errors of each test sample and of any corners, and some cases to look at."""
    contest = Contest(fit.by_name(generator, basis), shares, split)
    sets = [contest.tested, *(split.corners or ())[1:]]
    errors = [measure_errors(contest, surrogate, current_run().runtime, cases) for cases in sets]
    return errors, pick_examples(contest, surrogate, errors[0])


def summarise_errors(
    errors: list[xr.Dataset], split: Split, surrogate: Surrogate
) -> dict[str, Any]:
    """Return fluidgan.json."""
    summary = summarise(errors[0], surrogate) | describe_fit(split, surrogate)
    if errors[1:]:
        summary["corners"] = summarise_corners(errors[1], errors[0])
    current_run().answer(answer_sentence(summary))
    return summary


def propose_next_cases(
    basis: FittedBasis, surrogate: Surrogate, summary: dict[str, Any]
) -> list[pd.DataFrame]:
    """Return the cases that would teach the most, for a sweep that its parameters describe."""
    if surrogate.placement is None or surrogate.placement.shape_parameters:
        return []
    errors = np.nan_to_num(np.array(list(summary["relative_l2"].values()), float))
    return [propose_cases(basis.model, surrogate.layout, errors)]


def report_surrogate(
    summary: dict[str, Any],
    examples: Examples,
    proposed: list[pd.DataFrame],
    pictures: dict[str, bytes],
    surrogate: Surrogate,
) -> str:
    """Return fluidgan.html."""
    layout, run = surrogate.layout, current_run()
    inputs = {"Symmetries": ", ".join(layout.symmetries) or "none declared"}
    about = summary["notes"] or [DESCRIPTION]
    provenance = run.provenance(inputs, without=["piv", "pinn"])
    return surrogate_page(summary, about, examples, proposed, pictures, surrogate, provenance)

"""The studies that train: error against the amount of data, and against the adversary's weight."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import xarray as xr

from flowfit.papers.fluidgan.settings import FluidGanStudySettings
from flowfit.runtime.context import IN_PROCESS, Runtime
from flowfit.surrogates.cases.splits import Split
from flowfit.surrogates.evaluation.examples import compare_case, ranked_cases
from flowfit.surrogates.fit import fit_surrogate
from flowfit.surrogates.settings import FluidGanSettings
from flowfit.surrogates.surrogate import Surrogate


@dataclass(frozen=True)
class Training:
    """One training: on the first `cases`, with `weight` on the adversarial loss."""

    cases: int
    weight: float


@dataclass(frozen=True)
class Outcome:
    """A cell's surrogate, its errors, its best and worst test case, and its training curves."""

    cell: Training
    surrogate: Surrogate
    errors: xr.Dataset
    extremes: dict[str, xr.Dataset]
    curves: dict[str, list[float]]


def plan_cells(study: FluidGanStudySettings, settings: FluidGanSettings) -> list[Training]:
    """Return the cells. The first, with all the data and the usual weight, serves other studies."""
    usual, amounts = settings.discriminator.weight, sorted(study.amounts, reverse=True)
    cells = [Training(amount, usual) for amount in amounts]
    return list(dict.fromkeys(cells + [Training(amounts[0], weight) for weight in study.weights]))


def run_cells(
    cells: list[Training],
    split: Split,
    settings: FluidGanSettings,
    seed: int = 0,
    runtime: Runtime = IN_PROCESS,
) -> Iterator[Outcome]:
    """Yield each cell's outcome. All start from the same seed, and meet the same test cases."""
    work = partial(_run_cell, split, settings, seed, runtime.checkpoints)
    runtime.progress("Training the studies' surrogates", 0, len(cells))
    for done, outcome in enumerate(runtime.map(work, cells), start=1):
        runtime.progress("Training the studies' surrogates", done, len(cells))
        yield outcome


def _run_cell(
    split: Split, settings: FluidGanSettings, seed: int, checkpoints: Path | None, cell: Training
) -> Outcome:
    curves: dict[str, list[float]] = defaultdict(list)

    def record(task: str, done: int, total: int, **points: float) -> None:
        for name, value in points.items():
            curves[name].append(value)

    adversary = replace(settings.discriminator, weight=cell.weight)
    fit = fit_surrogate(
        replace(split, training=split.training.take(slice(cell.cases))),
        replace(settings, discriminator=adversary, blend=False),
        seed,
        Runtime(record, checkpoints=checkpoints),
    )
    errors = fit.errors()
    best, *_, worst = ranked_cases(errors)
    extremes = {
        "best": compare_case(fit.contest, fit.surrogate, errors, best),
        "worst": compare_case(fit.contest, fit.surrogate, errors, worst),
    }
    return Outcome(cell, fit.surrogate, errors, extremes, dict(curves))

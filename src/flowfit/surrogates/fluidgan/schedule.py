"""How long the generator trains: a short trial first, and in full only if it can matter."""

from dataclasses import replace

import numpy as np

from flowfit.fields.cases import Cases
from flowfit.runtime.context import Runtime
from flowfit.surrogates.cases.encoding import Encoding, fit_encoding
from flowfit.surrogates.cases.splits import Split, folds
from flowfit.surrogates.cells.cases import CellCases
from flowfit.surrogates.fluidgan.training import train
from flowfit.surrogates.models import Fitted, Refitted, held_out
from flowfit.surrogates.settings import FluidGanSettings

TRIAL_STEPS = 120
"""The trial takes this many steps: a few seconds, and enough for a judge that learns in each."""

JUDGED_CASES = 12
"""The trial is judged on at most this many cases."""


def try_briefly(
    split: Split, rival: Fitted, settings: FluidGanSettings, seed: int, runtime: Runtime
) -> list[Refitted]:
    """Return a briefly trained generator if that shows that training in full cannot matter.

    Training lowers the error about as the square root of its steps. It goes on if that could take
    the generator below its `rival` in any field. Only a sweep of exports gets a trial.
    """
    cases, steps = split.training, _steps_each(split, settings)
    if not (isinstance(cases, CellCases) and settings.blend):
        return []
    training, test = folds(cases)[0] if split.validation is None else (cases, split.validation)
    judge = replace(settings.discriminator, every=1)
    brief = replace(settings, steps=min(steps, TRIAL_STEPS), discriminator=judge)
    encoding = fit_encoding(training, settings.log_time)
    model = train(training, None, encoding, brief, seed, runtime, "Trying the generator")
    trial = Refitted(model, (), cases.key, _fold_of(cases, [test]), only_tried=True)
    test, squares = test.at_most(JUDGED_CASES), np.zeros((2, len(cases.layout.fields)))
    for position, models in held_out({"generator": trial, "rival": rival}, test):
        case, way = test.truth(position)
        for total, one in zip(squares, models, strict=True):
            fields = one(case.repeated_conditions, case.times).fields
            total += np.nansum(np.square((way(fields) if way else fields) - case.fields), (0, 2))
    varies = encoding.fields.spread.reshape(len(squares[0]), -1).any(axis=1)
    return [] if (squares[0] * brief.steps / steps < squares[1])[varies].any() else [trial]


def train_in_full(
    split: Split,
    encoding: Encoding,
    trial: list[Refitted],
    settings: FluidGanSettings,
    seed: int,
    runtime: Runtime,
) -> Refitted:
    """Return the networks, trained in full unless the `trial` has settled the matter.

    With few cases the steps are shared with the folds that test the recipe.
    """
    cases = split.training
    if trial:
        return trial[0]
    settings = replace(settings, steps=_steps_each(split, settings))
    model = train(cases, split.validation, encoding, settings, seed, runtime)
    parts, refits = folds(cases) if split.test is None else [], []
    for number, (training, _) in enumerate(parts, start=1):
        task = f"Cross-validating, fold {number} of {len(parts)}"
        own = fit_encoding(training, settings.log_time)
        refits.append(train(training, None, own, settings, seed, runtime, task))
    return Refitted(model, tuple(refits), cases.key, _fold_of(cases, [t for _, t in parts]))


def _steps_each(split: Split, settings: FluidGanSettings) -> int:
    trainings = 1 if split.test is not None else 1 + len(folds(split.training))
    return max(1, settings.steps // trainings)


def _fold_of(training: Cases, tests: list[Cases]) -> dict[int, int]:
    tested = {index: fold for fold, test in enumerate(tests) for index in test.indices.tolist()}
    return dict.fromkeys(training.indices.tolist(), -1) | tested

"""From cases to a surrogate, and to the trials that measure its error on cases it never saw."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from flowfit.fields.cases import Cases, Values
from flowfit.runtime.context import IN_PROCESS, Runtime
from flowfit.surrogates.basis.interpolation import fit_interpolation
from flowfit.surrogates.cases.encoding import Encoding, fit_encoding
from flowfit.surrogates.cases.splits import MANY_CASES, Split, folds, split_cases
from flowfit.surrogates.domain import fit_domain
from flowfit.surrogates.evaluation.errors import Trial, answers, measure_errors, summarise
from flowfit.surrogates.fluidgan.training import train
from flowfit.surrogates.settings import FluidGanSettings
from flowfit.surrogates.surrogate import Surrogate

MOST_BLENDED_VALUES = 25_000_000
"""Past this or `MANY_CASES`, the interpolation would make the model large and slow."""


@dataclass(frozen=True)
class Trained:
    """A surrogate, and the trials of its recipe."""

    surrogate: Surrogate
    trials: list[Trial]

    def errors(self, runtime: Runtime = IN_PROCESS) -> xr.Dataset:
        """Return the errors of each test sample."""
        return measure_errors(self.trials, runtime)

    def accuracy(self) -> dict:
        """Return the errors that fluidgan.json holds."""
        return summarise(self.errors())


def fit_surrogate(
    cases: Cases | Split,
    settings: FluidGanSettings | None = None,
    seed: int = 0,
    runtime: Runtime = IN_PROCESS,
    encoding: Encoding | None = None,
) -> Trained:
    """Train a surrogate. With few cases the steps are shared with the folds that test it."""
    settings = settings or FluidGanSettings()
    split = cases if isinstance(cases, Split) else split_cases(cases, settings, seed)
    if split.test is not None:
        surrogate = _fit_one(split, settings, seed, runtime, encoding)
        if split.validation is not None and _blends(surrogate, split.training):
            shares = _best_shares(_moments(Trial(surrogate, split.validation)))
            surrogate = replace(surrogate, shares=shares)
        return Trained(surrogate, [Trial(surrogate, split.test)])
    parts = folds(split.training)
    settings = replace(settings, steps=max(1, settings.steps // (len(parts) + 1)))
    surrogate = _fit_one(split, settings, seed, runtime, encoding)
    trials = []
    for number, (training, test) in enumerate(parts, start=1):
        task = f"Cross-validating, fold {number} of {len(parts)}"
        trials.append(Trial(_fit_one(Split(training), settings, seed, runtime, None, task), test))
    if not _blends(surrogate, split.training):
        return Trained(surrogate, trials)
    moments = np.array([_moments(trial) for trial in trials])
    total = moments.sum(axis=0)
    # A fold's own test cases have no say in its blend.
    trials = [
        Trial(replace(trial.surrogate, shares=_best_shares(total - own)), trial.cases)
        for trial, own in zip(trials, moments, strict=True)
    ]
    return Trained(replace(surrogate, shares=_best_shares(total)), trials)


def _fit_one(
    split: Split,
    settings: FluidGanSettings,
    seed: int,
    runtime: Runtime,
    encoding: Encoding | None,
    task: str = "Training the surrogate",
) -> Surrogate:
    cases = split.training
    encoding = encoding or fit_encoding(cases, settings.log_time)
    domain = fit_domain(cases, encoding)
    networks = train(cases, split.validation, encoding, settings, seed, runtime, task)
    interpolation = fit_interpolation(cases, encoding, domain)
    shares = np.zeros(len(cases.layout.fields))
    return Surrogate(encoding, domain, settings, *networks, interpolation, shares)


def _blends(surrogate: Surrogate, training: Cases) -> bool:
    interpolation = surrogate.interpolation
    return (
        surrogate.settings.blend
        and interpolation is not None
        and len(training) <= MANY_CASES
        and interpolation.values.size <= MOST_BLENDED_VALUES
    )


def _moments(trial: Trial) -> Values:
    """Return Σ (y - g)(i - g) and Σ (i - g)² for each field: truth, generator and interpolation."""
    interior = trial.cases.layout.interior.reshape(len(trial.surrogate.shares), -1)
    moments = np.zeros((2, len(interior)))
    for case in trial.cases:
        truth, generated, interpolated = (
            values.reshape(-1, *interior.shape) * interior
            for values in answers(trial.surrogate, case)
        )
        difference = interpolated - generated
        moments += (np.array([truth - generated, difference]) * difference).sum(axis=(1, 3))
    return moments


def _best_shares(moments: Values) -> Values:
    """Return the share of the interpolation in each field that gives the least squared error."""
    return np.clip(moments[0] / np.maximum(moments[1], np.finfo(float).tiny), 0, 1)

"""From cases to a surrogate. Each step is a function, and a node of the pipeline `fluidgan`."""

from dataclasses import dataclass, replace

import xarray as xr

from flowfit.fields.cases import Cases
from flowfit.runtime.context import IN_PROCESS, Runtime
from flowfit.surrogates.basis.interpolation import Interpolation, fit_interpolation
from flowfit.surrogates.cases.encoding import Encoding, fit_encoding
from flowfit.surrogates.cases.splits import MANY_CASES, Split, folds, split_cases
from flowfit.surrogates.domain import fit_domain
from flowfit.surrogates.evaluation.errors import Contest, measure_errors, summarise
from flowfit.surrogates.fluidgan.model import FluidGan
from flowfit.surrogates.fluidgan.training import train
from flowfit.surrogates.models import Fitted, choose_shares, cross_validate
from flowfit.surrogates.settings import FluidGanSettings
from flowfit.surrogates.surrogate import Surrogate

MOST_BLENDED_VALUES = 25_000_000
"""An interpolation that stores more values is not blended in: the model would be large and slow."""


@dataclass(frozen=True)
class Trained:
    """A surrogate, and the test of its models on cases that they never saw."""

    surrogate: Surrogate
    contest: Contest

    def errors(self, runtime: Runtime = IN_PROCESS) -> xr.Dataset:
        """Return the errors of each test sample."""
        return measure_errors(self.contest, runtime)

    def accuracy(self) -> dict:
        """Return the errors that fluidgan.json holds."""
        return summarise(self.errors())


def fit_surrogate(
    cases: Cases | Split,
    settings: FluidGanSettings | None = None,
    seed: int = 0,
    runtime: Runtime = IN_PROCESS,
) -> Trained:
    """Fit each model to `cases`, and blend them as far as held-out cases show that it helps."""
    settings = settings or FluidGanSettings()
    split = cases if isinstance(cases, Split) else split_cases(cases, settings, seed)
    encoding = fit_encoding(split.training, settings.log_time)
    fluidgan = train_fluidgan(split, encoding, settings, seed, runtime)
    generator = cross_validate_fluidgan(fluidgan, split, seed, runtime)
    return blend_models(split, generator, interpolate_cases(split, encoding))


def train_fluidgan(
    split: Split, encoding: Encoding, settings: FluidGanSettings, seed: int, runtime: Runtime
) -> FluidGan:
    """Return the networks. With few cases the steps are shared with the folds that test them."""
    trainings = 1 if split.test is not None else 1 + len(folds(split.training))
    settings = replace(settings, steps=max(1, settings.steps // trainings))
    return train(split.training, split.validation, encoding, settings, seed, runtime)


def cross_validate_fluidgan(
    fluidgan: FluidGan, split: Split, seed: int, runtime: Runtime
) -> Fitted:
    """Train again without each fold."""
    settings = fluidgan.settings

    def refit(cases: Cases, task: str) -> FluidGan:
        encoding = fit_encoding(cases, settings.log_time)
        return train(cases, None, encoding, settings, seed, runtime, task)

    return cross_validate(fluidgan, split, refit)


def interpolate_cases(split: Split, encoding: Encoding) -> Fitted:
    """Return the Gaussian process through the training cases, and again without each fold."""

    def refit(cases: Cases, _: str) -> Interpolation:
        return fit_interpolation(cases, fit_encoding(cases, encoding.clock.logarithmic))

    return cross_validate(fit_interpolation(split.training, encoding), split, refit)


def blend_models(split: Split, generator: Fitted, interpolation: Fitted) -> Trained:
    """Return the surrogate that takes each field from the two models in the best shares."""
    fluidgan, interpolated = generator.model, interpolation.model
    assert isinstance(fluidgan, FluidGan) and isinstance(interpolated, Interpolation)
    small = len(split.training) <= MANY_CASES and interpolated.values.size <= MOST_BLENDED_VALUES
    fits = {"generator": generator, "interpolation": interpolation}
    shares = choose_shares(fits, split, fluidgan.settings.blend and small)
    domain = fit_domain(split.training, fluidgan.encoding)
    kept = interpolated if shares.final.any() else None
    surrogate = Surrogate(domain, fluidgan, kept, shares.final)
    return Trained(surrogate, Contest(split.tested, fits, shares))

"""Networks fitted to an experiment. A fit knows no verdict: each answer judges it for itself."""

from dataclasses import dataclass, field, replace

import xarray as xr

from flowfit.inference.channel.settings import ChannelSettings
from flowfit.inference.viscosity.screening import Screened, screen
from flowfit.pinn.ensemble import Ensemble, fit_ensemble
from flowfit.pinn.flow_field import fields_at
from flowfit.pinn.problem import axes_of, columns, pose
from flowfit.pinn.settings import PinnSettings, check_route
from flowfit.runtime.context import Runtime

SMOOTHING_STEPS = 500
"""Networks that only smooth take this many steps: more would fit the noise."""


@dataclass(frozen=True)
class Experiment:
    """Samples, and what is known about them, in SI. The names are those of the settings."""

    samples: xr.Dataset
    density: float | None = None
    planar: bool = False
    assumed_viscosity: float | None = None
    channel: ChannelSettings = field(default_factory=ChannelSettings)
    seed: int = 0


@dataclass(frozen=True)
class Fit:
    """Networks trained on screened data. `control` was trained on a pressure derived with twice
    the assumed viscosity, where the pressure is derived. `by_channel` says that the viscosity
    comes from a channel's profile instead."""

    data: Screened
    ensemble: Ensemble
    control: Ensemble | None = None
    by_channel: bool = False


def prepare(experiment: Experiment, settings: PinnSettings) -> Screened:
    """Return the samples to fit. A channel and the paper's micro-PIV route take the mean field."""
    check_route(settings, experiment.assumed_viscosity)
    mean_field = settings.derive_pressure or experiment.channel.given
    return screen(experiment.samples, experiment.seed, mean_field=mean_field)


def fit_flow(
    experiment: Experiment, data: Screened, settings: PinnSettings, runtime: Runtime
) -> Fit:
    """Train the networks, where `settings` say so on a pressure derived from the velocity."""

    def fitted(samples: xr.Dataset, task: str) -> Ensemble:
        problem = pose(samples, settings, experiment.seed)
        return fit_ensemble(problem, settings, experiment.seed, runtime, task)

    if by_channel := experiment.channel.given:
        settings = for_smoothing(settings)
    if by_channel or not settings.derive_pressure:
        return Fit(data, fitted(data.samples, "Fitting the flow"), by_channel=by_channel)
    coordinates = columns(data.samples, ["t", *axes_of(data.samples)[0]])
    ensembles = []
    for factor in (1, 2):
        viscosity = factor * (experiment.assumed_viscosity or 0.0)
        held = fit_with(viscosity, data.samples, settings, experiment.seed, runtime)
        derived = data.samples.assign(p=("point", fields_at(held, coordinates)["p"]))
        ensembles.append(fitted(derived, f"Fitting the flow and derived pressure {factor} of 2"))
    return Fit(data, ensembles[0], control=ensembles[1])


def for_smoothing(settings: PinnSettings) -> PinnSettings:
    return replace(settings, steps=min(settings.sized(2).steps, SMOOTHING_STEPS))


def fit_with(
    viscosity: float, samples: xr.Dataset, settings: PinnSettings, seed: int, runtime: Runtime
) -> Ensemble:
    problem = pose(samples.drop_vars("p", errors="ignore"), settings, seed, viscosity)
    task = f"Deriving the pressure for ν = {viscosity:g}"
    return fit_ensemble(problem, settings, seed, runtime, task, viscosity)

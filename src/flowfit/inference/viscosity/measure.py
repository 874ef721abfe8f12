"""Samples of a flow to its viscosity, velocity and pressure."""

from dataclasses import dataclass, field, replace

import numpy as np
import xarray as xr

from flowfit.fields.results import Verdict, Viscosity
from flowfit.inference.channel.measure import channel_viscosity
from flowfit.inference.channel.settings import ChannelSettings
from flowfit.inference.viscosity.screening import Screened, screen
from flowfit.inference.viscosity.verdict import CHANNEL_ADVICE, LOST, judge, weigh
from flowfit.pinn.ensemble import Ensemble, fit_ensemble
from flowfit.pinn.flow_field import fields_at, fitted_flow
from flowfit.pinn.problem import axes_of, columns, pose
from flowfit.pinn.settings import PinnSettings, check_route
from flowfit.runtime.context import IN_PROCESS, Runtime

CIRCULAR = 0.05
"""How far the answer may move when the viscosity assumed in deriving the pressure is doubled."""
LAGGING = 0.95
"""Of the answer: a network whose own ν is lower has not learned the pressure that goes with it."""
SMOOTHING_STEPS = 500
"""Where the networks only smooth: these reach a channel's profile, and more fit its noise."""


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

    @property
    def lost(self) -> bool:
        """Whether the networks miss much of the measured flow, as a false equation makes them."""
        return not self.by_channel and weigh(self.ensemble).estimate.unresolved > LOST


@dataclass(frozen=True)
class Measurement:
    """The verdict with any numbers, the fitted velocity, pressure and vorticity, and their fit."""

    viscosity: Viscosity
    flow: xr.Dataset
    fit: Fit


def measure_viscosity(
    samples: xr.Dataset,
    settings: PinnSettings | None = None,
    *,
    density: float | None = None,
    planar: bool = False,
    assumed_viscosity: float | None = None,
    channel: ChannelSettings | None = None,
    seed: int = 0,
    runtime: Runtime = IN_PROCESS,
) -> Measurement:
    """Fit `samples` (see `fields.samples`), and return their viscosity or the reason for none."""
    settings, channel = settings or PinnSettings(), channel or ChannelSettings()
    experiment = Experiment(samples, density, planar, assumed_viscosity, channel, seed)
    fit = fit_flow(experiment, prepare(experiment, settings), settings, runtime)
    viscosity = conclude(experiment, fit)
    return Measurement(viscosity, recover_flow(experiment, fit, viscosity, runtime), fit)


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
        settings = _for_smoothing(settings)
    if by_channel or not settings.derive_pressure:
        return Fit(data, fitted(data.samples, "Fitting the flow"), by_channel=by_channel)
    coordinates = columns(data.samples, ["t", *axes_of(data.samples)[0]])
    ensembles = []
    for factor in (1, 2):
        viscosity = factor * (experiment.assumed_viscosity or 0.0)
        held = _fit_with(viscosity, data.samples, settings, experiment.seed, runtime)
        derived = data.samples.assign(p=("point", fields_at(held, coordinates)["p"]))
        ensembles.append(fitted(derived, f"Fitting the flow and derived pressure {factor} of 2"))
    return Fit(data, ensembles[0], control=ensembles[1])


def conclude(experiment: Experiment, fit: Fit) -> Viscosity:
    """Return the verdict, with its assumptions and any numbers."""
    if fit.by_channel:
        return channel_viscosity(experiment.samples, experiment.channel, experiment.density)
    answer = fit.data.objection or judge(fit.ensemble, experiment.planar)
    if fit.control is not None and not fit.data.objection:
        answer = _unless_circular(answer, fit.ensemble, fit.control)
    answer = replace(answer, assumptions=_assumptions(fit.data.samples))
    value, interval, density = answer.kinematic_viscosity, answer.interval, experiment.density
    if value is None or interval is None:
        return answer
    answer = replace(answer, sensitivity=_sensitivity(fit))
    if density is None:
        return answer
    dynamic_interval = density * interval[0], density * interval[1]
    return replace(answer, dynamic_viscosity=density * value, dynamic_interval=dynamic_interval)


def recover_flow(
    experiment: Experiment, fit: Fit, viscosity: Viscosity, runtime: Runtime
) -> xr.Dataset:
    """Return the fitted flow. A pressure that rests on an unknown viscosity is withheld."""
    samples, ensemble, assumed = fit.data.samples, fit.ensemble, experiment.assumed_viscosity
    if smoothed := fit.lost and viscosity.interval is None:
        ensemble = _without_equation(ensemble, runtime)
    if fit.control is not None:
        source = f"derived with assumed_viscosity={assumed:g} m^2/s"
    elif ensemble.problem.has_pressure:
        source = "fitted to the measured pressure"
    elif fit.by_channel:
        source = "withheld: in a channel it is channel.pressure_gradient, not the plane's own"
    elif viscosity.interval and ensemble.settings.loss == "paper":
        source = "from the velocity and the network's own viscosity"
    elif (found := viscosity.kinematic_viscosity) is not None:
        # In slow flows a network can leave the viscous part of the pressure out, along with ν.
        own = min(member.curve[-1][1] for member in ensemble.members)
        if own * ensemble.problem.scales.viscosity < LAGGING * found:
            ensemble = _fit_with(found, samples, ensemble.settings, experiment.seed, runtime)
        source = "from the velocity and the identified viscosity"
    elif viscosity.verdict is Verdict.POOR_FIT or fit.data.objection or smoothed:
        source = "withheld: these data do not obey the equation that would give it"
    elif assumed is not None:
        ensemble = _fit_with(assumed, samples, ensemble.settings, experiment.seed, runtime)
        source = f"from the velocity and assumed_viscosity={assumed:g} m^2/s"
    else:
        source = "withheld: it depends on the viscosity; give assumed_viscosity to get it"
    flow = fitted_flow(ensemble, samples, experiment.density)
    velocity = "smoothed without the equation" if smoothed else "fitted with the equation"
    flow.attrs = {"velocity": velocity, "pressure": source, "verdict": str(viscosity.verdict)}
    return flow.drop_vars("p") if source.startswith("withheld") else flow


def _for_smoothing(settings: PinnSettings) -> PinnSettings:
    return replace(settings, steps=min(settings.sized(2).steps, SMOOTHING_STEPS))


def _without_equation(ensemble: Ensemble, runtime: Runtime) -> Ensemble:
    """Fit the data alone: beside an infinite spread, no defect counts."""
    problem = replace(ensemble.problem, spread=np.full_like(ensemble.problem.spread, np.inf))
    settings, task = _for_smoothing(ensemble.settings), "Smoothing without the equation"
    return fit_ensemble(problem, settings, ensemble.seed, runtime, task, held_viscosity=0.0)


def _fit_with(
    viscosity: float, samples: xr.Dataset, settings: PinnSettings, seed: int, runtime: Runtime
) -> Ensemble:
    problem = pose(samples.drop_vars("p", errors="ignore"), settings, seed, viscosity)
    task = f"Deriving the pressure for ν = {viscosity:g}"
    return fit_ensemble(problem, settings, seed, runtime, task, viscosity)


def _unless_circular(answer: Viscosity, ensemble: Ensemble, control: Ensemble) -> Viscosity:
    once, twice = (
        weigh(e).estimate.viscosity * e.problem.scales.viscosity for e in (ensemble, control)
    )
    moved = abs(twice / once - 1)
    if not moved <= CIRCULAR:
        return Viscosity(
            Verdict.NOT_IDENTIFIABLE,
            f"The answer moves by {moved:.0%} when the viscosity assumed in deriving the pressure "
            "is doubled: the fit hands the assumption back. Measure the pressure, or fit the "
            f"velocity alone with pinn.derive_pressure=false. {CHANNEL_ADVICE}",
        )
    if answer.interval is None:
        return answer
    low, high = answer.interval
    return replace(answer, interval=(low - moved * once, high + moved * once))


def _assumptions(samples: xr.Dataset) -> tuple[str, ...]:
    kind = "three-dimensional" if "z" in samples else "planar"
    steady = "" if "t" in samples else "steady, "
    return (
        f"The flow is {steady}laminar, incompressible and {kind}.",
        "The fluid is Newtonian, with constant density and viscosity, and no body force acts.",
        "Calibration lies outside the interval.",
    )


def _sensitivity(fit: Fit) -> dict[str, float]:
    """ν is a length times a speed where inertia balances it, and p·length/speed where p does."""
    if "window" in fit.data.samples.attrs:
        return {"pixel_size": 2.0, "dt": -1.0}
    if not fit.ensemble.problem.has_pressure:
        return {"length": 1.0, "velocity": 1.0}
    share = round(weigh(fit.ensemble).estimate.pressure_share, 2)
    return {
        "length": 1.0,
        "velocity": round(1 - 2 * share, 2),
        "pressure": share,
        "density": -share,
    }

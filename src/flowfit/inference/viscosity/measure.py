"""Samples of a flow to its viscosity, velocity and pressure."""

from dataclasses import dataclass, replace

import xarray as xr

from flowfit.fields.results import Verdict, Viscosity
from flowfit.inference.channel.measure import channel_viscosity
from flowfit.inference.channel.settings import ChannelSettings
from flowfit.inference.viscosity.fit import Experiment, Fit, fit_flow, prepare
from flowfit.inference.viscosity.recovery import recover_flow, refit
from flowfit.inference.viscosity.verdict import CHANNEL_ADVICE, judge, weigh
from flowfit.pinn.ensemble import Ensemble
from flowfit.pinn.settings import PinnSettings
from flowfit.runtime.context import IN_PROCESS, Runtime

CIRCULAR = 0.05
"""How far the answer may move when the viscosity assumed in deriving the pressure is doubled."""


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
    recovery = refit(experiment, fit, viscosity, runtime)
    return Measurement(viscosity, recover_flow(experiment, fit, viscosity, recovery), fit)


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

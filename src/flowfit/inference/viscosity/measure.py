"""Samples of a flow to its viscosity, velocity and pressure."""

from dataclasses import dataclass

import xarray as xr

from flowfit.fields.results import Viscosity
from flowfit.inference.calibration import calibrated
from flowfit.inference.channel.settings import ChannelSettings
from flowfit.inference.viscosity.fit import Experiment, Fit, prepare, smooth, train_networks
from flowfit.inference.viscosity.recovery import recover_flow
from flowfit.inference.viscosity.verdict import conclude
from flowfit.pinn.settings import PinnSettings
from flowfit.runtime.context import IN_PROCESS, Runtime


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
    friction: float | None = None,
    assumed_viscosity: float | None = None,
    channel: ChannelSettings | None = None,
    seed: int = 0,
    runtime: Runtime = IN_PROCESS,
) -> Measurement:
    """Fit `samples` (see `fields.samples`), and return their viscosity or the reason for none."""
    settings, channel = settings or PinnSettings(), channel or ChannelSettings()
    experiment = Experiment(samples, density, planar, assumed_viscosity, channel, seed, friction)
    fit = smooth(experiment, prepare(experiment, settings), settings, runtime)
    fit = train_networks(experiment, fit, settings, runtime)
    known = {"density": density, "friction": friction} | channel.by_name
    viscosity = calibrated(conclude(experiment, fit), known)
    return Measurement(viscosity, recover_flow(experiment, fit, viscosity), fit)

"""The velocity and the pressure that a fit can vouch for, as `flow.nc` holds them."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from flowfit.fields.results import Verdict, Viscosity
from flowfit.inference.viscosity.fit import Experiment, Fit, fit_with, for_smoothing
from flowfit.inference.viscosity.verdict import LOST, weigh
from flowfit.pinn.ensemble import Ensemble, fit_ensemble
from flowfit.pinn.flow_field import fitted_flow
from flowfit.runtime.context import Runtime

LAGGING = 0.95
"""Refit the pressure when the network's own ν is below this fraction of the answer."""


@dataclass(frozen=True)
class Recovery:
    """The networks to show. `pressure` says where that comes from, or why it is `withheld`."""

    ensemble: Ensemble
    smoothed: bool
    pressure: str
    withheld: bool


def is_lost(fit: Fit) -> bool:
    """Say whether the networks miss much of the measured flow, as a false equation makes them."""
    return not fit.by_channel and weigh(fit.ensemble).estimate.unresolved > LOST


def refit(experiment: Experiment, fit: Fit, viscosity: Viscosity, runtime: Runtime) -> Recovery:
    """Train again where the pressure needs a known ν, or the equation has spoilt the velocity."""
    withheld = False
    samples, ensemble, assumed = fit.data.samples, fit.ensemble, experiment.assumed_viscosity
    if smoothed := is_lost(fit) and viscosity.interval is None:
        ensemble = _without_equation(ensemble, runtime)
    if fit.control is not None:
        source = f"derived with assumed_viscosity={assumed:g} m^2/s"
    elif ensemble.problem.has_pressure:
        source = "fitted to the measured pressure"
    elif fit.by_channel:
        withheld, source = True, "in a channel it is channel.pressure_gradient, not the plane's own"
    elif viscosity.interval and ensemble.settings.loss == "paper":
        source = "from the velocity and the network's own viscosity"
    elif (found := viscosity.kinematic_viscosity) is not None:
        # In slow flows a network can leave the viscous part of the pressure out, along with ν.
        own = min(member.curve[-1][1] for member in ensemble.members)
        if own * ensemble.problem.scales.viscosity < LAGGING * found:
            ensemble = fit_with(found, samples, ensemble.settings, experiment.seed, runtime)
        source = "from the velocity and the identified viscosity"
    elif viscosity.verdict is Verdict.POOR_FIT or fit.data.objection or smoothed:
        withheld, source = True, "these data do not obey the equation that would give it"
    elif assumed is not None:
        ensemble = fit_with(assumed, samples, ensemble.settings, experiment.seed, runtime)
        source = f"from the velocity and assumed_viscosity={assumed:g} m^2/s"
    else:
        withheld, source = True, "it depends on the viscosity; give assumed_viscosity to get it"
    return Recovery(ensemble, smoothed, source, withheld)


def recover_flow(
    experiment: Experiment, fit: Fit, viscosity: Viscosity, recovery: Recovery
) -> xr.Dataset:
    """Return the fitted flow. A pressure that rests on an unknown viscosity is withheld."""
    flow = fitted_flow(recovery.ensemble, fit.data.samples, experiment.density)
    flow.attrs = {
        "velocity": "smoothed without the equation"
        if recovery.smoothed
        else "fitted with the equation",
        "pressure": "withheld: " * recovery.withheld + recovery.pressure,
        "verdict": str(viscosity.verdict),
    }
    return flow.drop_vars("p") if recovery.withheld else flow


def _without_equation(ensemble: Ensemble, runtime: Runtime) -> Ensemble:
    """Fit the data alone: beside an infinite spread, no defect counts."""
    problem = replace(ensemble.problem, spread=np.full_like(ensemble.problem.spread, np.inf))
    settings, task = for_smoothing(ensemble.settings), "Smoothing without the equation"
    return fit_ensemble(problem, settings, ensemble.seed, runtime, task, held_viscosity=0.0)

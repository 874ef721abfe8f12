"""What a trained surrogate has learned of the cavity: couplings between fields, and its timing."""

import numpy as np
import xarray as xr

from flowfit.examples.cavity_cases import DURATION, solve_case
from flowfit.fields.cases import Cases, Values
from flowfit.surrogates.surrogate import Surrogate

FLOWS = 20
"""The couplings are measured on this many flows, and the figures show the first few."""

COUPLING_TIME = 10.0
HOT_FLOOR = (0.0, 20.0, 10.0, 10.0)

LONGEST_LAG = 1.0
LAG_STEP = 0.01
CHANGING_UNTIL = 10.0
"""A lag is sought until this many seconds. Later frames hardly change, so they cannot show one."""


def same_walls_other_flows(surrogate: Surrogate, cases: Cases) -> xr.Dataset:
    """Return truth and prediction where the inputs of p and T stay the same and the speeds vary.

    Whatever differs between these cases in p or T has been learned from the velocity channels.
    """
    few = cases.at_most(FLOWS)
    speeds = [few.read(position, slice(1)).conditions[:4] for position in range(len(few))]
    conditions = np.array([[*own, *HOT_FLOOR] for own in speeds])
    times = np.full(len(few), COUPLING_TIME)
    truth = np.concatenate([solve_case(row, times[:1]).fields for row in conditions])
    both = [surrogate.layout.labelled(one) for one in (truth, surrogate.frames(conditions, times))]
    return xr.concat(both, "kind").assign_coords(kind=["true", "predicted"])


def coupling_errors(flows: xr.Dataset) -> dict[str, float]:
    """Return the relative L2 error of what the speeds change in p and T. Ignoring them scores 1."""
    inside = flows[["p", "T"]].isel(x=slice(1, -1), y=slice(1, -1))
    change = inside - inside.mean("sample")
    true, predicted = change.sel(kind="true"), change.sel(kind="predicted")
    errors = (((predicted - true) ** 2).sum() / (true**2).sum()) ** 0.5
    return {name: float(errors[name]) for name in ("p", "T")}


def lead_in_time(surrogate: Surrogate, cases: Cases, position: int) -> dict[str, float]:
    """Return the seconds by which each predicted field runs ahead of the truth; a lag is negative.

    It is the δ for which the prediction at t - δ best matches the truth at t.
    """
    times = cases.times(position)
    case = cases.read(position, np.flatnonzero((times >= LONGEST_LAG) & (times <= CHANGING_UNTIL)))
    conditions = case.repeated_conditions
    leads = np.arange(-LONGEST_LAG, LONGEST_LAG + LAG_STEP / 2, LAG_STEP)

    def misfit(lead: float) -> Values:
        predicted = surrogate.frames(conditions, np.clip(case.times - lead, 0, DURATION))
        return np.square(predicted - case.fields)[..., 1:-1, 1:-1].sum(axis=(0, 2, 3))

    best = leads[np.argmin([misfit(lead) for lead in leads], axis=0)].round(2) + 0.0
    return dict(zip(surrogate.layout.fields, best.tolist(), strict=True))

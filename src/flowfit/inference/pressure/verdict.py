"""Whether a reconstructed pressure is a result, and on which assumptions."""

from dataclasses import dataclass, field
from typing import Literal

import xarray as xr

from flowfit.inference.pressure.reconstruction import (
    FEWEST_FOR_MEAN,
    Method,
    Reconstruction,
)
from flowfit.inference.pressure.settings import MOSTLY_ERROR
from flowfit.inference.pressure.windows import PARTS

UNSTEADY = 0.15
"""One field without stresses is taken for a steady laminar flow only while the model's part of the
uncertainty is below this. Beyond, the terms that it lacks can be far larger than they show."""

OPENINGS = {
    Method.INSTANTANEOUS: "Each field has its own pressure",
    Method.MEAN: "This is the mean pressure, with Reynolds stresses",
    Method.STEADY: "The flow is taken to be steady and laminar",
}
ASSUMPTIONS = {
    "fluid": "The fluid is incompressible and Newtonian, with the viscosity and density given. "
    "They and the calibration are outside the uncertainty.",
    "level": "The level is arbitrary, with a mean of zero. The hydrostatic part is left out.",
    "planar": "Forces from flow and shear across the plane count only as far as they "
    "show in the plane. A shallow cell's drag may not show: give friction.",
    "mean": "The flow is statistically steady over the record.",
    "given mean": "The source's sampling error counts only as far as it disobeys the equation.",
    "averages": "Each field is an average, such as over one phase, and its stresses are included.",
    "modelled": "The solver's modelled stresses are left out, and count only as far as they show.",
    "regions": "No fluid joins the regions, so their levels are unrelated: each has a mean of "
    "zero. The variable region numbers them.",
    "bodies": "The force on a body that moves includes the inertia of the fluid that it displaces, "
    "so its mask must fit it closely.",
    "stereo": "The third component is cleaned but not used, since its part in the pressure needs "
    "derivatives across the plane.",
    "scattered": "Scattered vectors were moved to an even grid of about their spacing.",
}
NOT_ENCLOSED = (
    "There is no force, since no solid has four nodes of fluid all round it, clear of the view's "
    "edge, walls and long shadows."
)
NEEDS_STRESSES = (
    "Give all the instantaneous fields as the source, or an export with uu, uv and vv "
    "(in 3D also ww, uw and vw)."
)


@dataclass(frozen=True)
class PressureVerdict:
    """The content of `pressure.json`.

    `relative_uncertainty` is the RMS of `p_uncertainty` over that of `p`, and `parts` are its
    shares from noise, model and grid, which add as squares. It is None where nothing was solved.
    `holes` tells of those that have no force of their own.
    """

    verdict: Literal["recovered", "withheld"]
    reason: str
    relative_uncertainty: float | None
    assumptions: tuple[str, ...]
    method: Method
    fields: int
    vectors: int
    outliers: int
    regions: int
    parts: dict[str, float] = field(default_factory=dict)
    holes: tuple[str, ...] = ()


def judge(flow: xr.Dataset, found: Reconstruction) -> PressureVerdict:
    """Return the verdict on the pressure `found` for `flow`."""
    solved = found.total("pressure") > 0
    parts = {name: found.relative(name) for name in PARTS} if solved else {}
    regions = int(found.field["region"].max())
    objection = _objection(flow, found, parts)
    return PressureVerdict(
        "withheld" if objection else "recovered",
        objection or f"{OPENINGS[found.method]}, since {found.why}.",
        found.relative(*parts) if solved else None,
        _assumptions(flow, found, regions),
        found.method,
        flow.sizes["t"],
        round(found.total("vectors")),
        round(found.total("outliers")),
        regions,
        parts,
        () if objection else _holes(found),
    )


def _holes(found: Reconstruction) -> tuple[str, ...]:
    remarks = tuple(found.forces.attrs["remarks"].splitlines())
    unenclosed = (
        not (remarks or found.forces.sizes["row"]) and not found.field["region"].values.all()
    )
    return (NOT_ENCLOSED,) if unenclosed else remarks


def _objection(flow: xr.Dataset, found: Reconstruction, parts: dict[str, float]) -> str | None:
    if not found.total("nodes"):
        return (
            "The vectors form no patch of fluid at least 5 nodes wide each way, so they have no "
            "gradient to integrate. Separate profiles give no pressure: measure a whole plane."
        )
    if not parts:
        return "The velocity does not vary, so the pressure is even."
    if flow.attrs.get("axisymmetric"):
        return "The flow is axisymmetric, and the planar equation does not hold. Export it in 3D."
    if flow.attrs.get("varying_viscosity"):
        return "The source's viscosity varies, and the equation here has one. Use the solver's p."
    if found.method is Method.MEAN and 1 < flow.sizes["t"] < FEWEST_FOR_MEAN:
        return (
            f"The times of the {flow.sizes['t']} fields are unknown, and they are too few for a "
            f"mean. Give field_interval, or at least {FEWEST_FOR_MEAN} fields."
        )
    if found.method is Method.STEADY and flow.attrs.get("turbulent_mean"):
        return f"This is a turbulent mean flow without its Reynolds stresses. {NEEDS_STRESSES}"
    doubt = found.relative(*parts)
    disobeys = found.method is Method.STEADY and parts["model"] > UNSTEADY
    if disobeys and parts["noise"] < MOSTLY_ERROR and parts["grid"] <= parts["model"]:
        return (
            "This one field is not a steady laminar flow of that viscosity: the forces that it "
            f"lacks make its pressure uncertain by at least {doubt:.0%}. A snapshot needs the "
            f"fields around it, and a turbulent mean its Reynolds stresses. {NEEDS_STRESSES}"
        )
    if doubt < MOSTLY_ERROR and not disobeys:
        return None
    cause = (
        "The vectors do not obey the momentum equation. Check assumed_viscosity and the "
        "calibration; else the flow crosses the plane, or is finer than the grid or the time step."
    )
    if parts["grid"] > max(parts["noise"], parts["model"]):
        cause = (
            "The velocity changes faster than the grid resolves, as in the corner of a moving "
            "wall. Crop that place out of the view, or give a finer grid."
        )
    elif parts["noise"] > parts["model"]:
        cause = "The vectors' noise is too large beside the pressure. " + (
            "Record more fields."
            if found.method is Method.MEAN
            else "Use a longer dt, or more fields."
        )
    if found.method is Method.MEAN and flow.sizes["t"] > 1:
        cause = f"The mean was taken, since {found.why}. {cause}"
    return f"The pressure would be uncertain by {doubt:.0%} of its variation. {cause}"


def _assumptions(flow: xr.Dataset, found: Reconstruction, regions: int) -> tuple[str, ...]:
    series, stressed, mean = flow.sizes["t"] > 1, "uv" in flow, found.method is Method.MEAN
    applies = {
        "planar": "z" not in flow.dims,
        "stereo": "z" not in flow.dims and "w" in flow,
        "mean": mean,
        "given mean": mean and not series,
        "averages": series and stressed,
        "modelled": series and not stressed and "turbulent_mean" in flow.attrs,
        "regions": regions > 1,
        "bodies": found.forces.sizes["row"] > 0,
        "scattered": "scattered" in flow.attrs,
    }
    own = (sentence for name, sentence in ASSUMPTIONS.items() if applies.get(name, True))
    return (*own, *str(flow.attrs.get("assumed", "")).splitlines())

"""`viscosity.html`: the verdict, and the evidence for it."""

from collections.abc import Mapping, Sequence

import numpy as np
import xarray as xr

from flowfit.fields.results import Viscosity
from flowfit.inference.channel import measure as channel
from flowfit.inference.viscosity import regression
from flowfit.inference.viscosity.fit import Fit
from flowfit.inference.viscosity.fluid import LIKELY_SLOPE, UNSEEN_FRICTION
from flowfit.inference.viscosity.verdict import ASSUMED_FOR_PRESSURE
from flowfit.reports.page import Picture, Provenance, Section, render_page
from flowfit.reports.viscosity import channel_figure
from flowfit.reports.viscosity.answer import REFUSALS, answer_sentence, grounds, highlights
from flowfit.reports.viscosity.figures import FEWEST_SHOWN, middle_of

PARTS = {
    regression.NOISE: (
        "How much the regions and the times of the record disagree on the viscosity.",
        "Record for longer, or more vectors.",
    ),
    regression.UNEXPLAINED: (
        "The data miss the equation by more than noise, and some of that may pass for viscosity.",
        "Look for out-of-plane motion, a force, a tilted camera, uneven timing or a coarse mesh.",
    ),
    regression.MISSED: (
        "Eddies too small for the fit drain the larger ones, as viscosity does.",
        "Measure more points in each eddy.",
    ),
    regression.WINDOWS: (
        "Each vector is a mean over a window, which flattens small eddies as viscosity does.",
        "Seed more densely and use smaller windows, or magnify.",
    ),
    regression.PIECES: (
        "The record is fitted in pieces, which differ by more than their noise.",
        "Hold the temperature and the timing steady.",
    ),
    UNSEEN_FRICTION: (
        "A friction too weak to be found would lower the viscosity by up to this much.",
        "Give friction=0 if nothing rubs on the flow, or its known value.",
    ),
    LIKELY_SLOPE: (
        "The viscosity seems to change with the shear rate, though not beyond doubt.",
        "Record more vectors, or a wider range of shear rates.",
    ),
    ASSUMED_FOR_PRESSURE: (
        "The answer moves by this much when assumed_viscosity is doubled.",
        "Measure the pressure.",
    ),
    channel.ACROSS: (
        "How much strips along the stream disagree on the profile's scale.",
        "Record more frames, or seed more densely.",
    ),
    channel.OVER_TIME: ("How much the flow changed during the recording.", "Steady the pump."),
    channel.WALLS: (
        "The profile fits a slightly different channel better, which would move the answer so far.",
        "Measure channel.width, channel.depth and channel.offset more closely.",
    ),
    channel.BIAS: (
        "An allowance for errors that do not average out, such as the depth of field.",
        "It cannot be lowered.",
    ),
}
"""Each part of an interval: what it is, and how to lower it."""
CAPTIONS = {
    "flow_curve": "The viscosity at each shear rate that the data hold. No law was assumed.",
    "shear_rate": "Where each shear rate occurs, in the middle of the record.",
    "channel": channel_figure.CAPTION,
    "misfit": "For each ν, the least change to the data that makes them obey the equation. The "
    "equation is tested as an average over thousands of small overlapping patches of the flow, "
    "which is far less sensitive to noise than a test at single points. A sharp minimum near the "
    "noise determines ν.",
    "training": "One colour for each network. Its own ν is biased by the detail that it misses. "
    "The answer corrects for that, from what the network leaves of the data.",
}
BY_SPLINES = "The flow was fitted by smoothing splines."
NOT_TRAINED = " No network was trained, since it could not have changed the answer."
BY_NETWORKS = "The flow was fitted by networks that also obey the momentum equation."


def viscosity_page(
    fit: Fit,
    viscosity: Viscosity,
    flow: xr.Dataset,
    figures: Mapping[str, bytes],
    provenance: Provenance,
    more: Sequence[Section] = (),
    explanations: Mapping[str, tuple[str, str]] | None = None,
) -> str:
    """Return the page. Another method may add `more` sections, and `explanations` of its parts."""

    def pictures(*names: str) -> list[Picture]:
        return [Picture(figures[name], CAPTIONS[name]) for name in names if name in figures]

    refused = viscosity.verdict in REFUSALS
    evidence = pictures("misfit", "training")
    caveat = ["The values of ν in these figures are no measurement."] * bool(refused and evidence)
    sections = [
        Section("The flow curve", pictures("flow_curve", "shear_rate")),
        grounds(viscosity, PARTS | dict(explanations or {})),
        *more,
        Section("Does the flow have the channel's profile?", pictures("channel")),
        Section("Do the data feel the viscosity?", [*caveat, *evidence]),
        *(_fields(fit, flow, figures) if fit.pieces else []),
        Section("The data", ["\n".join(fit.data.all_notes)]),
    ]
    shown = highlights(viscosity) | {"Points fitted": f"{fit.data.samples.sizes['point']:,}"}
    return render_page(
        "Viscosity", answer_sentence(viscosity), sections, provenance, shown, refused
    )


def _fields(fit: Fit, flow: xr.Dataset, figures: Mapping[str, bytes]) -> list[Section]:
    samples, middle = fit.data.samples, middle_of(flow)
    units = {axis: unit for axis, unit in (("t", "s"), ("z", "m")) if axis in samples}
    at = " and ".join(f"{axis} = {float(middle[axis]):.4g} {unit}" for axis, unit in units.items())
    on_plane = np.all([samples[axis].values == float(middle[axis]) for axis in units], 0)
    points = ""
    if at:
        points = f"The points {'at' if on_plane.sum() >= FEWEST_SHOWN else 'nearest to'} {at}. "
    grey = " Grey is outside the data." * bool(middle["u"].isnull().any())
    how = BY_NETWORKS if fit.by_networks else BY_SPLINES + NOT_TRAINED * (not fit.curves)
    how += f" The record was cut into {len(fit.pieces):,} pieces." * (len(fit.pieces) > 1)
    beside = Picture(figures["fit"], f"{points}Each point colours the area nearest to it.{grey}")
    fitted = Picture(figures["pressure"], f"From flow.nc{f', at {at}' * bool(at)}.{grey}")
    return [
        Section("Measured and fitted", [how, beside]),
        Section("Pressure and vorticity", [f"The pressure is {flow.attrs['pressure']}.", fitted]),
    ]

"""`viscosity.html`: the verdict, and the evidence for it."""

from collections.abc import Mapping

import numpy as np
import xarray as xr

from flowfit.fields.results import Verdict, Viscosity
from flowfit.inference.viscosity.fit import Fit
from flowfit.inference.viscosity.recovery import is_lost
from flowfit.inference.viscosity.verdict import weigh
from flowfit.reports.page import Advice, Picture, Provenance, Section, Table, render_page
from flowfit.reports.viscosity import channel_figure
from flowfit.reports.viscosity.figures import FEWEST_SHOWN, middle_of

REFUSALS = {
    Verdict.NOT_IDENTIFIABLE: "These data do not determine the viscosity (not_identifiable).",
    Verdict.POOR_FIT: "These data do not fit the model, so they give no viscosity (poor_fit).",
}
MISFIT = (
    "The least change to the data that makes them obey the equation, for each ν. "
    "A sharp minimum near the noise determines ν."
)
MISSED = "The networks above miss much of the measured flow. The velocity below is {velocity}."
TRAINING = (
    "One colour for each network. Its own ν is biased by the scales that it misses; "
    "the weak form corrects for them."
)


def answer_sentence(fit: Fit, viscosity: Viscosity) -> str:
    """Return the numbers with their units, the measured one first, or else the verdict."""
    if viscosity.verdict in REFUSALS:
        return REFUSALS[viscosity.verdict]
    kinds = [
        ("kinematic", viscosity.kinematic_viscosity, viscosity.interval, "m²/s"),
        ("dynamic", viscosity.dynamic_viscosity, viscosity.dynamic_interval, "Pa·s"),
    ]
    stated = " and the ".join(
        f"{kind} viscosity is {_digits(value)} {unit} ± {np.ptp(interval) / 2 / value:.1%}"
        for kind, value, interval, unit in (kinds[::-1] if fit.by_channel else kinds)
        if value and interval
    )
    return f"The {stated}, with 95% confidence."


def viscosity_page(
    fit: Fit,
    viscosity: Viscosity,
    flow: xr.Dataset,
    figures: Mapping[str, bytes],
    provenance: Provenance,
) -> str:
    """Return the page."""
    refused = viscosity.verdict in REFUSALS
    highlights = {"Verdict": str(viscosity.verdict)}
    for unit, interval in (("m²/s", viscosity.interval), ("Pa·s", viscosity.dynamic_interval)):
        if interval:
            highlights[f"95% interval [{unit}]"] = _whole(" to ".join(map(_digits, interval)))
    highlights["Points fitted"] = f"{fit.data.samples.sizes['point']:,}"
    assumptions = " ".join(viscosity.assumptions)
    if refused:
        grounds = Section("Why", [Advice(viscosity.reason), f"What was assumed: {assumptions}"])
    else:
        blocks: list[str | Table] = [viscosity.reason, assumptions, *_tables(fit, viscosity)]
        grounds = Section("What the answer rests on", blocks)
    sections = [
        grounds,
        _evidence(fit, figures, refused),
        *_fields(fit, flow, figures),
        Section("The data", ["\n".join(fit.data.all_notes)]),
    ]
    answer = _whole(answer_sentence(fit, viscosity))
    return render_page("Viscosity", answer, sections, provenance, highlights, caution=refused)


def _digits(value: float) -> str:
    return f"{value:#.4g}" if 0.1 <= value < 1000 else f"{value:.3e}"


def _whole(numbers: str) -> str:
    """Return the text with true minus signs, at which a browser does not break the line."""
    return numbers.replace("e-", "e−")


def _tables(fit: Fit, viscosity: Viscosity) -> list[Table]:
    moves = [[name, f"{change:+.2f}%"] for name, change in viscosity.sensitivity.items()]
    calibration = Table(
        ["If this is 1% larger", "the viscosity moves by"],
        moves,
        "Calibration, which the interval leaves out.",
    )
    if fit.by_channel:
        return [calibration]
    errors = sorted(weigh(fit.ensemble).errors.items(), key=lambda error: -error[1])
    rows = [[name[0].upper() + name[1:], f"{size:.2%}"] for name, size in errors]
    caption = "The interval is 1.96 times the root of the sum of their squares."
    return [Table(["Source of error", "Standard error"], rows, caption), calibration]


def _evidence(fit: Fit, figures: Mapping[str, bytes], refused: bool) -> Section:
    if fit.by_channel:
        profile = Picture(figures["channel"], channel_figure.CAPTION)
        return Section("Does the flow have the channel's profile?", [profile])
    caveat = ["The values of ν in these figures are no measurement."] * refused
    pictures = [Picture(figures["misfit"], MISFIT), Picture(figures["training"], TRAINING)]
    return Section("Do the data feel the viscosity?", [*caveat, *pictures])


def _fields(fit: Fit, flow: xr.Dataset, figures: Mapping[str, bytes]) -> list[Section]:
    samples, middle = fit.data.samples, middle_of(flow)
    units = {axis: unit for axis, unit in (("t", "s"), ("z", "m")) if axis in samples}
    at = " and ".join(f"{axis} = {float(middle[axis]):.4g} {unit}" for axis, unit in units.items())
    on_plane = np.all([samples[axis].values == float(middle[axis]) for axis in units], 0)
    points = ""
    if at:
        points = f"The points {'at' if on_plane.sum() >= FEWEST_SHOWN else 'nearest to'} {at}. "
    grey = " Grey is outside the data." * bool(middle["u"].isnull().any())
    role = ["The network only smooths the vectors for flow.nc."] * fit.by_channel
    beside = Picture(figures["fit"], f"{points}Each point colours the area nearest to it.{grey}")
    fitted = Picture(figures["pressure"], f"From flow.nc{f', at {at}' * bool(at)}.{grey}")
    missed = [Advice(MISSED.format(**flow.attrs))] * is_lost(fit)
    pressure = f"The pressure is {flow.attrs['pressure']}."
    return [
        Section("Measured and fitted", [*role, beside]),
        Section("Pressure and vorticity", [*missed, pressure, fitted]),
    ]

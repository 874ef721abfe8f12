"""`viscosity.html`: the verdict, and the evidence for it."""

from collections.abc import Mapping

import xarray as xr

from flowfit.pinn.measure import Fit
from flowfit.pinn.result import Verdict, Viscosity
from flowfit.pinn.verdict import weigh
from flowfit.reports.page import Picture, Provenance, Section, Table, render_page

REFUSALS = {
    Verdict.NOT_IDENTIFIABLE: "These data cannot determine the viscosity (not_identifiable).",
    Verdict.POOR_FIT: "These data do not fit the model, so there is no viscosity (poor_fit).",
}


def answer_sentence(viscosity: Viscosity) -> str:
    """Return the numbers with their units, or the verdict and its reason."""
    if viscosity.verdict in REFUSALS:
        return f"{REFUSALS[viscosity.verdict]} {viscosity.reason}"
    stated = " and the ".join(
        f"{name.lower()} is {text}" for name, text in _numbers(viscosity).items()
    )
    return f"The {stated}, with 95% confidence."


def _numbers(viscosity: Viscosity) -> dict[str, str]:
    kinds = [
        ("Kinematic viscosity", viscosity.kinematic_viscosity, viscosity.interval, "m²/s"),
        ("Dynamic viscosity", viscosity.dynamic_viscosity, viscosity.dynamic_interval, "Pa·s"),
    ]
    return {
        name: f"{value:.3e} {unit} ± {(interval[1] - interval[0]) / 2 / value:.1%}"
        for name, value, interval, unit in kinds
        if value and interval
    }


def viscosity_page(
    fit: Fit,
    viscosity: Viscosity,
    flow: xr.Dataset,
    figures: Mapping[str, bytes],
    provenance: Provenance,
) -> str:
    """Return the page."""
    identified = viscosity.verdict is Verdict.IDENTIFIED
    highlights = {"Verdict": str(viscosity.verdict)}
    for unit, interval in (("m²/s", viscosity.interval), ("Pa·s", viscosity.dynamic_interval)):
        if interval:
            highlights[f"95% interval [{unit}]"] = _whole("{:.3e} to {:.3e}".format(*interval))
    highlights["Points fitted"] = f"{fit.data.samples.sizes['point']:,}"
    where = "at the middle time" + (", in the middle plane" if "z" in flow.dims else "")
    sections = [
        Section(
            "What the answer rests on",
            [
                *[viscosity.reason] * identified,
                " ".join(viscosity.assumptions),
                *_tables(fit, viscosity),
            ],
        ),
        Section("Do the data feel the viscosity?", _evidence(fit, viscosity, figures)),
        Section(
            "Measured and fitted",
            [
                Picture(
                    figures["fit"],
                    "The points nearest to the middle of the record, each drawn over its own area.",
                )
            ],
        ),
        Section(
            "Pressure and vorticity",
            [
                f"The pressure is {flow.attrs['pressure']}.",
                Picture(figures["pressure"], f"From flow.nc, {where}."),
            ],
        ),
        Section("The data", [" ".join(fit.data.all_notes)]),
    ]
    answer = _whole(answer_sentence(viscosity)) if identified else answer_sentence(viscosity)
    return render_page(
        "Viscosity", answer, sections, provenance, highlights, caution=not identified
    )


def _whole(numbers: str) -> str:
    """Return the text with true minus signs, at which a browser does not break the line."""
    return numbers.replace("e-", "e−")


def _tables(fit: Fit, viscosity: Viscosity) -> list[Table]:
    if viscosity.verdict is not Verdict.IDENTIFIED:
        return []
    moves = [[name, f"{change:+.2f}%"] for name, change in viscosity.sensitivity.items()]
    calibration = Table(
        ["If this is 1% larger", "the viscosity moves by"],
        moves,
        "Calibration, which the interval leaves out.",
    )
    if fit.by_channel:
        return [calibration]
    errors = [
        [name[0].upper() + name[1:], f"{size:.2%}"]
        for name, size in weigh(fit.ensemble).errors.items()
    ]
    caption = "The interval is 1.96 times the root of the sum of their squares."
    return [Table(["Source of error", "Standard error"], errors, caption), calibration]


def _evidence(fit: Fit, viscosity: Viscosity, figures: Mapping[str, bytes]) -> list[str | Picture]:
    if fit.by_channel:
        return ["The viscosity comes from the channel's exact profile. The network only smooths."]
    pictures = [
        Picture(
            figures["misfit"],
            "The misfit against ν, with the flow free to adapt to first order. "
            "A sharp, low minimum determines ν.",
        ),
        Picture(
            figures["training"],
            "One colour for each network. Its own ν is biased by the scales that it misses; "
            "the weak form's is the answer.",
        ),
    ]
    caveat = ["The values of ν in these figures are no measurement."] * (viscosity.interval is None)
    return [*caveat, *pictures]

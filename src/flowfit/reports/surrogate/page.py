"""fluidgan.html: how well the surrogate predicts cases that it never saw."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import xarray as xr

from flowfit.fields.cases import Layout
from flowfit.reports.page import Picture, Provenance, Section, Table, render_page
from flowfit.reports.surrogate.accuracy import (
    DOUBTFUL,
    accuracy_blocks,
    advice,
    answer_sentence,
    between_frames,
    corner_blocks,
    percent,
)
from flowfit.reports.surrogate.errors import error_against_time, error_histograms
from flowfit.reports.surrogate.fields import case_figure, case_movie, shown_frame
from flowfit.reports.surrogate.models import (
    bad_run_blocks,
    model_blocks,
    output_blocks,
    proposal_blocks,
)
from flowfit.surrogates.surrogate import Surrogate

Examples = Mapping[str, list[xr.Dataset]]


def case_caption(case: xr.Dataset, kind: str, layout: Layout) -> str:
    """Return which case and which frame a picture shows."""
    parts = [
        f"{p.name} = {value:.4g} {p.unit}".strip()
        for p, value in zip(layout.parameters, case.attrs["conditions"], strict=True)
    ]
    if not layout.steady:
        parts.append(f"t = {float(case['t'][shown_frame(case, kind)]):.3g} s")
    return f"The {kind} case is {case.attrs['name']}{': ' if parts else ''}{', '.join(parts)}."


def draw_surrogate(
    tested: list[xr.Dataset], examples: Examples, surrogate: Surrogate
) -> dict[str, Any]:
    """Return the page's figures by name."""
    errors, layout = tested[0], surrogate.layout
    figures: dict[str, Any] = {
        f"{kind}_case": case_figure(cases[0], shown_frame(cases[0], kind))
        for kind, cases in examples.items()
    }
    figures["error_histograms"] = error_histograms(errors, layout)
    if not layout.steady:
        figures["error_against_time"] = error_against_time(errors, layout)
        figures["over_time.gif"] = case_movie(examples["typical"][0])
    return figures


def surrogate_page(
    summary: Mapping[str, Any],
    about: Sequence[str],
    examples: Examples,
    proposed: list[pd.DataFrame],
    pictures: Mapping[str, bytes],
    surrogate: Surrogate,
    provenance: Provenance,
) -> str:
    """Return the page. `about` says what the cases are."""
    layout = surrogate.layout

    def picture(name: str, caption: str) -> list[Picture]:
        return [Picture(pictures[name], caption)] if name in pictures else []

    def case_picture(kind: str) -> list[Picture]:
        return picture(f"{kind}_case", case_caption(examples[kind][0], kind, layout))

    distributions = [
        *picture("error_histograms", "The mean absolute error of each test sample."),
        *picture(
            "error_against_time", "The RMS error at each time, over the spread of all samples."
        ),
    ]
    cut = surrogate.placement and len(surrogate.placement.reference.axes) == 3
    half = (
        "Half of the test cases are better than this one."
        + " The pictures cut through the middle z." * bool(cut)
    )
    typical: list[Any] = [
        half,
        *case_picture("typical"),
        *picture("over_time", "The same case over time."),
    ]
    sections = [
        Section("Runs that were left out", bad_run_blocks(summary)),
        Section(
            "The cases",
            [" ".join([*about, f"It learned from {summary['training_cases']:,} cases."])],
        ),
        Section("Accuracy", [*accuracy_blocks(summary, layout), *advice(summary, layout)]),
        Section("Outputs", output_blocks(summary)),
        Section("At the ends of the ranges", corner_blocks(summary)),
        Section("A typical case", typical),
        Section("The generator beside the reduced basis", model_blocks(summary, layout)),
        Section("How the errors are spread", distributions),
        Section("The worst cases", [_worst(examples["worst"], layout), *case_picture("worst")]),
        Section("What to simulate next", proposal_blocks(proposed)),
        Section("Where it can be asked", _ranges(surrogate)),
    ]
    errors = between_frames(summary) or summary["relative_l2"]
    where = " between frames" if between_frames(summary) else ""
    highlights = {f"Error in {name}{where}": percent(error) for name, error in errors.items()}
    caution = max(errors.values()) > DOUBTFUL or bool(summary["bad_runs"])
    return render_page(
        "FluidGAN surrogate", answer_sentence(summary), sections, provenance, highlights, caution
    )


def _worst(cases: list[xr.Dataset], layout: Layout) -> Table:
    rows = [
        [f"Error in {name}", *(percent(float(case["error"][index])) for case in cases)]
        for index, name in enumerate(layout.fields)
    ]
    rows += [
        [p.header, *(c.attrs["conditions"][k] for c in cases)]
        for k, p in enumerate(layout.parameters)
    ]
    caption = (
        "Each case's RMS error"
        + " over all its times" * (not layout.steady)
        + ", over the spread of all test cases."
    )
    return Table(["", *(case.attrs["name"] for case in cases)], rows, caption)


def _ranges(surrogate: Surrogate) -> list[Any]:
    layout, clock = surrogate.layout, surrogate.encoding.clock
    ranges = [
        (p.name, p.low, p.high, p.unit, f"{p.channel}: {', '.join(p.places) or 'every node'}")
        for p in layout.parameters
    ]
    if not layout.parameters:
        low, high = surrogate.domain.ranges
        ends = zip(layout.inputs, low.min(axis=1), high.max(axis=1), strict=True)
        ranges = [(name, lowest, highest, "", name) for name, lowest, highest in ends]
    if not layout.steady:
        ranges.append(("t", clock.start, clock.end, "s", "t: every node"))
    # Enough digits that an end, typed as it is shown, is answered.
    rows = [[name, f"{low:.7g}", f"{high:.7g}", *rest] for name, low, high, *rest in ranges]
    text = (
        "The errors above hold for conditions like the training cases'. A question outside their "
        "range is refused unless fluidgan.extrapolate is true."
    )
    if pairs := [p.name for p in layout.parameters if p.two_valued]:
        text += f" So is one between the only two values of {', '.join(pairs)}."
    if surrogate.domain.durations is not None:
        text += " So is a time that the nearest case does not reach."
    return [Table(["Condition", "From", "To", "Unit", "Input channel"], rows), text]

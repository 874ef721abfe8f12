"""fluidgan.html: how well the surrogate predicts cases that it never saw."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

from flowfit.fields.cases import Layout
from flowfit.fluidgan.surrogate import Surrogate
from flowfit.reports.fluidgan_errors import error_against_time, error_histograms
from flowfit.reports.fluidgan_fields import case_figure, case_movie
from flowfit.reports.page import Advice, Picture, Provenance, Section, Table, render_page

DOUBTFUL = 0.1
"""A relative L2 error above which the answer is marked as doubtful."""

NOTICEABLE = 0.01
"""A resampling error below which a finer grid is not worth advising."""

Examples = Mapping[str, list[xr.Dataset]]


def percent(fraction: float) -> str:
    """Return a fraction as a percentage with two or three digits."""
    return f"{100 * fraction:.2g}%" if fraction < 0.0995 else f"{100 * fraction:.0f}%"


def answer_sentence(summary: Mapping[str, Any]) -> str:
    """Return the result in one sentence."""
    errors = ", ".join(f"{percent(e)} in {name}" for name, e in summary["relative_l2"].items())
    how = "each left out of training in turn" if summary["cross_validated"] else "that it never saw"
    return (
        f"On {summary['test_cases']:,} cases {how}, the surrogate's relative L2 error is {errors}."
    )


def _shown_frame(case: xr.Dataset, kind: str) -> int:
    """Return the middle frame of a typical case, and a bad one's worst."""
    if kind == "typical":
        return case.sizes["t"] // 2
    squares = ((case["prediction"] - case["truth"]) ** 2).mean(("y", "x"))
    share = squares / case["truth"].var(("t", "y", "x")).where(lambda variance: variance > 0)
    return int(share.sum("field").values.argmax())


def draw_figures(errors: xr.Dataset, examples: Examples, layout: Layout) -> dict[str, Any]:
    """Return the page's figures by name."""
    figures: dict[str, Any] = {
        f"{kind}_case": case_figure(cases[0], _shown_frame(cases[0], kind))
        for kind, cases in examples.items()
    }
    figures["error_histograms"] = error_histograms(errors, layout)
    if not layout.steady:
        figures["error_against_time"] = error_against_time(errors, layout)
        figures["over_time.gif"] = case_movie(examples["typical"][0])
    return figures


def surrogate_page(
    summary: Mapping[str, Any],
    examples: Examples,
    pictures: Mapping[str, bytes],
    surrogate: Surrogate,
    provenance: Provenance,
) -> str:
    """Return the page."""
    layout = surrogate.layout

    def picture(name: str, caption: str) -> list[Picture]:
        return [Picture(pictures[name], caption)] if name in pictures else []

    def case_picture(kind: str) -> list[Picture]:
        case = examples[kind][0]
        time = float(case["t"][_shown_frame(case, kind)])
        parts = [
            case.attrs["name"],
            case.attrs["conditions"],
            "" if layout.steady else f"t = {time:.3g} s",
        ]
        return picture(f"{kind}_case", f"The {kind} case: {'; '.join(filter(None, parts))}.")

    worst = Table(
        ["Case", "Conditions", *layout.fields],
        [
            [
                case.attrs["name"],
                case.attrs["conditions"] or None,
                *map(percent, case["error"].values),
            ]
            for case in examples["worst"]
        ],
        "Each case's RMS error, over the spread of all test cases.",
    )
    distributions = [
        *picture("error_histograms", "The mean absolute error of each test sample."),
        *picture(
            "error_against_time", "The RMS error at each time, over the spread of all samples."
        ),
    ]
    typical = [*case_picture("typical"), *picture("over_time", "The same case over time.")]
    sections = [
        Section("Accuracy", _accuracy(summary, layout)),
        Section("A typical case", ["Half of the test cases are better than this one.", *typical]),
        Section("Beside simple baselines", _baselines(summary, layout)),
        Section("How the errors are spread", distributions),
        Section("The worst cases", [worst, *case_picture("worst")]),
        Section("Where it can be asked", _ranges(surrogate)),
    ]
    highlights = {f"Error in {name}": percent(e) for name, e in summary["relative_l2"].items()}
    caution = max(summary["relative_l2"].values()) > DOUBTFUL
    return render_page(
        "FluidGAN surrogate", answer_sentence(summary), sections, provenance, highlights, caution
    )


def _accuracy(summary: Mapping[str, Any], layout: Layout) -> list[Any]:
    columns = {"Relative L2": summary["relative_l2"]}
    if early := summary.get("early"):
        columns[f"For t ≤ {early['until']:.3g} s"] = early["relative_l2"]
    columns["Worst case"] = summary["worst_case"]
    columns["Worst, on its own scale"] = summary["worst_case_on_its_own_scale"]
    if resampling := summary.get("resampling"):
        columns["Lost in resampling"] = resampling
    rows = [
        [
            name,
            *(percent(column[name]) for column in columns.values()),
            f"{summary['mae'][name]:.3g} {unit}",
        ]
        for name, unit in zip(layout.fields, layout.units, strict=True)
    ]
    blocks: list[Any] = [
        Table(["Field", *columns, "MAE"], rows),
        "Relative L2 is the RMS error at the interior nodes over the RMS of the truth about its "
        "mean, so a constant scores 100%, whatever the unit or the offset. On its own scale, a "
        "case's error is over its own spread, which is hard on a case where little happens.",
    ]
    if summary["cross_validated"]:
        blocks.append(
            "With this few cases the whole recipe was run again for each fifth of them, and tested "
            "on that fifth. The saved surrogate has learned from all of them."
        )
    continuity = summary["continuity"]
    if np.isfinite(continuity["truth"] or np.nan):
        blocks.append(
            f"The RMS of ∂u/∂x + ∂v/∂y is {continuity['prediction']:.4g} in the predictions and "
            f"{continuity['truth']:.4g} in the truth. The truth's comes from differencing on this "
            "grid, so the aim is to match it, not to reach zero."
        )
    errors = summary["relative_l2"]
    if poor := [name for name in layout.fields if errors[name] > DOUBTFUL]:
        blocks.append(
            Advice(
                f"The error in {', '.join(poor)} is above {DOUBTFUL:.0%}. Give more cases, most of "
                "all near the worst ones below, or train longer with --env=thorough."
            )
        )
    if coarse := [n for n, lost in (resampling or {}).items() if lost > max(NOTICEABLE, errors[n])]:
        blocks.append(
            Advice(
                f"For {', '.join(coarse)} the grid of {len(layout.x)} × {len(layout.y)} nodes "
                "loses more than the surrogate does. Set a finer fluidgan.grid if you need values "
                "between its nodes."
            )
        )
    return blocks


def _baselines(summary: Mapping[str, Any], layout: Layout) -> list[Any]:
    baselines, shares = summary["baselines"], summary["interpolation_share"]
    rows = {
        "The surrogate": summary["relative_l2"],
        **({"Its generator alone": baselines["generator"]} if any(shares.values()) else {}),
        f"Interpolation between {summary['interpolated_cases']:,} training cases": baselines[
            "interpolation"
        ],
        "The training cases' mean field": baselines["mean_field"],
    }
    table = Table(
        ["Relative L2", *layout.fields],
        [[label, *map(percent, errors.values())] for label, errors in rows.items()],
    )
    wins = [n for n in layout.fields if baselines["interpolation"][n] < baselines["generator"][n]]
    verdict = (
        f"Interpolation, by a Gaussian process, beats the generator on {', '.join(wins)}."
        if wins
        else "The generator beats interpolation, by a Gaussian process, on every field."
    )
    if layout.symmetries:
        verdict += " The interpolation makes no use of the symmetries."
    if any(shares.values()):
        listed = ", ".join(f"{share:.0%} of {name}" for name, share in shares.items())
        verdict += f" The surrogate blends the two, and takes from the interpolation {listed}."
    return [table, verdict]


def _ranges(surrogate: Surrogate) -> list[Any]:
    layout, clock = surrogate.layout, surrogate.encoding.clock
    rows: list[list[Any]] = [
        [p.name, p.low, p.high, p.unit, f"{p.channel}: {', '.join(p.places) or 'every node'}"]
        for p in layout.parameters
    ]
    if not layout.steady:
        rows.append(["t", clock.start, clock.end, "s", "t: every node"])
    table = [Table(["Condition", "From", "To", "Unit", "Input channel"], rows)] if rows else []
    return [
        *table,
        "The errors above hold for conditions like the training cases'. A question outside their "
        "range is refused unless fluidgan.extrapolate is true.",
    ]

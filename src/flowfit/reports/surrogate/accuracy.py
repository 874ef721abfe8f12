"""The surrogate's errors in words: the answer, the table behind it, and what to do about them."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from flowfit.fields.cases import Layout
from flowfit.reports.page import Advice, Table

DOUBTFUL = 0.1
"""A relative L2 error above which the answer is marked as doubtful."""

NOTICEABLE = 0.01
"""An error below which a finer grid or more frames are not worth advising."""

NEGLIGIBLE = 1e-4
"""An error that is below any solver's own."""

CLEARLY = 1.5
"""The ratio from which one error is worth stating beside another."""

CROSS_VALIDATED = (
    "With this few cases the whole recipe was run again for each fifth of them, and tested on that "
    "fifth. The saved surrogate has learned from all of them."
)
STEPPED = (
    "These cases share a few values of each parameter, so one alone is too easy to predict. "
    "The whole recipe was run again without all the cases of an inner value, and tested on those. "
    "That doubles the gap to be bridged. The saved surrogate has learned from all the cases, and "
    "usually does several times better."
)
BETWEEN_FRAMES = (
    "No case shows the times between its frames. The error there is an estimate, from leaving out "
    "every second frame, and is on the high side where the fields change smoothly."
)


def percent(fraction: float) -> str:
    """Return a fraction as a percentage with two or three digits."""
    shown = round(100 * fraction, 6)  # Anything smaller is round-off.
    digits = 2 if shown < 100 else None
    return (
        np.format_float_positional(
            shown if digits else round(shown), digits, fractional=False, trim="-"
        )
        + "%"
    )


def by_field(errors: Mapping[str, float]) -> str:
    """Return errors as in `1% in u, 2% in v`."""
    return ", ".join(f"{percent(error)} in {name}" for name, error in errors.items())


def between_frames(summary: Mapping[str, Any]) -> Mapping[str, float]:
    """Return the errors between frames, if they are clearly above those at the frames."""
    between, errors = summary.get("between_frames", {}), summary["relative_l2"]
    above = any(between[name] > max(NEGLIGIBLE, CLEARLY * errors[name]) for name in between)
    return between if above else {}


def answer_sentence(summary: Mapping[str, Any]) -> str:
    """Return the result in one sentence."""
    how = "left out of training in turn" if summary["cross_validated"] else "that it never saw"
    errors = by_field(summary["relative_l2"])
    if between := between_frames(summary):
        errors += f" at their frames, and up to about {by_field(between)} between frames"
    return (
        f"On {summary['test_cases']:,} cases {how}, the surrogate's relative L2 error is {errors}."
    )


def accuracy_blocks(summary: Mapping[str, Any], layout: Layout) -> list[Any]:
    """Return the table of errors, and how they were measured."""
    columns = {"Relative L2": summary["relative_l2"]}
    if early := summary.get("early"):
        columns[f"Until {early['until']:.3g}\N{NO-BREAK SPACE}s"] = early["relative_l2"]
    if between := summary.get("between_frames"):
        columns["Between frames"] = between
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
        blocks.append(STEPPED if summary["whole_values_left_out"] else CROSS_VALIDATED)
    if between:
        blocks.append(BETWEEN_FRAMES)
    continuity = summary["continuity"]
    if np.isfinite(continuity["truth"] or np.nan):
        speed = layout.units[layout.fields.index("u")]
        unit = {"": "", "m/s": " s⁻¹"}.get(speed, f" {speed} per m")
        blocks.append(
            f"The RMS of ∂u/∂x + ∂v/∂y is {continuity['prediction']:.4g}{unit} in the predictions "
            f"and {continuity['truth']:.4g}{unit} in the truth. The truth's comes from "
            "differencing on this grid, so the aim is to match it, not to reach zero."
        )
    return blocks


def advice(summary: Mapping[str, Any], layout: Layout) -> Iterator[Advice]:
    """Yield what would lower the errors."""
    errors, between = summary["relative_l2"], between_frames(summary)
    if poor := [name for name in layout.fields if errors[name] > DOUBTFUL]:
        more = "values of each parameter" if summary["whole_values_left_out"] else "cases"
        yield Advice(
            f"The error in {', '.join(poor)} is above {DOUBTFUL:.0%}. Give more {more}, most of "
            "all near the worst cases below, or train longer with --env=thorough."
        )
    if fast := [n for n in between if between[n] > max(NOTICEABLE, CLEARLY * errors[n])]:
        yield Advice(
            f"The frames are too far apart to follow {', '.join(fast)}. Export more times, or ask "
            "only at the exported ones."
        )
    lost = summary.get("resampling") or {}
    if coarse := [name for name in lost if lost[name] > max(NOTICEABLE, errors[name])]:
        yield Advice(
            f"For {', '.join(coarse)} the grid of {len(layout.x)} × {len(layout.y)} nodes loses "
            "more than the surrogate does. Set a finer fluidgan.grid if you need values between "
            "its nodes."
        )

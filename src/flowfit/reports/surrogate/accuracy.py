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
    "Each case was predicted by a model that had not seen it, which gives the held-out error. The "
    "saved surrogate has learned from all the cases, so a question has closer neighbours than a "
    "left-out case had. Relative L2 allows for that, by the Gaussian process's own variances, and "
    "for the kernel's having been tuned on those cases. At the corners of the ranges it is larger."
)
STEPPED = (
    "These cases share a few values of each parameter, so one alone is too easy to predict. All "
    "the cases of an inner value were left out together."
)
BETWEEN_FRAMES = (
    "No case shows the times between its frames. The error there is an estimate, from leaving out "
    "every second frame, and is on the high side where the fields change smoothly."
)


def percent(fraction: float) -> str:
    """Return a fraction as a percentage with two or three digits."""
    shown = round(100 * fraction, 7)  # Anything smaller is round-off.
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
    count, errors = summary["test_cases"], by_field(summary["relative_l2"])
    if between := between_frames(summary):
        errors += f" at their frames, and up to about {by_field(between)} between frames"
    sentence = (
        f"On {count:,} cases that it never saw, the surrogate's relative L2 error is {errors}."
    )
    if summary["cross_validated"]:
        sentence = (
            f"From {count:,} cases left out of training in turn, the surrogate's relative L2 error "
            f"on a new question is estimated at {errors}."
        )
    if few := ", ".join(summary["three_valued"]):
        sentence = (
            f"With only three values of {few}, the cases cannot test the gaps between them: the "
            f"surrogate's relative L2 error there may reach {errors}."
        )
    cornered = summary.get("expected_at_corners", {})
    name = max(cornered, key=cornered.__getitem__, default="")
    if (
        name
        and not few
        and cornered[name] > max(NEGLIGIBLE, CLEARLY * summary["relative_l2"][name])
    ):
        sentence += f" At the corners of the ranges, expect up to about {percent(cornered[name])}."
    if outputs := {name: one["relative_error"] for name, one in summary["outputs"].items()}:
        sentence += f" Its outputs are off by {by_field(outputs)}."
    if bad := ", ".join(summary["bad_runs"]):
        sentence += f" Left out, for not fitting with the other runs: {bad}."
    return sentence


def accuracy_blocks(summary: Mapping[str, Any], layout: Layout) -> list[Any]:
    """Return the table of errors, and how they were measured."""
    columns = {"Relative L2": summary["relative_l2"]}
    if summary["held_out"] != summary["relative_l2"]:
        columns["Held out"] = summary["held_out"]
    if cornered := summary.get("expected_at_corners"):
        columns["At the ranges' corners"] = cornered
    if early := summary.get("early"):
        columns[f"Until {early['until']:.3g}\N{NO-BREAK SPACE}s"] = early["relative_l2"]
    if between := summary.get("between_frames"):
        columns["Between frames"] = between
    columns["Worst case" + ", over all its times" * (not layout.steady)] = summary["worst_case"]
    if not layout.steady:
        columns["Worst frame"] = summary["worst_frame"]
    columns["Worst, on its own scale"] = summary["worst_case_on_its_own_scale"]
    columns["Within one sigma"] = summary["within_one_sigma"]
    if resampling := summary.get("resampling"):
        columns["Lost on prediction.nc's grid"] = resampling
    rows = [
        [
            name,
            *(percent(column[name]) for column in columns.values()),
            f"{summary['mae'][name]:.3g} {unit}",
        ]
        for name, unit in zip(layout.fields, layout.units, strict=True)
    ]
    where = "every point of the exports" if summary["on_cells"] else "the interior nodes"
    blocks: list[Any] = [
        Table(["Field", *columns, "MAE"], rows),
        f"Relative L2 is the RMS error at {where} over the RMS of the truth about its "
        "mean, so a constant scores 100%, whatever the unit or the offset. On its own scale, a "
        "case's error is over its own spread, which is hard on a case where little happens. About "
        "seven errors in ten should lie within the stated uncertainty, one sigma.",
    ]
    blocks += [CROSS_VALIDATED] * summary["cross_validated"]
    blocks += [STEPPED] * summary["whole_values_left_out"]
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


def corner_blocks(summary: Mapping[str, Any]) -> list[Any]:
    """Return the errors where several conditions are at an end of their range, if tested."""
    if not (corners := summary.get("corners")):
        return []
    labels = {"relative_l2": "Relative L2", "worst_frame": "Worst frame"}
    labels["within_two_sigma"] = "Frames within twice their uncertainty"
    rows = [[label, *map(percent, corners[key].values())] for key, label in labels.items()]
    caption = (
        f"{corners['cases']} further cases, with walls at rest, at full speed, or driving rival "
        "vortices. The errors are over the spread of the usual test cases."
    )
    return [Table(["", *summary["relative_l2"]], rows, caption)]


def advice(summary: Mapping[str, Any], layout: Layout) -> Iterator[Advice]:
    """Yield what would lower the errors."""
    errors, between = summary["relative_l2"], between_frames(summary)
    if few := ", ".join(summary["three_valued"]):
        yield Advice(
            f"Simulate a fourth value of {few}. Three cannot tell a straight line from a step at "
            "the middle value, so the stated error allows for a step."
        )
    elif poor := [name for name in layout.fields if errors[name] > DOUBTFUL]:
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
            "more than the surrogate does. Use cells.nc, which is on the exports' own points, "
            "rather than prediction.nc."
        )

"""The parts of fluidgan.html on the two models, the outputs, and what to simulate next."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from flowfit.fields.cases import Layout
from flowfit.reports.page import Advice, Table
from flowfit.reports.surrogate.accuracy import by_field, percent


def model_blocks(summary: Mapping[str, Any], layout: Layout) -> list[Any]:
    """Return both models' errors on the same cases, and which of them answers."""
    baselines, shares = summary["baselines"], summary["interpolation_share"]
    steps, compared = summary["generator_steps"], summary["compared_cases"]
    rows = {
        f"The generator, after {steps:,} steps": baselines["generator"],
        "The reduced basis, with a Gaussian process": baselines["interpolation"],
        "The cases' mean field": baselines["mean_field"],
    }
    table = Table(
        ["Relative L2", *layout.fields],
        [[label, *map(percent, errors.values())] for label, errors in rows.items()],
        f"On the same {compared or summary['test_cases']:,} held-out cases.",
    )
    if min(shares.values()) == 1:
        verdict = (
            "The reduced basis answers alone. The generator trains for longer only if its short "
            "trial shows that it could catch up; fluidgan.blend=false trains it in full."
        )
    elif max(shares.values()) == 0:
        verdict = "The generator answers alone."
    else:
        listed = ", ".join(f"{share:.0%} of {name}" for name, share in shares.items())
        verdict = f"The surrogate blends the two, and takes from the reduced basis {listed}."
    if layout.symmetries:
        verdict += " Only the generator makes use of the symmetries."
    return [table, verdict]


def output_blocks(summary: Mapping[str, Any]) -> list[Any]:
    """Return each output's error, if there are any."""
    rows = [
        [n, one["unit"], percent(one["relative_error"])] for n, one in summary["outputs"].items()
    ]
    caption = "The RMS error on left-out cases, over the RMS of the output itself."
    return [Table(["Output", "Unit", "Error"], rows, caption)] if rows else []


def bad_run_blocks(summary: Mapping[str, Any]) -> list[Any]:
    """Return what is known of each run that was left out."""
    return [
        Advice(
            f"{name} differs from what the other cases predict by {by_field(errors)}, and they "
            "predict each other better without it. Check that it has converged, and its row in "
            "cases.csv. If it is right, the flow changes abruptly there and the surrogate does "
            "not show that: add cases near it."
            if errors
            else f"{name} lacks values or has blown up, as the notes on the cases say. Solve it "
            "again. If it is right, the surrogate does not show such flows: add cases near it."
        )
        for name, errors in summary["bad_runs"].items()
    ]


def proposal_blocks(proposed: list[pd.DataFrame]) -> list[Any]:
    """Return the table of next_cases.csv, if there is one."""
    caption = (
        "These would lower the uncertainty over the ranges the most, the first ones above all. "
        "They are in next_cases.csv: run them, add their rows to cases.csv, and train again."
    )
    return [Table(list(table), table.astype(str).values.tolist(), caption) for table in proposed]

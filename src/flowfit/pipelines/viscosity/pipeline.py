"""The pipeline `viscosity`, from a source or from the PIV's velocity."""

from collections.abc import Sequence
from typing import Any

from kedro.pipeline import Node, Pipeline

from flowfit.pipelines.steps import step
from flowfit.pipelines.viscosity import nodes


def create_pipeline() -> Pipeline:
    """Return the way from vector files or an export to the viscosity."""
    return _measurement(
        step("samples", nodes.read_flow, ["source", "params:setup"], "flow_samples")
    )


def create_from_velocity() -> Pipeline:
    """Return the way from `velocity` to the viscosity."""
    inputs = ["velocity", "params:setup"]
    return _measurement(
        step("samples", nodes.take_vectors, inputs, "flow_samples"), ["beads", "bead_figures"]
    )


def _measurement(first: Node, beads: Sequence[str] = ()) -> Pipeline:
    fit = ["flow_samples", "flow_fit"]
    steps: list[Any] = [
        (
            "samples",
            nodes.screen_samples,
            ["flow_samples", "params:pinn", "params:setup"],
            "screened_samples",
        ),
        (
            "fit",
            nodes.fit_splines,
            ["flow_samples", "screened_samples", "params:pinn"],
            "spline_fit",
        ),
        (
            "fit",
            nodes.train_consistent_networks,
            ["flow_samples", "spline_fit", "params:pinn"],
            "flow_fit",
        ),
        ("inference", nodes.judge_viscosity, fit, "verdict"),
        ("inference", nodes.recover_pressure, [*fit, "verdict"], "flow"),
        (
            "inference",
            nodes.state_answer,
            ["flow_fit", "verdict", "params:setup", *beads[:1]],
            ["answer", "viscosity", "flow_curve"],
        ),
        ("viscosity_report", nodes.draw_fit, [*fit, "verdict", "flow"], "viscosity_figures"),
        (
            "viscosity_report",
            nodes.report_viscosity,
            [*fit, "answer", "flow", "viscosity_figures", "params:setup", *beads],
            "viscosity_page",
        ),
    ]
    return Pipeline([first, *(step(*one) for one in steps)])

"""The pipeline `viscosity`, from a source or from the PIV's velocity."""

from collections.abc import Callable
from typing import Any

from kedro.pipeline import Node, Pipeline

from flowfit.pipelines.viscosity import nodes


def create_pipeline() -> Pipeline:
    """Return the way from vector files or an export to the viscosity."""
    return _measurement(_node("samples", nodes.read_flow, ["source", "params:setup"], "experiment"))


def create_from_velocity() -> Pipeline:
    """Return the way from `velocity` to the viscosity."""
    inputs = ["velocity", "params:setup"]
    return _measurement(_node("samples", nodes.take_vectors, inputs, "experiment"))


def _measurement(first: Node) -> Pipeline:
    fit = ["experiment", "flow_networks"]
    found = [*fit, "verdict", "flow"]
    return Pipeline(
        [
            first,
            _node(
                "samples", nodes.screen_samples, ["experiment", "params:pinn"], "screened_samples"
            ),
            _node(
                "pinn",
                nodes.train_consistent_networks,
                ["experiment", "screened_samples", "params:pinn"],
                "flow_networks",
            ),
            _node("inference", nodes.judge_viscosity, fit, ["verdict", "viscosity"]),
            _node("inference", nodes.refit_for_pressure, [*fit, "verdict"], "pressure_networks"),
            _node(
                "inference", nodes.recover_pressure, [*fit, "verdict", "pressure_networks"], "flow"
            ),
            _node("viscosity_report", nodes.draw_fit, found, "viscosity_figures"),
            _node(
                "viscosity_report",
                nodes.report_viscosity,
                [*found, "viscosity_figures", "params:setup"],
                "viscosity_page",
            ),
        ]
    )


def _node(namespace: str, step: Callable[..., Any], inputs: list[str], outputs: Any) -> Node:
    return Node(step, inputs, outputs, name=step.__name__, namespace=namespace)

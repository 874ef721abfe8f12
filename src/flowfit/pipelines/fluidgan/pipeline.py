"""Cases, their encoding, the adversarial training, and the test on unseen cases."""

from typing import Any

from kedro.pipeline import Node, Pipeline

from flowfit.pipelines.fluidgan import nodes
from flowfit.surrogates.fit import interpolate_cases
from flowfit.surrogates.question_template import make_template

SETTINGS = ["params:setup", "params:fluidgan"]
MODELS = ["tested_fluidgan", "tested_interpolation"]

STEPS: dict[str, list[tuple[Any, Any, Any]]] = {
    "ingestion": [
        (nodes.simulate_cavity, ["source", *SETTINGS], "cavity_cases"),
        (nodes.read_simulations, ["source", *SETTINGS], "own_cases"),
        (nodes.hold_out_cases, ["cavity_cases", "own_cases", *SETTINGS], "cases"),
    ],
    "encoding": [
        (nodes.encode_conditions, ["cases", "params:fluidgan"], "input_encoding"),
        (make_template, "cases", "question_template"),
    ],
    "training": [
        (nodes.train_fluidgan, ["cases", "input_encoding", *SETTINGS], "networks"),
        (nodes.cross_validate_fluidgan, ["networks", "cases", "params:setup"], "tested_fluidgan"),
        (interpolate_cases, ["cases", "input_encoding"], "tested_interpolation"),
        (nodes.blend_models, ["cases", *MODELS], ["surrogate", "shares"]),
    ],
    "evaluation": [
        (
            nodes.predict_unseen_cases,
            ["cases", *MODELS, "shares"],
            ["test_errors", "test_examples"],
        ),
        (
            nodes.summarise_errors,
            ["test_errors", "cases", "tested_interpolation", "surrogate"],
            "fluidgan_summary",
        ),
        (nodes.draw_surrogate, ["test_errors", "test_examples", "surrogate"], "fluidgan_figures"),
        (
            nodes.report_surrogate,
            ["fluidgan_summary", "test_examples", "fluidgan_figures", "surrogate", "cases"],
            "fluidgan_page",
        ),
    ],
}
"""Each namespace's nodes: the function, its inputs and its outputs."""


def create_pipeline() -> Pipeline:
    """Return the pipeline `fluidgan`."""
    return Pipeline(
        Node(step, inputs, outputs, name=step.__name__, namespace=namespace)
        for namespace, steps in STEPS.items()
        for step, inputs, outputs in steps
    )

"""Cases, their encoding, the adversarial training, and the test on unseen cases."""

from typing import Any

from kedro.pipeline import Node, Pipeline

from flowfit.pipelines.fluidgan import nodes


def create_pipeline() -> Pipeline:
    """Return the pipeline `fluidgan`."""
    settings = ["params:setup", "params:fluidgan"]
    steps: list[tuple[Any, Any, Any]] = [
        (nodes.gather_cases, ["source", *settings], "cases"),
        (nodes.encode_conditions, ["cases", "params:fluidgan"], "encoding"),
        (nodes.train_fluidgan, ["cases", "encoding", *settings], ["surrogate", "trials"]),
        (nodes.make_template, "cases", "question_template"),
        (nodes.predict_unseen_cases, "trials", ["test_errors", "test_examples"]),
        (
            nodes.summarise_errors,
            ["test_errors", "cases", "trials", "surrogate"],
            "fluidgan_summary",
        ),
        (nodes.draw_surrogate, ["test_errors", "test_examples", "surrogate"], "fluidgan_figures"),
        (
            nodes.report_surrogate,
            ["fluidgan_summary", "test_examples", "fluidgan_figures", "surrogate", "cases"],
            "fluidgan_page",
        ),
    ]
    return Pipeline(
        [Node(step, inputs, outputs, name=step.__name__) for step, inputs, outputs in steps]
    )

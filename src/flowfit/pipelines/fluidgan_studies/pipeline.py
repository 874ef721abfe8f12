"""The FluidGAN paper's studies, on the built-in cavity."""

from typing import Any

from kedro.pipeline import Node, Pipeline

from flowfit.pipelines.fluidgan_studies import nodes


def create_pipeline() -> Pipeline:
    """Return the pipeline `fluidgan_studies`."""
    settings = ["params:setup", "params:fluidgan", "params:fluidgan_studies"]
    results = ["fluidgan_study_results", "fluidgan_study_figures"]
    steps: list[tuple[Any, Any, Any]] = [
        (nodes.simulate_study_cases, ["source", *settings], "study_cases"),
        (
            nodes.vary_data_and_adversary,
            ["study_cases", *settings],
            ["fullest_cell", "cell_errors"],
        ),
        (nodes.examine_surrogate, ["fullest_cell", "study_cases", "cell_errors"], results),
        (nodes.report_fluidgan_studies, results, "fluidgan_study_page"),
    ]
    return Pipeline(
        [Node(step, inputs, outputs, name=step.__name__) for step, inputs, outputs in steps]
    )

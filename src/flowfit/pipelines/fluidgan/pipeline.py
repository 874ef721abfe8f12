"""Cases, their encoding, the adversarial training and its rival, and the test on unseen cases."""

from typing import Any

from kedro.pipeline import Pipeline

from flowfit.pipelines.fluidgan import nodes
from flowfit.pipelines.steps import step
from flowfit.reports.surrogate.page import draw_surrogate
from flowfit.surrogates import fit
from flowfit.surrogates.asking.template import make_template

OWN, SETTINGS = "params:fluidgan", ["params:setup", "params:fluidgan"]
MODELS = ["fluidgan_networks", "reduced_basis"]
ENCODED = ["cases", "input_encoding"]

STEPS: dict[str, list[tuple[Any, Any, Any]]] = {
    "ingestion": [
        (nodes.simulate_cavity, ["source", *SETTINGS], "cavity_cases"),
        (nodes.read_simulations, ["source", *SETTINGS], "simulations"),
        (nodes.share_one_mesh, ["simulations", OWN], "cases_on_one_mesh"),
        (nodes.resample_to_grid, ["cases_on_one_mesh", OWN], "gridded_cases"),
        (nodes.drop_bad_runs, "gridded_cases", "sound_cases"),
        (nodes.hold_out_cases, ["cavity_cases", "sound_cases", *SETTINGS], "cases"),
    ],
    "encoding": [
        (nodes.encode_conditions, ["cases", OWN], "input_encoding"),
        (make_template, "cases", "question_template"),
    ],
    "training": [
        (fit.fit_reduced_basis, ENCODED, "reduced_basis"),
        (nodes.try_generator, ["cases", "reduced_basis", *SETTINGS], "generator_trial"),
        (nodes.train_fluidgan, [*ENCODED, "generator_trial", *SETTINGS], "fluidgan_networks"),
        (fit.compare_models, ["cases", *MODELS, OWN], "blend_weights"),
        (fit.assemble_surrogate, [*ENCODED, *MODELS, "blend_weights"], "surrogate"),
    ],
    "evaluation": [
        (
            nodes.predict_unseen_cases,
            ["cases", *MODELS, "blend_weights", "surrogate"],
            ["test_errors", "test_examples"],
        ),
        (nodes.summarise_errors, ["test_errors", "cases", "surrogate"], "fluidgan_summary"),
        (
            nodes.propose_next_cases,
            ["reduced_basis", "surrogate", "fluidgan_summary"],
            "next_cases",
        ),
        (draw_surrogate, ["test_errors", "test_examples", "surrogate"], "fluidgan_figures"),
        (
            nodes.report_surrogate,
            ["fluidgan_summary", "test_examples", "next_cases", "fluidgan_figures", "surrogate"],
            "fluidgan_page",
        ),
    ],
}
"""Each namespace's nodes: the function, its inputs and its outputs."""


def create_pipeline() -> Pipeline:
    """Return the pipeline `fluidgan`."""
    return Pipeline(step(namespace, *own) for namespace, steps in STEPS.items() for own in steps)

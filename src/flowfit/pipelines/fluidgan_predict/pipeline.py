"""Questions and a saved surrogate to predicted fields and outputs."""

from typing import Any

from kedro.pipeline import Node, Pipeline

from flowfit.pipelines.fluidgan_predict import nodes


def create_pipeline() -> Pipeline:
    """Return the pipeline `fluidgan_predict`."""
    asked, fields = ["questions", "saved_surrogate"], ["prediction", "cells", "paraview_files"]
    steps: list[tuple[Any, Any, Any]] = [
        (nodes.read_questions, ["source", "saved_surrogate", "params:setup"], "questions"),
        (nodes.predict_fields, [*asked, "params:setup", "params:fluidgan"], fields),
        (nodes.predict_outputs, [*asked, "params:fluidgan"], "predicted_outputs"),
    ]
    return Pipeline(Node(*step, name=step[0].__name__) for step in steps)

"""Questions and a saved surrogate to predicted fields."""

from kedro.pipeline import Node, Pipeline

from flowfit.pipelines.fluidgan_predict.nodes import predict_fields, read_questions


def create_pipeline() -> Pipeline:
    """Return the pipeline `fluidgan_predict`."""
    read = Node(read_questions, ["source", "saved_surrogate"], "questions", name="read_questions")
    asked = ["questions", "saved_surrogate", "params:fluidgan"]
    return Pipeline([read, Node(predict_fields, asked, "prediction", name="predict_fields")])

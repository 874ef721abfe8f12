"""The pipeline `piv`."""

from kedro.pipeline import Node, Pipeline

from flowfit.pipelines.piv import nodes


def create_pipeline() -> Pipeline:
    """Return the way from images to `velocity`, its statistics and its report."""
    return Pipeline(
        [
            Node(
                nodes.open_images,
                ["source", "params:setup", "params:piv"],
                "recording",
                name="open_images",
            ),
            Node(
                nodes.correlate,
                ["recording", "params:setup", "params:piv"],
                "velocity",
                name="correlate_pairs",
            ),
            Node(nodes.average, "velocity", ["mean_flow", "mean_table"], name="average_fields"),
            Node(
                nodes.draw,
                ["recording", "velocity", "mean_flow"],
                "piv_figures",
                name="draw_vectors",
            ),
            Node(nodes.report, ["velocity", "piv_figures"], "piv_page", name="report_piv"),
        ]
    )

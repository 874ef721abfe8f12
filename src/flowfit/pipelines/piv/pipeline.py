"""The pipeline `piv`, and its form that leads to a viscosity."""

from functools import partial

from kedro.pipeline import Node, Pipeline

from flowfit.pipelines.piv import nodes

_node = partial(Node, namespace="piv")


def create_pipeline(settings: str = "params:piv") -> Pipeline:
    """Return the way from images to `velocity`, its statistics and its report."""
    given, found = ["params:setup", "params:piv"], ["recording", "velocity", "mean_flow"]
    return Pipeline(
        [
            _node(nodes.open_images, ["source", *given], "recording", name="open_images"),
            _node(
                nodes.correlate,
                ["recording", "params:setup", settings],
                "velocity",
                name="correlate_pairs",
            ),
            _node(nodes.average, "velocity", ["mean_flow", "mean_table"], name="average_fields"),
            _node(nodes.draw, found, "piv_figures", name="draw_vectors"),
            _node(nodes.report, ["velocity", "piv_figures"], "piv_page", name="report_piv"),
        ]
    )


def create_for_viscosity() -> Pipeline:
    """Return the same way, with the settings that a viscosity needs."""
    given, adapted = ["recording", "params:setup", "params:piv"], "piv_settings_for_viscosity"
    adapt = _node(nodes.adapt_to_viscosity, given, adapted, name="adapt_to_viscosity")
    return Pipeline([adapt, create_pipeline(adapted)])

"""The pipeline `viscosity`, from a source or from the PIV's velocity."""

from kedro.pipeline import Node, Pipeline

from flowfit.pipelines.viscosity import nodes


def create_pipeline() -> Pipeline:
    """Return the way from vector files or an export to the viscosity."""
    read = Node(nodes.read_flow, ["source", "params:setup"], "experiment", name="read_flow")
    return Pipeline([read, *_measurement()])


def create_from_velocity() -> Pipeline:
    """Return the way from `velocity` to the viscosity."""
    take = Node(nodes.take_vectors, ["velocity", "params:setup"], "experiment", name="take_vectors")
    return Pipeline([take, *_measurement()])


def _measurement() -> list[Node]:
    fit = ["experiment", "flow_networks"]
    found = [*fit, "verdict", "flow"]
    return [
        Node(
            nodes.screen, ["experiment", "params:pinn"], "screened_samples", name="screen_samples"
        ),
        Node(
            nodes.train,
            ["experiment", "screened_samples", "params:pinn"],
            "flow_networks",
            name="train_consistent_networks",
        ),
        Node(nodes.judge, fit, ["verdict", "viscosity"], name="judge_viscosity"),
        Node(nodes.recover, [*fit, "verdict"], "flow", name="recover_pressure"),
        Node(nodes.draw, found, "viscosity_figures", name="draw_fit"),
        Node(
            nodes.report,
            [*found, "viscosity_figures", "params:setup"],
            "viscosity_page",
            name="report_viscosity",
        ),
    ]

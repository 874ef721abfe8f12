"""The pipeline `pressure`, from a source or from images."""

from functools import partial

from kedro.pipeline import Node, Pipeline

from flowfit.pipelines.piv import pipeline as piv
from flowfit.pipelines.pressure import nodes

_node = partial(Node, namespace="pressure")


def create_pipeline() -> Pipeline:
    """Return the way from vector files or an export to the pressure."""
    given = ["source", "params:setup"]
    read = _node(nodes.read_vectors, given, ["vectors", "fluid"], name="read_vectors")
    return Pipeline([read, *_measurement()])


def create_from_images() -> Pipeline:
    """Return the way from images to the pressure. What is missing is asked for before the PIV."""
    given, checked = ["recording", "params:setup", "params:piv"], "piv_settings_for_pressure"
    asked = [checked, "fluid"]
    ask = Node(nodes.ask_for_fluid, given, asked, name="ask_for_fluid", namespace="piv")
    take = _node(nodes.take_vectors, "velocity", "vectors", name="take_vectors")
    return Pipeline([ask, piv.create_pipeline(checked), take, *_measurement()])


def _measurement() -> list[Node]:
    grid, judged = "gridded_vectors", ["reconstruction", "pressure_verdict"]
    found = ["pressure_verdict", "pressure", "forces"]
    return [
        _node(nodes.put_on_grid, "vectors", grid, name="put_on_grid"),
        _node(nodes.solve, [grid, "fluid", "params:pressure"], judged[0], name="solve_momentum"),
        _node(
            nodes.judge,
            [grid, "reconstruction"],
            ["pressure_verdict", "pressure_summary"],
            name="judge_pressure",
        ),
        _node(nodes.release, judged, "pressure", name="release_pressure"),
        _node(nodes.follow_bodies, judged, "forces", name="follow_bodies"),
        _node(nodes.draw, found, "pressure_figures", name="draw_pressure"),
        _node(
            nodes.report,
            [*found, "pressure_figures", "params:setup"],
            "pressure_page",
            name="report_pressure",
        ),
    ]

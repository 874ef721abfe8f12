"""The pipeline `brownian`, and its part in `piv_viscosity`."""

from functools import partial

from kedro.pipeline import Node, Pipeline

from flowfit.pipelines.brownian import nodes
from flowfit.pipelines.steps import step

_node = partial(step, "brownian")


def create_pipeline() -> Pipeline:
    """Return the way from a video of beads to the viscosity and its page."""
    results = ["beads", "bead_figures", "params:setup"]
    return Pipeline(
        [
            _node(nodes.open_video, ["source", "params:setup"], "recording"),
            _node(nodes.describe_sample, ["recording", "params:setup"], "bead_experiment"),
            *_measurement(),
            _node(nodes.report_beads, results, ["viscosity", "viscosity_page"]),
        ]
    )


def create_beside_piv() -> Pipeline:
    """Return the way from the PIV's `recording` to `beads`, which is empty unless asked for."""
    describe = _node(nodes.describe_tracers, ["recording", "params:setup"], "bead_experiment")
    return Pipeline([describe, *_measurement()])


def _measurement() -> list[Node]:
    known = ["recording", "bead_experiment"]
    return [
        _node(nodes.locate_beads, [*known, "params:piv"], "bead_spots"),
        _node(nodes.link_tracks, ["bead_spots"], "bead_walks"),
        _node(nodes.fit_diffusion, [*known, "bead_walks"], ["bead_measurement", "beads"]),
        _node(nodes.draw_beads, ["recording", "bead_measurement", "params:piv"], "bead_figures"),
    ]

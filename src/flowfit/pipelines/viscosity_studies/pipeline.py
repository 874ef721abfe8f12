"""The pipeline `viscosity_studies`."""

from kedro.pipeline import Node, Pipeline

from flowfit.pipelines.viscosity_studies import nodes


def create_pipeline() -> Pipeline:
    """Return the way from the studies' settings to their table, figures and page."""
    table, figures = "viscosity_study_table", "viscosity_study_figures"
    settings = ["params:viscosity_studies", "params:pinn", "params:setup"]
    return Pipeline(
        [
            Node(nodes.fit_cells, settings, table, name="fit_study_cells"),
            Node(nodes.draw, table, figures, name="draw_viscosity_studies"),
            Node(
                nodes.report,
                [table, figures],
                "viscosity_study_page",
                name="report_viscosity_studies",
            ),
        ]
    )

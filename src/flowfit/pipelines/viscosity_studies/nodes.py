"""The steps of the temporal-consistency paper's studies."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import pandas as pd

from flowfit.papers.viscosity.settings import ViscosityStudySettings
from flowfit.pinn.settings import PinnSettings
from flowfit.project.config.setup import Setup
from flowfit.project.run import current_run

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def fit_cells(settings: ViscosityStudySettings, pinn: PinnSettings, setup: Setup) -> pd.DataFrame:
    """Return a row for each cell, and give each a run of its own in MLflow."""
    from flowfit.papers.viscosity.sweeps import cell_settings, plan, run_cells

    run = current_run()
    if run.env == "paper":
        hours = sum(
            cell_settings(c, settings, pinn).core_hours(c.dimensions) for c in plan(settings)
        )
        run.state_cost(hours / 2, gigabytes=0.1)
    rows = []
    for cell, result in run_cells(settings, pinn, setup.seed, run.runtime):
        run.log_cell(cell.name, asdict(cell), result["errors"], result["curves"])
        rows.append(asdict(cell) | result["errors"])
    return pd.DataFrame(rows)


def draw(table: pd.DataFrame) -> dict[str, "Figure"]:
    """Return the error against Δt for each study."""
    from flowfit.reports.viscosity.studies import study_figures

    return study_figures(table)


def report(table: pd.DataFrame, figures: dict[str, bytes]) -> str:
    """Return the page, and give the run its answer."""
    from flowfit.reports.viscosity.studies import study_page, study_sentence

    run = current_run()
    run.answer(study_sentence(table))
    return study_page(table, figures, run.provenance())

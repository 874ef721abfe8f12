"""Thin nodes over the FluidGAN studies."""

from dataclasses import asdict, replace
from typing import Any

from flowfit.datasets.source import Source
from flowfit.fields.errors import FlowfitError
from flowfit.papers.fluidgan import couplings
from flowfit.papers.fluidgan.cells import Outcome, plan_cells, run_cells
from flowfit.papers.fluidgan.judge import judge_aucs, judge_maps
from flowfit.papers.fluidgan.settings import FluidGanStudySettings
from flowfit.pipelines.fluidgan.nodes import simulate_built_in
from flowfit.project.config.setup import Setup
from flowfit.project.run import current_run
from flowfit.reports.surrogate import studies as plots
from flowfit.reports.surrogate.errors import error_histograms
from flowfit.reports.surrogate.fields import case_figure, shown_frame
from flowfit.reports.surrogate.page import case_caption
from flowfit.reports.surrogate.studies import studies_answer, studies_page
from flowfit.surrogates.cases.splits import Split
from flowfit.surrogates.evaluation.examples import ranked_cases
from flowfit.surrogates.evaluation.summary import summarise
from flowfit.surrogates.settings import FluidGanSettings

Results = dict[str, Any]


def simulate_study_cases(
    source: Source | None, setup: Setup, settings: FluidGanSettings, study: FluidGanStudySettings
) -> Split:
    """Return as many videos of the cavity as the largest cell needs."""
    if source is not None or settings.steady:
        raise FlowfitError(
            "fluidgan_studies runs on the built-in videos. Leave out source and fluidgan.steady."
        )
    settings = replace(settings, cases=max(study.amounts), steps=study.steps)
    return simulate_built_in(setup, settings, len(study.amounts) + len(study.weights))


def vary_data_and_adversary(
    split: Split, setup: Setup, settings: FluidGanSettings, study: FluidGanStudySettings
) -> tuple[Outcome, Results]:
    """Train each cell, as a nested MLflow run. Return the fullest one, and the errors of all."""
    run, cells, rows = current_run(), plan_cells(study, settings), []
    settings = replace(settings, steps=study.steps)
    for outcome in run_cells(cells, split, settings, setup.seed, run.runtime):
        cell, summary = outcome.cell, summarise(outcome.errors, outcome.surrogate)
        name = f"{cell.cases} cases, adversarial weight {cell.weight:g}"
        run.log_cell(name, asdict(cell), summary, outcome.curves)
        rows.append(asdict(cell) | summary)
        if cell == cells[0]:
            fullest = outcome
    rows.sort(key=lambda row: (row["cases"], row["weight"]))
    return fullest, {
        "amounts": [row for row in rows if row["weight"] == cells[0].weight],
        "weights": [row for row in rows if row["cases"] == cells[0].cases],
    }


def examine_surrogate(fullest: Outcome, split: Split, cells: Results) -> tuple[Results, Results]:
    """Return all the studies' numbers and figures: the judge, the couplings and the extremes."""
    surrogate, errors, test = fullest.surrogate, fullest.errors, split.test
    assert test is not None
    flows, ranked = couplings.same_walls_other_flows(surrogate, test), ranked_cases(errors)
    extremes = {"best": ranked[0], "worst": ranked[-1]}
    results: Results = cells | {
        "units": dict(zip(surrogate.layout.fields, surrogate.layout.units, strict=True)),
        "cases": {},
        "judge": judge_aucs(surrogate, test),
        "couplings": couplings.coupling_errors(flows),
        "lead": {kind: couplings.lead_in_time(surrogate, test, k) for kind, k in extremes.items()},
    }
    figures = {
        "amount_of_data": plots.amount_figure(cells["amounts"], surrogate.layout),
        "error_histograms": error_histograms(errors, surrogate.layout),
        "judge_maps": plots.judge_figure(judge_maps(surrogate, test)),
        "pressure": plots.coupling_figure(flows, "p"),
        "temperature": plots.coupling_figure(flows, "T"),
    }
    for kind, case in fullest.extremes.items():
        figures[f"{kind}_case"] = case_figure(case, shown_frame(case, kind))
        results["cases"][kind] = case_caption(case, kind, surrogate.layout)
    return results, figures


def report_fluidgan_studies(results: Results, pictures: dict[str, bytes]) -> str:
    """Return the page."""
    run = current_run()
    run.answer(studies_answer(results))
    return studies_page(results, pictures, run.provenance())

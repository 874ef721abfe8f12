"""The figures and page of the temporal-consistency paper's studies."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from flowfit.reports.page import Picture, Provenance, Section, Table, render_page
from flowfit.reports.style import panels

ESTIMATES = {"network_error": "Network's own ν", "weak_form_error": "Weak-form ν"}
VARIED = {
    "slices": ("the number of time slices", "{} slices"),
    "noise": ("the noise", "{:.0%} noise"),
    "points": ("the points in a slice", "{:,} points"),
}
"""What each study varies, and how one of its values reads."""
ABOUT = (
    "Each point is one network, fitted to the velocity and pressure of decaying turbulence whose "
    "viscosity is known. Δt is the time step of the equation in its loss. The network's own ν is "
    "the paper's estimate; the weak form's is the one that flowfit reports. The fits are short, "
    "and get no verdict."
)


def _studies(table: pd.DataFrame) -> dict[str, tuple[str, pd.DataFrame]]:
    """Return each study's varied column and its cells, by the study's name."""
    return {
        f"{study}_{dimensions}d": (str(study), cells)
        for (study, dimensions), cells in table.groupby(["study", "dimensions"], sort=False)
    }


def study_figures(table: pd.DataFrame) -> dict[str, Figure]:
    """Return the error in ν against Δt for each study."""
    figures = {}
    for name, (varied, cells) in _studies(table).items():
        figures[name], (row,) = panels(1, 2, aspect=0.9)
        for axes, (column, title) in zip(row, ESTIMATES.items(), strict=True):
            for value, line in cells.groupby(varied):
                label = VARIED[varied][1].format(value)
                axes.semilogx(line["time_step"], 100 * line[column], "o-", label=label)
            steps = cells["time_step"].unique()
            axes.set_xticks(steps, [f"{step:g}" for step in steps])
            axes.minorticks_off()
            axes.axhline(0, color="0.6", linewidth=0.8)
            axes.set(xlabel="Δt [s]", ylabel="Error in ν [%]", title=title)
        row[0].legend(frameon=False, fontsize=8.5)
    return figures


def study_sentence(table: pd.DataFrame) -> str:
    """Return the median errors."""
    own, weak = table[list(ESTIMATES)].abs().median()
    return (
        f"Over {len(table)} fits the median error in ν is {weak:.1%} by the weak form, and "
        f"{own:.1%} for the network's own value."
    )


def study_page(table: pd.DataFrame, figures: Mapping[str, bytes], provenance: Provenance) -> str:
    """Return a figure and two tables for each study."""
    sections = [Section("What was fitted", [ABOUT])]
    for name, (varied, cells) in _studies(table).items():
        subject, form = VARIED[varied]
        blocks: list[Picture | Table] = [Picture(figures[name])]
        for column, title in ESTIMATES.items():
            errors = cells.pivot_table(column, varied, "time_step", dropna=False)
            header = [title, *(f"Δt = {step:g} s" for step in errors)]
            rows = [
                [form.format(value), *(None if pd.isna(e) else f"{e:+.2%}" for e in row)]
                for value, row in errors.iterrows()
            ]
            blocks.append(Table(header, rows))
        sections.append(Section(f"Error by Δt and {subject}, in {name[-2:].upper()}", blocks))
    return render_page("Viscosity studies", study_sentence(table), sections, provenance)

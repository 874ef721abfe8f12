"""The figures and the page of the FluidGAN paper's studies."""

from collections.abc import Mapping
from typing import Any

import xarray as xr
from matplotlib.figure import Figure

from flowfit.fields.cases import Layout
from flowfit.reports.page import Picture, Provenance, Section, Table, render_page
from flowfit.reports.style import colour_limits
from flowfit.reports.surrogate.accuracy import DOUBTFUL, by_field, percent
from flowfit.reports.surrogate.errors import field_panels, log_ticks, with_unit
from flowfit.reports.surrogate.fields import draw_map, map_panels

SHOWN_FLOWS = 4


def amount_figure(cells: list[dict[str, Any]], layout: Layout) -> Figure:
    """Return each field's MAE against the number of training cases."""
    figure, fields = field_panels(layout)
    for panel, name, unit in fields:
        panel.loglog([c["cases"] for c in cells], [c["mae"][name] for c in cells], marker="o")
        panel.set_xticks([c["cases"] for c in cells], [f"{c['cases']:,}" for c in cells])
        panel.set_xticks([], minor=True)
        log_ticks(panel.yaxis)
        panel.set(xlabel="training cases", ylabel=with_unit(f"MAE of {name}", unit))
    return figure


def judge_figure(maps: xr.DataArray) -> Figure:
    """Return the discriminator's maps, from 0 (unlike the physics) to 1."""
    figure, axes = map_panels(2, (len(maps) + 1) // 2, 1, maps)
    for panel, one in zip(axes.flat, maps, strict=False):
        title = f"{one['shown'].item()}: {float(one.mean()):.2f}"
        draw_map(panel, one, title, bar=panel in axes[:, -1], limits=(0, 1))
    return figure


def coupling_figure(flows: xr.Dataset, name: str) -> Figure:
    """Return a field under velocity arrows for a few flows: true above and predicted below."""
    flows = flows.isel(sample=slice(SHOWN_FLOWS))
    figure, axes = map_panels(2, flows.sizes["sample"], 1, flows)
    limits = colour_limits(flows[name].values[..., 1:-1, 1:-1], signed=name == "p")
    for row, kind in zip(axes, flows["kind"].values, strict=True):
        for sample, panel in enumerate(row):
            flow = flows.sel(kind=kind).isel(sample=sample)
            title = f"{name}, {kind}"
            draw_map(panel, flow[name], title, panel is row[-1], signed=name == "p", limits=limits)
            panel.quiver(flow["x"], flow["y"], flow["u"], flow["v"], scale=16, pivot="middle")
    return figure


def studies_answer(results: Mapping[str, Any]) -> str:
    """Return the result in one sentence."""
    best = results["amounts"][-1]
    return (
        f"With {best['cases']:,} training cases the relative L2 error is "
        f"{by_field(best['relative_l2'])}, and the discriminator tells a time that is 4 s late "
        f"with an AUC of {results['judge']['time shifted by 4 s']:.2f}."
    )


def studies_page(
    results: Mapping[str, Any], pictures: Mapping[str, bytes], provenance: Provenance
) -> str:
    """Return the page."""
    best = results["amounts"][-1]
    fields = list(best["mae"])

    def errors(rows: str, key: str, heading: str) -> Table:
        cells = [[c[key], *map(percent, c["relative_l2"].values())] for c in results[rows]]
        return Table([heading, *fields], cells, "Relative L2 on the test cases.")

    def coupling(name: str, picture: str, caption: str) -> list[Any]:
        error = percent(results["couplings"][name])
        text = f"What the wall speeds change in {name} is predicted to {error} relative L2."
        return [text, Picture(pictures[picture], caption)]

    accuracy = Table(
        ["", *fields],
        [
            ["MAE", *(f"{best['mae'][n]:.3g} {results['units'][n]}" for n in fields)],
            ["1 − MAE/range", *(f"{value:.2%}" for value in best["accuracy"].values())],
        ],
        "The paper's measure flatters, since most values lie near the middle of their range.",
    )
    judged = Table(
        ["Against true frames of t ≤ 5 s", "AUC"],
        [[name, f"{auc:.2f}"] for name, auc in results["judge"].items()],
        "0.5 is chance. The rows after the generator's are kinds that training never shows.",
    )
    leads = Table(
        ["Case", *fields],
        [[kind, *lead.values()] for kind, lead in results["lead"].items()],
        "Seconds by which the prediction runs ahead of the truth, sought within ±1 s. A lag is "
        "negative.",
    )
    extremes = [Picture(pictures[f"{kind}_case"], text) for kind, text in results["cases"].items()]
    sections: dict[str, list[Any]] = {
        "The amount of data": [
            Picture(pictures["amount_of_data"]),
            errors("amounts", "cases", "Cases"),
        ],
        "MAE and accuracy": [Picture(pictures["error_histograms"]), accuracy],
        "The adversarial loss": [errors("weights", "weight", "Its weight beside L1")],
        "The discriminator as a judge": [
            Picture(pictures["judge_maps"], "Its map of one frame, and the map's mean."),
            judged,
        ],
        "Pressure from velocity": coupling(
            "p", "pressure", "The pressure's input channel is all zero."
        ),
        "Temperature follows velocity": coupling(
            "T", "temperature", "The same wall temperatures under other wall speeds."
        ),
        "The best and the worst case": [leads, *extremes],
    }
    return render_page(
        "FluidGAN studies",
        studies_answer(results),
        [Section(title, blocks) for title, blocks in sections.items()],
        provenance,
        caution=max(best["relative_l2"].values()) > DOUBTFUL,
    )

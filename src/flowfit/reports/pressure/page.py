"""`pressure.html`: the pressure with its uncertainty, through time, and the forces."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from flowfit.inference.pressure.reconstruction import Method
from flowfit.inference.pressure.verdict import PressureVerdict
from flowfit.reports.page import Advice, Picture, Provenance, Section, Table, Widget, render_page
from flowfit.reports.player import Map, player, shown_times
from flowfit.reports.pressure.figures import MOST_BODIES, MOST_REGIONS, force_columns, plane_of

VALUES_PER_BLOCK = 4_000_000
"""A long record is read this many values at a time."""

PARTS = {
    "noise": (
        "Noise",
        "What the vectors' noise and gaps leave after cleaning. It is largest at the edges of the "
        "view, and in the first and last fields.",
        "Seed more densely, use a longer dt, or record fields more often.",
    ),
    "sampling": (
        "Sampling",
        "How much the mean and its stresses would differ in another record of this length.",
        "Record more fields: four times as many halve it.",
    ),
    "model": (
        "What the model lacks",
        "The acceleration that no pressure can explain: flow across the plane, or eddies and "
        "boundary layers finer than the grid or the time step.",
        "Align the light sheet with the flow, use smaller windows, or measure in 3D.",
    ),
    "grid": (
        "What the grid misses",
        "Viscous stress that changes within a cell, as in the corner of a moving wall or a step.",
        "Crop that place out of the view, or give a finer grid.",
    ),
}


@dataclass(frozen=True)
class Overview:
    """The answer in words, and for each field the largest region's range and RMS uncertainty."""

    sentence: str
    forces: list[str]
    curves: dict[str, xr.DataArray]


def summarise(answer: PressureVerdict, field: xr.Dataset, forces: pd.DataFrame) -> Overview:
    """Return what the terminal and the head of the page say."""
    if answer.verdict == "withheld":
        return Overview("The pressure is withheld.", [], {})
    step, blocks = max(VALUES_PER_BLOCK // field["p"][0].size, 1), []
    for first in range(0, field.sizes["t"], step):
        part = field[["p", "p_uncertainty", "region"]].isel(t=slice(first, first + step))
        own = part["region"].values.reshape(part.sizes["t"], -1) == 1
        p, sigma = (part[name].values.reshape(own.shape) for name in ("p", "p_uncertainty"))
        low, high = (f.reduce(np.where(own, p, np.nan), 1) for f in (np.fmin, np.fmax))
        blocks.append([high - low, np.sqrt((sigma**2).sum(1, where=own) / own.sum(1).clip(1))])
    span, doubt = (
        xr.DataArray(values, {"t": field["t"]}, attrs={"units": "Pa"})
        for values in np.concatenate(blocks, 1)
    )
    name = "mean pressure" if answer.method is Method.MEAN else "pressure"
    where = f" in the largest of {answer.regions} separate regions" * (answer.regions > 1)
    when = " in a typical field" * (field.sizes["t"] > 1)
    sentence = (
        f"The {name} spans {float(span.median()):.3g} Pa{where}{when}, with an uncertainty of "
        f"{float(doubt.median()):.2g} Pa (one sigma). Over all, the uncertainty is "
        f"{answer.relative_uncertainty:.1%} of its RMS."
    )
    curves = {"Range of the pressure": span, "RMS uncertainty": doubt}
    bodies = forces[forces["body"] <= MOST_BODIES].groupby("body")
    sentences = [_force_sentence(body, rows) for body, rows in bodies]
    return Overview(sentence, [*sentences, *answer.holes], curves)


def _force_sentence(body: object, rows: pd.DataFrame) -> str:
    parts = [
        f"{rows[value].mean():.3g} {unit} along {axis}"
        + (f" (RMS swing {rows[value].std():.2g}," if len(rows) > 1 else " (")
        + f"{' ' * (len(rows) > 1)}uncertainty {rows[doubt].median():.2g})"
        for axis, (value, doubt, unit) in force_columns(rows).items()
    ]
    place = ", ".join(
        f"{axis} = {rows[f'{axis} [m]'].mean().round(9) + 0:.3g} m" for axis in force_columns(rows)
    )
    kind = "mean force" if len(rows) > 1 else "force"
    return f"The {kind} on body {body}, at {place}, is {' and '.join(parts)}."


def pressure_page(
    answer: PressureVerdict,
    field: xr.Dataset,
    summary: Overview,
    figures: Mapping[str, bytes],
    provenance: Provenance,
) -> str:
    """Return the page."""
    withheld = answer.verdict == "withheld"
    plane = " This is the volume's middle plane." * ("z" in field.dims)
    maps: list[str | Picture | Widget | Advice] = [answer.reason]
    if answer.regions > 1:
        maps.append(
            Advice(
                f"No fluid joins the {answer.regions} regions, so their levels are unrelated. The "
                f"largest {min(answer.regions, MOST_REGIONS)} have a map each."
            )
        )
    stepped = not withheld and field.sizes["t"] > 1
    if stepped:
        maps.append(
            _through_time(field, summary, plane + " It is region 1." * (answer.regions > 1))
        )
    if not withheld and (not stepped or answer.regions > 1):
        maps.append(Picture(figures["pressure"], f"The mean is zero. Grey is not fluid.{plane}"))
    loops = "From the momentum balance of loops around each body. The band is one sigma."
    forces: list[str | Picture] = [
        *summary.forces,
        *([Picture(figures["forces"], loops)] if "forces" in figures else []),
    ]
    cleaned = f"Noise and outliers are removed, and passing gaps filled.{plane}"
    sections = [
        Section("Pressure", [] if withheld else maps),
        Section("Forces", forces),
        Section("What the uncertainty is made of", [_parts(answer)] if answer.parts else []),
        Section("Velocity", [Picture(figures["velocity"], cleaned)] if answer.regions else []),
        Section("Assumptions", [] if withheld else answer.assumptions),
    ]
    highlights = {
        "Method": answer.method.capitalize(),
        "Fields used": answer.fields,
        "Vectors": answer.vectors,
        "Outliers among them": answer.outliers,
    }
    sentence = f"{summary.sentence} {answer.reason}" if withheld else summary.sentence
    shown = highlights if answer.vectors else {}
    return render_page("Pressure", sentence, sections, provenance, shown, caution=withheld)


def _through_time(field: xr.Dataset, summary: Overview, caption: str) -> Widget:
    worst = summary.curves["RMS uncertainty"].values
    shown = plane_of(field[["p", "p_uncertainty", "region"]].isel(t=shown_times(len(worst), worst)))
    shown = shown.where(shown["region"] == 1)
    maps = [
        Map("Pressure", shown["p"], True),
        Map("Uncertainty, one sigma", shown["p_uncertainty"]),
    ]
    return player(
        maps, summary.curves, f"Each field's mean is zero. Grey is not fluid.{caption}", worst
    )


def _parts(answer: PressureVerdict) -> Table:
    sampled = answer.method is Method.MEAN and answer.fields > 1
    rows = []
    for part, size in answer.parts.items():
        name, meaning, remedy = PARTS["sampling" if sampled and part == "noise" else part]
        rows.append((name, f"{size:.1%}", meaning, remedy))
    caption = "Each is one sigma over the pressure's RMS. They add as squares."
    return Table(("Part", "Size", "What it is", "How to lower it"), rows, caption)

"""The page of a PIV run."""

from dataclasses import dataclass

import numpy as np
import xarray as xr

from flowfit.fields.velocity import Flag
from flowfit.piv.statistics import sampled_shifts
from flowfit.reports.page import Advice, Picture, Provenance, Section, Table, render_page
from flowfit.reports.piv.figures import FLAG_NAMES
from flowfit.reports.prefixes import prefixed

DOUBTFUL = 0.5
"""The page opens with a caution if less than this share of the vectors is valid."""
CAPTIONS = {
    "vectors": "{field}, over the first frame. Pink dots are rejected vectors, and blue ones are "
    "masked or out of view.",
    "first": "Velocity and vorticity of the first field. Grey is without a vector.",
    "mean": "{mean}, with its streamlines. Vorticity is positive anticlockwise. Grey is without "
    "a vector.",
    "fluctuations": "Departures from the mean. They include the vectors' own noise.",
    "quality": "Where vectors were rejected and why, and one standard deviation of the others.",
    "histograms": "The fractions are those of shifts over one pixel. They should be even if the "
    "shifts span several pixels; peaks at 0 and 1 then mean that the tracers are too small.",
}


@dataclass(frozen=True)
class Summary:
    """The run in a sentence and in numbers, and how many vectors have each flag."""

    sentence: str
    numbers: dict[str, float]
    flags: list[int]


def summarise(velocity: xr.Dataset) -> Summary:
    """Return what the page opens with."""
    flags = sum(
        np.bincount(field.ravel(), minlength=len(Flag)) for field in velocity["flag"].values
    )
    counts = np.asarray(flags).tolist()
    valid = counts[Flag.VALID] / max(sum(counts) - counts[Flag.MASKED], 1)
    numbers = {
        "valid": valid,
        "window_px": round(velocity.attrs["window"] / velocity.attrs["pixel"]),
    }
    pairs = f"{velocity.attrs['pairs']:,} pair{'s' * int(velocity.attrs['pairs'] != 1)}"
    origin = f"The ensemble correlation of {pairs}" if velocity.attrs["ensemble"] else pairs
    sentence = (
        f"{origin} gave {velocity.sizes['x']} × {velocity.sizes['y']} vectors"
        f"{' each' * (velocity.sizes['t'] > 1)}, {valid:.1%} "
        f"of {'those in view' if counts[Flag.MASKED] else 'them'} valid"
    )
    shifts = sampled_shifts(velocity)
    if shifts["u"].notnull().any():
        shift = float(np.nanmean(np.hypot(shifts["u"].values, shifts["v"].values)))
        noise = float(np.nanmedian(shifts["uncertainty"].values))
        numbers |= {"mean_shift_px": shift, "uncertainty_px": noise}
        scale = velocity.attrs["pixel"] / velocity.attrs["pair_time"]
        factor, unit = prefixed(shift * scale, velocity["u"].attrs["units"])
        scale *= factor
        sentence += f", with a mean speed of {_digits(shift * scale, 3)} {unit} "
        sentence += f"and a median uncertainty of {_digits(noise * scale, 2)} {unit}"
    return Summary(sentence + ".", numbers, counts)


def piv_page(
    velocity: xr.Dataset, summary: Summary, figures: dict[str, bytes], provenance: Provenance
) -> str:
    """Return the page, with the `figures` of `piv_figures` as PNG."""
    field = mean = "The ensemble's mean field" if velocity.attrs["ensemble"] else "The one field"
    if velocity.sizes["t"] > 1:
        field, mean = "The first field", "The mean of the valid vectors"
    captions = {name: text.format(field=field, mean=mean) for name, text in CAPTIONS.items()}

    def pictures(*names: str) -> list[Picture]:
        return [Picture(figures[name], captions[name]) for name in names if name in figures]

    total = sum(summary.flags)
    flags = Table(
        ["Flag", "Meaning", "Vectors", "Share"],
        [
            [int(flag), name, summary.flags[flag], f"{summary.flags[flag] / total:.1%}"]
            for flag, name in FLAG_NAMES.items()
        ],
        "A flagged vector is NaN in the results, and is never filled in.",
    )
    shown = {
        "valid": ("Valid vectors", "{:.1%}"),
        "window_px": ("Last window", "{} px"),
        "mean_shift_px": ("Mean shift", "{:.2f} px"),
        "uncertainty_px": ("Median uncertainty", "{:#.2g} px"),
    }
    flow = "Mean flow" if velocity.attrs["pairs"] > 1 else "Flow"
    sections = [
        Section("Advice", [Advice(text) for text in velocity.attrs["advice"].splitlines()]),
        Section("Vectors", pictures("vectors", "first")),
        Section(flow, pictures("mean", "fluctuations")),
        Section("Quality", [*pictures("quality"), flags, *pictures("histograms")]),
        Section("What was done", velocity.attrs["notes"].splitlines()),
    ]
    return render_page(
        "Particle image velocimetry",
        summary.sentence,
        sections,
        provenance,
        {shown[key][0]: shown[key][1].format(value) for key, value in summary.numbers.items()},
        caution=summary.numbers["valid"] < DOUBTFUL,
    )


def _digits(value: float, count: int) -> str:
    """Return `value` to so many digits, and without an exponent."""
    return np.format_float_positional(value, count, unique=False, fractional=False).rstrip(".")

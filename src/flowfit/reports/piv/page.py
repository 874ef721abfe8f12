"""The page of a PIV run."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xarray as xr

from flowfit.fields.velocity import Flag
from flowfit.piv.statistics import history, sampled_shifts, vorticity
from flowfit.reports.page import Advice, Picture, Provenance, Section, Table, Widget, render_page
from flowfit.reports.piv.figures import FLAG_NAMES, readable
from flowfit.reports.player import Map, player, shown_times
from flowfit.reports.prefixes import prefixed

DOUBTFUL = 0.5
"""The page opens with a caution if less than this share of the vectors is valid."""
DRIFT = 0.05
"""Say that the flow is not steady if its last third is this fraction faster or slower."""
CAPTIONS = {
    "vectors": "{field}, over the first frame. Pink dots are rejected vectors, and blue ones are "
    "masked or out of view.",
    "mean": "{mean}, with its streamlines. Vorticity is positive anticlockwise. Grey is without "
    "a vector.",
    "fluctuations": "Departures from the mean over the whole recording. They hold any slow change "
    "of the flow and the vectors' own noise, as well as any turbulence.",
    "quality": "Where vectors were rejected and why, and one standard deviation of the others.",
    "histograms": "The fractions are those of shifts over one pixel. They should be even if the "
    "shifts span several pixels; peaks at 0 and 1 then mean that the tracers are too small.",
}


@dataclass(frozen=True)
class Summary:
    """The run in a sentence and in numbers, how many vectors have each flag, and its `history`."""

    sentence: str
    numbers: dict[str, float]
    flags: list[int]
    history: xr.Dataset


def summarise(velocity: xr.Dataset) -> Summary:
    """Return what the page opens with."""
    curves = history(velocity)
    counts = curves["flags"].sum("t").values.tolist()
    valid = counts[Flag.VALID] / max(sum(counts) - counts[Flag.MASKED], 1)
    numbers = {
        "valid": valid,
        "window_px": round(velocity.attrs["window"] / velocity.attrs["pixel"]),
    }
    pairs = f"{velocity.attrs['pairs']:,} pair{'s' * int(velocity.attrs['pairs'] != 1)}"
    origin = f"The ensemble correlation of {pairs}" if velocity.attrs["ensemble"] else pairs
    sentence = (
        f"{origin} gave {velocity.sizes['x']} × {velocity.sizes['y']} vectors"
        f"{' each' * (velocity.sizes['t'] > 1)}, {_percent(valid)} "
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
    return Summary(sentence + ".", numbers, counts, curves)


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
            [int(flag), name, summary.flags[flag], _percent(summary.flags[flag] / total)]
            for flag, name in FLAG_NAMES.items()
        ],
        "A flagged vector is NaN in the results, and is never filled in.",
    )
    shown: dict[str, tuple[str, Callable[[float], str]]] = {
        "valid": ("Valid vectors", _percent),
        "window_px": ("Last window", "{} px".format),
        "mean_shift_px": ("Mean shift", "{:.2f} px".format),
        "uncertainty_px": ("Median uncertainty", "{:#.2g} px".format),
    }
    flow = "Mean flow" if velocity.attrs["pairs"] > 1 else "Flow"
    sections = [
        Section("Advice", [Advice(text) for text in velocity.attrs["advice"].splitlines()]),
        Section("Vectors", pictures("vectors")),
        Section("Over time", [_over_time(velocity, summary)] if velocity.sizes["t"] > 1 else []),
        Section(flow, [*_drift(summary.history), *pictures("mean", "fluctuations")]),
        Section("Quality", [*pictures("quality"), flags, *pictures("histograms")]),
        Section("What was done", velocity.attrs["notes"].splitlines()),
    ]
    return render_page(
        "Particle image velocimetry",
        summary.sentence,
        sections,
        provenance,
        {shown[key][0]: shown[key][1](value) for key, value in summary.numbers.items()},
        caution=summary.numbers["valid"] < DOUBTFUL,
    )


def _over_time(velocity: xr.Dataset, summary: Summary) -> Widget:
    curves = readable(summary.history, velocity)
    flags = curves["flags"]
    in_view = flags.sum("flag") - flags[:, Flag.MASKED]
    valid = (100 * flags[:, Flag.VALID] / in_view.clip(1)).assign_attrs(units="%")
    shown = velocity.isel(t=shown_times(valid.size, -valid.values)).compute()
    shown = shown.assign(speed=np.hypot(shown["u"], shown["v"]), vorticity=vorticity(shown))
    shown = readable(shown[["speed", "vorticity", "uncertainty"]], velocity)
    return player(
        [Map(str(name).title(), shown[name], signed=name == "vorticity") for name in shown],
        {
            "Mean speed": curves["speed"],
            "Valid vectors": valid,
            "Median uncertainty": curves["uncertainty"],
        },
        "Drag the slider, or click on a curve. Grey is without a vector.",
        -valid.values,
    )


def _drift(curves: xr.Dataset) -> list[str]:
    """Return a sentence if the speed changes so much that the fluctuations mostly show that."""
    speed = curves["speed"].dropna("t").values
    if speed.size < 6 or not speed.all():
        return []
    early, _, late = np.array_split(speed, 3)
    change = late.mean() - early.mean()
    if abs(change) < max(DRIFT * early.mean(), 2 * np.hypot(early.std(), late.std())):
        return []
    return [
        f"The flow is not steady: it is {abs(change) / early.mean():.0%} "
        f"{'faster' if change > 0 else 'slower'} in the last third of the recording than in the "
        "first. So the mean is no steady state, and the RMS maps are no measure of turbulence."
    ]


def _percent(share: float) -> str:
    """Return `share` with as many decimals as show that it is neither none nor all."""
    nearest = min(share, 1 - share) or 1
    return f"{share:.{max(1, -2 - int(np.floor(np.log10(nearest))))}%}"


def _digits(value: float, count: int) -> str:
    """Return `value` to so many digits, and without an exponent."""
    return np.format_float_positional(value, count, unique=False, fractional=False).rstrip(".")

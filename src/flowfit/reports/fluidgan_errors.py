"""Plots of the errors over all test samples."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from flowfit.fields.cases import Layout
from flowfit.fluidgan.evaluation import spread
from flowfit.reports.fluidgan_fields import MOST_FIELDS
from flowfit.reports.style import COLOURS, panels, plain

BINS = 30
TIME_BINS = 40


def with_unit(text: str, unit: str) -> str:
    """Return an axis label."""
    return plain(f"{text} [{unit}]" if unit else text)


def error_histograms(errors: xr.Dataset, layout: Layout) -> Figure:
    """Return, for each field, how the test samples' mean absolute errors are distributed."""
    figure, axes = panels(1, min(MOST_FIELDS, len(layout.fields)))
    for panel, name, unit in zip(axes[0], layout.fields, layout.units, strict=False):
        mae = errors["absolute"].sel(field=name, predictor="surrogate").values
        if mae.min() > 0:
            panel.hist(mae, np.geomspace(0.99 * mae.min(), 1.01 * mae.max(), BINS))
            panel.set_xscale("log")
            panel.tick_params(axis="x", which="minor", labelbottom=mae.max() < 4 * mae.min())
        else:
            panel.hist(mae, BINS)
        panel.axvline(mae.mean(), color=COLOURS[1], label=f"mean {mae.mean():.2g}")
        panel.set(xlabel=with_unit(f"MAE of {name}", unit), ylabel="test samples")
        panel.legend(frameon=False, fontsize=9)
    return figure


def error_against_time(errors: xr.Dataset, layout: Layout) -> Figure:
    """Return, for each field, the RMS error at each time over the spread of all samples."""
    figure, axes = panels(1, min(MOST_FIELDS, len(layout.fields)))
    times = errors["t"].values
    # Narrow bins early, where a flow from rest changes fastest.
    bins = (TIME_BINS * np.sqrt((times - times.min()) / (np.ptp(times) or 1))).astype(int)
    bins = np.minimum(bins, TIME_BINS - 1)
    counts = np.bincount(bins)

    def binned(values: np.ndarray) -> np.ndarray:
        return np.bincount(bins, values)[counts > 0] / counts[counts > 0]

    for panel, name in zip(axes[0], layout.fields, strict=False):
        scale = float(spread(errors).sel(field=name)) or 1.0
        for predictor in ("surrogate", "interpolation"):
            squares = errors["squared"].sel(field=name, predictor=predictor).values
            percent = 100 * np.sqrt(binned(squares)) / scale
            panel.plot(binned(times), percent, marker=".", label=predictor)
        panel.set(xlabel="t [s]", ylabel=with_unit(f"error in {name}", "%"))
        panel.set_yscale("log" if percent.any() else "linear")
    axes[0, 0].legend(frameon=False, fontsize=9)
    return figure

"""Plots of the errors over all test samples."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from flowfit.fields.cases import Layout
from flowfit.reports.style import COLOURS, panels, plain
from flowfit.reports.surrogate.fields import MOST_FIELDS
from flowfit.surrogates.evaluation.summary import spread

BINS = 30
TIME_BINS = 40
PAGE_INCHES = 11


def with_unit(text: str, unit: str) -> str:
    """Return an axis label."""
    return plain(f"{text} [{unit}]" if unit else text)


def log_ticks(axis: Axis) -> None:
    """Give a logarithmic axis a few plain labels, be its span a tenth of a decade or ten."""
    low, high = axis.get_view_interval()
    steps = (1.0,) if high > 300 * low else (1.0, 2.0, 5.0)
    axis.set_major_locator(
        LogLocator(subs=steps, numticks=8) if high > 10 * low else MaxNLocator(4)
    )
    axis.set_major_formatter("{x:.3g}")
    axis.set_minor_locator(NullLocator())


def field_panels(layout: Layout) -> tuple[Figure, list[tuple[Axes, str, str]]]:
    """Return a figure, and a panel for each field with that field's name and unit."""
    count = min(MOST_FIELDS, len(layout.fields))
    columns = 3 if count in (3, 5, 6) else min(2, count)
    figure, axes = panels(-(-count // columns), columns, aspect=0.55)
    figure.set_figwidth(PAGE_INCHES * min(1, 0.55 * columns))
    for spare in axes.flat[count:]:
        spare.set_axis_off()
    return figure, list(zip(axes.flat[:count], layout.fields, layout.units, strict=False))


def error_histograms(errors: xr.Dataset, layout: Layout) -> Figure:
    """Return, for each field, how the test samples' mean absolute errors are distributed."""
    figure, fields = field_panels(layout)
    bins = min(BINS, max(5, errors.sizes["sample"] // 3))
    for panel, name, unit in fields:
        mae = errors["absolute"].sel(field=name, predictor="surrogate").values
        if mae.min() > 0:
            panel.hist(mae, np.geomspace(0.99 * mae.min(), 1.01 * mae.max(), bins + 1).tolist())
            panel.set_xscale("log")
            log_ticks(panel.xaxis)
        else:
            panel.hist(mae, bins)
        panel.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        panel.axvline(mae.mean(), color=COLOURS[1], label=f"mean {mae.mean():.2g}")
        panel.set(xlabel=with_unit(f"MAE of {name}", unit), ylabel="test samples")
        panel.legend(frameon=False, fontsize=9)
    return figure


def error_against_time(errors: xr.Dataset, layout: Layout) -> Figure:
    """Return, for each field, the RMS error at each time over the spread of all samples."""
    figure, fields = field_panels(layout)
    times = errors["t"].values
    # Narrow bins early, where a flow from rest changes fastest.
    bins = (TIME_BINS * np.sqrt((times - times.min()) / (np.ptp(times) or 1))).astype(int)
    bins = np.minimum(bins, TIME_BINS - 1)
    counts = np.bincount(bins)

    def binned(values: np.ndarray) -> np.ndarray:
        return np.bincount(bins, values)[counts > 0] / counts[counts > 0]

    for panel, name, _ in fields:
        scale = float(spread(errors).sel(field=name)) or 1.0
        for predictor, line in (("surrogate", "o-"), ("interpolation", ".--")):
            squares = errors["squared"].sel(field=name, predictor=predictor).values
            percent = 100 * np.sqrt(binned(squares)) / scale
            panel.plot(
                binned(times),
                percent,
                line,
                markersize=4,
                label=predictor.replace("interpolation", "reduced basis"),
            )
        panel.set(xlabel="t [s]", ylabel=with_unit(f"error in {name}", "%"))
        if percent.any():
            panel.set_yscale("log")
            log_ticks(panel.yaxis)
    fields[0][0].legend(frameon=False, fontsize=9)
    return figure

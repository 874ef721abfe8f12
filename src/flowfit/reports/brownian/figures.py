"""The figures that justify a viscosity from beads, or its refusal."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from scipy import special

from flowfit.imaging.image import Image
from flowfit.inference.brownian.measure import BeadMeasurement
from flowfit.inference.brownian.summary import MOST_STEPS, bead_mobilities, squared_displacements
from flowfit.inference.brownian.walks import Walks
from flowfit.reports.style import COLOURS, DPI, colour_limits, panels

SHOWN_FRAMES = 100
"""The tracks that start in the first frame are drawn for this many frames."""
MICRONS = 1e6
TRACK_COLOURS = {
    "counted": "#e69f00",
    "stuck, slow or fast": "#cc79a7",
    "faint or clumped": "#56b4e9",
}


def bead_figures(image: Image, measurement: BeadMeasurement) -> dict[str, Figure]:
    """Return the tracks over `image`, the first frame's view, and the statistics of their steps."""
    walks, given = measurement.walks, measurement.experiment.calibration
    pixel = given["pixel_size"] * MICRONS
    figures = {"tracks": _tracks(image, walks, pixel)}
    if walks is not None:
        figures["steps"], (axes,) = panels(1, 3, aspect=0.95)
        _displacements(axes[0], measurement, walks, pixel, given["dt"])
        _histogram(axes[1], walks, pixel)
        _spread(axes[2], walks)
    return figures


def _tracks(image: Image, walks: Walks | None, pixel: float) -> Figure:
    rows, columns = image.shape
    height = float(np.clip(7.5 * rows / columns, 2.5, 7.5)) + 0.7
    figure = Figure(figsize=(8.2, height), dpi=DPI, layout="compressed")
    axes, (low, high) = figure.subplots(), colour_limits(image[::2, ::2])
    extent = 0, columns * pixel, rows * pixel, 0
    axes.imshow(image, cmap="gray", vmin=low, vmax=high + (high - low) / 5, extent=extent)
    axes.set(xlabel="x [µm]", ylabel="y [µm]")
    if walks is None:
        return figure
    spots, track = walks.tracks.spots, walks.tracks.track
    shown = np.isin(track, track[spots["frame"] == 0]) & (spots["frame"] <= SHOWN_FRAMES)
    starts = np.flatnonzero(shown[:-1] & shown[1:] & (np.diff(track) == 0))
    points = (np.column_stack([spots["x"], spots["y"]]) + 0.5) * pixel
    odd = walks.slow | walks.fast
    kinds = walks.used, odd, ~walks.used & ~odd
    for kind, (name, colour) in zip(kinds, TRACK_COLOURS.items(), strict=True):
        own = starts[kind[starts]]
        steps = np.stack([points[own], points[own + 1]], axis=1)
        lines = LineCollection(
            list(steps), colors=colour, linewidths=0.8, label=name, capstyle="round"
        )
        axes.add_collection(lines, autolim=False)
    legend = axes.legend(
        loc="lower left", bbox_to_anchor=(0, 1), ncols=3, frameon=False, fontsize=9
    )
    for line in legend.get_lines():
        line.set_linewidth(3)
    return figure


def _displacements(
    axes: Axes, measurement: BeadMeasurement, walks: Walks, pixel: float, dt: float
) -> None:
    lags, squares = squared_displacements(walks)
    axes.plot(lags * dt, squares * pixel**2, "o", markersize=3.5, label="measured")
    if steps := measurement.steps:
        line = steps.lags.fit.variance * lags
        first = min(round(1 / steps.lags.edge), len(lags)) - 1
        line += squares[first] - line[first]
        axes.plot(lags * dt, line * pixel**2, linewidth=1.2, label="2D·lag + constant")
    axes.set(xlabel="lag [s]", ylabel="µm², across the stream", xlim=0, ylim=0)
    axes.set_title("Mean squared displacement", fontsize=10.5)
    axes.legend(frameon=False, fontsize=8.5)


def _histogram(axes: Axes, walks: Walks, pixel: float) -> None:
    steps = walks.steps.imag[walks.used][:MOST_STEPS] * pixel
    size = float(steps.std()) or pixel
    edges = np.linspace(-5, 5, 61) * size
    axes.hist(steps, edges.tolist(), color=COLOURS[5], log=True, label="measured")
    normal = len(steps) * np.diff(special.ndtr(edges / size))
    axes.plot((edges[1:] + edges[:-1]) / 2, normal, color=COLOURS[1], label="normal")
    axes.set(xlabel="step across the stream [µm]", ylabel="steps", ylim=(0.5, 8 * normal.max()))
    axes.set_title("Steps from one frame to the next", fontsize=10.5)
    axes.legend(frameon=False, fontsize=8.5, ncols=2, loc="upper center")


def _spread(axes: Axes, walks: Walks) -> None:
    ratio, count = bead_mobilities(walks)
    every = len(ratio) // 3000 + 1
    axes.plot(count[::every], ratio[::every], ".", markersize=3, alpha=0.5, label="a track")
    steps = np.geomspace(max(count.min(), 2), max(count.max(), 3))
    for share, name in ((0.025, "95% of equal beads"), (0.975, None)):
        limit = special.gammaincinv(steps / 2, share) / (steps / 2)
        axes.plot(steps, limit, color=COLOURS[1], linewidth=1.2, label=name)
    axes.set(xlabel="steps in the track", ylabel="its D over the mean", xscale="log", ylim=(0, 3.2))
    axes.set_title("Spread between beads", fontsize=10.5)
    axes.legend(frameon=False, fontsize=8.5, loc="upper right")

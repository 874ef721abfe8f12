"""The figures of a PIV run."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from flowfit.fields.velocity import Flag
from flowfit.piv.statistics import sampled_shifts, vorticity
from flowfit.reports.style import COLOURS, draw_field, label, panels, plain

ARROWS = 48
"""Along the longer side, at most."""
ARROW_COLOUR = "#ffd23f"
REJECTED_COLOUR = "#ff4f7b"
SHOWN_PIXELS = 1500
"""Along the longer side of the image, at most."""
FLAG_NAMES = {
    Flag.VALID: "valid",
    Flag.MASKED: "masked or out of view",
    Flag.NO_TRACERS: "no tracers",
    Flag.WEAK_PEAK: "weak peak",
    Flag.OUTLIER: "outlier",
}


def piv_figures(frame: np.ndarray, velocity: xr.Dataset, mean: xr.Dataset) -> dict[str, Figure]:
    """Return the figures by name. `frame` is the recording's first."""
    first = velocity.isel(t=0).compute()
    aspect = velocity.sizes["y"] / velocity.sizes["x"]
    figures = {
        "vectors": _vectors(frame, first),
        "mean": _flow(mean, "Mean ", aspect),
        "quality": _quality(first, mean, aspect),
        "histograms": _histograms(velocity),
    }
    if velocity.sizes["t"] > 1:
        figures["first"] = _flow(first.assign(vorticity=vorticity(first)), "First field: ", aspect)
        figures["fluctuations"] = _fluctuations(mean, aspect)
    return figures


def _vectors(frame: np.ndarray, field: xr.Dataset) -> Figure:
    rows, columns = frame.shape
    figure, [[axes]] = panels(aspect=rows / columns)
    figure.set_size_inches(1.5 * figure.get_size_inches())
    skip = -(-max(frame.shape) // SHOWN_PIXELS)
    shown = np.nan_to_num(frame[::skip, ::skip].astype(float))
    dark, bright = np.percentile(shown, [1, 99.7])
    extent = (np.array([0, columns, 0, rows]) - 0.5) * field.attrs["pixel"]
    # Dimmed, so that the arrows stand out.
    axes.imshow(shown, cmap="gray", vmin=dark, vmax=1.4 * bright - 0.4 * dark, extent=extent)
    axes.set(xlabel=label("x", field["x"]), ylabel=label("y", field["y"]))
    _arrows(axes, field)
    row, column = np.nonzero(field["flag"].values > Flag.MASKED)
    axes.plot(field["x"][column], field["y"][row], ".", color=REJECTED_COLOUR, markersize=3)
    return figure


def _arrows(axes: Axes, field: xr.Dataset) -> None:
    every = -(-max(field["u"].shape) // ARROWS)
    few = field.isel(x=slice(every // 2, None, every), y=slice(every // 2, None, every))
    speed = np.hypot(few["u"].values, few["v"].values)
    if not np.any(speed > 0):
        return
    fast = float(np.quantile(speed[speed > 0], 0.97))
    arrows = axes.quiver(
        *(few[name].values for name in "xyuv"),
        color=ARROW_COLOUR,
        angles="xy",
        pivot="middle",
        scale_units="xy",
        scale=fast / (1.3 * every * field.attrs["window"] / 2),
        width=0.0022,
    )
    key = float(f"{fast:.1g}")
    text = plain(f"{key:g} {field['u'].attrs['units']}")
    axes.quiverkey(arrows, 0.95, 1.025, key, text, labelpos="W", color="black")
    axes.set_title("Velocity of the first field", fontsize=10.5, pad=12)


def _flow(field: xr.Dataset, prefix: str, aspect: float) -> Figure:
    figure, axes = panels(1, 3, aspect)
    for panel, name in zip(axes.flat, ("u", "v", "vorticity"), strict=True):
        draw_field(panel, field[name], prefix + name, signed=True)
    return figure


def _fluctuations(mean: xr.Dataset, aspect: float) -> Figure:
    figure, axes = panels(1, 3, aspect)
    titles = {"u_rms": "RMS of u′", "v_rms": "RMS of v′", "uv": "Mean of u′v′"}
    for panel, (name, title) in zip(axes.flat, titles.items(), strict=True):
        draw_field(panel, mean[name], title, signed=name == "uv")
    return figure


def _quality(first: xr.Dataset, mean: xr.Dataset, aspect: float) -> Figure:
    figure, [[flags, share, uncertainty]] = panels(1, 3, aspect)
    colours = ["0.95", COLOURS[-1], *COLOURS[:3]]
    flags.pcolormesh(
        first["x"], first["y"], first["flag"], cmap=ListedColormap(colours), vmin=0, vmax=len(Flag)
    )
    flags.set(aspect="equal", xlabel=label("x", first["x"]), ylabel=label("y", first["y"]))
    flags.set_title("Flags of the first field", fontsize=10.5)
    flags.locator_params(nbins=5)
    key = [Patch(color=colours[flag], label=name) for flag, name in FLAG_NAMES.items() if flag]
    figure.legend(handles=key, loc="outside lower left", ncols=4, frameon=False, fontsize=8.5)
    rejected = (100 * (1 - mean["valid"])).assign_attrs(units="%")
    draw_field(share, rejected, "Rejected, of all fields", limits=(0, 100), cmap="magma_r")
    draw_field(uncertainty, first["uncertainty"], "Uncertainty of the first field")
    return figure


def _histograms(velocity: xr.Dataset) -> Figure:
    figure, [[whole, fraction]] = panels(1, 2)
    shifts = sampled_shifts(velocity)
    for name, axis in ("ux", "vy"):
        shift = shifts[name].values[np.isfinite(shifts[name].values)]
        whole.hist(shift, 60, histtype="step", label=f"along {axis}")
        fraction.hist(shift[np.abs(shift) > 1] % 1, 20, range=(0, 1), histtype="step")
    whole.set(xlabel="Displacement [px]", ylabel="Vectors")
    whole.legend(frameon=False, fontsize=8.5)
    fraction.set(xlabel="Sub-pixel fraction [px]", ylabel="Vectors")
    return figure

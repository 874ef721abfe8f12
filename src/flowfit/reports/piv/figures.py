"""The figures of a PIV run."""

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from flowfit.fields.recording import spread
from flowfit.fields.velocity import Flag
from flowfit.piv.statistics import sampled_shifts
from flowfit.reports.prefixes import prefixed
from flowfit.reports.style import COLOURS, colour_limits, draw_field, label, panels, plain

ARROWS = 48
"""Draw at most this many arrows along the longer side."""
ARROW_COLOUR, REJECTED_COLOUR, MASKED_COLOUR = "#ffd23f", "#ff4f7b", "#56b4e9"
SHOWN_PIXELS = 1500
"""Show at most this many pixels along the image's longer side."""
FEWEST_FRACTIONS = 0.05
"""Show a component's sub-pixel fractions if this share of its shifts exceeds a pixel."""
FLAG_NAMES = {
    Flag.VALID: "valid",
    Flag.MASKED: "masked or out of view",
    Flag.NO_TRACERS: "no tracers",
    Flag.WEAK_PEAK: "weak peak",
    Flag.OUTLIER: "outlier",
}


def piv_figures(frame: np.ndarray, velocity: xr.Dataset, mean: xr.Dataset) -> dict[str, Figure]:
    """Return the figures by name. `frame` is the recording's first."""
    several = velocity.sizes["t"] > 1
    first = readable(velocity.isel(t=0).compute(), velocity)
    mean = readable(mean, velocity)
    figures = {
        "vectors": _vectors(frame, first),
        "mean": _flow(mean, "Mean " if several or velocity.attrs["ensemble"] else ""),
        "quality": _quality(first, mean if several else None),
        "histograms": _histograms(velocity),
    }
    if several:
        titles = {"u_rms": "RMS of u′", "v_rms": "RMS of v′", "uv": "Mean of u′v′"}
        figures["fluctuations"] = _row(mean, titles)
    return figures


def readable(field: xr.Dataset, velocity: xr.Dataset) -> xr.Dataset:
    """Return `field` in units that need no power of ten: the same for all fields of `velocity`."""
    length, length_unit = prefixed(float(velocity["x"].max()), velocity["x"].attrs["units"])
    axes = {"x", "y"} & set(field.coords)
    shown = field.assign_coords(
        {axis: (axis, field[axis].values * length, {"units": length_unit}) for axis in axes}
    )
    few = velocity.isel(t=spread(range(velocity.sizes["t"]), 3))
    top = colour_limits(np.hypot(few["u"], few["v"]))[1]
    speed, unit = prefixed(top, velocity["u"].attrs["units"])
    for name in {"u", "v", "speed", "uncertainty", "u_rms", "v_rms"} & set(map(str, field)):
        shown[name] = (shown[name] * speed).assign_attrs(units=unit)
    if "uv" in field:
        shown["uv"] = (shown["uv"] * speed**2).assign_attrs(units=f"({unit})²")
    return shown.assign_attrs({key: velocity.attrs[key] * length for key in ("pixel", "window")})


def _vectors(frame: np.ndarray, field: xr.Dataset) -> Figure:
    rows, columns = frame.shape
    figure, [[axes]] = panels(aspect=rows / columns)
    figure.set_size_inches(1.3 * figure.get_size_inches())
    skip = -(-max(frame.shape) // SHOWN_PIXELS)
    shown = np.nan_to_num(frame[::skip, ::skip].astype(float))
    dark, bright = np.percentile(shown, [1, 99.7])
    extent = (np.array([0, columns, 0, rows]) - 0.5) * field.attrs["pixel"]
    # Dimmed, so that the arrows stand out.
    limits = {"vmin": dark, "vmax": 1.4 * bright - 0.4 * dark}
    axes.imshow(shown, "gray", extent=extent, interpolation_stage="data", **limits)
    axes.set(xlabel=label("x", field["x"]), ylabel=label("y", field["y"]))
    _arrows(axes, field)
    flag, size = field["flag"].values, min(3, 200 / max(field["flag"].shape))
    marks = {REJECTED_COLOUR: flag > Flag.MASKED, MASKED_COLOUR: flag == Flag.MASKED}
    for colour, marked in marks.items():
        row, column = np.nonzero(marked)
        axes.plot(field["x"][column], field["y"][row], "o", color=colour, ms=size, mew=0)
    return figure


def _arrows(axes: Axes, field: xr.Dataset) -> None:
    every = -(-max(field["u"].shape) // ARROWS)
    few = field.isel(x=slice(every // 2, None, every), y=slice(every // 2, None, every))
    speed = np.hypot(few["u"].values, few["v"].values)
    if not np.any(speed > 0):
        return
    fast = float(np.quantile(speed[speed > 0], 0.9))
    arrows = axes.quiver(
        *(few[name].values for name in "xyuv"),
        color=ARROW_COLOUR,
        angles="xy",
        pivot="middle",
        scale_units="xy",
        scale=fast / (0.9 * every * field.attrs["window"] / 2),  # Just short of the next arrow.
        width=0.0022,
    )
    key = float(f"{fast:.1g}")
    text = plain(f"{key:g} {field['u'].attrs['units']}")
    axes.quiverkey(arrows, 0.95, 1.025, key, text, labelpos="W", color="black")
    axes.set_title("Velocity", fontsize=10.5, pad=12)


def _draw(axes: Axes, values: xr.DataArray, title: str) -> None:
    """Centre the scale if the sign changes: a channel's u would else be of one colour."""
    low, high = colour_limits(values)
    draw_field(axes, values, title, signed=low < 0 < high)


def _flow(field: xr.Dataset, prefix: str) -> Figure:
    figure, axes = panels(2, 2, field.sizes["y"] / field.sizes["x"])
    figure.set_size_inches(figure.get_size_inches() * (1.5, 1.35))  # As wide as a row of three.
    u, v = field["u"], field["v"]
    field = field.assign(speed=((u**2 + v**2) ** 0.5).assign_attrs(u.attrs))
    for panel, name in zip(axes.flat, ("speed", "vorticity", "u", "v"), strict=True):
        _draw(panel, field[name], prefix + name if prefix or len(name) == 1 else name.title())
    if min(u.shape) > 1 and field["speed"].max() > 0:
        x, y = field["x"].values, field["y"].values
        style = {"color": "white", "linewidth": 0.5, "arrowsize": 0.6, "density": 0.7}
        axes[0, 0].streamplot(x, y, u.values, v.values, **style)
    return figure


def _row(field: xr.Dataset, titles: dict[str, str]) -> Figure:
    figure, [axes] = panels(1, len(titles), field.sizes["y"] / field.sizes["x"])
    for panel, (name, title) in zip(axes, titles.items(), strict=True):
        _draw(panel, field[name], title)
    return figure


def _quality(first: xr.Dataset, mean: xr.Dataset | None) -> Figure:
    aspect = first.sizes["y"] / first.sizes["x"]
    figure, [[flags, uncertainty, *others]] = panels(1, 2 if mean is None else 3, aspect)
    which = "" if mean is None else ", first field"
    colours = ["0.95", COLOURS[-1], *COLOURS[:3]]
    flags.pcolormesh(
        first["x"], first["y"], first["flag"], cmap=ListedColormap(colours), vmin=0, vmax=len(Flag)
    )
    flags.set(aspect="equal", xlabel=label("x", first["x"]), ylabel=label("y", first["y"]))
    flags.set_title("Flags" + which, fontsize=10.5)
    flags.locator_params(nbins=5)
    key = [Patch(color=colours[flag], label=name) for flag, name in FLAG_NAMES.items() if flag]
    figure.legend(handles=key, loc="outside lower left", ncols=4, frameon=False, fontsize=8.5)
    draw_field(uncertainty, first["uncertainty"], "Uncertainty" + which)
    if mean is not None:
        missing = (100 * (1 - mean["valid"])).assign_attrs(units="%")
        draw_field(others[0], missing, "Fields without a vector", limits=(0, 100), cmap="magma_r")
    return figure


def _histograms(velocity: xr.Dataset) -> Figure:
    figure, [[whole, fraction]] = panels(1, 2)
    sample = sampled_shifts(velocity)
    shifts = np.array([sample[name].values[sample["u"].notnull().values] for name in "uv"])
    edges = np.histogram_bin_edges(shifts, int(np.clip(shifts.size**0.5, 10, 80))).tolist()
    for axis, shift, colour in zip("xy", shifts, COLOURS, strict=False):
        whole.hist(shift, edges, histtype="step", color=colour, label=f"along {axis}")
        moved = shift[np.abs(shift) > 1]  # Fluid at rest would crowd at 0 and 1 by right.
        if moved.size > FEWEST_FRACTIONS * shift.size:
            bins = 20 if moved.size > 1000 else 10
            fraction.hist(moved % 1, bins, range=(0, 1), histtype="step", color=colour)
    whole.set(xlabel="Displacement [px]", ylabel="Vectors")
    fraction.set(xlabel="Sub-pixel fraction [px]", ylabel="Vectors", xlim=(0, 1))
    figure.legend(loc="outside upper left", ncols=2, frameon=False, fontsize=8.5)
    return figure

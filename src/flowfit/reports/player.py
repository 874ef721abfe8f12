"""Maps that the reader steps through in time, over curves that show where to look.

A map's times are one strip of palette PNG that a script slides past a frame, and a curve is SVG.
So the page needs no network, and its size does not grow with the record.
"""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np
import xarray as xr
from jinja2 import Environment, StrictUndefined
from matplotlib import colormaps
from matplotlib.colors import to_hex, to_rgb
from matplotlib.ticker import MaxNLocator
from PIL import Image

from flowfit.reports.page import Picture, Widget
from flowfit.reports.style import MISSING, colour_limits

MOST_TIMES = 150
"""The maps hold at most this many times: one from each equal stretch of a longer record."""
MOST_CELLS = 100
"""A map is thinned to at most this many cells along its longer side."""
SHADES = 63
"""A map has this many colours. More would mostly store its noise."""
COLUMNS = 1000
"""A curve is drawn by its lowest and highest value in each of this many stretches."""


@dataclass(frozen=True)
class Map:
    """`values` on (t, y, x), with `units`. A `signed` one gets a scale centred on zero."""

    title: str
    values: xr.DataArray
    signed: bool = False


def player(
    maps: Sequence[Map],
    curves: Mapping[str, xr.DataArray] | None = None,
    caption: str = "",
    prefer: np.ndarray | None = None,
) -> Widget:
    """Return the `maps` with a slider, over `curves` on t. There must be two times or more.

    Of a long record the maps hold the `shown_times`, and need no others if there are curves.
    """
    curves = curves or {}
    t = next(iter(curves.values()), maps[0].values)["t"]
    shown = t[shown_times(t.size, prefer)]
    ends = float(t[0]), float(t[-1])
    if shown.size < t.size:
        caption += f" The maps hold {shown.size} of the {t.size:,} times."
    template, script = (
        (files("flowfit.reports") / f"player.{kind}").read_text("utf-8") for kind in ("html", "js")
    )
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    markup = environment.from_string(template).render(
        maps=[_strip(one, shown) for one in maps],
        curves=[_curve(title, values, shown, ends) for title, values in curves.items()],
        times=[f"t = {time:.6g} {_unit(t)}".strip() for time in shown.values],
        places=_percent(shown.values, *ends).tolist(),
        time_axis=_axis(*ends, 8),
        time_unit=_unit(t),
    )
    return Widget(markup, script, caption.strip())


def shown_times(count: int, prefer: np.ndarray | None = None) -> list[int]:
    """Return the first and last time, and of each stretch between, where `prefer` is highest."""
    if count <= MOST_TIMES:
        return list(range(count))
    score = np.zeros(count) if prefer is None else np.nan_to_num(prefer)
    stretches = np.array_split(np.arange(1, count - 1), MOST_TIMES - 2)
    return [0, *(int(part[score[part].argmax()]) for part in stretches), count - 1]


def _strip(one: Map, shown: xr.DataArray) -> dict[str, Any]:
    """Return a map's times, one below the other, and its scales."""
    axes = {axis: one.values[axis] for axis in "yx"}
    cells = {axis: _even_cells(axes[axis].values) for axis in axes}
    # One time after the other, since a lazy record's full fields may not fit in memory together.
    fields = (one.values.sel(t=time).transpose("y", "x").values for time in shown.values)
    values = np.array([field[np.ix_(cells["y"][::-1], cells["x"])] for field in fields], float)
    low, high = colour_limits(values, one.signed)
    shades = np.rint(np.clip((values - low) / (high - low or 1), 0, 1) * (SHADES - 1))
    pixels = np.nan_to_num(shades, nan=SHADES).astype(np.uint8)
    colours = colormaps["RdBu_r" if one.signed else "viridis"](np.linspace(0, 1, SHADES))[:, :3]
    image, content = Image.fromarray(np.vstack(list(pixels))), io.BytesIO()
    image.putpalette(np.rint(255 * np.vstack([colours, to_rgb(MISSING)])).astype("u1").tobytes())
    image.save(content, "png")
    edges = {axis: _edges(axes[axis].values) for axis in axes}
    return {
        "title": one.title,
        "unit": _unit(one.values),
        "uri": Picture(content.getvalue()).uri,
        "aspect": float(np.ptp(edges["x"]) / np.ptp(edges["y"])),
        "colours": ", ".join(map(to_hex, colours[::2])),
        "scale": _axis(low, high, 5),
        "x": _axis(*edges["x"], 6),
        "y": _axis(*edges["y"], 4),
        "length_unit": _unit(axes["x"]),
    }


def _even_cells(places: np.ndarray) -> np.ndarray:
    """Return the indices of the cells nearest to evenly spaced places, in ascending order."""
    even = np.linspace(places.min(), places.max(), min(places.size, MOST_CELLS))
    return np.asarray(np.abs(even[:, None] - places).argmin(axis=1))


def _edges(places: np.ndarray) -> tuple[float, float]:
    half = np.ptp(places) / (min(places.size, MOST_CELLS) - 1) / 2 if places.size > 1 else 0.5
    return float(places.min() - half), float(places.max() + half)


def _curve(
    title: str, curve: xr.DataArray, shown: xr.DataArray, ends: tuple[float, float]
) -> dict[str, Any]:
    """Return a curve's path, which keeps every spike and gap, and its values at `shown`."""
    values = curve.values.astype(float)
    finite = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    margin = 0.08 * np.ptp(finite) or 0.01 * abs(finite[0]) or 1
    low, high = finite.min() - margin, finite.max() + margin
    across, down = _percent(curve["t"].values, *ends), _percent(values, high, low)
    path, pen = [], "M"
    for part in np.array_split(np.arange(values.size), min(values.size, COLUMNS)):
        known = part[np.isfinite(values[part])]
        for k in sorted({*known[values[known].argsort()[[0, -1]]]}) if known.size else ():
            path.append(f"{pen}{across[k]:g} {down[k]:g}{'h0' * (pen == 'M')}")  # h0 draws a dot.
            pen = "L"
        pen = pen if known.size == part.size else "M"
    readings = [
        f"{value:.5g} {_unit(curve)}" if np.isfinite(value) else "none"
        for value in curve.sel(t=shown).values
    ]
    return {
        "title": title,
        "unit": _unit(curve),
        "path": "".join(path),
        "axis": _axis(low, high, 4),
        "readings": readings,
    }


def _axis(low: float, high: float, most: int) -> list[tuple[float, str]]:
    """Return round values between these ends, each with its place in per cent."""
    if not low < high:
        return [(0, f"{low:g}")]
    ticks = np.array(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high))
    ticks = ticks[(low <= ticks) & (ticks <= high)]
    ticks[np.abs(ticks) < 1e-9 * (high - low)] = 0
    return list(zip(_percent(ticks, low, high), (f"{tick:.8g}" for tick in ticks), strict=True))


def _percent(values: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.round(100 * (values - low) / (high - low), 2)


def _unit(values: xr.DataArray) -> str:
    return str(values.attrs.get("units", ""))

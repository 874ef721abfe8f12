"""Pictures of one test case: its conditions, the truth, the prediction and their difference."""

from io import BytesIO
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from PIL import Image

from flowfit.reports.style import colour_limits, draw_field, label, panels

MOST_FIELDS = 6
"""A picture shows at most this many fields, to stay readable. The tables hold every field."""

MAP_INCHES = 2.9
"""The width of a map, and the most that it is tall."""

BAR_INCHES, TITLE_INCHES, AXIS_INCHES = 0.9, 0.45, 0.6
"""The room that a colour bar, a map's title and the outer axes take."""

FRAME_MILLISECONDS = 250
MOVIE_DPI = 75


def map_panels(
    rows: int, columns: int, bars: int, grid: xr.Dataset | xr.DataArray
) -> tuple[Figure, Any]:
    """Return a figure that maps of `grid` fill, with `bars` colour bars in each row."""
    aspect = np.clip(np.ptp(grid["y"].values) / np.ptp(grid["x"].values), 0.25, 2)
    width = MAP_INCHES / max(1, aspect) ** 0.5
    figure, axes = panels(rows, columns)
    figure.set_size_inches(
        columns * width + bars * BAR_INCHES + AXIS_INCHES,
        rows * (width * aspect + TITLE_INCHES) + AXIS_INCHES,
    )
    return figure, axes


def draw_map(
    panel: Axes, field: xr.DataArray, title: str, bar: bool = True, **scale: Any
) -> QuadMesh:
    """Draw one of `map_panels`. Only the outer ones label their axes."""
    mesh = draw_field(panel, field, title, **scale)
    assert mesh.colorbar is not None
    # In full, since an offset such as 101,325 Pa above the bar would push the maps apart.
    mesh.colorbar.formatter = FuncFormatter(lambda value, _: f"{round(value, 15):.8g}")
    mesh.colorbar.locator = MaxNLocator(5, steps=[1, 2, 5, 10])
    if not bar:
        mesh.colorbar.remove()
    panel.locator_params(nbins=4)
    panel.label_outer()
    return mesh


def _is_signed(values: np.ndarray) -> bool:
    """Say whether a field lies on both sides of zero by more than an undershoot."""
    low, high = np.nanmin(values), np.nanmax(values)
    return bool(min(-low, high) > 0.05 * (high - low))


def _views(case: xr.Dataset, index: int) -> dict[str, xr.DataArray]:
    """Return the truth, the prediction and the error of one field, on (t, y, x)."""
    field = case.isel(field=index)
    views = {"true": field["truth"], "predicted": field["prediction"]}
    views["error"] = field["prediction"] - field["truth"]
    return {
        kind: view.assign_attrs(units=str(field["units"].item())) for kind, view in views.items()
    }


def _draw_views(
    axes: np.ndarray, views: dict[str, xr.DataArray], name: str, in_a_row: bool
) -> list[QuadMesh]:
    """Draw the first frame of each view, on colour scales that suit all of its frames."""
    inside = {kind: view.values[:, 1:-1, 1:-1] for kind, view in views.items()}
    meshes = []
    for panel, (kind, view) in zip(axes, views.items(), strict=True):
        scale = inside["error" if kind == "error" else "true"]
        signed = kind == "error" or _is_signed(scale)
        limits = colour_limits(scale, signed)
        title, bar = f"{name}, {kind}", not (in_a_row and kind == "true")
        meshes.append(draw_map(panel, view.isel(t=0), title, bar, signed=signed, limits=limits))
    return meshes


def shown_frame(case: xr.Dataset, kind: str) -> int:
    """Return the worst frame of a case of the `kind` worst, and the middle one of any other."""
    if kind != "worst":
        return case.sizes["t"] // 2
    squares = ((case["prediction"] - case["truth"]) ** 2).mean(("y", "x"))
    share = squares / case["truth"].var(("t", "y", "x")).where(lambda variance: variance > 0)
    return int(share.sum("field").values.argmax())


def case_figure(case: xr.Dataset, frame: int) -> Figure:
    """Return a row for each field of one frame, led by its input channel if it has one."""
    names = list(map(str, case["field"].values[:MOST_FIELDS]))
    with_inputs = bool(set(names) & set(case["channel"].values))
    figure, axes = map_panels(len(names), 3 + with_inputs, 2 + with_inputs, case)
    for index, (name, row) in enumerate(zip(names, axes, strict=True)):
        views = _views(case.isel(t=[frame]), index)
        _draw_views(row[-3:], views, name, in_a_row=True)
        if name in case["channel"].values:
            given = case["inputs"].sel(channel=name)
            given = given.assign_attrs(units=str(given["channel_units"].item()))
            draw_map(row[0], given, f"{name}, conditions", signed=_is_signed(views["true"].values))
        elif with_inputs:
            row[0].set_axis_off()
            row[1].tick_params(labelleft=True)
            row[1].set_ylabel(label("y", case["y"]))
    return figure


def case_movie(case: xr.Dataset) -> bytes:
    """Return a GIF of the case over time. Only the fields are drawn again for each frame."""
    names = list(map(str, case["field"].values[:MOST_FIELDS]))
    figure, axes = map_panels(3, len(names), len(names), case)
    figure.set_dpi(MOVIE_DPI)
    drawn: list[tuple[QuadMesh, xr.DataArray]] = []
    for index, name in enumerate(names):
        views = _views(case, index)
        drawn += zip(
            _draw_views(axes[:, index], views, name, in_a_row=False), views.values(), strict=True
        )
    title = figure.suptitle(" ", fontsize=15)
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    background, pictures = canvas.copy_from_bbox(figure.bbox), []
    for frame, time in enumerate(case["t"].values):
        canvas.restore_region(background)
        title.set_text(f"t = {time:.3g} s")
        figure.draw_artist(title)
        for mesh, view in drawn:
            mesh.set_array(view.values[frame])
            figure.draw_artist(mesh)
        pictures.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    # One palette for all frames, so that nothing flickers. It must cover the early ones too.
    several = np.vstack([np.asarray(one) for one in pictures[:: max(1, len(pictures) // 4)]])
    palette = Image.fromarray(several[::2, ::2]).quantize(method=Image.Quantize.MAXCOVERAGE)
    first, *rest = (one.quantize(palette=palette, dither=Image.Dither.NONE) for one in pictures)
    content = BytesIO()
    first.save(
        content, "GIF", save_all=True, append_images=rest, duration=FRAME_MILLISECONDS, loop=0
    )
    return content.getvalue()

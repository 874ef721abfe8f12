"""Pictures of one test case: its conditions, the truth, the prediction and their difference."""

from io import BytesIO

import numpy as np
import xarray as xr
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from PIL import Image

from flowfit.reports.style import colour_limits, draw_field, panels

MOST_FIELDS = 6
"""More rows would make a picture too tall to read. The tables hold every field."""

MAP_SHARE = 0.87
"""Of a panel's width that its colour bar leaves."""

FRAME_MILLISECONDS = 250
MOVIE_DPI = 75


def _aspect(case: xr.Dataset) -> float:
    return MAP_SHARE * float(np.ptp(case["y"].values) / np.ptp(case["x"].values))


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


def _draw_views(axes: np.ndarray, views: dict[str, xr.DataArray], name: str) -> list[QuadMesh]:
    """Draw the first frame of each view, on colour scales that suit all of its frames."""
    inside = {kind: view.values[:, 1:-1, 1:-1] for kind, view in views.items()}
    meshes = []
    for panel, (kind, view) in zip(axes, views.items(), strict=True):
        scale = inside["error" if kind == "error" else "true"]
        signed = kind == "error" or _is_signed(scale)
        limits = colour_limits(scale, signed)
        meshes.append(draw_field(panel, view.isel(t=0), f"{name}, {kind}", signed, limits))
    return meshes


def case_figure(case: xr.Dataset, frame: int = -1) -> Figure:
    """Return a row for each field of one frame, led by its input channel if it has one."""
    names = list(map(str, case["field"].values[:MOST_FIELDS]))
    with_inputs = bool(set(names) & set(case["channel"].values))
    figure, axes = panels(len(names), 3 + with_inputs, _aspect(case))
    for index, (name, row) in enumerate(zip(names, axes, strict=True)):
        views = _views(case.isel(t=[frame]), index)
        _draw_views(row[-3:], views, name)
        if name in case["channel"].values:
            given = case["inputs"].sel(channel=name).assign_attrs(views["true"].attrs)
            signed = _is_signed(views["true"].values)
            draw_field(row[0], given, f"{name}, conditions", signed)
        elif with_inputs:
            row[0].set_axis_off()
    return figure


def case_movie(case: xr.Dataset) -> bytes:
    """Return a GIF of the case over time. Only the fields are drawn again for each frame."""
    names = list(map(str, case["field"].values[:MOST_FIELDS]))
    figure, axes = panels(3, len(names), _aspect(case))
    figure.set_dpi(MOVIE_DPI)
    drawn: list[tuple[QuadMesh, xr.DataArray]] = []
    for index, name in enumerate(names):
        views = _views(case, index)
        drawn += zip(_draw_views(axes[:, index], views, name), views.values(), strict=True)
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
    palette = pictures[len(pictures) // 2].quantize()
    first, *rest = (one.quantize(palette=palette, dither=Image.Dither.NONE) for one in pictures)
    content = BytesIO()
    first.save(
        content, "GIF", save_all=True, append_images=rest, duration=FRAME_MILLISECONDS, loop=0
    )
    return content.getvalue()

"""Single test cases, with the truth beside the prediction, for a reader to look at."""

from collections.abc import Callable

import numpy as np
import xarray as xr
from scipy.spatial import KDTree

from flowfit.fields.cases import Values
from flowfit.fields.geometry.mesh import Mesh
from flowfit.surrogates.cells.cases import CellCases
from flowfit.surrogates.evaluation.summary import case_errors
from flowfit.surrogates.models import Contest
from flowfit.surrogates.surrogate import Surrogate

SHOWN_FRAMES = 20
WORST_LISTED = 5

PIXELS = 30_000
"""A picture of cells has about this many pixels, each of which shows its nearest cell."""


def compare_case(
    contest: Contest,
    surrogate: Surrogate,
    errors: xr.Dataset,
    position: int,
    frames: int = SHOWN_FRAMES,
) -> xr.Dataset:
    """Return the `inputs`, `truth` and `prediction` of a tested case, at some of its times."""
    cases, encoding, layout = contest.tested, surrogate.encoding, surrogate.layout
    case, way = cases.truth(position, everywhere=True)
    wanted = encoding.clock.times_at(np.linspace(0, 1, frames))
    shown = np.unique(np.abs(case.times - wanted[:, None]).argmin(axis=1))
    asked = case.repeated_conditions[shown], case.times[shown]
    predicted = surrogate.finish(contest.unseen(cases, position)(*asked, True), *asked, way)[0]
    x, y = layout.x, layout.y
    channels, inputs = layout.inputs, encoding.lay_out(case.conditions[None])
    truth = case.fields[shown]
    if isinstance(cases, CellCases):
        x, y, draw = _picture_of(cases.points_and_carried(position)[0])
        channels, inputs, truth, predicted = (), np.zeros(0), draw(truth), draw(predicted)
    length, maps = {"units": layout.length_unit}, ("t", "field", "y", "x")
    # An input is in its parameter's unit, which need not be its field's.
    units = dict(zip(layout.fields, layout.units, strict=True))
    units |= {parameter.channel: parameter.unit for parameter in layout.parameters}
    return xr.Dataset(
        {
            "inputs": (("channel", "y", "x"), inputs.reshape(len(channels), len(y), len(x))),
            "truth": (maps, truth.reshape(*truth.shape[:2], len(y), len(x))),
            "prediction": (maps, predicted.reshape(*truth.shape[:2], len(y), len(x))),
            "error": case_errors(errors).isel(case=position),
        },
        {
            "t": asked[1],
            "field": list(layout.fields),
            "units": ("field", list(layout.units)),
            "channel": np.array(channels, str),
            "channel_units": ("channel", np.array([units.get(name, "") for name in channels], str)),
            "x": ("x", x, length),
            "y": ("y", y, length),
        },
        {
            "name": case.name or f"test case {position + 1}",
            "conditions": case.conditions.tolist() if layout.parameters else [],
        },
    )


def _picture_of(points: Values) -> tuple[Values, Values, Callable[[Values], Values]]:
    """Return the pixels' x and y, and the way from cells to pixels. In 3D they cut the middle z."""
    size, rows = np.ptp(points[:, :2], axis=0), np.arange(len(points))
    if points.shape[1] == 3:
        middle = np.abs(points[:, 2] - np.quantile(points[:, 2], 0.5, method="lower"))
        rows = np.flatnonzero(middle <= np.quantile(middle, len(points) ** (-1 / 3)))
    flat = points[rows, :2]
    counts = np.clip(size * (PIXELS / size.prod()) ** 0.5, 40, 500).astype(int)
    x, y = map(np.linspace, flat.min(axis=0), flat.max(axis=0), counts, strict=True)
    pixels = np.stack(np.meshgrid(x, y), axis=-1)
    nearest = rows[KDTree(flat).query(pixels.reshape(-1, 2))[1]]
    solid = 0 * Mesh(flat, "the picture").weights(pixels).weights[:, 0]
    return x, y, lambda values: values[..., nearest] + solid


def ranked_cases(errors: xr.Dataset) -> list[int]:
    """Return the tested cases' positions, from the best to the worst by the RMS of their fields."""
    return np.argsort((case_errors(errors) ** 2).mean("field").values).tolist()


def pick_examples(
    contest: Contest, surrogate: Surrogate, errors: xr.Dataset
) -> dict[str, list[xr.Dataset]]:
    """Return the `typical` test case, which is the median one, and the `worst` few."""
    ranked = ranked_cases(errors)
    typical, worst, *others = ranked[len(ranked) // 2], *ranked[::-1][:WORST_LISTED]
    pictured = [compare_case(contest, surrogate, errors, one) for one in (typical, worst)]
    listed = [compare_case(contest, surrogate, errors, one, 1)[["error"]] for one in others]
    return {"typical": pictured[:1], "worst": [pictured[1], *listed]}

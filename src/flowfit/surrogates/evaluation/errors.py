"""Errors on unseen cases: at an export's own points, walls included, or inside a grid."""

import numpy as np
import xarray as xr

from flowfit.fields.cases import Case, Cases, Layout, Values
from flowfit.runtime.context import IN_PROCESS, Runtime
from flowfit.surrogates.basis.fitting import FittedBasis
from flowfit.surrogates.cases.frames import squared_gap_error
from flowfit.surrogates.models import Contest
from flowfit.surrogates.surrogate import Surrogate

PREDICTORS = ("surrogate", "generator", "interpolation", "mean field")

EARLY_SHARE = 1 / 12
"""This first share of a video is reported apart, because the rest is often nearly steady."""


def measure_errors(
    contest: Contest,
    surrogate: Surrogate,
    runtime: Runtime = IN_PROCESS,
    cases: Cases | None = None,
) -> xr.Dataset:
    """Return statistics of each tested sample, or of other `cases`, from which all figures follow.

    They are in physical units, and NaN for a model that was not tested on that sample.
    """
    cases, basis, rows = cases or contest.tested, contest.fits["interpolation"], []
    assert isinstance(basis, FittedBasis)
    layout, clock, mean = cases.layout, surrogate.encoding.clock, basis.model.mean_field()
    for position in range(len(cases)):
        row = _measure_case(contest, surrogate, cases, position, mean)
        rows.append(row | {"case": np.full(len(row["t"]), position)})
        runtime.progress("Testing on unseen cases", position + 1, len(cases))
    dimensions = ("sample", "field", "predictor")
    columns = {key: np.concatenate([row[key] for row in rows]) for key in rows[0]}
    early = np.nan if layout.steady else clock.start + EARLY_SHARE * (clock.end - clock.start)
    left_out = cases.key == basis.key and int(cases.indices[0]) in basis.left_out
    share = contest.shares.final.get("interpolation", 0) * left_out
    factors: Values = np.ones((2, len(layout.fields)))
    if left_out:
        squares = [
            row["squared"][..., PREDICTORS.index("interpolation")].mean(axis=0) for row in rows
        ]
        factors = basis.question_factors(cases, np.array(squares)) ** share
    variables = {key: (dimensions[: values.ndim], values) for key, values in columns.items()}
    return xr.Dataset(
        variables
        | {"question_factor": ("field", factors[0]), "corner_factor": ("field", factors[1])},
        {"field": list(layout.fields), "predictor": list(PREDICTORS)},
        {"early": early, "left_out": int(left_out)},
    )


def _measure_case(
    contest: Contest, surrogate: Surrogate, cases: Cases, position: int, mean: Values
) -> dict[str, np.ndarray]:
    (case, way), blend = cases.truth(position), contest.unseen(cases, position)
    asked = case.repeated_conditions, case.times
    answers = {name: model(*asked, name in blend.shares) for name, model in blend.models.items()}
    fields, sigma = surrogate.finish(mixed := blend.mix(answers), *asked, way)
    parts = [answers[name].fields if name in answers else None for name in PREDICTORS[1:3]]
    others = [way(one) if way and one is not None else one for one in (*parts, mean[None])]
    untested = surrogate.gaps.untested(*asked, worst=True) if surrogate.gaps else None
    row = _statistics(case, [fields, *others], sigma)
    row["untested"] = 0 * row["mean"] if untested is None else np.nanmean(untested, axis=2)
    both = np.full((2, len(case.times)), np.nan)
    if surrogate.has_grid:
        gridded = surrogate.to_grid(mixed.fields) if surrogate.to_grid else mixed.fields
        truth = np.asarray(cases.read(position).fields, float)
        both[:] = [
            squared_divergence(f.reshape(truth.shape), cases.layout) for f in (truth, gridded)
        ]
    return row | {"t": case.times, "divergence_truth": both[0], "divergence_prediction": both[1]}


def _statistics(case: Case, predictions: list[Values | None], sigma: Values) -> dict[str, Values]:
    by_field = []
    for field, truth in enumerate(case.fields.swapaxes(0, 1)):
        answered = next(one for one in predictions if one is not None)[:, field]
        scored = np.isfinite(truth + answered).all(axis=0)
        points = slice(None) if scored.all() else scored
        true, missing = truth[:, points], np.full((len(truth), 1), np.nan)
        errors = [missing if p is None else np.abs(p[:, field, points] - true) for p in predictions]
        by_field.append(
            {
                "absolute": np.column_stack([error.mean(axis=1) for error in errors]),
                "squared": np.column_stack([np.vecdot(e, e) / e.shape[1] for e in errors]),
                "covered": (errors[0] <= sigma[:, field, points]).mean(axis=1),
                "sigma": np.sqrt(np.square(sigma[:, field, points], dtype=float).mean(axis=1)),
                "gap": np.full(len(true), squared_gap_error(case.times, true)),
                "mean": true[:, 0] + (true - true[:, :1]).mean(axis=1),
                "variance": (true - true[:, :1]).var(axis=1),
                "low": true.min(axis=1),
                "high": true.max(axis=1),
            }
        )
    return {key: np.stack([one[key] for one in by_field], axis=1) for key in by_field[0]}


def squared_divergence(frames: Values, layout: Layout) -> Values:
    """Return each frame's mean of (∂u/∂x + ∂v/∂y)², by central differences; NaN with no u and v."""
    if not {"u", "v"} <= set(layout.fields):
        return np.full(len(frames), np.nan)
    u, v = (
        np.where(layout.defined[index], frames[:, index], np.nan)
        for index in map(layout.fields.index, "uv")
    )
    along_x = (u[:, 1:-1, 2:] - u[:, 1:-1, :-2]) / (layout.x[2:] - layout.x[:-2])
    along_y = (v[:, 2:, 1:-1] - v[:, :-2, 1:-1]) / (layout.y[2:] - layout.y[:-2])[:, None]
    divergence = along_x + along_y
    return np.square(divergence).mean(axis=(1, 2), where=np.isfinite(divergence))

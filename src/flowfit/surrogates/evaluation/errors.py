"""Errors on unseen cases, at the interior nodes.

    relative L2 = ‖prediction - truth‖ / ‖truth - mean‖

over all test samples, with one mean for each field: a constant scores 1, in any unit or offset.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from flowfit.fields.cases import Case, Cases, Layout, Values
from flowfit.runtime.context import IN_PROCESS, Runtime
from flowfit.surrogates.cases.frames import squared_gap_error
from flowfit.surrogates.models import Blend, Fitted, Shares

PREDICTORS = ("surrogate", "generator", "interpolation", "mean field")

EARLY_SHARE = 1 / 12
"""This first share of a video is reported apart, because the rest is often nearly steady."""


@dataclass(frozen=True)
class Contest:
    """The tested cases, the models that compete on them, and each model's share of the answer."""

    cases: Cases
    fits: dict[str, Fitted]
    shares: Shares

    def answers(self, position: int, case: Case) -> list[Values]:
        """Return the answer of each of `PREDICTORS`, made without the case at `position`."""
        generator, interpolation = (fit.unseen(position) for fit in self.fits.values())
        shares = self.shares.by_fold[self.fits["generator"].fold_of[position]]
        asked, encoding = (case.repeated_conditions, case.times), generator.encoding
        parts = generator(*asked), interpolation(*asked)
        mean = encoding.decode(asked[0], np.zeros((len(case.times), case.fields[0].size)))
        return [Blend(generator, interpolation, shares).mix(*parts), *parts, mean]


def measure_errors(contest: Contest, runtime: Runtime = IN_PROCESS) -> xr.Dataset:
    """Return statistics of each test sample, in physical units, from which all figures follow."""
    layout, generator = contest.cases.layout, contest.fits["generator"]
    rows: list[dict[str, np.ndarray]] = []
    for position in generator.fold_of:
        case = contest.cases.read(position)
        row = _statistics(case, contest.answers(position, case), layout)
        labels = {"position": position, "case": len(rows)}
        rows.append(row | {key: np.full(len(case.times), n) for key, n in labels.items()})
        runtime.progress("Testing on unseen cases", len(rows), len(generator.fold_of))
    dimensions = ("sample", "field", "predictor")
    columns = {key: np.concatenate([row[key] for row in rows]) for key in rows[0]}
    clock = generator.model.encoding.clock
    early = np.nan if layout.steady else clock.start + EARLY_SHARE * (clock.end - clock.start)
    return xr.Dataset(
        {key: (dimensions[: values.ndim], values) for key, values in columns.items()},
        {"field": list(layout.fields), "predictor": list(PREDICTORS)},
        {"early": early, "folds": len(generator.refits)},
    )


def _statistics(case: Case, predictions: list[Values], layout: Layout) -> dict[str, np.ndarray]:
    truth = np.asarray(case.fields, float)
    by_field = []
    for field, interior in enumerate(layout.interior):
        true = truth[:, field, interior]
        errors = np.stack([one[:, field, interior] - true for one in predictions], axis=1)
        by_field.append(
            {
                "absolute": np.abs(errors).mean(axis=-1),
                "squared": np.square(errors).mean(axis=-1),
                "gap": np.full(len(true), squared_gap_error(case.times, true)),
                "mean": true.mean(axis=-1),
                "variance": true.var(axis=-1),
                "low": true.min(axis=-1),
                "high": true.max(axis=-1),
            }
        )
    row = {key: np.stack([one[key] for one in by_field], axis=1) for key in by_field[0]}
    return row | {
        "t": np.asarray(case.times, float),
        "divergence_truth": squared_divergence(truth, layout),
        "divergence_prediction": squared_divergence(predictions[0], layout),
    }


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


def spread(errors: xr.Dataset) -> xr.DataArray:
    """Return each field's RMS about its one mean."""
    return (errors["variance"].mean("sample") + errors["mean"].var("sample")) ** 0.5


def relative_l2(errors: xr.Dataset) -> xr.DataArray:
    """Return it on (field, predictor). A constant field that is reproduced has none."""
    error = errors["squared"].mean("sample") ** 0.5
    return (error / spread(errors)).where(error > 0, 0)


def case_errors(errors: xr.Dataset, own_scale: bool = False) -> xr.DataArray:
    """Return the surrogate's RMS error on (case, field), over all cases' spread or its own."""
    counts = np.bincount(errors["case"])

    def by_case(values: np.ndarray) -> Values:
        return np.add.reduceat(values, np.cumsum(counts) - counts) / counts[:, None]

    scale = spread(errors).values
    if own_scale:
        means = errors["mean"].values
        drift = means - by_case(means).repeat(counts, axis=0)
        scale = np.sqrt(by_case(errors["variance"].values + drift**2))
    rms = np.sqrt(by_case(errors["squared"].sel(predictor="surrogate").values))
    relative = np.divide(rms, scale, out=np.zeros_like(rms), where=scale > 0)
    return xr.DataArray(relative, {"field": errors["field"]}, ("case", "field"))


def summarise(errors: xr.Dataset) -> dict[str, Any]:
    """Return the figures of fluidgan.json."""

    def by_field(values: xr.DataArray, predictor: str = "surrogate") -> dict[str, float]:
        values = values.sel(predictor=predictor) if "predictor" in values.dims else values
        return dict(zip(map(str, errors["field"].values), values.values.tolist(), strict=True))

    mae, relative = errors["absolute"].mean("sample"), relative_l2(errors)
    extent = errors["high"].max("sample") - errors["low"].min("sample")
    summary: dict[str, Any] = {
        "relative_l2": by_field(relative),
        "mae": by_field(mae),
        "accuracy": by_field(1 - mae / extent),
        "worst_case": by_field(case_errors(errors).max("case")),
        "worst_case_on_its_own_scale": by_field(case_errors(errors, own_scale=True).max("case")),
        "continuity": {
            name: float(np.sqrt(errors[f"divergence_{name}"].values.mean()))
            for name in ("prediction", "truth")
        },
        "baselines": {name.replace(" ", "_"): by_field(relative, name) for name in PREDICTORS[1:]},
        "test_cases": int(errors["case"].max()) + 1,
        "cross_validated": bool(errors.attrs["folds"]),
    }
    if errors["gap"].notnull().any():
        between = errors.assign(squared=errors["squared"] + errors["gap"].fillna(0))
        summary["between_frames"] = by_field(relative_l2(between))
    early = errors.isel(sample=errors["t"].values <= errors.attrs["early"] * (1 + 1e-9))
    if early.sizes["sample"]:
        summary["early"] = {
            "until": float(errors.attrs["early"]),
            "relative_l2": by_field(relative_l2(early)),
        }
    return summary

"""The figures of fluidgan.json.

    relative L2 = ‖prediction - truth‖ / ‖truth - mean‖

over all test samples, with one mean for each field: a constant scores 1, in any unit or offset.
"""

from typing import Any

import numpy as np
import xarray as xr

from flowfit.fields.cases import Values
from flowfit.surrogates.cases.splits import Split, is_stepped
from flowfit.surrogates.cells.cases import CellCases
from flowfit.surrogates.evaluation.errors import PREDICTORS
from flowfit.surrogates.surrogate import Surrogate


def spread(errors: xr.Dataset) -> xr.DataArray:
    """Return each field's RMS about its one mean."""
    return (errors["variance"].mean("sample") + errors["mean"].var("sample")) ** 0.5


def relative_l2(errors: xr.Dataset) -> xr.DataArray:
    """Return it on (field, predictor). A constant field that is reproduced has none."""
    error = errors["squared"].mean("sample") ** 0.5
    return (error / spread(errors)).where(error != 0, 0)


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


def _by_field(values: xr.DataArray, predictor: str = "surrogate") -> dict[str, float]:
    values = values.sel(predictor=predictor) if "predictor" in values.dims else values
    return dict(zip(map(str, values["field"].values), values.values.tolist(), strict=True))


def summarise(errors: xr.Dataset, surrogate: Surrogate) -> dict[str, Any]:
    """Return them. `relative_l2` is what a question can expect, and `held_out` what was met."""
    mae, relative = errors["absolute"].mean("sample"), relative_l2(errors)
    extent = errors["high"].max("sample") - errors["low"].min("sample")
    expected = errors["squared"] * errors["question_factor"] ** 2 + errors["untested"]
    # The models are compared on the cases that the generator was tested on.
    both = errors["squared"].sel(predictor="generator").notnull().any("field").values
    compared = relative_l2(errors.isel(sample=both)) if both.any() else relative
    summary: dict[str, Any] = {
        "relative_l2": _by_field(relative_l2(errors.assign(squared=expected))),
        "held_out": _by_field(relative),
        "mae": _by_field(mae),
        "accuracy": _by_field(1 - mae / extent),
        "within_one_sigma": _by_field(errors["covered"].mean("sample")),
        "worst_case": _by_field(case_errors(errors).max("case")),
        "worst_case_on_its_own_scale": _by_field(case_errors(errors, own_scale=True).max("case")),
        "worst_frame": _by_field(_frame_errors(errors, errors).max("sample")),
        "continuity": {
            name: float(np.sqrt(errors[f"divergence_{name}"].values.mean()))
            for name in ("prediction", "truth")
        },
        "baselines": {name.replace(" ", "_"): _by_field(compared, name) for name in PREDICTORS[1:]},
        "compared_cases": len(np.unique(errors["case"].values[both])),
        "test_cases": int(errors["case"].max()) + 1,
        "cross_validated": bool(errors.attrs["left_out"]),
        "three_valued": _three_valued(surrogate),
        "outputs": {
            one.name: {"unit": one.unit, "relative_error": one.relative_error()}
            for one in surrogate.outputs
        },
    }
    if (errors["corner_factor"] > errors["question_factor"]).any():
        cornered = expected * (errors["corner_factor"] / errors["question_factor"]).clip(1) ** 2
        summary["expected_at_corners"] = _by_field(relative_l2(errors.assign(squared=cornered)))
    if errors["gap"].notnull().any():
        between = errors.assign(squared=expected + errors["gap"].fillna(0))
        summary["between_frames"] = _by_field(relative_l2(between))
    early = errors.isel(sample=errors["t"].values <= errors.attrs["early"] * (1 + 1e-9))
    if early.sizes["sample"]:
        until = float(errors.attrs["early"])
        summary["early"] = {"until": until, "relative_l2": _by_field(relative_l2(early))}
    return summary


def describe_fit(split: Split, surrogate: Surrogate) -> dict[str, Any]:
    """Return what the surrogate was made from, and of."""
    layout, cases = surrogate.layout, split.training
    shares = surrogate.blend.shares.get("interpolation", np.zeros(len(layout.fields)))
    alone = cases.in_memory and "generator" not in surrogate.blend.shares
    return {
        "model_id": surrogate.identity,
        "units": dict(zip(layout.fields, layout.units, strict=True)),
        "training_cases": len(split.whole if alone else cases),
        "whole_values_left_out": split.test is None and is_stepped(cases),
        "interpolation_share": dict(zip(layout.fields, shares.tolist(), strict=True)),
        "generator_steps": surrogate.fluidgan.settings.steps,
        "resampling": cases.resampling if surrogate.has_grid else None,
        "on_cells": surrogate.placement is not None,
        "bad_runs": cases.misfits if isinstance(cases, CellCases) else {},
        "notes": list(cases.notes),
    }


def summarise_corners(corners: xr.Dataset, errors: xr.Dataset) -> dict[str, Any]:
    """Return the errors on the `corners` of the ranges, over the usual cases' spread."""
    frames = _frame_errors(corners, errors)
    surprises = frames * spread(errors) / corners["sigma"]
    return {
        "cases": int(corners["case"].max()) + 1,
        "relative_l2": _by_field((frames**2).mean("sample") ** 0.5),
        "worst_frame": _by_field(frames.max("sample")),
        "within_two_sigma": _by_field((surprises <= 2).mean("sample")),
    }


def _frame_errors(errors: xr.Dataset, usual: xr.Dataset) -> xr.DataArray:
    rms = errors["squared"].sel(predictor="surrogate") ** 0.5
    return (rms / spread(usual)).where(rms > 0, 0)


def _three_valued(surrogate: Surrogate) -> list[str]:
    basis, layout = surrogate.gaps, surrogate.layout
    columns = [basis.axes.columns[axis] for axis in basis.three_valued()] if basis else []
    if layout.parameters:
        return [layout.parameters[column].name for column in columns]
    return [layout.inputs[column // layout.defined[0].size] for column in columns]

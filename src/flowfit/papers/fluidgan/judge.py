"""How well the discriminator tells true fields from corrupted ones."""

import numpy as np
import xarray as xr
from scipy.ndimage import gaussian_filter
from scipy.stats import mannwhitneyu

from flowfit.fields.cases import Cases, Values
from flowfit.surrogates.surrogate import Surrogate

EARLY = 5.0
"""The judge is tested until this many seconds. Later, a frame shifted in time is nearly true."""

SHIFTS = (1.0, 2.0, 3.0, 4.0)
SHOWN_TIME = 3.0

MOST_CASES = 200
"""The judge is tested on at most this many cases, which gives an AUC to 0.01."""

Frames = tuple[Values, Values, Values]
"""The conditions, times and fields of some samples."""


def early_frames(cases: Cases) -> Frames:
    """Return the samples of `cases` up to `EARLY`."""
    read = [
        cases.read(k, np.flatnonzero(cases.times(k) <= EARLY + 1e-9)) for k in range(len(cases))
    ]
    return (
        np.concatenate([case.repeated_conditions for case in read]),
        np.concatenate([case.times for case in read]),
        np.concatenate([case.fields for case in read]),
    )


def unseen_corruptions(fields: Values) -> dict[str, Values]:
    """Return the cavity's fields, spoiled in ways that training never shows the discriminator."""

    def inside(spoiled: Values) -> Values:
        """Keep the walls true, since comparing them with the input would be too easy."""
        result = fields.copy()
        result[..., 1:-1, 1:-1] = spoiled[..., 1:-1, 1:-1]
        return result

    return {
        "blurred over one node": inside(gaussian_filter(fields, (0, 0, 1, 1))),
        "moved by one node": inside(np.roll(fields, 1, axis=-1)),
        "velocity 30% too low": inside(fields * np.array([0.7, 0.7, 1, 1])[:, None, None]),
        "pressure reversed": fields * np.array([1, 1, -1, 1])[:, None, None],
    }


def judge_aucs(surrogate: Surrogate, cases: Cases) -> dict[str, float]:
    """Return, for each corruption, the chance that a true frame outscores a corrupted one."""
    conditions, times, fields = early_frames(cases.at_most(MOST_CASES))

    def scores(times: Values, fields: Values) -> Values:
        return surrogate.realism(conditions, times, fields).mean(axis=(1, 2))

    corrupted = {f"time shifted by {shift:g} s": scores(times + shift, fields) for shift in SHIFTS}
    spread = fields[..., 1:-1, 1:-1].std(axis=(0, 2, 3))[:, None, None]
    noise = 0.1 * spread * np.random.default_rng(0).normal(size=fields.shape)
    corrupted["noise of 10%"] = scores(times, fields + noise)
    corrupted["the generator's own"] = scores(times, surrogate.frames(conditions, times))
    corrupted |= {name: scores(times, one) for name, one in unseen_corruptions(fields).items()}
    true = scores(times, fields)
    return {
        name: float(mannwhitneyu(true, fake).statistic / len(true) ** 2)
        for name, fake in corrupted.items()
    }


def judge_maps(surrogate: Surrogate, cases: Cases) -> xr.DataArray:
    """Return the discriminator's map of one early frame: predicted, true, and wrongly timed."""
    case = cases.read(0, np.abs(cases.times(0) - SHOWN_TIME).argmin(keepdims=True))
    conditions = case.conditions[None]
    shown = {
        "prediction": (case.times, surrogate.frames(conditions, case.times)),
        "truth": (case.times, case.fields),
        **{f"truth, time + {shift:g} s": (case.times + shift, case.fields) for shift in SHIFTS},
    }
    maps = np.concatenate([surrogate.realism(conditions, *sample) for sample in shown.values()])
    grid = surrogate.layout.labelled(case.fields).coords
    coordinates = {"shown": list(shown), "y": grid["y"], "x": grid["x"]}
    return xr.DataArray(maps, coordinates, ("shown", "y", "x"), attrs={"t": float(case.times[0])})

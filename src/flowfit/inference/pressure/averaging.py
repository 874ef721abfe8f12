"""Whether fields follow on from each other, and their mean flow with its Reynolds stresses."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import xarray as xr

from flowfit.inference.pressure.gridding import cleaned_of, components_of, stress_of, velocity_of
from flowfit.inference.pressure.solver.calculus import Field, Line, local_mean
from flowfit.inference.pressure.solver.smoothing import screen
from flowfit.runtime.context import Runtime

PAIRS = 40
"""This many pairs of successive fields tell whether a record is resolved in time."""
RESOLVED = 0.7
"""The correlation of successive fields from which they are: eight fields to a period."""
BATCHES = 12
"""Stretches of the record. Leaving each out in turn gives the mean's sampling error."""
LEAST_VALID = 0.25
"""Share of the fields that a mean needs. A vector that is seldom valid may be so when slow."""
VECTORS_PER_TASK = 1_000_000


@dataclass(frozen=True)
class MeanFlow:
    """One field with a relative sigma, its stresses, draws of their sampling error, and the
    counts of vectors and of outliers."""

    field: xr.Dataset
    stress: Field
    deviations: tuple[tuple[Field, Field], ...]
    counts: Line


def persistence(flow: xr.Dataset) -> float:
    """Return the median correlation of the large eddies in one field with those in the next."""
    count = min(max(8 * VECTORS_PER_TASK // flow["u"][0].size // 2, 7), PAIRS, flow.sizes["t"] - 1)
    firsts = np.linspace(0, flow.sizes["t"] - 2, count).astype(int)
    pairs = np.stack([velocity_of(flow.isel(t=firsts + lag)) for lag in (0, 1)])
    valid = np.isfinite(pairs).min((0, 1))
    pairs = np.where(valid, pairs, 0)
    pairs -= pairs.sum((0, 2), keepdims=True) / np.maximum(2 * valid.sum(0), 1)
    first, second = local_mean(pairs, valid, [3.0] * (valid.ndim - 1)) * valid
    shared, power = (a.sum((0, *range(2, a.ndim))) for a in (first * second, first**2 + second**2))
    return float(np.median(2 * shared[power > 0] / power[power > 0])) if power.any() else 0.0


def mean_flow(flow: xr.Dataset, correlated: bool, runtime: Runtime) -> MeanFlow:
    """Return the mean of all fields without their outliers, and stresses without their noise.

    The noise is what `correlated` fields do not share with the next, or else the vectors' own
    uncertainty. Where neither is known it stays: if it is even, it has no gradient.
    """
    fields = flow.sizes["t"]
    batches = np.array_split(np.arange(fields), min(BATCHES, fields))
    step = max(VECTORS_PER_TASK // flow["u"][0].size, 4)
    tasks = [
        (number, slice(first, min(first + step, batch[-1] + 1)))
        for number, batch in enumerate(batches)
        for first in range(batch[0], batch[-1] + 1, step)
    ]

    def stretches() -> Iterator[tuple[Field, Field | None, bool]]:
        for _, times in tasks:
            part = flow.isel(t=times)
            stated = "uncertainty" in part and "scattered" not in flow.attrs
            yield velocity_of(part), part["uncertainty"].values if stated else None, correlated

    sums: dict[int, Line] = {}
    for done, part in enumerate(runtime.map(_sums, stretches())):
        sums[tasks[done][0]] = sums.get(tasks[done][0], 0) + part
        runtime.progress("Averaging the fields", done + 1, len(tasks))
    total, d = np.sum(list(sums.values()), 0), len(components_of(flow))
    enough = np.where(total[0] >= LEAST_VALID * fields, 1, np.nan).astype(np.float32)
    if "masked" in flow:  # Where a body comes and goes, the fluid's mean obeys no equation.
        enough[:, flow["masked"].any("t").values] = np.nan
    velocity, stress = _moments(total, d)
    others = (_moments(total - part, d) for part in sums.values())
    scale = (len(sums) - 1) ** 0.5
    deviations = tuple((scale * (u - velocity), scale * (s - stress)) for u, s in others)
    if "uv" in flow and (given := stress_of(flow.mean("t", keepdims=True))) is not None:
        stress = stress + given
    values = dict(zip(components_of(flow), velocity * enough, strict=True))
    for name in cleaned_of(flow)[d:]:
        values[name] = flow[name].mean("t", keepdims=True).values
    values["uncertainty"] = np.maximum(total[0], 1) ** -0.5
    variables = {name: (flow["u"].dims, array) for name, array in values.items()}
    field = xr.Dataset(variables, flow["u"].isel(t=[0]).coords)
    return MeanFlow(field, stress, deviations, np.array([total[:2].sum(), total[1].sum()]))


def _sums(stretch: tuple[Field, Field | None, bool]) -> Line:
    """Return, stacked: the valid vectors, outliers, Σu, Σuu, and each noise's sum and count."""
    velocity, sigma, correlated = stretch
    given = np.isfinite(velocity[0])
    u = np.where(given, velocity, 0)
    size = float(np.sqrt(np.mean(u**2))) or 1.0
    valid = screen(u / size, given.astype(np.float32))[1] > 0
    u = (u * valid).astype(float)
    noise, count = np.zeros_like(u[:, 0]), np.zeros_like(u[0, 0])
    if correlated:
        # The correlation at lags of one and two fields, continued to no lag, leaves out the noise.
        usable = valid[2:] & valid[1:-1] & valid[:-2]
        steps = np.diff(u, axis=1)
        noise, count = -(steps[:, 1:] * steps[:, :-1] * usable).sum(1), usable.sum(0)
    elif sigma is not None:
        usable = valid & np.isfinite(sigma)
        noise, count = noise + np.where(usable, sigma**2, 0).sum(0), usable.sum(0)
    products = np.einsum("it...,jt...->ij...", u, u).reshape(-1, *count.shape)
    return np.array([valid.sum(0), (given & ~valid).sum(0), *u.sum(1), *products, *noise, count])[
        :, None
    ]


def _moments(sums: Line, d: int) -> tuple[Field, Field]:
    count = np.maximum(sums[0], 1)
    mean = sums[2 : 2 + d] / count
    stress = sums[2 + d : 2 + d + d * d].reshape(d, *mean.shape) / count - mean[:, None] * mean
    for axis, noise in enumerate(sums[-1 - d : -1] / np.maximum(sums[-1], 1)):
        stress[axis, axis] -= np.clip(noise, 0, stress[axis, axis])
    return mean.astype(np.float32), stress.astype(np.float32)

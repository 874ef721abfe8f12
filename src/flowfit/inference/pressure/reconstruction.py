"""A whole record to its pressure: field by field where it is resolved in time, else as a mean."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum

import xarray as xr

from flowfit.fields.velocity import UNKNOWN_TIME
from flowfit.inference.pressure.averaging import RESOLVED, mean_flow, persistence
from flowfit.inference.pressure.forces import force_table
from flowfit.inference.pressure.gridding import space_of, with_blank_lines
from flowfit.inference.pressure.settings import MOSTLY_ERROR, Fluid, PressureSettings
from flowfit.inference.pressure.solver.fluid import SMALLEST_REGION
from flowfit.inference.pressure.solver.window import Solved, Window, solve_window
from flowfit.inference.pressure.windows import PARTS, check_size, gather, make_window, spans
from flowfit.runtime.context import Runtime

FEWEST_FOR_MEAN = 8
"""Fewer fields than this, with known times, are always taken one by one."""
TASK = "Solving for the pressure"


class Method(StrEnum):
    """Which form of the momentum equation gave the pressure."""

    INSTANTANEOUS = "instantaneous"
    MEAN = "mean"
    STEADY = "steady"


@dataclass(frozen=True)
class Reconstruction:
    """A pressure that has not been judged. `why` explains the `method`.

    `field` also has `sums` on (t, sum), named in `windows.SUMS`. `forces` is a `force_table`.
    """

    method: Method
    why: str
    field: xr.Dataset
    forces: xr.Dataset

    def total(self, name: str) -> float:
        """Return one of the sums over all fields."""
        return float(self.field["sums"].sel(sum=name).sum())

    def relative(self, *parts: str) -> float:
        """Return the RMS of these parts of the uncertainty over that of the pressure."""
        variance, power = sum(map(self.total, parts)), self.total("pressure")
        return (variance / power) ** 0.5 if power > 0 else float("inf")


def reconstruct(
    flow: xr.Dataset, fluid: Fluid, settings: PressureSettings, runtime: Runtime
) -> Reconstruction:
    """Return the pressure of the fields that `on_grid` gives."""
    check_size(flow)

    def gathered(
        method: Method, why: str, on: xr.Dataset, results: Iterable[tuple[int, Solved | None]]
    ) -> Reconstruction:
        field, holes = gather(on, results, fluid.density, runtime.checkpoints)
        forces = force_table(holes, on.sizes["t"], space_of(on), fluid.density)
        return Reconstruction(method, why, field, forces)

    if min(flow["u"].shape[1:]) < SMALLEST_REGION:
        return gathered(Method.STEADY, "", flow, [(flow.sizes["t"], None)])
    lines = {axis: with_blank_lines(flow[axis].values) for axis in space_of(flow)}
    even = flow.reindex(lines, copy=False)
    t, first = flow["t"].values, flow.isel(t=[0])

    def one_field(method: Method, why: str, window: Window) -> Reconstruction:
        runtime.progress(TASK, 0, 1)
        solved = solve_window(window)
        runtime.progress(TASK, 1, 1)
        return gathered(method, why, first, [(1, solved)])

    def as_mean(correlated: bool, why: str) -> Reconstruction:
        mean = mean_flow(even, correlated, runtime)
        window = make_window(mean.field, t[:1], fluid, settings)
        window = replace(window, stress=mean.stress, deviations=mean.deviations, least_noise=0.0)
        result = one_field(Method.MEAN, why, window)
        result.field["sums"].loc[:, ["vectors", "outliers"]] = mean.counts
        return result

    def windows() -> Iterator[tuple[int, Solved | None]]:
        cuts = list(spans(even))
        tasks = (make_window(even.isel(t=seen), t[kept], fluid, settings) for seen, kept in cuts)
        runtime.progress(TASK, 0, len(t))
        for (seen, kept), solved in zip(cuts, runtime.map(solve_window, tasks), strict=True):
            runtime.progress(TASK, kept.stop, len(t))
            # A field between two pauses has no time derivative.
            yield kept.stop - kept.start, solved if seen.stop - seen.start > 1 else None

    def each_field(why: str) -> Reconstruction:
        return gathered(Method.INSTANTANEOUS, why, flow, windows())

    if len(t) == 1:
        window = make_window(even, t, fluid, settings)
        if window.stress is None:
            return one_field(Method.STEADY, "there is one field, without Reynolds stresses", window)
        return one_field(Method.MEAN, "the source gives one field with its stresses", window)
    if "pooled" in flow.attrs:
        return as_mean(False, f"{flow.attrs['pooled']}, so all times were pooled in bins")
    correlation = persistence(even)
    alike = f"successive fields have a correlation of {correlation:.2f}"
    if flow["t"].attrs.get("units") == UNKNOWN_TIME:
        remedy = f". Yet {alike}: give field_interval to get each field's pressure"
        resolved = correlation >= RESOLVED
        return as_mean(resolved, "the fields' times are unknown" + remedy * resolved)
    if len(t) < FEWEST_FOR_MEAN:
        return each_field(f"{len(t)} fields are too few for a mean")
    if correlation < RESOLVED:
        return as_mean(False, f"{alike}, and a time derivative needs {RESOLVED}")
    result = each_field(alike)
    if (doubt := result.relative(*PARTS)) < MOSTLY_ERROR:
        return result
    del result
    return as_mean(True, f"each field's own pressure would be uncertain by {doubt:.0%}")

"""Samples made ready for a fit, and what can be said against them before it."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.grid import distinct_places
from flowfit.fields.results import Verdict, Viscosity
from flowfit.fields.velocity import UNKNOWN_TIME
from flowfit.pinn.domain import shared_variance
from flowfit.pinn.halves import TWIN
from flowfit.pinn.problem import Array, axes_of, columns

FEWEST_POINTS = 50
WILD = 10.0
"""A row this many times the central 98% range away from that range is a fill value or a slip."""
THINNEST = 1e-4
"""Points thinner than this fraction of their length are a line or a sheet, and cannot be fitted."""
STILL = 1e-3
"""A change per flow-through time, over the velocity's spread, below which a flow is steady."""
APART = 25
"""A vector's 25th nearest neighbour is three vectors away, and shares little of its PIV window."""
COHERENT = 0.3
"""The correlation between fluctuations a few vectors apart, above which they are not noise."""
OUT_OF_PLANE = 0.05
SMALLEST_FLUCTUATION = 2e-3


@dataclass(frozen=True)
class Screened:
    """Samples to fit. With an `objection` they give a flow, but no viscosity."""

    samples: xr.Dataset
    notes: tuple[str, ...] = ()
    objection: Viscosity | None = None

    @property
    def all_notes(self) -> list[str]:
        """What was read, and then what was done to it."""
        return [*self.samples.attrs.get("notes", "").splitlines(), *self.notes]

    def keeping(self, keep: np.ndarray, note: str) -> "Screened":
        """Return the rows to `keep`, with the note if that leaves some out."""
        if keep.all():
            return self
        return replace(self, samples=self.samples.isel(point=keep), notes=(*self.notes, note))

    def objecting(self, verdict: Verdict, reason: str) -> "Screened":
        """Add an objection, unless there is one already."""
        return replace(self, objection=self.objection or Viscosity(verdict, reason))


def screen(samples: xr.Dataset, *, mean_field: bool = False) -> Screened:
    """Drop wild rows, and settle whether the flow is steady.

    With `mean_field` the fields are averaged whatever their times.
    """
    data = _without_wild_rows(Screened(samples))
    if "t" in data.samples:
        data = _without_rest(data)
        if mean_field or data.samples["t"].attrs.get("units") == UNKNOWN_TIME:
            data = _averaged(_object_to_fluctuations(data))
        else:
            data = _settle_time(data)
    _check_extent(data.samples)
    if reason := samples.attrs.get("not_laminar_planar"):
        data = data.objecting(
            Verdict.NOT_IDENTIFIABLE,
            f"{reason.rstrip('.')}. The laminar planar equation would return an eddy viscosity, or "
            "twice the fluid's in a pipe. Give a laminar flow, planar or in 3D.",
        )
    return _object_to_third_component(data)


def _velocity(samples: xr.Dataset) -> Array:
    return columns(samples, axes_of(samples)[1])


def _spread(samples: xr.Dataset) -> float:
    return float(np.sqrt(_velocity(samples).var(0).mean()))


def _without_wild_rows(data: Screened) -> Screened:
    samples = data.samples
    axes, components = axes_of(samples)
    if absent := [name for name in (*axes, *components) if name not in samples]:
        raise FlowfitError(f"The samples have no {' or '.join(absent)}, which a fit needs.")
    keep = np.asarray(np.isfinite(columns(samples, ["t", *axes, *components])).all(1))
    _check_count(int(keep.sum()))
    for names in (["t"], axes, components, ["p"]):
        values = columns(samples, names)
        if np.isfinite(values[keep]).any():
            low, high = np.nanquantile(values[keep], [0.01, 0.99], axis=0)
            reach = WILD * (high - low).max() or np.inf
            keep &= ~((values < low - reach) | (values > high + reach)).any(1)
    return data.keeping(keep, f"Dropped {(~keep).sum():,} rows with missing or wild values.")


def _without_rest(data: Screened) -> Screened:
    """Drop a solver's initial condition of rest, which no smooth flow joins to what follows."""
    t = data.samples["t"].values
    first = t == t.min()
    if first.all() or first.sum() < FEWEST_POINTS or _velocity(data.samples)[first].any():
        return data
    return data.keeping(~first, "Dropped the first field, in which the fluid is at rest.")


def _places(samples: xr.Dataset) -> np.ndarray:
    return distinct_places(columns(samples, axes_of(samples)[0]))[1]


def _place_means(values: Array, place: np.ndarray) -> Array:
    """Return the mean of the finite values at each place, or NaN."""
    with np.errstate(invalid="ignore"):
        return np.bincount(place, np.nan_to_num(values)) / np.bincount(place, np.isfinite(values))


def _averaged(data: Screened) -> Screened:
    samples, place = data.samples, _places(data.samples)
    mean = samples.drop_vars("t").isel(point=np.unique(place, return_index=True)[1])
    for name in set(mean) - set(axes_of(samples)[0]):
        mean[name] = mean[name].copy(data=_place_means(samples[name].values, place))
    if "uncertainty" in mean:
        mean["uncertainty"] = mean["uncertainty"].copy(
            data=mean["uncertainty"] / np.bincount(place) ** 0.5
        )
    times, field = np.unique(samples["t"], return_inverse=True)
    fields = len(times)
    signs = np.random.default_rng(0).permutation(np.resize([-1, 1], fields))[field]
    for name in axes_of(samples)[1] * (fields > 1):
        change = samples[name].values - mean[name].values[place]
        mean[TWIN.format(name)] = ("point", _place_means(signs * change, place))
    notes = (f"The mean of {fields:,} fields is fitted as a steady flow.",) * (fields > 1)
    return replace(data, samples=mean, notes=data.notes + notes)


def _object_to_fluctuations(data: Screened) -> Screened:
    """Object to a mean whose fluctuations are a flow: unlike noise, they are shared by vectors
    that are too far apart to share a correlation window."""
    samples, place = data.samples, _places(data.samples)
    velocity = _velocity(samples)
    change = velocity - np.stack([_place_means(c, place)[place] for c in velocity.T], 1)
    coordinates = columns(samples, ["t", *axes_of(samples)[0]])
    shared, total = shared_variance(coordinates, change, APART), np.mean(change**2)
    typical = np.sqrt(np.mean(velocity**2)) or 1.0
    unrepeated = np.ptp(coordinates[:, 0]) > 0 and place.max() + 1 > 0.75 * len(place)
    if unrepeated:
        why = "The fields hold different points, so the flow cannot be shown to be steady."
    elif shared > max(COHERENT * total, (SMALLEST_FLUCTUATION * typical) ** 2):
        why = (
            f"The flow fluctuates by {np.sqrt(shared) / typical:.1%} of its speed, more than noise "
            "explains, and in its mean that stress would pass for viscosity."
        )
    else:
        return data
    return data.objecting(
        Verdict.POOR_FIT,
        f"{why} Record fields close enough in time to follow the flow, and give field_interval.",
    )


def _settle_time(data: Screened) -> Screened:
    """Average a flow that does not change, and keep one run of fields without a long pause."""
    t = data.samples["t"].values
    times, field = np.unique(t, return_inverse=True)
    if len(times) == 1:
        return _averaged(data)
    pauses = np.diff(times) > max(10 * np.median(np.diff(times)), np.ptp(times) / 5)
    stretch = np.cumsum([0, *pauses])[field]
    longest = stretch == np.bincount(stretch).argmax()
    if not longest.all():
        return _settle_time(data.keeping(longest, "Only the longest run of fields is fitted."))

    place, velocity = _places(data.samples), _velocity(data.samples)
    order = np.lexsort((field, place))
    before, after = order[:-1], order[1:]
    same = (place[before] == place[after]) & (field[after] - field[before] == 1)
    if same.mean() <= 0.25:
        return data
    change = np.sqrt(np.mean((velocity[after[same]] - velocity[before[same]]) ** 2))
    spread = _spread(data.samples) or 1.0
    flow_through = np.ptp(columns(data.samples, axes_of(data.samples)[0]), axis=0).max() / spread
    still = change / spread < STILL * min(1, np.diff(times).min() / flow_through)
    return _averaged(data) if still else data


def _object_to_third_component(data: Screened) -> Screened:
    if "z" in data.samples or "w" not in data.samples:
        return data
    share = float(data.samples["w"].std()) / (_spread(data.samples) or 1.0)
    if not share > OUT_OF_PLANE:
        return data
    return data.objecting(
        Verdict.POOR_FIT,
        f"The velocity through the plane varies by {share:.0%} of that within it, so this is one "
        "plane of a 3D flow. Measure a volume, or a flow that stays in its plane.",
    )


def _check_count(count: int) -> None:
    if count < FEWEST_POINTS:
        raise FlowfitError(
            f"{count} valid points are too few for a fit: give {FEWEST_POINTS} or more."
        )


def _check_extent(samples: xr.Dataset) -> None:
    position = distinct_places(columns(samples, axes_of(samples)[0]))[0]
    _check_count(samples.sizes["point"])
    sizes = np.linalg.svd(position - position.mean(0), compute_uv=False)
    if len(position) < 3 ** position.shape[1] or sizes[-1] <= THINNEST * sizes[0]:
        kind = "an area" if position.shape[1] == 2 else "a volume"
        raise FlowfitError(
            f"The {len(position):,} distinct positions do not span {kind}, so the flow's "
            f"derivatives are unknown. Export points that fill {kind}."
        )

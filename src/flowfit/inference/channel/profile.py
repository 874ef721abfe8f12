"""Vectors in a channel's own axes, and the duct's profile fitted to them."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from flowfit.flows.duct import Duct
from flowfit.flows.flow import Array
from flowfit.inference.channel.settings import Channel

MOST_VECTORS = 300_000
"""At most this many vectors are fitted: beyond that the error lies in where the tracers ran."""
PROFILE_POINTS = 400
"""The duct's series is summed at this many points across the view, and interpolated between."""
STRIPS = 12
"""A tracer keeps to its streamline, and takes its error along: only strips err independently."""


@dataclass(frozen=True)
class Stream:
    """Places from the view's centre and velocities, along and across the mean flow."""

    along: Array
    across: Array
    speed: Array
    sideways: Array
    t: Array
    weight: Array

    def only(self, keep: NDArray[np.bool_]) -> Stream:
        """Return the vectors to `keep`."""
        return Stream(**{name: values[keep] for name, values in vars(self).items()})

    def scaled(self, length: float) -> Stream:
        """Return what a pixel `length` times as large would have measured."""
        names = ("along", "across", "speed", "sideways")
        return replace(self, **{name: getattr(self, name) * length for name in names})

    def means(self, values: Array, groups: NDArray[np.intp]) -> Array:
        """Return the weighted mean of `values` in each of the `groups`."""
        return np.bincount(groups, self.weight * values) / np.bincount(groups, self.weight)


@dataclass(frozen=True)
class Profile:
    """The fitted `speed` of each vector: `drive`, which is G/μ, times the duct's series."""

    drive: float
    speed: Array
    misfit: float


def streamwise(samples: xr.Dataset) -> Stream:
    """Return `samples` in the axes of their mean flow."""
    x, y = samples["x"].values, samples["y"].values
    centre = samples.attrs.get("view_centre", ((x.min() + x.max()) / 2, (y.min() + y.max()) / 2))
    if x.size > MOST_VECTORS:
        samples = samples.isel(point=np.random.default_rng(0).integers(x.size, size=MOST_VECTORS))
    place = samples["x"].values + 1j * samples["y"].values - complex(*centre)
    velocity = samples["u"].values + 1j * samples["v"].values.astype(float)
    weight = np.ones(place.size)
    if "uncertainty" in samples:
        variance = samples["uncertainty"].values.astype(float) ** 2
        if np.isfinite(variance).all() and (usual := np.median(variance)) > 0:
            weight = usual / (variance + usual)  # No vector is trusted far above the usual.
    turn = np.exp(-1j * np.angle(np.sum(weight * velocity)))
    place, velocity = place * turn, velocity * turn
    t = samples["t"].values if "t" in samples else np.zeros(place.size)
    return Stream(place.real, place.imag, velocity.real, velocity.imag, t, weight)


def parts(values: Array, count: int) -> NDArray[np.intp]:
    """Return a number from 0 for each of up to `count` equally filled ranges of `values`."""
    edges = np.quantile(values, np.arange(1, count) / count)
    return np.unique(np.searchsorted(edges, values), return_inverse=True)[1]


def duct_shape(channel: Channel, across: Array) -> Array:
    """Return the speed for G/μ = 1 in the image plane, so far `across` from the view's centre."""
    return Duct(channel.width, channel.depth).speed(channel.offset + across, channel.focal_height)


def sided(stream: Stream, channel: Channel) -> Channel:
    """Return `channel` with its offset to that side of the axis whose profile fits better."""
    sides = channel, channel._replace(offset=-channel.offset)
    return min(sides, key=lambda side: fit_profile(stream, side).misfit)


def fit_profile(stream: Stream, channel: Channel) -> Profile:
    """Return the least-squares profile. The sign of the channel's offset counts."""
    places = np.linspace(stream.across.min(), stream.across.max(), PROFILE_POINTS)
    shape = np.interp(stream.across, places, duct_shape(channel, places))
    energy = np.sum(stream.weight * shape**2)
    drive = float(np.sum(stream.weight * shape * stream.speed) / energy) if energy else 0.0
    misfit = np.average((stream.speed - drive * shape) ** 2, weights=stream.weight)
    return Profile(drive, drive * shape, float(misfit))


def scatter(stream: Stream, profile: Profile, groups: NDArray[np.intp]) -> float:
    """Return the relative standard error of the drive, if these `groups` err independently."""
    pull = np.bincount(groups, stream.weight * profile.speed * (stream.speed - profile.speed))
    held = np.bincount(groups, stream.weight * profile.speed**2)
    without = -pull / (held.sum() - held)  # The jackknife: the change on leaving each group out.
    return float(np.sqrt((len(pull) - 1) * without.var()))


def pattern(values: Array, terms: list[Array]) -> tuple[float, float]:
    """Return the RMS of the part of `values` that `terms` explain, and what chance would give."""
    basis = np.array([term / (np.abs(term).max() or 1) for term in terms]).T
    solution, _, rank, _ = np.linalg.lstsq(basis, values)
    explained = basis @ solution
    variance = np.sum((values - explained) ** 2) / max(values.size - rank, 1)
    return float(np.sqrt(np.mean(explained**2))), float(np.sqrt(variance * rank / values.size))

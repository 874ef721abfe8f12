"""Samples without dimensions, so that water in a channel is as easy to fit as a textbook flow."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from flowfit.fields.geometry.grid import Array, Grid, distinct_places, find_grid
from flowfit.pinn.domain import collocation_points, neighbours_in_field
from flowfit.pinn.equation import Momentum
from flowfit.pinn.halves import TWIN, chequered, noise_twin, shared_twin
from flowfit.pinn.settings import PinnSettings

TIME_STEP = 0.004
"""The step over half the record. The midpoint rule's error and round-off stay below 0.1%."""
SMALLEST_SPREAD = 0.3
"""A component is weighted as if it varied by at least this fraction of the velocity's spread."""
POINTS_PER_GAUGE = 5
"""With fewer points at a time, a pressure offset for each time would absorb the pressure itself."""
WIDEST_WINDOW = 8
"""A PIV window spans at most this many steps of its grid: an overlap of seven eighths."""
OUTLIER, SMALLEST_OUTLIER = 6.0, 0.05
"""A residual is reined in beyond 6 times the usual one there, and 5% of the velocity's spread."""
POINTS_PER_PATCH = 16
SMALL_TURN = 0.12
"""Alternate fields form the halves if a typical wave turns by fewer radians between two fields."""
MANY_FIELDS = 24


@dataclass(frozen=True)
class Scales:
    """The network's units in SI. `origin` and `extent` belong to (t, x, y[, z])."""

    origin: Array
    extent: Array
    speed: float
    pressure: float

    @property
    def length(self) -> float:
        """Half of the domain's longest side."""
        return float(self.extent[1])

    @property
    def viscosity(self) -> float:
        """The unit of kinematic viscosity."""
        return self.speed * self.length

    @property
    def rate(self) -> float:
        """The unit of a shear rate or a friction."""
        return self.speed / self.length

    def points(self, coordinates: Array) -> NDArray[np.float32]:
        """Return rows of (t, x, y[, z]) in the network's units."""
        return ((coordinates - self.origin) / self.extent).astype(np.float32)


@dataclass(frozen=True)
class Problem:
    """All that a network is trained on.

    `values` are the velocity's components and the pressure. `weights` are their inverse variances,
    0 where there is no value. `gauge` numbers each point's pressure offset. `wavenumber` is the
    velocity's typical one, and `window` the side of our PIV's window, or 0. Another program's is
    at most `widest_window`, which is 0 where there is none. `half` deals the points into two
    halves that each cover the flow, `by_field` if whole fields take turns. The velocity is
    `twinned` if it holds a twin of its noise (see `halves`).
    """

    points: NDArray[np.float32]
    values: NDArray[np.float32]
    weights: NDArray[np.float32]
    gauge: NDArray[np.int64]
    half: NDArray[np.int8]
    by_field: bool
    twinned: bool
    spread: NDArray[np.float32]
    wavenumber: float
    window: float
    widest_window: float
    equation: Momentum
    scales: Scales
    seed: int

    @cached_property
    def collocation(self) -> NDArray[np.float32]:
        """Points between the data, at which a network must obey the equation."""
        return collocation_points(self.points, np.random.default_rng(self.seed))

    @property
    def dimensions(self) -> int:
        """2 or 3."""
        return self.points.shape[1] - 1

    @cached_property
    def half_sides(self) -> Array:
        """Of the data's box; time counts as the distance that the flow covers in it."""
        strouhal = self.equation.strouhal
        return np.array([1 / strouhal if strouhal else 0.0, *abs(self.points[:, 1:]).max(0)])

    @cached_property
    def has_pressure(self) -> bool:
        """Whether a pressure was measured."""
        return bool(self.weights[:, -1].any())

    def trust(self, residuals: Array) -> Array:
        """Return weights for least squares, under which an outlier pulls less the wilder it is."""
        squares = (self.weights * residuals**2).sum(1)
        # Large residuals all around are a feature that the fit must still learn, and no outlier.
        logs = np.bincount(self._patch, np.log(squares + 1e-20)) / np.bincount(self._patch).clip(1)
        usual = np.maximum(np.exp(logs)[self._patch], np.median(squares))
        limit = np.maximum(OUTLIER**2 * usual, SMALLEST_OUTLIER**2)
        return np.asarray((1 + (squares / limit) ** 2) ** -0.5)

    @cached_property
    def _patch(self) -> NDArray[np.intp]:
        """The number of the small box that each point lies in."""
        axes = self.points[:, 0 if self.equation.strouhal else 1 :]
        count = max(round((len(axes) / POINTS_PER_PATCH) ** (1 / axes.shape[1])), 1)
        boxes = ((axes / abs(axes).max(0) + 1) / 2 * count).astype(int).clip(0, count - 1)
        return np.asarray(np.ravel_multi_index(tuple(boxes.T), (count,) * axes.shape[1]))

    def offsets(self, pressure: Array) -> Array:
        """Return at each point the mean of a `pressure` over the measured points of its gauge."""
        measured = self.weights[:, -1] > 0
        sums, counts = (np.bincount(self.gauge, part) for part in (pressure * measured, measured))
        return (sums / counts.clip(1))[self.gauge]


def axes_of(samples: xr.Dataset) -> tuple[list[str], list[str]]:
    """Return the names of the space coordinates and of the velocity's components."""
    d = 3 if "z" in samples else 2
    return list("xyz"[:d]), list("uvw"[:d])


def columns(samples: xr.Dataset, names: list[str]) -> Array:
    """Return the variables side by side, with zeros for one that is absent."""
    zeros = np.zeros(samples.sizes["point"])
    return np.stack([samples[n].values if n in samples else zeros for n in names], 1, dtype=float)


def pose(samples: xr.Dataset, settings: PinnSettings, seed: int, viscosity: float = 0.0) -> Problem:
    """Centre and scale `samples`. Without `t` they are steady.

    A known `viscosity` sets the size of a pressure that was not measured and may be viscous.
    """
    axes, components = axes_of(samples)
    coordinates, velocity = columns(samples, ["t", *axes]), columns(samples, components)
    low, high = coordinates.min(0), coordinates.max(0)
    half = (high - low) / 2
    # The floor keeps the mean of a uniform flow finite in these units.
    speed = float(np.sqrt(velocity.var(0).mean() + 1e-4 * np.mean(velocity**2))) or 1.0
    pressure, gauge = _gauged_pressure(samples, coordinates[:, 0])
    measured = np.isfinite(pressure)
    length = float(half[1:].max())
    if measured.any():
        pressure_scale = max(float(pressure[measured].std()), 0.1 * speed**2)
    else:
        pressure_scale = speed**2 + 10 * viscosity * speed / length
    scales = Scales(
        origin=(low + high) / 2,
        extent=np.array([half[0] or 1.0, *[length] * len(axes)]),
        speed=speed,
        pressure=pressure_scale,
    )

    spread = np.maximum(velocity.std(0) / speed, SMALLEST_SPREAD)
    weights = np.column_stack([_confidence(samples)[:, None] / spread**2, measured])
    values = np.column_stack([velocity / speed, np.nan_to_num(pressure) / scales.pressure])
    points = scales.points(coordinates)
    equation = Momentum(
        strouhal=float(length / (speed * half[0])) if half[0] else 0.0,
        euler=scales.pressure / speed**2,
        time_step=float(settings.time_step / scales.extent[0]) if settings.time_step else TIME_STEP,
        scheme=settings.scheme,
    )
    places, place = distinct_places(points[:, 1:])
    grid, wavenumber = find_grid(places), _wavenumber(points, values[:, :-1])
    times, field = np.unique(points[:, 0], return_inverse=True)
    travel = np.sqrt(np.mean(values[:, :-1] ** 2)) * 2 * half[0] * scales.rate
    full = len(points) > len(places) * (field.max() + 1) / 2
    by_field = (
        grid is not None
        and full
        and field.max() > max(MANY_FIELDS, wavenumber * travel / SMALL_TURN)
    )
    whole = by_field & (field > 0) & (field < field.max())  # Both halves reach both ends.
    side = np.where(whole, field % 2, chequered(grid, place, field, seed)).astype(np.int8)
    twin: Array = np.zeros((1, 1))
    if grid is not None and TWIN.format("u") in samples:
        twin = shared_twin(grid, place, columns(samples, [*map(TWIN.format, components)]) / speed)
    elif grid is not None and full and not by_field:
        twin = noise_twin(grid, place, field, times, values[:, :-1], seed)
    values[:, :-1] += (2 * side - 1)[:, None] * twin
    return Problem(
        points=points,
        values=values.astype(np.float32),
        weights=weights.astype(np.float32),
        gauge=gauge,
        half=side,
        by_field=bool(by_field),
        twinned=bool(twin.any()),
        spread=spread.astype(np.float32),
        wavenumber=wavenumber,
        window=float(samples.attrs.get("window", 0)) / length,
        widest_window=_widest_window(grid) if samples.attrs.get("unknown_window") else 0.0,
        equation=equation,
        scales=scales,
        seed=seed,
    )


def _gauged_pressure(samples: xr.Dataset, times: Array) -> tuple[Array, NDArray[np.int64]]:
    """Return the pressure less its mean at each time, and the number of each point's time."""
    gauge = np.zeros(len(times), np.int64)
    if "p" not in samples:
        return np.full(len(times), np.nan), gauge
    distinct, numbers = np.unique(times, return_inverse=True)
    if len(times) >= POINTS_PER_GAUGE * len(distinct):
        gauge = numbers
    pressure = samples["p"].values.astype(float)
    counts = np.bincount(gauge, np.isfinite(pressure))
    means = np.bincount(gauge, np.nan_to_num(pressure)) / np.maximum(counts, 1)
    return pressure - means[gauge], gauge


def _wavenumber(points: Array, velocity: Array) -> float:
    """Return k from how differences grow with distance: ⟨δu²⟩ = noise + k²r²/d, for unit spread."""
    rows, others = neighbours_in_field(points, [1, 8])
    distance = ((points[rows, None, 1:] - points[others, 1:]) ** 2).sum(2).mean(0)
    squares = ((velocity[rows, None] - velocity[others]) ** 2).mean(2)
    # The largest are left out: they are outliers and corners, which no network follows.
    difference = np.minimum(squares, np.quantile(squares, 0.9, 0)).mean(0)
    slope = (difference[1] - difference[0]) / max(distance[1] - distance[0], 1e-9)
    return float(np.sqrt(max(slope, 0) * velocity.shape[1]))


def _widest_window(grid: Grid | None) -> float:
    """Return 0 for points on no grid: those are tracked particles, which no window smooths."""
    lines = grid.lines if grid else ()
    return WIDEST_WINDOW * max((float(np.median(np.diff(line))) for line in lines), default=0.0)


def _confidence(samples: xr.Dataset) -> Array:
    """Return each vector's inverse variance, with a mean of 1.

    The typical variance is added to each, since an uncertainty is itself a noisy estimate and
    leaves out the network's own error.
    """
    variance = columns(samples, ["uncertainty"])[:, 0] ** 2
    stated = variance > 0
    if not stated.any():
        return np.ones(len(variance))
    typical = np.median(variance[stated])
    confidence = 1 / (np.where(stated, variance, typical) + typical / 4)
    return np.asarray(confidence / confidence.mean())

"""Flows with a known pressure, as PIV would measure them, and the score of a result."""

import os
import tempfile
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import xarray as xr
from scipy import ndimage
from scipy.interpolate import CloughTocher2DInterpolator, CubicSpline

from benchmarks import cylinder_case, steady_cylinder
from flowfit.flows.cylinder import Cylinder
from flowfit.flows.turbulence import PeriodicFlow, decaying_flow
from flowfit.flows.vectors import vector_fields, with_noise
from flowfit.inference.pressure.measure import Pressure, measure_pressure
from flowfit.inference.pressure.settings import PressureSettings

CACHE = Path(
    os.environ.get("FLOWFIT_BENCH_CACHE", Path(tempfile.gettempdir()) / "flowfit-pressure")
)
VIEW = 8.0
"""The side of a filmed view, in a cylinder's radii."""


@dataclass(frozen=True)
class Case:
    """`velocity` lies on (component, t, [z,] y, x), and the true `p` on the same nodes."""

    t: np.ndarray
    lines: tuple[np.ndarray, ...]
    velocity: np.ndarray
    p: np.ndarray
    viscosity: float

    def noisy(self, share: float, seed: int) -> Case:
        return replace(self, velocity=with_noise(self.velocity, share, seed))

    def damaged(self, seed: int) -> Case:
        """A fifth of the vectors in gaps some eight nodes across, and 2% outliers."""
        rng, velocity = np.random.default_rng(seed), self.velocity.copy()
        wild = rng.random(self.p.shape) < 0.02
        velocity[:, wild] = rng.uniform(-3, 3, (len(velocity), wild.sum())) * velocity.std()
        blobs = ndimage.gaussian_filter(rng.normal(size=self.p.shape), (0, 3, 3), mode="wrap")
        velocity[:, blobs > np.quantile(blobs, 0.8)] = np.nan
        return replace(self, velocity=velocity)

    def solve(self, effort: int = 1) -> Pressure:
        flow = vector_fields(self.t, self.lines, self.velocity)
        return measure_pressure(flow, self.viscosity, 1.0, PressureSettings(effort))


def level(values: np.ndarray) -> np.ndarray:
    return values - np.nanmean(values, tuple(range(1, values.ndim)), keepdims=True)


def error(p: np.ndarray, truth: np.ndarray) -> float:
    """Relative L2 where there is a result, with each field's level aside."""
    return float(np.sqrt(np.nansum(level(p - truth) ** 2) / np.nansum(level(truth + 0 * p) ** 2)))


def score(field: xr.Dataset, truth: np.ndarray) -> tuple[float, float]:
    """Return the error, and the share of the errors that lie within one sigma."""
    ratio = np.abs(level(field["p"].values - truth)) / field["p_uncertainty"].values
    return error(field["p"].values, truth), float(np.mean(ratio[np.isfinite(ratio)] <= 1))


def on_lines(flow: PeriodicFlow, t: np.ndarray, lines: tuple[np.ndarray, ...]) -> Case:
    """Sum the flow's Fourier series axis by axis, which is far quicker than point by point."""
    fields = []
    for time in t:
        series = flow.coefficients(time * flow.speed / flow.length)
        highest = series.shape[-1] - 1
        for axis, line in enumerate(lines):
            k = np.arange(-highest if axis < len(lines) - 1 else 0, highest + 1)
            series = np.tensordot(series, np.exp(1j * np.outer(k, line / flow.length)), (1, 0))
        fields.append(series.real.transpose(0, *range(len(lines), 0, -1)).astype(np.float32))
    *velocity, p = np.swapaxes(fields, 0, 1)
    return Case(t, lines, np.array(velocity) * flow.speed, p * flow.speed**2, flow.viscosity)


@cache
def turbulence(seed: int, side: float, step: float, nodes: int = 128, fields: int = 40) -> Case:
    """A view `side` wide of 2D turbulence that repeats every 2π, with speeds of about 1."""
    t = 0.5 + step * np.arange(fields)
    flow = decaying_flow(0.005, t[-1], seed, wavenumber=3.5)
    return on_lines(flow, t, (np.linspace(0, side, nodes),) * 2)


@cache
def volume(seed: int) -> Case:
    t = 0.2 + 0.05 * np.arange(20)
    flow = decaying_flow(0.02, t[-1], seed, dimensions=3, wavenumber=1.5)
    return on_lines(flow, t, (np.linspace(0, 4.5, 48),) * 3)


@cache
def cylinder(reynolds: int) -> dict[str, np.ndarray]:
    """Return the cylinder in its channel. A shedding one takes OpenFOAM 2 minutes, once."""
    case, viscosity = CACHE / f"re{reynolds}", 0.1 / reynolds
    if not case.with_suffix(".npz").exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        if reynolds < 40:
            arrays = steady_cylinder.solve(viscosity)
        else:
            cylinder_case.solve(case, viscosity)
            arrays = cylinder_case.results(case, viscosity, 3.5)
        np.savez(case.with_suffix(".npz"), **arrays)
    return dict(np.load(case.with_suffix(".npz")))


@cache
def shedding(reynolds: int) -> tuple[Case, np.ndarray]:
    """Return the wake with 16 nodes to a diameter and none within 0.1 of one from the wall, and
    the force on the cylinder."""
    run = cylinder(reynolds)
    lines = np.arange(0.02, 0.82, 0.00625), np.arange(0.02, 0.39, 0.00625)
    x, y = np.meshgrid(*lines)
    fields = CloughTocher2DInterpolator(run["places"], run["fields"].transpose(2, 1, 0))(x, y)
    fields[np.hypot(x - 0.2, y - 0.2) < 0.06] = np.nan
    u, v, p = fields.transpose(2, 3, 0, 1)
    return Case(run["t"], lines, np.array([u, v]), p, 0.1 / reynolds), run["forces"]


def filmed(flow: Cylinder, count: int, dt: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return frames of 256² pixels of tracers round a cylinder, and its mask in each."""
    rng, pixels, frames, masks = np.random.default_rng(seed), np.arange(256), [], []
    line = VIEW * (pixels - 127.5) / 256
    places = rng.uniform(
        (-7 - 1.5 * count * dt, -7), (7, 7), (int(880 * (14 + 1.5 * count * dt)), 2)
    ).T
    places = places[:, ~flow.inside(0, *places)]
    for t in dt * np.arange(count):
        x, y = places[:, np.abs(places).max(0) < VIEW / 2 + 0.2] * 256 / VIEW
        down, across = (np.exp(-((pixels[:, None] - 127.5 - a) ** 2) / 1.5) for a in (-y, x))
        masks.append(flow.inside(t, *np.meshgrid(line, -line)))
        image = np.where(masks[-1], 40, 150 * down @ across.T + rng.normal(8, 2, (256, 256)))
        frames.append(image.clip(0, 255).astype(np.uint8))
        for s in t + dt / 4 * np.arange(4):
            middle = places + dt / 8 * np.array(flow.velocity(s, *places))
            places = places + dt / 4 * np.array(flow.velocity(s + dt / 8, *middle))
    return np.array(frames), np.array(masks)


def unrelated_fields(reynolds: int, count: int, seed: int) -> Case:
    """Return fields at random phases of the last two periods, and those periods' mean pressure."""
    case, forces = shedding(reynolds)
    rises = CubicSpline(case.t, forces[:, 1]).roots(extrapolate=False)
    start, end = rises[-5], rises[-1]
    fields = CubicSpline(case.t, np.nan_to_num([*case.velocity, case.p]), axis=1)
    times = np.random.default_rng(seed).uniform(start, end, count)
    hole = 0 * case.p[0]
    p = fields.integrate(start, end)[2:] / (end - start) + hole
    return replace(case, t=np.arange(count) * 1.0, velocity=fields(times)[:2] + hole, p=p)

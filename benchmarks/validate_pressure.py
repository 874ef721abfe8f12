"""Pressure and forces, beside the peers: python -m benchmarks.validate_pressure [row ...]

`mean` and `forces` need OpenFOAM, `steady` the package scikit-fem, and `spicy` also spicy-vki and
shapely.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import xarray as xr
from scipy.interpolate import griddata

from benchmarks import pressure_cases as cases
from benchmarks import pressure_peers as peers
from benchmarks.table import Row, run
from flowfit.fields.recording import Recording
from flowfit.fields.samples import make_samples
from flowfit.flows.cylinder import Cylinder
from flowfit.flows.particles import Camera, render_sequence
from flowfit.flows.turbulence import decaying_flow
from flowfit.formats.samples import read_gridded
from flowfit.formats.settings import ReadSettings, Units
from flowfit.inference.pressure.measure import Pressure, measure_pressure
from flowfit.piv.measure import measure_velocity
from flowfit.piv.statistics import mean_flow

SHARED = Path(__file__).parents[2] / "shared" / "data" / "pressure"
SEED = 1900
"""The method was tuned on seeds below 10."""
SHEDDING, STEADY = 140, (5, 20)
"""The cylinder's Reynolds numbers. It was tuned on 5 and 100."""
VIEWS = {"whole box": (2 * np.pi, 0.04), "part of it": (3.5, 0.03)}
THOROUGH = 3
WAKE = ReadSettings(
    dt=0.02,
    pixel_size=1 / 3040,
    field_interval=0.02,
    units=Units(length="px", velocity="px/frame"),
    columns={"x": "Grid_Xpx", "y": "Grid_Ypx", "u": "SXpx", "v": "SYpx"},
)


def _scored(result: Pressure, truth: np.ndarray) -> tuple[float, str]:
    if result.answer.verdict == "withheld":
        return np.nan, f"withheld at {result.answer.relative_uncertainty or np.nan:.0%}"
    error, covered = cases.score(result.field, truth)
    stated = result.answer.relative_uncertainty
    return error, f"{error:.2%}, stated {stated:.2%}, {covered:.0%} within one sigma"


def _beside_peer(name: str, case: cases.Case, effort: int, target: str) -> Row:
    (error, text), peer = _scored(case.solve(effort), case.p), peers.least_squares(case)
    return name, f"{error / peer:.2f} of the peer's {peer:.2%}: {text}", target


def turbulence(effort: int = 1, target: str = "0.7") -> Iterator[Row]:
    for seed, (view, shape) in enumerate(VIEWS.items(), SEED):
        for percent in (1, 3, 10):
            case = cases.turbulence(seed, *shape).noisy(percent / 100, seed + percent)
            yield _beside_peer(f"2D turbulence, {view}, {percent}% noise", case, effort, target)


def thorough() -> Iterator[Row]:
    return turbulence(THOROUGH, "0.5")


def gaps() -> Iterator[Row]:
    for seed, (view, shape) in enumerate(VIEWS.items(), SEED):
        for percent in (1, 3):
            case = cases.turbulence(seed, *shape).noisy(percent / 100, seed + percent)
            whole = _scored(case.solve(), case.p)[0]
            error, text = _scored(case.damaged(seed).solve(), case.p)
            name = f"Gaps and outliers, {view}, {percent}% noise"
            yield name, f"{error / whole:.2f} times the error without: {text}", "2"


def images() -> Iterator[Row]:
    flow, dt = decaying_flow(0.005, 1.3, SEED, wavenumber=3.5), 0.016
    camera = Camera(shape=(640, 640), pixel_size=4.5 / 640)
    frames = render_sequence(flow, camera, 0.5, dt, 41, SEED)
    velocity = measure_velocity(Recording(frames, "consecutive", dt, camera.pixel_size))
    t = 0.5 + dt / 2 + dt * np.arange(40)
    truth = cases.on_lines(flow, t, (velocity["x"].values, velocity["y"].values)).p
    yield "Rendered images", _scored(measure_pressure(velocity, 0.005, 1.0), truth)[1], "3%"


def volume() -> Iterator[Row]:
    yield _beside_peer("3D flow, 3% noise", cases.volume(SEED).noisy(0.03, SEED), 1, "0.7")


def planes() -> Iterator[Row]:
    """What the model lacks: a third component, or the time derivative of a lone field."""
    whole = cases.volume(SEED).noisy(0.01, SEED)
    for z in (8, 24, 40):
        case = replace(
            whole, lines=whole.lines[:2], velocity=whole.velocity[:2, :, z], p=whole.p[:, z]
        )
        yield "A plane of the 3D flow", _scored(case.solve(), case.p)[1], "covered or withheld"
    whole = cases.turbulence(SEED, *VIEWS["part of it"]).noisy(0.01, SEED)
    for degrees in (15, 25):
        cos, (x, y) = np.cos(np.radians(degrees)), whole.lines
        tilted = whole.velocity * np.float32([cos, 1])[:, None, None, None]
        case = replace(whole, lines=(x / cos, y), velocity=tilted)
        name = f"A plane at {degrees}° to the 2D turbulence"
        yield name, _scored(case.solve(), case.p)[1], "covered"
    case = replace(whole, t=whole.t[:1], velocity=whole.velocity[:, :1], p=whole.p[:1])
    yield "One field of the turbulence", _scored(case.solve(), case.p)[1], "covered or withheld"


def _steady_cylinder(reynolds: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return random places up to x = 1.1, their velocity with up to ±5% noise, and pressure."""
    run, rng = cases.cylinder(reynolds), np.random.default_rng(SEED)
    places = rng.uniform((0.004, 0.004), (1.1, 0.406), (12_000, 2))
    places = places[np.hypot(*(places - 0.2).T) > 0.051]
    fields = griddata(run["places"], run["fields"][0].T, places, "cubic").T
    return places.T, fields[:2] * rng.uniform(0.95, 1.05, (2, len(places))), fields[2]


def steady() -> Iterator[Row]:
    for reynolds in STEADY:
        (x, y), (u, v), p = _steady_cylinder(reynolds)
        start = time.process_time()
        result = measure_pressure(make_samples(x=x, y=y, u=u, v=v), 0.1 / reynolds, 1.0)
        seconds = time.process_time() - start
        at = result.field.interp(x=xr.DataArray(x), y=xr.DataArray(y))
        text = _scored(replace(result, field=at), p[None])[1]
        text += f", at {float(at['p'].notnull().mean()):.1%} of the points; {seconds:.1f} CPU s"
        yield f"Steady cylinder at Re {reynolds}", text, "half of SPICY's"
        drag, sigma = (float(result.forces[f"force_x{end}"][0]) for end in ("", "_uncertainty"))
        true = cases.cylinder(reynolds)["forces"][0, 0]
        yield "Its drag", f"{drag / true - 1:+.2%} ± {sigma / true:.2%}", ""


def spicy() -> Iterator[Row]:
    for reynolds in STEADY:
        places, velocity, p = _steady_cylinder(reynolds)
        run, y = cases.cylinder(reynolds), np.linspace(0.01, 0.4, 50)
        outlet = np.array([1.1 + 0 * y, y, griddata(run["places"], run["fields"][0, 2], (1.1, y))])
        start = time.process_time()
        tries = peers.spicy(places, velocity, outlet, 0.1 / reynolds)
        first = next(tries)
        seconds = time.process_time() - start
        error = min(cases.error(found[None], p[None]) for found in (first, *tries))
        name = f"SPICY at Re {reynolds}, with exact boundary values"
        yield name, f"{error:.2%}; {seconds:.1f} CPU s", ""


def mean() -> Iterator[Row]:
    for seed in range(SEED, SEED + 3):
        case = cases.unrelated_fields(SHEDDING, 500, seed).noisy(0.02, seed)
        yield "Mean of 500 unrelated fields", _scored(case.solve(), case.p)[1], "3%"
    case = replace(case, t=case.t[:1], velocity=case.velocity.mean(1, keepdims=True))
    yield "That mean without stresses", _scored(case.solve(), case.p)[1], "covered or withheld"


def forces() -> Iterator[Row]:
    case, true = cases.shedding(SHEDDING)
    result = case.noisy(0.02, SEED).solve()
    yield "Shedding cylinder", _scored(result, case.p)[1], ""
    found, sigma = (
        np.transpose([result.forces[f"force_{axis}{end}"] for axis in "xy"])
        for end in ("", "_uncertainty")
    )
    yield "Its mean drag", f"{found[:, 0].mean() / true[:, 0].mean() - 1:+.2%}", "2%"
    yield "Its lift amplitude", f"{found[:, 1].std() / true[:, 1].std() - 1:+.2%}", "5%"
    drag, lift = (np.abs(found - true) <= sigma).mean(0)
    yield "Drags and lifts within one sigma", f"{drag:.0%}, {lift:.0%}", "60% to 80%"


def moving() -> Iterator[Row]:
    """A heaving cylinder in a gust, from images with a mask for each frame."""
    flow, dt = Cylinder(circulation=-2.5, gust=0.25, heave=0.5, omega=1.3), 0.04
    for count in (13, 101):
        frames, masks = cases.filmed(flow, count, dt, SEED)
        recording = Recording(frames, "consecutive", dt, cases.VIEW / frames.shape[1])
        velocity = measure_velocity(recording, mask=masks)
        for name, source in (("masks", velocity), ("vectors alone", velocity.drop_vars("solid"))):
            forces = measure_pressure(source, 1e-3, 1.0).forces
            true = np.array([flow.force(t) for t in forces["t"].values])
            found, sigma = (
                np.transpose([forces[f"force_{axis}{end}"] for axis in "xy"])
                for end in ("", "_uncertainty")
            )
            error, stated = (
                np.linalg.norm(a) / np.linalg.norm(true) for a in (found - true, sigma)
            )
            covered = np.mean(np.abs(found - true) <= sigma)
            text = f"{error:.1%}, stated {stated:.1%}, {covered:.0%} within one sigma"
            yield f"Force on a moving body, {count} frames, path from the {name}", text, ""


def faults() -> Iterator[Row]:
    """What labs bring, on 56² nodes and 30 fields with 2% noise."""
    rng, lines = np.random.default_rng(SEED), (np.linspace(0, 3, 56),) * 2
    flow, t = decaying_flow(0.005, 1.7, SEED, wavenumber=3.5), 0.5 + 0.04 * np.arange(30)

    def sound(t: np.ndarray = t, lines: tuple[np.ndarray, ...] = lines) -> cases.Case:
        return cases.on_lines(flow, t, lines).noisy(0.02, SEED)

    shaken, misfired, uneven, shaded, jittery = (sound() for _ in range(5))
    shaken.velocity[:] += rng.normal(0, 0.02, (2, 30, 1, 1))
    misfired.velocity[:, 12] = rng.normal(size=(2, 56, 56))
    uneven.velocity[..., :28] = uneven.noisy(0.1, SEED + 1).velocity[..., :28]
    shaded.velocity[..., 20:32, 24:34] = np.nan
    carried = [cases.on_lines(flow, [s], (lines[0] - 10 * s, lines[1])) for s in 0.5 + t / 8]
    swept = np.concatenate([case.velocity for case in carried], 1)
    swept = cases.Case(t / 8, lines, swept, np.concatenate([c.p for c in carried]), 0.005)
    swept = swept.noisy(0.02, SEED)
    swept.velocity[0] += 10
    jittery.velocity[:] *= np.random.default_rng(SEED + 1).normal(1, 0.02, (30, 1, 1))
    for name, case in {
        "None": sound(),
        "Cells four times as long as wide": sound(
            t, tuple(np.linspace(0, 3, n) for n in (28, 112))
        ),
        "Random times": sound(np.sort(rng.uniform(0.5, 1.7, 30))),
        "Four fields": sound(t[:4]),
        "A camera that shakes by 2% of the speed": shaken,
        "2% of jitter between the exposures": jittery,
        "A field of nonsense": misfired,
        "Five times the noise in half the view": uneven,
        "A shadow that never moves": shaded,
        "A stream ten times as fast as the eddies": swept,
    }.items():
        yield name, _scored(case.solve(), case.p)[1], "covered"


def real() -> Iterator[Row]:
    if not SHARED.is_dir():
        yield "Real vectors", "Skipped: they are not at ../shared/data/pressure", ""
        return
    wake = read_gridded([SHARED / "wake_PSVdata.mat"], WAKE)
    result = measure_pressure(wake, 1e-6, 1000.0)
    across = result.field.mean("t").interp(x=0.09).dropna("y")
    p, sigma = across["p"].values, across["p_uncertainty"].values
    outer, fifths = (p.min() - np.r_[p[:rows], p[-rows:]].mean() for rows in (1, len(p) // 5))
    found = (
        f"{outer:.1f} Pa to the outermost rows, {fifths:.1f} to the outer fifths, with a sigma of "
        f"{sigma.mean():.1f}; {result.answer.fields:,} fields. {result.answer.reason}"
    )
    yield "The real wake's centre less its edge", found, "-7 to -11 Pa"
    bare = measure_pressure(mean_flow(wake)[["u", "v"]], 1e-6, 1000.0).answer
    yield "Its mean without stresses", f"{bare.verdict}. {bare.reason}", "withheld"
    profiles = read_gridded([SHARED / "nozzle_profiles.csv"], ReadSettings())
    nozzle = measure_pressure(profiles, 3.5e-3 / 1056, 1056.0).answer
    yield "The nozzle's profiles", f"{nozzle.verdict}. {nozzle.reason}", "withheld"


if __name__ == "__main__":
    rows = turbulence, thorough, gaps, images, volume, planes, steady, spicy, mean, forces
    run({row.__name__: row for row in (*rows, moving, faults, real)})

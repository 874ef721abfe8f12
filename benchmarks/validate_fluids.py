"""Friction, flow curves and the interval's record: python -m benchmarks.validate_fluids [row ...]

The last row, `false_alarms`, also counts the plain fluids of the rows that ran before it.
"""

import pickle
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
import xarray as xr

from benchmarks import command
from benchmarks.fluids import VISCOSITY, carreau, filmed, record
from benchmarks.table import Row, run
from benchmarks.validate_viscosity import SHARED, if_shared, measure
from flowfit.fields.results import Verdict, Viscosity
from flowfit.formats.listing import list_source
from flowfit.formats.samples import read_samples

FIRST_SEED = 10_000
"""No setting was chosen on the seeds from here on."""
WATER = 1e-6
DEPARTURES = ("friction", "thinning", "force", "tilt", "jitter", "out of plane", "temperature")
Law = Callable[[np.ndarray], np.ndarray]

plain_fluids: list[Viscosity] = []


def describe(answer: Viscosity, truth: float) -> str:
    if answer.interval is None:
        return f"{answer.verdict}: {answer.reason}"
    value = answer.kinematic_viscosity
    return f"{value / truth - 1:+.2%} ± {np.ptp(answer.interval) / 2 / value:.1%}"


def friction_row(name: str, samples: xr.Dataset, truth: float, friction: float, target: str) -> Row:
    answer = measure(samples).viscosity
    found = "not found"
    if answer.friction:
        found = f"{answer.friction:.4f} ± {np.ptp(answer.friction_interval) / 2:.4f}"
    return (
        f"{name}, friction {friction:g} 1/s",
        f"ν {describe(answer, truth)}; friction {found}",
        target,
    )


def friction() -> Iterator[Row]:
    """Friction takes about 5%, 10%, 25%, 50% and 70% of the energy that is lost."""
    for seed, value in enumerate((0.0045, 0.01, 0.03, 0.085, 0.2), FIRST_SEED):
        samples = record(seed, friction=value, scattered=seed % 2)
        yield friction_row("Vectors", samples, VISCOSITY, value, "2%; 5% or 0.003")


def friction_images() -> Iterator[Row]:
    for seed, value in enumerate((0.012, 0.08, 0.5), FIRST_SEED + 10):
        yield friction_row("Images", filmed(seed, WATER, 96, friction=value), WATER, value, "3%")


def curve_row(name: str, samples: xr.Dataset, law: Law, target: str) -> Row:
    found = measure(samples)
    if not (curve := found.viscosity.flow_curve):
        return name, f"{found.viscosity.verdict}: {found.viscosity.reason}", target
    rates, values = np.array(curve["shear_rate"]), np.array(curve["kinematic_viscosity"])
    low, high = found.fit.evidence.rates([0.1, 0.9])
    middle = np.geomspace(low, high, 30)
    error = abs(np.interp(middle, rates, values) / law(middle) - 1).max()
    held = np.mean((curve["low"] < law(rates)) & (law(rates) < curve["high"]))
    index = f"; Carreau's index {curve['carreau']['index']:.2f}" if curve["carreau"] else ""
    return (
        name,
        f"Off by at most {error:.1%}; the band holds at {held:.0%} of the rates{index}",
        target,
    )


def curves() -> Iterator[Row]:
    for seed, index in enumerate((0.4, 0.55, 0.7, 0.8, 0.9), FIRST_SEED + 20):
        samples = record(seed, thinning=carreau(index), scattered=seed % 2)
        yield curve_row(
            f"Carreau, n = {index}", samples, lambda g, n=index: VISCOSITY * carreau(n)(g), "3%"
        )


def curves_elsewhere() -> Iterator[Row]:
    """In a volume, with its pressure and without; from another program's vectors; from images."""
    sizes = {"dimensions": 3, "side": 18, "fields": 10, "duration": 1.2, "wavenumber": 1.0}
    for seed, pressure in enumerate((True, False), FIRST_SEED + 40):
        samples = record(seed, viscosity=0.03, thinning=carreau(0.6), pressure=pressure, **sizes)
        name = f"3D, n = 0.6, {'with' if pressure else 'without'} pressure"
        yield curve_row(name, samples, lambda g: 0.03 * carreau(0.6)(g), "")
    samples = record(FIRST_SEED + 42, thinning=carreau(0.6), noise=0.01, window=2)
    yield curve_row(
        "Means over windows, n = 0.6", samples, lambda g: VISCOSITY * carreau(0.6)(g), ""
    )
    samples = filmed(FIRST_SEED + 43, 2 * WATER, thinning=lambda g, _: carreau(0.6)(g / 3))
    yield curve_row("Images, n = 0.6", samples, lambda g: 2 * WATER * carreau(0.6)(g / 3), "")


def departures() -> Iterator[Row]:
    """Each of a rig's faults, stronger than in `coverage`."""
    faults = {
        "A steady force of 3% of the inertia": {"stirring": 0.03},
        "3% of the motion through the plane": {"through_plane": 0.03},
        "A camera tilted by 15°": {"tilt": 15.0},
        "ν varies by ±20% across the view": {"thinning": lambda _, x: 1 + 0.2 * np.cos(x)},
        "3% of timing jitter": {"jitter": 0.03},
    }
    for seed, (name, fault) in enumerate(faults.items(), FIRST_SEED + 50):
        answer = measure(record(seed, **fault)).viscosity
        yield name, describe(answer, VISCOSITY), "Holds, or names the cause"


def openfoam() -> Iterator[Row]:
    laws = {
        "mild": lambda g: 1e-6 + 39e-6 * carreau(0.8)(g),
        "blood": lambda g: 3.26e-6 + 49.54e-6 * carreau(0.3568)(3.313 * g),
    }
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(SHARED / "cfd/openfoam_step_fluids.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        cases = {case.name: read_samples(list_source(case)) for case in Path(folder).glob("*/*")}
    for name, law in laws.items():
        yield curve_row(f"OpenFOAM's step, {name}", cases[name], law, "5%")
    yield "OpenFOAM's step, newtonian", describe(measure(cases["newtonian"]).viscosity, 2e-5), ""


def trial(number: int, departure: str) -> tuple[str, xr.Dataset, Law]:
    """Return a run with its own flow, viscosity, noise and points: its name, samples and truth."""
    seed = FIRST_SEED + 200 + number
    rng = np.random.default_rng(seed)
    kind = (
        "2D"
        if number >= 60
        else ("images", "3D", "2D", "2D", "2D", "2D", "2D", "2D")[number // 2 % 8]
    )
    rate, length = (3.0, 5e-3) if kind == "images" else (1.0, 1.0)
    viscosity = np.exp(rng.uniform(np.log(0.008), np.log(0.04))) * rate * length**2
    strength, shape, flow = rng.uniform(0.3, 1), np.ones_like, {}
    if kind != "2D" and departure not in ("", "force", "temperature"):
        departure = "friction" if kind == "images" and departure != "thinning" else "thinning"
    if departure == "thinning":
        shape = flow["thinning"] = lambda g, *_: carreau(1 - 0.5 * strength)(g / rate)
    flow |= {
        "friction": {"friction": 0.05 * strength * rate},
        "force": {"stirring": 0.01 * strength},
        "tilt": {"tilt": 8 * strength},
        "jitter": {"jitter": 0.01 * strength},
        "out of plane": {"through_plane": 0.01 * strength},
        "temperature": {"thinning": lambda _, x: 1 + 0.08 * strength * np.cos(x / length + 0.5)},
    }.get(departure, {})
    noise, scattered, pressure = rng.choice([0.005, 0.02, 0.05]), *(rng.random(2) < [0.5, 0.25])
    if kind == "images":
        name, samples = kind, filmed(seed, viscosity, 48, 384, **flow)
    elif kind == "3D":
        sizes = {"side": 18, "fields": 10, "duration": 1.2, "wavenumber": 1.0}
        viscosity *= 2
        sizes |= {"dimensions": 3, "noise": noise / 2, "pressure": not scattered}
        samples = record(seed, viscosity=viscosity, **sizes, **flow)
        name = f"3D, {noise / 2:.2%} noise" + ", pressure" * (not scattered)
    else:
        side = int(rng.choice([24, 40, 64], p=[0.15, 0.4, 0.45]))
        name = f"{side}² {'scattered' if scattered else 'gridded'}, {noise:.1%} noise"
        window = int(rng.choice([0, 2, 3])) * (side > 24 and not (scattered or pressure))
        name += ", pressure" * bool(pressure) + f", windows of {window} steps" * bool(window)
        samples = record(
            seed,
            viscosity=viscosity,
            noise=noise,
            side=side,
            scattered=scattered,
            pressure=pressure,
            window=window,
            **flow,
        )
    return f"{name}, {departure or 'plain'}", samples, lambda g: viscosity * shape(g)


def coverage(numbers: Sequence[int] = range(60)) -> Iterator[Row]:
    """Every other run has a departure. A curve is judged at the middle of its rates."""
    misses, widths = [], []
    for number in numbers:
        departure = DEPARTURES[number // 2 % len(DEPARTURES)] * (number % 2)
        name, samples, law = trial(number, departure)
        found = measure(samples, number)
        answer, rate = found.viscosity, found.fit.evidence.rates([0.5])
        plain_fluids.extend([answer] * (not departure))
        if curve := answer.flow_curve:
            columns = (curve[key] for key in ("kinematic_viscosity", "high"))
            value, high = (np.interp(rate, curve["shear_rate"], c)[0] for c in columns)
        elif answer.interval:
            value, high = answer.kinematic_viscosity, answer.interval[1]
        else:
            yield f"{number}: {name}", f"{answer.verdict}: {answer.reason}", ""
            continue
        truth = law(rate)[0]
        misses.append(abs(value - truth) / (high - value))
        widths.append(high / value - 1)
        notes = [
            answer.verdict,
            *["friction"] * bool(answer.friction),
            *["networks"] * found.fit.by_networks,
        ]
        yield (
            f"{number}: {name}",
            f"{value / truth - 1:+.2%} ± {widths[-1]:.1%}, {', '.join(notes)}",
            "",
        )
    yield "Runs that answer", f"{len(misses)} of {len(numbers)}", "45"
    yield "Their intervals that hold the truth", f"{np.mean(np.less(misses, 1)):.0%}", "92%"
    yield "The largest error over its half-width", f"{max(misses):.2f}", "2"
    yield "The median half-width", f"{np.median(widths):.1%}", "3%"


def false_alarms() -> Iterator[Row]:
    for number in range(60 + len(plain_fluids), 100):
        plain_fluids.append(measure(trial(number, "")[1], number).viscosity)
    called = sum(a.verdict is Verdict.NON_NEWTONIAN or bool(a.friction) for a in plain_fluids)
    yield (
        "Plain fluids called thinning, or with friction",
        f"{called} of {len(plain_fluids)}",
        "1 of 40",
    )


FIT_ALONE = """
import pickle, time
from flowfit.inference.viscosity.measure import measure_viscosity
samples, start = pickle.load(open("samples", "rb")), time.process_time()
found = measure_viscosity(samples)
used = sum(len(piece.problem.points) for piece in found.fit.pieces)
pickle.dump((found.viscosity, used, time.process_time() - start), open("answer", "wb"))
"""


def long_record() -> Iterator[Row]:
    """Memory is the peak of a process that holds the samples and fits them, without workers."""
    whole = record(FIRST_SEED + 31, viscosity=0.008, fields=320, duration=25.0, side=48)
    for samples in (whole.isel(point=slice(32 * 48**2)), whole):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "samples").write_bytes(pickle.dumps(samples))
            ran = command.measure([sys.executable, "-c", FIT_ALONE], Path(folder))
            answer, used, seconds = pickle.loads(Path(folder, "answer").read_bytes())
        cost = f"{seconds:.0f} CPU s, {ran.gigabytes:.2f} GB"
        result = f"{describe(answer, 0.008)} from {used:,} points, {cost}"
        yield f"{samples.sizes['point']:,} vectors", result, ""


if __name__ == "__main__":
    run(
        {
            "friction": friction,
            "friction_images": friction_images,
            "curves": curves,
            "curves_elsewhere": curves_elsewhere,
            "departures": departures,
            "openfoam": if_shared(openfoam),
            "long_record": long_record,
            "coverage": coverage,
            "false_alarms": false_alarms,
        }
    )

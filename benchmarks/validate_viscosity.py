"""The viscosity's accuracy: python -m benchmarks.validate_viscosity [row ...]

The last row, `intervals`, sums up the rows that ran before it.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import tee
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

from benchmarks import no_answer
from benchmarks.fluids import by_openpiv, filmed, record
from benchmarks.table import Row, run
from flowfit.examples import decaying_water, microchannel
from flowfit.fields.recording import Recording
from flowfit.fields.results import Verdict
from flowfit.fields.velocity import to_samples
from flowfit.formats.images.recording import open_recording
from flowfit.formats.listing import list_source
from flowfit.formats.samples import read_samples
from flowfit.formats.settings import ReadSettings
from flowfit.inference.viscosity.measure import Measurement, measure_viscosity
from flowfit.papers.viscosity.sweeps import VISCOSITY, turbulence_samples
from flowfit.pinn.settings import PinnSettings
from flowfit.piv.measure import measure_velocity
from flowfit.runtime.context import Runtime
from flowfit.runtime.executor import open_executor

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
WAKE = "cfd/cylinder_wake/NSexternel_sample.csv"
SEEDS = (911, 912, 913)
"""No setting was chosen on these."""

intervals_seen: list[tuple[bool, float]] = []
"""For each answer: whether its interval held the truth, and its relative half-width."""


def read(name: str, use_pressure: bool = True) -> xr.Dataset:
    density = None if "openfoam" in name else 1.0
    return read_samples(
        list_source(SHARED / name), ReadSettings(density=density, use_pressure=use_pressure)
    )


def measure(
    samples: xr.Dataset, seed: int = SEEDS[0], settings: PinnSettings | None = None, **known: float
) -> Measurement:
    with open_executor() as (executor, workers):
        runtime = Runtime(executor=executor, workers=workers)
        return measure_viscosity(samples, settings, seed=seed, runtime=runtime, **known)


def accuracy(name: str, target: str, runs: Iterable[tuple[Measurement, float]]) -> Iterator[Row]:
    """Yield one row for `runs`, each a measurement and its true viscosity."""
    errors, texts, start = [], [], time.perf_counter()
    for measurement, truth in runs:
        answer = measurement.viscosity
        if answer.kinematic_viscosity is None or answer.interval is None:
            errors.append(np.nan)
            texts.append(f"{answer.verdict}: {answer.reason}")
            intervals_seen.append((False, np.inf))
            continue
        low, high = answer.interval
        errors.append(answer.kinematic_viscosity / truth - 1)
        intervals_seen.append((low <= truth <= high, (high - low) / 2 / answer.kinematic_viscosity))
        texts.append(f"{errors[-1]:+.2%} ± {intervals_seen[-1][1]:.1%}")
    rms = f"RMS {np.sqrt(np.mean(np.square(errors))):.2%}: " * (len(errors) > 1)
    yield (
        name,
        f"{rms}{', '.join(texts)} ({(time.perf_counter() - start) / len(errors):.0f} s a run)",
        target,
    )


def turbulence(
    name: str, target: str, dimensions: int, slices: int, points: int, noise: float
) -> Iterator[Row]:
    make = partial(turbulence_samples, dimensions, slices, points, noise)
    seeds = SEEDS if noise else SEEDS[:1]
    return accuracy(name, target, ((measure(make(s), s), VISCOSITY[dimensions]) for s in seeds))


def windowed() -> Iterator[Row]:
    """Means over square windows that overlap by half, and share their noise of 1%."""
    records = (
        record(seed, viscosity=0.01, noise=0.01, side=side, window=2)
        for seed, side in zip(SEEDS, (64, 48, 40), strict=True)
    )
    runs = ((measure(samples), 0.01) for samples in records)
    return accuracy("Means over unknown windows, 64², 48² and 40² of them", "", runs)


def openpiv() -> Iterator[Row]:
    passes = zip(SEEDS, [(64, 32, 16), (64, 32, 24, 24), (64, 32, 32)], strict=True)
    runs = ((measure(by_openpiv(seed, 1.5e-6, last)), 1.5e-6) for seed, last in passes)
    return accuracy("OpenPIV's vectors, from windows of 16, 24 and 32 px", "", runs)


def export(name: str, truth: float, target: str, use_pressure: bool = True) -> Iterator[Row]:
    label = f"{name.removeprefix('cfd/')}, {'with' if use_pressure else 'without'} pressure"
    return accuracy(label, target, ((measure(read(name, use_pressure)), truth) for _ in [0]))


def wake() -> Iterator[Row]:
    yield from export(WAKE, 0.01, "1%")
    runs, kept = tee((measure(read(WAKE, use_pressure=False)), 0.01) for _ in [0])
    yield from accuracy("cylinder_wake, without pressure", "1.5%", runs)
    alone, _ = next(kept)
    test = pd.read_csv(SHARED / WAKE.replace("sample", "test")).round(6)
    truth = test.pivot_table("p_test", "y_test", "x_test").values
    error = alone.flow["p"].sel(t=10.0, method="nearest").values - truth
    yield "Its pressure from velocity alone", f"{np.nanstd(error) / truth.std():.1%}", "5%"


def comsol() -> Iterator[Row]:
    for speed in (2, 8, 32):
        name = f"cfd/comsol_cavity/lid_driven_a{speed}.dat"
        yield from export(name, 0.01, "0.5%")
        yield from export(name, 0.01, "1.5%", use_pressure=False)
    yield from export("cfd/comsol_unstructured/ns2d.dat", 1.0, "0.5%")


def images() -> Iterator[Row]:
    truths = decaying_water.VISCOSITY * np.array([0.5, 1.1, 2.0])
    runs = (
        (measure(filmed(seed, truth, decaying_water.FRAMES), seed), truth)
        for seed, truth in zip(SEEDS, truths, strict=True)
    )
    return accuracy("Images at 0.5, 1.1 and 2 times water's ν", "2%", runs)


def verdict(name: str, measurement: Measurement, expected: str) -> Row:
    answer = measurement.viscosity
    return name, f"{answer.verdict}: {answer.reason.split('. ')[0]}", expected


def refusals() -> Iterator[Row]:
    for expected, examples in no_answer.EXAMPLES.items():
        for name, make in examples.items():
            yield verdict(name, measure(make(SEEDS[0])), expected)


def real_refusals() -> Iterator[Row]:
    snapshot = read(WAKE.replace("sample", "test"))
    yield verdict("One snapshot of the wake", measure(snapshot), Verdict.POOR_FIT)
    flow = measure(read(WAKE)).flow
    mean = flow[["u", "v"]].sel(t=slice(1, 1 + 3 * 5.9)).mean("t").expand_dims(t=[0.0])
    yield verdict("The wake's mean", measure(to_samples(mean)), Verdict.POOR_FIT)
    jet = open_recording(list_source(SHARED / "piv" / "jet"))
    vectors = measure_velocity(Recording(jet.frames, jet.sequencing, 1e-3, 1e-4))
    yield verdict("The jet's images", measure(to_samples(vectors)), "No number")


def channel_refusals() -> Iterator[Row]:
    frames = microchannel.frames(SEEDS[0])
    recording = Recording(frames, "consecutive", microchannel.DT, microchannel.PIXEL_SIZE)
    samples = to_samples(measure_velocity(recording))
    yield verdict("The microchannel, no pressure", measure(samples), Verdict.NOT_IDENTIFIABLE)
    route = measure(
        samples, settings=PinnSettings(derive_pressure=True, steps=400), assumed_viscosity=1e-6
    )
    yield verdict("The same by the paper's route", route, Verdict.NOT_IDENTIFIABLE)


def intervals() -> Iterator[Row]:
    if intervals_seen:
        held, widths = np.transpose(intervals_seen)
        yield "Intervals that hold the truth", f"{held.sum():.0f} of {len(held)}", "9 of 10"
        yield "Their median half-width", f"{np.median(widths):.1%}", "3%"


def if_shared(rows: Callable[[], Iterable[Row]]) -> Callable[[], Iterable[Row]]:
    return rows if SHARED.is_dir() else lambda: [("Public data", "Not at ../shared/data", "")]


if __name__ == "__main__":
    run(
        {
            "clean": partial(turbulence, "Dense 2D flow, clean", "0.3%", 2, 32, 8192, 0.0),
            "noisy": partial(turbulence, "Dense 2D flow, 10% noise", "1%", 2, 32, 8192, 0.1),
            "sparse": partial(turbulence, "16 × 4,096 points, 5% noise", "1.5%", 2, 16, 4096, 0.05),
            "sparsest": partial(turbulence, "16 × 256 points, 5% noise", "6%", 2, 16, 256, 0.05),
            "volume": partial(turbulence, "3D decaying flow", "2%", 3, 16, 16384, 0.0),
            "windowed": windowed,
            "openpiv": openpiv,
            "wake": if_shared(wake),
            "comsol": if_shared(comsol),
            "openfoam": if_shared(partial(export, "cfd/openfoam_cavity", 0.01, "10%")),
            "images": images,
            "refusals": refusals,
            "real_refusals": if_shared(real_refusals),
            "channel_refusals": channel_refusals,
            "intervals": intervals,
        }
    )

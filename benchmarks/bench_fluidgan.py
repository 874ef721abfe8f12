"""Speed of the surrogate: python -m benchmarks.bench_fluidgan [row ...]"""

import json
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.command import FLOWFIT, measure
from benchmarks.table import Row, run
from benchmarks.validate_fluidgan import percents
from flowfit.examples.cavity_cases import simulate_cavities, solve_case
from flowfit.surrogates.model_file import load_surrogate
from flowfit.surrogates.settings import FluidGanSettings

SEED = 12


def command() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder, single = Path(name), "--params=fluidgan.bfloat16=false"
        yield (
            "`fluidgan` from nothing, in single precision",
            str(measure([*FLOWFIT, "--pipeline=fluidgan", single], folder)),
            "240 s, 4 GB",
        )
        results = json.loads((folder / "data/08_reporting/demo/fluidgan.json").read_text())
        yield "... its relative L2", percents(results["relative_l2"]), "3%; T 5%"
        yield (
            "`fluidgan_predict`",
            str(measure([*FLOWFIT, "--pipeline=fluidgan_predict"], folder)),
            "8 s",
        )
        yield from latency(folder / "data/06_models/demo")


def latency(model: Path) -> Iterator[Row]:
    surrogate, late = load_surrogate(model), np.array([60.0])
    names = [parameter.name for parameter in surrogate.layout.parameters]
    cases = np.random.default_rng(SEED).uniform(*np.repeat([[-2, 0], [2, 20]], 4, 1), (20, 8))

    def median(ask) -> float:
        return float(np.median([timeit.repeat(lambda c=c: ask(c), number=1) for c in cases]))

    checked = median(lambda case: surrogate.predict(dict(zip(names, case, strict=True)), t=60))
    bare = median(lambda case: surrogate.frames(case[None], late))
    solved = median(lambda case: solve_case(case, late))
    yield "One frame from `predict`, checked and labelled", f"{checked * 1e3:.2f} ms", "2 ms"
    yield "One frame from `frames`, as an array", f"{bare * 1e3:.2f} ms", ""
    yield "Solving to t = 60 s", f"{solved * 1e3:.0f} ms", ""
    yield "... over `frames`; over `predict`", f"{solved / bare:.0f}; {solved / checked:.0f}", "100"


def _peak_of_training(folder: str, settings: FluidGanSettings) -> float:
    """Return the gigabytes that a process of its own needs to train on the cases in `folder`."""
    script = (
        "from flowfit import FluidGanSettings, fit_surrogate;"
        "from flowfit.examples.cavity_cases import simulate_cavities;"
        f"s = FluidGanSettings(cases={settings.cases}, frames={settings.frames},"
        f"test_cases={settings.test_cases}, steps=500);"
        "fit_surrogate(simulate_cavities('.', s), s)"
    )
    return measure([sys.executable, "-c", script], Path(folder)).gigabytes


def scaling() -> Iterator[Row]:
    """Long videos, so that the smaller set fills the training pool as the default one does."""
    solve_case(np.ones(8), np.ones(1))
    for cases in (150, 1500):
        settings = FluidGanSettings(cases=cases, frames=300, test_cases=4)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            start = time.process_time()
            simulate_cavities(folder, settings)
            made = f"{(time.process_time() - start) / cases * 1e3:.0f} ms of a core to make each"
            peak = f"{_peak_of_training(folder, settings):.2f} GB to train"
        yield f"{cases:,} cases of 300 frames", f"{made}, {peak}", "the same"


if __name__ == "__main__":
    run({"command": command, "scaling": scaling})

"""Each main pipeline beside one busy process for each core, and on a quiet machine.

    python -m benchmarks.bench_busy [piv_viscosity] [fluidgan] [step]

The busy processes take half of the machine, so twice the time is the least to expect. `step` is a
surrogate's training step in Python.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import loky

from benchmarks.command import FLOWFIT, measure
from benchmarks.table import Row, run

SETTINGS = {
    "piv_viscosity": "piv.max_pairs=24",
    "fluidgan": "fluidgan.cases=100,fluidgan.test_cases=20,fluidgan.steps=200",
}

STEP = """
import {}
from flowfit.surrogates.fluidgan.trial import trial_steps
print(trial_steps(torch.device("cpu"), 40)[1])
"""
IMPORTS = {"flowfit": "flowfit.runtime, torch", "torch": "torch, flowfit.runtime"}


@contextmanager
def busy_machine() -> Iterator[None]:
    """Keep a process spinning for each core."""
    spin = [sys.executable, "-c", "while True: pass"]
    processes = [subprocess.Popen(spin) for _ in range(loky.cpu_count())]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def pipeline(name: str) -> Iterator[Row]:
    """The whole command, each time in a new folder."""
    command = [*FLOWFIT, f"--pipeline={name}", f"--params={SETTINGS[name]}"]
    with tempfile.TemporaryDirectory() as scratch:
        quiet = measure(command, Path(scratch, "quiet")).seconds
        with busy_machine():
            busy = measure(command, Path(scratch, "busy")).seconds
    result = f"{busy:.0f} s beside {quiet:.0f} s: {busy / quiet:.1f} times"
    yield f"`{name}` with `{SETTINGS[name]}`", result, "At most 2.5 times"


def step() -> Iterator[Row]:
    """OpenMP reads how its threads wait when torch loads it, so the order of imports matters."""
    plain = {name: value for name, value in os.environ.items() if "MP_" not in name}

    def seconds(first: str) -> float:
        script = STEP.format(IMPORTS[first])
        return float(subprocess.check_output([sys.executable, "-c", script], env=plain))

    for first in IMPORTS:
        quiet = seconds(first)
        with busy_machine():
            busy = seconds(first)
        result = f"{busy * 1e3:.0f} ms beside {quiet * 1e3:.0f} ms: {busy / quiet:.1f} times"
        yield f"A surrogate's step, with {first} imported first", result, ""


if __name__ == "__main__":
    run({name: partial(pipeline, name) for name in SETTINGS} | {"step": step})

"""The commands on a CUDA card and on its host's cores: python -m benchmarks.bench_gpu [row ...]"""

import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import torch

from benchmarks.command import FLOWFIT, measure
from benchmarks.nested_autograd import NestedNetwork
from benchmarks.table import Row, run
from benchmarks.validate_fluidgan import SEED, TEST_CASES, percents
from flowfit.examples.decaying_water import VISCOSITY
from flowfit.pinn.settings import PAPER
from flowfit.pinn.trial import trial, trial_steps

CARD = torch.device("cuda")
HIDDEN = {"CUDA_VISIBLE_DEVICES": ""}
STEPS = 50


def step() -> Iterator[Row]:
    """Loss, gradients and Adam's update at the paper's sizes."""
    for dimensions, target in ((2, "3 ms"), (3, "10 ms")):
        _, ours = trial_steps(dimensions, PAPER, CARD, 10 * STEPS)
        nested = trial(dimensions).restore(None).to(CARD)
        nested.network = NestedNetwork(nested.network)
        optimizer = torch.optim.Adam(nested.parameters(), fused=True)
        batch = torch.arange(PAPER.batch, device=CARD)
        for _ in ("to warm up", "timed"):
            start = time.perf_counter()
            for _ in range(STEPS):
                optimizer.zero_grad()
                nested(batch, batch).backward()
                optimizer.step()
            torch.cuda.synchronize()
        theirs = (time.perf_counter() - start) / STEPS
        result = f"{ours * 1e3:.1f} ms beside {theirs * 1e3:.0f} ms: {theirs / ours:.0f} times"
        yield f"The paper's step in {dimensions}D, beside nested autograd", result, target


def viscosity(reports: Path) -> str:
    answer = json.loads((reports / "viscosity.json").read_text())
    if answer["interval"] is None:
        return answer["verdict"]
    found, (low, high) = answer["kinematic_viscosity"], answer["interval"]
    return f"{found / VISCOSITY - 1:+.2%} ± {(high - low) / 2 / found:.1%}"


def surrogate(reports: Path) -> str:
    return percents(json.loads((reports / "fluidgan.json").read_text())["relative_l2"])


def command(
    pipeline: str, env: str, error: Callable[[Path], str], hidden: bool = False, target: str = ""
) -> Iterator[Row]:
    """The whole command in an empty folder, with the making of its data and its report."""
    settings = f"--params=seed={SEED},pinn.train=always,fluidgan.test_cases={TEST_CASES}"
    with tempfile.TemporaryDirectory() as name, patch.dict(os.environ, HIDDEN if hidden else {}):
        taken = measure([*FLOWFIT, f"--pipeline={pipeline}", f"--env={env}", settings], Path(name))
        result = f"{taken.seconds:.0f} s; {error(Path(name, 'data/08_reporting/demo'))}"
    yield f"`{pipeline}`, {env}, on the {'cores' if hidden else 'card'}", result, target


if __name__ == "__main__" and not torch.cuda.is_available():
    print("There is no CUDA card to measure.")
elif __name__ == "__main__":
    print(f"{torch.cuda.get_device_name()}, {os.cpu_count()} cores, torch {torch.__version__}\n")
    images = partial(command, "piv_viscosity", error=viscosity)
    cavity = partial(command, "fluidgan", error=surrogate)
    run(
        {
            "step": step,
            "viscosity": partial(images, "base"),
            "viscosity_on_cores": partial(images, "base", hidden=True),
            "viscosity_thorough": partial(images, "thorough"),
            "fluidgan": partial(cavity, "base"),
            "fluidgan_on_cores": partial(cavity, "base", hidden=True),
            "fluidgan_thorough": partial(cavity, "thorough", target="1% in 120 s"),
        }
    )

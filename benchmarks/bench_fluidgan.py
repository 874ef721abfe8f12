"""Speed of the surrogate, and its peers: python -m benchmarks.bench_fluidgan [row ...]"""

import json
import math
import sys
import tempfile
import time
import timeit
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import yaml
from pydantic import TypeAdapter

from benchmarks.command import FLOWFIT, measure
from benchmarks.table import Row, run
from benchmarks.validate_fluidgan import percents
from flowfit.examples.cavity_cases import simulate_cavities, solve_case
from flowfit.surrogates.fit import fit_surrogate
from flowfit.surrogates.fluidgan.game import Game
from flowfit.surrogates.fluidgan.networks import TIME_RANGE
from flowfit.surrogates.fluidgan.pool import Pool
from flowfit.surrogates.model_file import load_surrogate
from flowfit.surrogates.settings import FluidGanSettings

CONF = Path(__file__).parents[1] / "conf"
CPU = torch.device("cpu")
SEED = 12

PEER_STEPS = 1200
"""Half of the default, whose time each peer then gets."""


def command() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        yield (
            "`fluidgan` from nothing",
            str(measure([*FLOWFIT, "--pipeline=fluidgan"], folder)),
            "300 s, 4 GB",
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


class Fno(torch.nn.Module):
    """neuraloperator's FNO at the sizes of its Darcy example, in the generator's place."""

    def __init__(self) -> None:
        from neuralop.models import FNO

        super().__init__()
        self.operator = FNO(n_modes=(16, 16), in_channels=5, out_channels=4, hidden_channels=32)

    def forward(self, inputs, clock):
        time_channel = (TIME_RANGE * (clock - 0.5)).view(-1, 1, 1, 1).expand_as(inputs[:, :1])
        return self.operator(torch.cat([inputs, time_channel], 1))


def shares_of(seconds: float) -> Iterator[float]:
    """Yield the share of `seconds` of CPU time that has gone, until all has."""
    start = time.process_time()
    while (share := (time.process_time() - start) / seconds) < 1:
        yield share


def train_fno(pool: Pool, loss, seconds: float) -> torch.nn.Module:
    """Its example's recipe: AdamW from 8e-3 down a cosine, in batches of 32."""
    from neuralop.training import AdamW

    network = Fno()
    optimiser = AdamW(network.parameters(), lr=8e-3, weight_decay=1e-4)
    for share in shares_of(seconds):
        optimiser.param_groups[0]["lr"] = 4e-3 * (1 + math.cos(math.pi * share))
        inputs, clock, fields = pool.draw(32)
        optimiser.zero_grad()
        loss(network(inputs, clock), fields).backward()
        optimiser.step()
    return network


def peers() -> Iterator[Row]:
    """Each gets the same cases, augmentation, scaling and CPU time, on one thread."""
    from neuralop import H1Loss

    torch.set_num_threads(1)
    settings = FluidGanSettings(steps=PEER_STEPS)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        split = simulate_cavities(folder, settings, SEED)
        start = time.process_time()
        fit = fit_surrogate(split, settings, SEED)
        ours = fit.surrogate.fluidgan
        seconds = time.process_time() - start

        def errors(generator: torch.nn.Module) -> dict[str, float]:
            fits = fit.contest.fits
            model = replace(ours, generator=generator.eval())
            fits["generator"] = replace(fits["generator"], model=model)
            return fit.accuracy()["relative_l2"]

        own = errors(ours.generator)
        yield f"flowfit, in {seconds:.0f} s of one core", percents(own), ""

        def beside(name: str, generator: torch.nn.Module, target: str) -> Row:
            theirs = errors(generator)
            ratio = max(own[field] / theirs[field] for field in own)
            return name, f"{percents(theirs)}; ours is at most {ratio:.2f} of it", target

        torch.manual_seed(SEED)
        pool = Pool(split.training, ours.encoding, CPU)
        for name, loss in {"H1": H1Loss(d=2), "L1": torch.nn.functional.l1_loss}.items():
            yield beside(f"FNO with the {name} loss", train_fno(pool, loss, seconds), "0.5")
        paper = yaml.safe_load((CONF / "paper" / "parameters_fluidgan.yml").read_text())["fluidgan"]
        game = Game(
            split.training.layout, TypeAdapter(FluidGanSettings).validate_python(paper), CPU
        )
        for step, _ in enumerate(shares_of(seconds)):
            game.step(pool.draw(1), step)
        yield beside(f"The paper's recipe, {step + 1:,} steps", game.generator, "0.2")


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
    run({"command": command, "scaling": scaling, "peers": peers})

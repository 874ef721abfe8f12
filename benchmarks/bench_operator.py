"""The generator beside a Fourier neural operator: python -m benchmarks.bench_operator [row ...]

Each gets the same cases, augmentation, scaling and CPU time, on one thread in single precision. The
FNO is trained by its own example's optimiser and by flowfit's, and counts at its best.
"""

import math
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
import yaml
from neuralop.models import FNO
from pydantic import TypeAdapter

from benchmarks.table import Row, run
from benchmarks.validate_fluidgan import percents
from flowfit.examples import cavity_cases
from flowfit.fields.cases import Cases
from flowfit.surrogates.cases.encoding import fit_encoding
from flowfit.surrogates.fluidgan.game import Game
from flowfit.surrogates.fluidgan.model import FluidGan
from flowfit.surrogates.fluidgan.networks import TIME_RANGE
from flowfit.surrogates.fluidgan.optimisers import ANNEALED_SHARE, WARM_UP, make_optimiser
from flowfit.surrogates.fluidgan.pool import Pool
from flowfit.surrogates.fluidgan.training import train
from flowfit.surrogates.settings import FluidGanSettings

PAPER = Path(__file__).parents[1] / "conf" / "paper" / "parameters_fluidgan.yml"
CPU = torch.device("cpu")
SEED = 12
SETTINGS = FluidGanSettings(cases=500, test_cases=60, steps=600, bfloat16=False)
EVERY = 20
"""One frame in this many of a test video is scored: an FNO takes long to answer."""


@dataclass(frozen=True)
class Recipe:
    optimiser: str
    rate: float
    modes: int
    width: int
    batch: int


RECIPES = {
    16: [Recipe("adamw", 0.016, 16, 32, 16), Recipe("soap", 0.04, 8, 24, 32)],
    48: [Recipe("adamw", 0.008, 12, 24, 2), Recipe("soap", 0.04, 8, 16, 8)],
}
"""For so many nodes on a side, each optimiser's best rate and sizes in trials on other cases."""


class Fno(torch.nn.Module):
    """neuraloperator's FNO in the generator's place."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.operator = FNO((recipe.modes,) * 2, 5, 4, hidden_channels=recipe.width)

    def forward(self, inputs, clock):
        time_channel = (TIME_RANGE * (clock - 0.5)).view(-1, 1, 1, 1).expand_as(inputs[:, :1])
        return self.operator(torch.cat([inputs, time_channel], 1))


def shares_of(seconds: float) -> Iterator[float]:
    """Yield the share of `seconds` of CPU time that has gone, until all has."""
    start = time.process_time()
    while (share := (time.process_time() - start) / seconds) < 1:
        yield share


def as_real(tensor: torch.Tensor) -> torch.Tensor:
    """Return the same memory as real numbers, which SOAP needs."""
    return (torch.view_as_real(tensor) if tensor.is_complex() else tensor).squeeze()


def train_fno(pool: Pool, recipe: Recipe, seconds: float) -> torch.nn.Module:
    """Train on the L1 loss, which here does better than its example's H1 loss."""
    torch.manual_seed(SEED)
    network, soap = Fno(recipe), recipe.optimiser == "soap"
    weights = torch.nn.ParameterList(as_real(weight.data) for weight in network.parameters())
    optimiser = (
        make_optimiser(weights, SETTINGS, CPU)
        if soap
        else torch.optim.AdamW(weights.parameters(), weight_decay=1e-4, fused=True)
    )
    for step, share in enumerate(shares_of(seconds), 1):
        trapezium = min(1, step / WARM_UP, (1 - share) / ANNEALED_SHARE)
        factor = trapezium if soap else (1 + math.cos(math.pi * share)) / 2
        optimiser.param_groups[0]["lr"] = recipe.rate * factor
        inputs, clock, fields = pool.draw(recipe.batch)
        loss = (network(inputs, clock) - fields).abs().mean()
        gradients = torch.autograd.grad(loss, list(network.parameters()))
        for weight, gradient in zip(weights, gradients, strict=True):
            weight.grad = as_real(gradient.resolve_conj()).contiguous()
        optimiser.step()
    return network


def relative_l2(model: FluidGan, cases: Cases) -> dict[str, float]:
    """Return each field's RMS error inside the walls, over its spread, on a few frames a case."""
    pairs = []
    for number, case in enumerate(cases):
        some = slice(number % EVERY, None, EVERY)
        truth = case.fields[some]
        answer = model(case.repeated_conditions[some], case.times[some]).fields
        pairs.append(np.array([truth, answer.reshape(truth.shape) - truth])[..., 1:-1, 1:-1])
    truths, errors = np.concatenate(pairs, 1)
    ratios = np.sqrt(np.mean(errors**2, (0, 2, 3))) / truths.std((0, 2, 3))
    return dict(zip(cases.layout.fields, ratios, strict=True))


def race(nodes: int) -> Iterator[Row]:
    torch.set_num_threads(1)
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        patch.object(cavity_cases, "NODES", nodes),
    ):
        split = cavity_cases.simulate_cavities(folder, SETTINGS, SEED)
        encoding, start = fit_encoding(split.training), time.process_time()
        ours = train(split.training, split.validation, encoding, SETTINGS, SEED)
        seconds = time.process_time() - start

        def errors(generator: torch.nn.Module) -> dict[str, float]:
            return relative_l2(replace(ours, generator=generator.eval()), split.test)

        own = errors(ours.generator)
        yield f"flowfit on {nodes}² nodes, in {seconds:.0f} s of one core", percents(own), ""
        pool, peers = Pool(split.training, ours.encoding, CPU), []
        for recipe in RECIPES[nodes]:
            peers.append(errors(train_fno(pool, recipe, seconds)))
            yield f"FNO, {recipe}", percents(peers[-1]), ""
        ratio = max(own[field] / peer[field] for field in own for peer in peers)
        yield "Ours over the FNO's best, at most", f"{ratio:.2f}", "0.5"
        if nodes == min(RECIPES):
            paper = yaml.safe_load(PAPER.read_text())["fluidgan"]
            settings = TypeAdapter(FluidGanSettings).validate_python(paper)
            game = Game(split.training.layout, settings, CPU)
            for step, _ in enumerate(shares_of(seconds)):
                game.step(pool.draw(1), step)
            yield f"The paper's recipe, {step + 1:,} steps", percents(errors(game.generator)), ""


if __name__ == "__main__":
    run({"coarse": partial(race, 16), "fine": partial(race, 48)})

"""The default training step on made-up data, to compare and time devices."""

import time

import numpy as np
import torch

from flowfit.fields.cases import Case, Cases, InMemory, Layout
from flowfit.surrogates.cases.encoding import fit_encoding
from flowfit.surrogates.fluidgan.game import Game
from flowfit.surrogates.fluidgan.pool import Batch, Pool
from flowfit.surrogates.settings import FluidGanSettings


def made_up_cases(count: int = 16) -> Cases:
    """Return decaying noise with the built-in cavity's sizes and symmetries."""
    random, names, nodes = np.random.default_rng(0), ("u", "v", "p", "T"), np.linspace(0, 1, 16)
    shape, symmetries = (4, 16, 16), ("mirror_x", "diagonal")
    layout = Layout(
        names, ("",) * 4, names, nodes, nodes, np.ones(shape, bool), False, symmetries=symmetries
    )
    times = np.arange(4.0)
    cases = [
        Case(start, times, np.multiply.outer(np.exp(-times / 4), start))
        for start in random.normal(size=(count, *shape))
    ]
    return Cases(layout, InMemory(cases), np.arange(count), "made up")


def trial_steps(device: torch.device, steps: int) -> tuple[list[float], float]:
    """Return the L1 losses of `steps` seeded steps, and the seconds per step of as many more."""
    settings, cases = FluidGanSettings(), made_up_cases()
    encoding = fit_encoding(cases)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        game = Game(cases.layout, settings, device)
        # Drawn on the CPU, since each device has its own random numbers.
        drawn = Pool(cases, encoding, torch.device("cpu")).draw(settings.batch)
        batch, pool = Batch(*(part.to(device) for part in drawn)), Pool(cases, encoding, device)
        losses, marks = [], []
        for numbers in (range(steps), range(steps, 2 * steps)):
            for number in numbers:
                pool.draw(settings.batch)  # For its time alone.
                game.step(batch, number)
                losses.append(game.losses[0].clone())
            finished = torch.stack(losses).tolist()  # Waits for the device.
            marks.append(time.perf_counter())
    return finished[:steps], (marks[1] - marks[0]) / steps

"""The training loop. It goes in rounds, each seeded afresh, so that it resumes to the same end."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch

from flowfit.fields.cases import Cases, Values
from flowfit.fields.errors import FlowfitError
from flowfit.runtime.context import IN_PROCESS, Runtime
from flowfit.runtime.device import best_device
from flowfit.runtime.replay import TRIAL_STEPS, try_replays
from flowfit.surrogates.cases.encoding import Encoding
from flowfit.surrogates.cells.cases import CellCases
from flowfit.surrogates.fluidgan.decoder import fit_decoders
from flowfit.surrogates.fluidgan.game import LOSSES, Game, batch_size
from flowfit.surrogates.fluidgan.model import FluidGan
from flowfit.surrogates.fluidgan.pool import POOL_BYTES, Batch, Pool
from flowfit.surrogates.settings import FluidGanSettings

ROUND = 50
"""The losses are read every this many steps. Only then does the host wait for the device."""

MOST_ROUNDS = 20_000

SAMPLES_PER_POOL = 100_000
"""The next part of a large set is loaded after this many draws: about three of each sample."""

VALIDATIONS = 20
VALIDATION_BATCHES = 4

NUDGES, NUDGE, MIXED_CASES = 2, 0.15, 16
"""The uncertainty tries this many changes of the inputs, each this share of their spread, and each
a random mix of this many cases."""

DIVERGED = 10.0
"""An L1 loss above this means that training has diverged. Predicting the mean scores below 1."""


def train(
    cases: Cases,
    validation: Cases | None,
    encoding: Encoding,
    settings: FluidGanSettings,
    seed: int = 0,
    runtime: Runtime = IN_PROCESS,
    task: str = "Training the surrogate",
) -> FluidGan:
    """Return both networks, on the CPU. The generator is the one that did best on `validation`."""
    device = best_device()
    depends_on = [(part.key, part.indices) for part in (cases, validation) if part is not None]
    recipe = replace(settings, extrapolate=False, blend=False, outputs=())
    checkpoint = runtime.checkpoint("fluidgan", depends_on, cases.layout.symmetries, recipe, seed)
    size = batch_size(settings, cases.layout, sum(len(cases.times(k)) for k in range(len(cases))))
    length = max(ROUND, settings.steps // MOST_ROUNDS)
    rounds = math.ceil(settings.steps / length)
    rounds_per_pool = max(1, SAMPLES_PER_POOL // (length * max(size, settings.batch)))
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        game = Game(cases.layout, settings, device)
        trial = _validation_batches(validation, encoding, device, size)
        state: dict[str, Any] = checkpoint.load() or {"round": 0, "error": math.inf, "best": None}
        if state["round"]:
            game.restore(state.pop("game"))
        pool, first = None, state["round"]
        for number in range(first, rounds):
            if pool is None or (not pool.whole and number % rounds_per_pool == 0):
                del pool  # Before the next is loaded, so that there is never room for two.
                pool = Pool(cases, encoding, device, _seed(seed, number // rounds_per_pool))
            if number == first:
                key = (repr(recipe), cases.layout.defined.shape, size)
                try_replays(partial(_first_losses, cases, settings, pool, size), device, key=key)
            torch.manual_seed(_seed(seed, number))
            done = min(settings.steps, (number + 1) * length)
            curves = _play(game, pool, size, range(number * length, done))
            if trial and (rounds - 1 - number) % math.ceil(rounds / VALIDATIONS) == 0:
                curves["validation"] = error = _error(game, trial)
                if error < state["error"]:
                    weights = game.generator.state_dict()
                    state.update(error=error, best={k: w.clone() for k, w in weights.items()})
            state["round"] = number + 1
            if done == settings.steps:  # A rerun needs the weights alone.
                if state["best"]:
                    game.generator.load_state_dict(state["best"])
                checkpoint.save({"round": rounds, "game": game.state()[:2]})
            elif checkpoint.due():
                checkpoint.save({**state, "game": game.state()})
            runtime.progress(task, done, settings.steps, **curves)
    networks = game.generator.cpu().eval(), game.discriminator.cpu().eval()
    decoders = fit_decoders(cases) if isinstance(cases, CellCases) else ()
    return FluidGan(encoding, settings, *networks, _nudges(cases, encoding), decoders)


def _nudges(cases: Cases, encoding: Encoding) -> Values:
    few = cases.at_most(MIXED_CASES)
    conditions = np.stack([few.read(k, slice(1)).conditions for k in range(len(few))])
    mixes = np.random.default_rng(0).normal(0, NUDGE / len(few) ** 0.5, (NUDGES, len(few)))
    inputs = encoding.encode(conditions)
    return (mixes @ (inputs - inputs.mean(axis=0))).astype(np.float32)


def _first_losses(cases: Cases, settings: FluidGanSettings, pool: Pool, size: int) -> list[float]:
    """Return the losses of a throwaway game, by which CUDA graphs are checked."""
    torch.manual_seed(0)
    game = Game(cases.layout, settings, best_device())
    for number in range(TRIAL_STEPS * settings.discriminator.every):
        game.step(pool.draw(size), number)
    return game.losses.tolist()


def _seed(seed: int, number: int) -> int:
    return int(np.random.SeedSequence([seed, number]).generate_state(1)[0])


def _play(game: Game, pool: Pool, size: int, steps: range) -> dict[str, float]:
    """Take `steps`, and return their mean losses."""
    total = torch.zeros_like(game.losses)
    try:
        for number in steps:
            game.step(pool.draw(size), number)
            total += game.losses
        losses = dict(zip(LOSSES, (total / len(steps)).tolist(), strict=True))
    except torch.linalg.LinAlgError:  # SOAP meets a gradient that is not finite before we do.
        losses = {"l1": math.nan}
    if not (losses["l1"] < DIVERGED and math.isfinite(sum(losses.values()))):
        settings = game.settings
        raise FlowfitError(
            f"Training diverged: by step {steps.stop:,} the L1 loss is {losses['l1']:.3g}, where "
            f"a constant scores below 1. Lower fluidgan.learning_rate from "
            f"{settings.learning_rate:g}, or fluidgan.discriminator.learning_rate from "
            f"{settings.discriminator.learning_rate:g}."
        )
    return losses


def _validation_batches(
    validation: Cases | None, encoding: Encoding, device: torch.device, size: int
) -> list[Batch]:
    if validation is None:
        return []
    pool = Pool(validation, encoding, device, capacity=POOL_BYTES // 8)
    return [pool.draw(max(size, 64)) for _ in range(VALIDATION_BATCHES)]


@torch.no_grad()
def _error(game: Game, batches: list[Batch]) -> float:
    """Return the RMS error in units of each field's spread."""
    generator = game.generator.eval()
    squares = [
        (generator(inputs, clock) * game.defined - fields).square().mean()
        for inputs, clock, fields in batches
    ]
    generator.train()
    return math.sqrt(torch.stack(squares).mean())

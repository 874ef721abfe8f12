"""One step of the game between the generator G and the discriminator D.

    D maximises  log D(x, y) + log(1 - D(x, G(x)))
    G minimises  ‖y - G(x)‖₁ - λ log D(x, G(x))

Nothing in a step reads a value back from the device, so a GPU replays its passes as graphs.
"""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from jaxtyping import Float
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, interpolate, softplus

from flowfit.fields.cases import Layout
from flowfit.runtime.replay import replayed, replays
from flowfit.surrogates.fluidgan.mismatches import spoil
from flowfit.surrogates.fluidgan.networks import Discriminator, Generator
from flowfit.surrogates.fluidgan.optimisers import make_optimiser, rate_factor, uses_bfloat16
from flowfit.surrogates.fluidgan.pool import Batch
from flowfit.surrogates.settings import FluidGanSettings

REFERENCE_NODES = 16 * 16
"""A batch has the size that was set on a grid of this many nodes, and is smaller on a finer one."""

SMALLEST_BATCH = 4

MISMATCHED_SHARE = 0.75
"""Spoiled samples make this share of the discriminator's loss on fakes; generated ones the rest."""

SUPERPOSED_WEIGHT = 1.6
"""A field that sums several responses has more to learn, and counts this much in the L1 loss."""

GENERATOR, DISCRIMINATOR = 0, 1
LOSSES = ("l1", "adversarial", "discriminator")


def batch_size(settings: FluidGanSettings, layout: Layout, samples: int) -> int:
    """Return the samples in a step: no more than there are, and fewer on a finer grid."""
    affordable = settings.batch * REFERENCE_NODES // math.prod(layout.shape)
    distinct = settings.batch if layout.superposed else samples
    return min(settings.batch, max(SMALLEST_BATCH, min(affordable, distinct)))


class Game:
    """Both networks and their optimisers. `losses` holds the latest of each of `LOSSES`."""

    def __init__(self, layout: Layout, settings: FluidGanSettings, device: torch.device) -> None:
        self.settings, self.device, self.steady = settings, device, layout.steady
        self.half = uses_bfloat16(settings, device)
        self.generator = Generator(layout, settings).to(device)
        self.discriminator = Discriminator(layout, settings).to(device)
        self.optimisers = [
            make_optimiser(network, settings, device)
            for network in (self.generator, self.discriminator)
        ]
        self.defined = torch.tensor(layout.defined, dtype=torch.float32, device=device)
        self.weights = torch.ones_like(self.defined)
        self.weights[-1] = SUPERPOSED_WEIGHT if layout.superposed else 1
        self.losses = torch.zeros(len(LOSSES), device=device)
        self._replay_match = replayed(self._match, device)
        self._replay_judge = replayed(self._judge, device)
        self._replay_fool = replayed(self._fool, device)

    def step(self, batch: Batch, number: int) -> None:
        """Take step `number`: the generator's, and every so often the discriminator's."""
        settings, rate = self.settings, rate_factor(number, self.settings)
        # cuDNN's other convolutions add in any order, and a seed would not repeat.
        with torch.backends.cudnn.flags(enabled=True, deterministic=True):
            if number % settings.discriminator.every:
                self._replay_match(*batch)
            else:
                self._replay_judge(*batch)
                self._descend(DISCRIMINATOR, settings.discriminator.learning_rate * rate)
                self._replay_fool()
        self._descend(GENERATOR, settings.learning_rate * rate)

    def _generate(self, batch: Batch) -> tuple[Float[Tensor, "n c *grid"], Float[Tensor, ""]]:
        """Return the generator's fields, and their L1 loss."""
        with self._precision():
            generated = self.generator(batch.inputs, batch.clock) * self.defined
        loss = ((generated - batch.fields).abs() * self.weights).mean()
        self.losses[0] = loss.detach()
        return generated, loss

    def _match(self, *parts: Tensor) -> None:
        """Find the generator's gradients from the L1 loss alone."""
        self._backward(GENERATOR, self._generate(Batch(*parts))[1])

    def _judge(self, *parts: Tensor) -> None:
        """Find the discriminator's gradients, and keep the generator's move for `_fool`."""
        batch = Batch(*parts)
        generated, loss = self._generate(batch)
        size, share = len(generated), self.settings.discriminator.share
        real = batch.first(max(min(size, SMALLEST_BATCH), round(size * share)))
        fake = generated[: len(real.clock)]
        self._backward(DISCRIMINATOR, self._judging_loss(real, fake.detach()))
        self._move = real._replace(fields=fake), loss

    def _fool(self) -> None:
        """Find the generator's gradients, against the discriminator as it has just become."""
        fake, loss = self._move
        if weight := self.settings.discriminator.weight:
            with self._precision():
                fooling = softplus(-self.discriminator(*fake)).mean()
            loss = loss + weight * fooling
            self.losses[1] = fooling.detach()
        self._backward(GENERATOR, loss)

    def _judging_loss(self, real: Batch, fake: Float[Tensor, "n c *grid"]) -> Float[Tensor, ""]:
        samples, count = [real, real._replace(fields=fake)], len(fake)
        if mismatches := self.settings.discriminator.mismatches and count > 1:
            spoiled, extent = spoil(real, self.defined, self.steady)
            samples.append(spoiled)
        with self._precision():
            odds = self.discriminator(*map(torch.cat, zip(*samples, strict=True)))
        fakes = softplus(odds[count : 2 * count]).mean()
        if mismatches:
            true = 1 - interpolate(extent, odds.shape[2:], mode="area")
            missed = binary_cross_entropy_with_logits(odds[2 * count :], true)
            fakes = fakes.lerp(missed, MISMATCHED_SHARE)
        loss = softplus(-odds[:count]).mean() + fakes
        self.losses[2] = loss.detach()
        return loss

    def _backward(self, player: int, loss: Float[Tensor, ""]) -> None:
        optimiser = self.optimisers[player]
        optimiser.zero_grad(set_to_none=not replays(self.device))
        loss.backward(inputs=optimiser.param_groups[0]["params"], retain_graph=replays(self.device))

    def _descend(self, player: int, rate: float) -> None:
        self.optimisers[player].param_groups[0]["lr"] = rate
        self.optimisers[player].step()

    def _precision(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16) if self.half else nullcontext()

    def state(self) -> list[Any]:
        """Return all that is needed to go on."""
        return [part.state_dict() for part in self._parts()]

    def restore(self, state: list[Any]) -> None:
        """Go on from `state`, or from its first two parts, which are the networks."""
        for part, kept in zip(self._parts(), state, strict=False):
            part.load_state_dict(kept)

    def _parts(self) -> list[Any]:
        return [self.generator, self.discriminator, *self.optimisers]

"""True samples, spoiled, for the discriminator to learn from.

A good generator's fields are too like the truth to teach it what wrong ones look like.
"""

import torch
from jaxtyping import Float
from torch import Tensor

from flowfit.surrogates.fluidgan.pool import Batch

MISTIMED_SHARE = 0.4

SHIFTS = (0.06, 0.4)
"""The least and the most by which a mistimed sample's clock is wrong."""

STILL = 0.7
"""Past this reading of the clock most flows barely change, so a wrong time makes no fake."""

NOISE = 0.3
"""A noisy fake gets at most this much noise, in units of the field's spread."""

OFFSET, OFFSET_SHARE = 4.0, 0.25
"""This share of the fakes is raised or lowered, by at most so much. A judge that never met such
sizes may find them more real than the truth."""

SPOT_RADIUS = 0.15
"""A local fault has this radius, as a share of the domain's side."""


def spoil(
    real: Batch, defined: Float[Tensor, "c *grid"], steady: bool
) -> tuple[Batch, Float[Tensor, "n 1 *grid"]]:
    """Return the samples with a fault each, and how far each node is affected, from 0 to 1.

    The fault is a wrong time; or noise, an offset or a share of another case, in one field or in
    all, in one spot or everywhere.
    """
    count, channels, *sides = real.fields.shape
    device = real.fields.device
    draws = torch.rand(6 + len(sides), count, device=device)
    kind, size, sign, noisy, local, single, *centre = draws

    shift = SHIFTS[0] + (SHIFTS[1] - SHIFTS[0]) * size
    wrong = real.clock + torch.where(sign < 0.6, shift, -shift)
    mistimed = (wrong > 0) & (wrong < 1) & (wrong.minimum(real.clock) < STILL)
    mistimed &= (kind < MISTIMED_SHARE / STILL) & (not steady)

    def each(values: Tensor) -> Tensor:
        return values.view(-1, 1, *[1] * len(sides))

    axes = torch.meshgrid(*(torch.linspace(0, 1, n, device=device) for n in sides), indexing="ij")
    squares = [(axis - each(middle)) ** 2 for axis, middle in zip(axes, centre, strict=True)]
    spot = torch.exp(-torch.stack(squares).sum(0) / SPOT_RADIUS**2)
    extent = torch.where(each((local < 0.3) & ~mistimed), spot, 1)
    chosen = each((2 * channels * single).floor())
    fields = (chosen >= channels) | (chosen == each(torch.arange(channels, device=device))[:, 0])
    other = real.fields.roll(1, 0) - real.fields
    fault = torch.where(each(noisy < 0.25), NOISE * torch.randn_like(other), other)
    offset = each(OFFSET * size * (sign - 0.5).sign())
    fault = torch.where(each(noisy > 1 - OFFSET_SHARE), offset, fault)
    strength = each((0.2 + 0.8 * size) * ~mistimed)
    spoiled = real.fields + strength * extent * fields * defined * fault
    clock = torch.where(mistimed, wrong, real.clock)
    return Batch(real.inputs, clock, spoiled), (2 * extent).clamp(max=1)

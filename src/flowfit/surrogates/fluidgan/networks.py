"""The generator, a U-Net, and the discriminator, a PatchGAN. Neither is told any equation."""

import math
from itertools import pairwise

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn import functional

from flowfit.fields.cases import Layout
from flowfit.surrogates.settings import FluidGanSettings

TIME_FEATURES = 8

TIME_RANGE = 3.4
"""The time channel spans this range, which gives it about unit variance."""

CORE_NODES = 64
"""A larger grid is halved until it has no more nodes than this, before the dense core."""

ADDED_WIDTH = 32
"""Each level that is added to halve a large grid has at least this many channels."""

LEAK = 0.2

CONVOLUTIONS = {2: (nn.Conv2d, nn.ConvTranspose2d), 3: (nn.Conv3d, nn.ConvTranspose3d)}
CHANNELS_LAST = {2: torch.channels_last, 3: torch.channels_last_3d}


def _with_time(
    channels: Float[Tensor, "n c *grid"], clock: Float[Tensor, " n"], steady: bool
) -> Float[Tensor, "n more *grid"]:
    """Append the time as a constant channel."""
    if not steady:
        time = (TIME_RANGE * clock - TIME_RANGE / 2).view(-1, *[1] * (channels.dim() - 1))
        channels = torch.cat([channels, time.expand_as(channels[:, :1])], 1)
    return channels.contiguous(memory_format=CHANNELS_LAST[channels.dim() - 2])


def _norm(width: int, wanted: bool) -> nn.Module:
    """Batch normalisation as it acts on a batch of one, so that samples stay independent."""
    return nn.GroupNorm(width, width) if wanted else nn.Identity()


class GatedBlock(nn.Module):
    """h + C (silu(A z) ⊙ B z ⊙ (1 + F τ)), with z = h / √(1 + mean h²) and τ features of time.

    The products are what a field that is linear in one condition and not in another needs.
    Bounding z keeps a stack of them from growing as a polynomial of high degree.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate, self.value, self.out = (nn.Linear(width, width) for _ in range(3))
        self.time = nn.Linear(TIME_FEATURES, width)

    def forward(
        self, h: Float[Tensor, "n width"], time: Float[Tensor, "n features"]
    ) -> Float[Tensor, "n width"]:
        z = functional.rms_norm(h, h.shape[1:], eps=1.0)
        return h + self.out(functional.silu(self.gate(z)) * self.value(z) * (1 + self.time(time)))


class Core(nn.Module):
    """Dense residual blocks at the bottom of the U, where a weight costs one product a sample."""

    def __init__(self, values: int, width: int, blocks: int) -> None:
        super().__init__()
        self.enter, self.leave = nn.Linear(values, width), nn.Linear(width, values)
        self.blocks = nn.ModuleList(GatedBlock(width) for _ in range(blocks))

    def forward(
        self, x: Float[Tensor, "n c *grid"], clock: Float[Tensor, " n"]
    ) -> Float[Tensor, "n c *grid"]:
        harmonics = torch.arange(1, TIME_FEATURES, device=x.device)
        # The first instant has a feature of its own: pressure jumps when a wall starts to move.
        time = torch.cat(
            [torch.cos(math.pi * clock[:, None] * harmonics) / harmonics, clock[:, None] <= 0], 1
        )
        nodes = x.movedim(1, -1)
        h = self.enter(nodes.flatten(1)).float()
        for block in self.blocks:
            h = block(h, time)
        return self.leave(h).view(nodes.shape).movedim(-1, 1)


class Generator(nn.Module):
    """Encoded conditions and the time to fields, through convolutions 4 wide, with skips."""

    def __init__(self, layout: Layout, settings: FluidGanSettings) -> None:
        super().__init__()
        own, widths = settings.generator, list(settings.generator.widths)

        def bottom(levels: int) -> int:
            return math.prod(math.ceil(side / 2**levels) for side in layout.shape)

        while own.blocks and bottom(len(widths)) > CORE_NODES:
            widths.append(max(widths[-1], ADDED_WIDTH))
        levels, (convolution, transposed) = len(widths), CONVOLUTIONS[len(layout.shape)]
        self.steady = layout.steady
        self.padding = [pad for side in layout.shape[::-1] for pad in (0, -side % 2**levels)]
        activation = nn.SiLU if own.blocks else nn.ReLU
        self.down = nn.ModuleList(
            nn.Sequential(
                convolution(above, below, 4, 2, 1),
                # A single node, normalised, would be a constant.
                _norm(below, settings.normalise and level > 0 and bottom(level + 1) > 1),
                nn.SiLU() if own.blocks else nn.LeakyReLU(LEAK),
            )
            for level, (above, below) in enumerate(
                pairwise([len(layout.inputs) + (not layout.steady), *widths])
            )
        )
        self.core = Core(widths[-1] * bottom(levels), own.core, own.blocks) if own.blocks else None
        self.up = nn.ModuleList()
        for level, (above, below) in enumerate(pairwise([len(layout.fields), *widths])):
            skipped = level < levels - 1 or own.blocks > 0
            layers: list[nn.Module] = [transposed(below * (1 + skipped), above, 4, 2, 1)]
            if level:
                dropout = nn.Dropout(own.dropout if level > 1 else 0.0)
                layers += [_norm(above, settings.normalise), dropout, activation()]
            self.up.insert(0, nn.Sequential(*layers))

    def forward(
        self, inputs: Float[Tensor, "n inputs *grid"], clock: Float[Tensor, " n"]
    ) -> Float[Tensor, "n fields *grid"]:
        x = _with_time(inputs, clock, self.steady)
        if any(self.padding):
            x = functional.pad(x, self.padding)
        skips = []
        for layer in self.down:
            x = layer(x)
            skips.append(x)
        if self.core is not None:
            x = torch.cat([self.core(x, clock), x], 1)
        for layer, skip in zip(self.up, [*skips[-2::-1], None], strict=True):
            x = layer(x) if skip is None else torch.cat([layer(x), skip], 1)
        return x[tuple(map(slice, (*x.shape[:2], *inputs.shape[2:])))].float()


class Discriminator(nn.Module):
    """For each patch, the log-odds that these fields belong to these conditions and this time."""

    def __init__(self, layout: Layout, settings: FluidGanSettings) -> None:
        super().__init__()
        self.steady = layout.steady
        widths, convolution = settings.discriminator.widths, CONVOLUTIONS[len(layout.shape)][0]
        channels = len(layout.inputs) + len(layout.fields) + (not layout.steady)
        layers: list[nn.Module] = [convolution(channels, widths[0], 4, 2, 1), nn.LeakyReLU(LEAK)]
        for before, after in pairwise(widths):
            norm = _norm(after, settings.normalise)
            layers += [convolution(before, after, 3, 1, 1), norm, nn.LeakyReLU(LEAK)]
        self.layers = nn.Sequential(*layers, convolution(widths[-1], 1, 3, 1, 1))

    def forward(
        self,
        inputs: Float[Tensor, "n inputs *grid"],
        clock: Float[Tensor, " n"],
        fields: Float[Tensor, "n fields *grid"],
    ) -> Float[Tensor, "n 1 *patches"]:
        return self.layers(_with_time(torch.cat([inputs, fields], 1), clock, self.steady)).float()

"""The network from (t, x, y[, z]) to a potential and a pressure, with its spatial derivatives."""

import math
from itertools import pairwise
from typing import NamedTuple

import torch
from jaxtyping import Float
from torch import Tensor, nn

from flowfit.pinn.derivatives.activation import activate
from flowfit.pinn.derivatives.streams import Streams, streams
from flowfit.pinn.settings import PinnSettings

FIRST_FREQUENCY = (3.0, 15.0)
"""Limits on the spread of the first layer's weights, which is half of the flow's wavenumber."""
HIDDEN_GAIN = 0.3
"""Later layers start almost linear, so that fine detail is learned, not there from the start."""
POINTS_PER_PASS = 1024
"""Outside training, this many points are evaluated at once, so the streams stay in the cache."""
_AVX512 = torch.backends.cpu.get_cpu_capability() == "AVX512"


class State(NamedTuple):
    """What the momentum equation needs at some points. `gradient[i, j]` is ∂u_j/∂x_i."""

    velocity: Float[Tensor, "n d"]
    gradient: Float[Tensor, "d n d"]
    laplacian: Float[Tensor, "n d"]
    pressure_gradient: Float[Tensor, "n d"]


class FlowNetwork(nn.Module):
    """u = ū + ∇×ψ, which has no divergence, and p. In 2D ψ is the stream function.

    Points are rows of (t, x, y[, z]), without dimensions. A steady flow's t is 0.
    """

    curl: Tensor
    mean_velocity: Tensor

    def __init__(
        self,
        mean_velocity: Float[Tensor, " d"],
        wavenumber: float,
        settings: PinnSettings,
        seed: int,
    ) -> None:
        super().__init__()
        self.dimensions = d = len(mean_velocity)
        self.sine = settings.activation == "sine"
        self.register_buffer("mean_velocity", mean_velocity.clone())
        self.register_buffer("curl", curl_symbol(d), persistent=False)

        generator = torch.Generator().manual_seed(seed)
        widths = [d + 1, *[settings.width] * settings.layers, self.curl.shape[1] + 1]
        weights = [
            torch.randn(fan_out, fan_in, generator=generator) * math.sqrt(2 / (fan_in + fan_out))
            for fan_in, fan_out in pairwise(widths)
        ]
        biases = [torch.zeros(width) for width in widths[1:-1]]
        if self.sine:
            lowest, highest = FIRST_FREQUENCY
            weights[0] *= lowest / weights[0].std()
            weights[0][:, 1:] *= min(max(wavenumber / 2, lowest), highest) / lowest
            for weight in weights[1:]:
                weight *= HIDDEN_GAIN
            biases[0].uniform_(-math.pi, math.pi, generator=generator)
        self.weights, self.biases = nn.ParameterList(weights), nn.ParameterList(biases)
        self.pressure_level = nn.Parameter(torch.zeros(1))

    def forward(self, points: Float[Tensor, "n coordinates"]) -> Float[Tensor, "n fields"]:
        """Return the velocity's components and the pressure."""
        return self._fields(self._propagate(points, streams(self.dimensions, 1)))

    def state(self, points: Float[Tensor, "n coordinates"]) -> State:
        """Return the velocity and the derivatives that the momentum equation holds."""
        d = self.dimensions
        rule = streams(d, 3)
        out = self._propagate(points, rule)
        return State(
            velocity=self.mean_velocity + self._curl(out[1 : d + 1]),
            gradient=self._gradient(out, rule),
            laplacian=self._curl(out[-d:]),
            pressure_gradient=out[1 : d + 1, :, -1].T,
        )

    def _fields(self, out: Float[Tensor, "streams n outputs"]) -> Float[Tensor, "n fields"]:
        velocity = self.mean_velocity + self._curl(out[1 : self.dimensions + 1])
        return torch.cat([velocity, out[0, :, -1:] + self.pressure_level], 1)

    def _gradient(
        self, out: Float[Tensor, "streams n outputs"], rule: Streams
    ) -> Float[Tensor, "d n d"]:
        d, parts = self.dimensions, out.unbind()
        second = torch.stack([parts[rule.index(k, i)] for k in range(d) for i in range(d)])
        return self._curl(second.view(d, d * out.shape[1], -1)).view(d, -1, d)

    def _curl(self, gradient: Float[Tensor, "d n outputs"]) -> Float[Tensor, "n d"]:
        return torch.bmm(gradient[..., :-1], self.curl).sum(0)

    def _propagate(self, points: Tensor, rule: Streams) -> Float[Tensor, "streams n outputs"]:
        first, *hidden, last = self.weights
        d, n = self.dimensions, len(points)
        seeds = points.new_zeros(len(rule), n, d + 1)
        seeds[0] = points
        seeds[1 : d + 1, :, 1:] = torch.eye(d, device=points.device)[:, None]
        h = activate(seeds @ first.T, self.biases[0], rule, self.sine)
        for layer, weight in enumerate(hidden, start=1):
            h = activate(_linear(h, weight), self.biases[layer], rule, self.sine)
        return h @ last.T


def _linear(h: Float[Tensor, "streams n width"], weight: Tensor) -> Tensor:
    """Return h·Wᵀ. Torch takes a batch of 16 convolutions to oneDNN, which with AVX-512 is up to
    twice as fast as its matrix product."""
    rows, width = h.shape[0] * h.shape[1], h.shape[2]
    if h.device.type != "cpu" or not _AVX512 or rows % 16 or not rows:
        return h @ weight.T
    images = h.view(16, rows // 16, 1, width).permute(0, 3, 1, 2)
    out = nn.functional.conv2d(images, weight[:, :, None, None])
    return out.permute(0, 2, 3, 1).reshape(h.shape)


def curl_symbol(dimensions: int) -> Float[Tensor, "d potentials d"]:
    """Return ε with u_j = Σ ε[k, m, j] ∂_k ψ_m. A plane's potential is the z component alone."""
    unit = torch.eye(3)
    levi_civita = torch.linalg.cross(unit[:, None], unit[None, :])
    return levi_civita if dimensions == 3 else levi_civita[:2, 2:, :2].contiguous()

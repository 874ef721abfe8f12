"""The generator's forward pass for one sample, in numpy.

For one small frame torch spends more on dispatching each operation than on the arithmetic. A test
holds this to `Generator.forward`. Values are (node, channel), and a convolution is one product.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from torch import nn

from flowfit.fields.cases import Values
from flowfit.surrogates.fluidgan.networks import TIME_FEATURES, TIME_RANGE, Generator

_HARMONICS = np.arange(1, TIME_FEATURES)


def _windows(rows: int, columns: int, channels: int) -> NDArray[np.intp]:
    """Return the values under each 4 × 4 window at stride 2. The one past the last is padding."""
    size = rows * columns * channels
    index = np.arange(size).reshape(rows, columns, channels)
    padded = np.pad(index, ((1, 1), (1, 1), (0, 0)), constant_values=size)
    return sliding_window_view(padded, (4, 4), (0, 1))[::2, ::2].reshape(-1, 16 * channels)


def _arrays(layer: nn.Module) -> tuple[Values, Values]:
    weight, bias = (parameter.detach().numpy() for parameter in layer.parameters())
    return weight.reshape(len(weight), -1), bias


def _silu(x: Values) -> Values:
    half = 0.5 * x
    return half + half * np.tanh(half)


class SingleFrame:
    """A `generator` that has a core and no normalisation, on a grid of `shape`."""

    def __init__(self, generator: Generator, shape: tuple[int, int]) -> None:
        assert generator.core is not None
        self.shape, self.steady = shape, generator.steady
        self.padded = (shape[0] + generator.padding[3], shape[1] + generator.padding[1])
        self.down, self.up = [], []
        for level, (down, up) in enumerate(zip(generator.down, generator.up[::-1], strict=True)):
            rows, columns = (side >> level for side in self.padded)
            (weight, bias), (back, back_bias) = _arrays(down), _arrays(up)
            self.down.append((_windows(rows, columns, weight.shape[1] // 16), weight.T, bias))
            self.up.append((_windows(rows, columns, len(back_bias)).ravel(), back, back_bias))
        self.enter, self.leave = _arrays(generator.core.enter), _arrays(generator.core.leave)
        self.blocks = [list(map(_arrays, block.children())) for block in generator.core.blocks]

    def __call__(self, inputs: Values, clock: float) -> Values:
        """Return the flat fields for flat inputs."""
        (rows, columns), channels = self.shape, inputs.reshape(-1, *self.shape)
        x: Values = np.zeros((*self.padded, len(channels) + (not self.steady)), np.float32)
        x[:rows, :columns] = TIME_RANGE * (clock - 0.5)
        x[:rows, :columns, : len(channels)] = channels.transpose(1, 2, 0)
        skips = []
        for windows, weight, bias in self.down:
            x = _silu(np.append(x, np.float32(0))[windows] @ weight + bias)
            skips.append(x)
        x = self._core(x.ravel(), clock).reshape(x.shape)
        for windows, weight, bias in reversed(self.up):
            spread = np.concatenate([x, skips.pop()], axis=1) @ weight
            x = np.bincount(windows, spread.ravel())[:-1].astype(np.float32).reshape(-1, len(bias))
            x = _silu(x + bias) if skips else x + bias
        return x.reshape(*self.padded, -1)[:rows, :columns].transpose(2, 0, 1).ravel()

    def _core(self, x: Values, clock: float) -> Values:
        time = np.append(np.cos(np.pi * clock * _HARMONICS) / _HARMONICS, clock <= 0)
        time = time.astype(np.float32)
        h = self.enter[0] @ x + self.enter[1]
        for gate, value, out, timing in self.blocks:
            z = h / (1 + float(h @ h) / len(h)) ** 0.5
            gated = _silu(gate[0] @ z + gate[1]) * (value[0] @ z + value[1])
            h = h + out[0] @ (gated * (1 + timing[0] @ time + timing[1])) + out[1]
        return self.leave[0] @ h + self.leave[1]

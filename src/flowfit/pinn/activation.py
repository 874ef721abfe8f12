"""An activation applied to stacked derivative streams.

The table of `streams.py` is evaluated with tensor operations on a GPU, and on the CPU by a compiled
kernel that keeps a block of all streams in the cache.
"""

import inspect
from functools import cache
from typing import Any

import numpy as np
import torch
from jaxtyping import Float
from numba import njit
from torch import Tensor

from flowfit.pinn.streams import Streams

BLOCK = 1024
"""Values of each stream that the kernels work on at once: all streams then fit the first cache."""


def _sine(sin: Any, cos: Any) -> tuple[Any, Any, Any, Any, Any]:
    """Return sin z and its first four derivatives."""
    return sin, cos, -sin, -cos, sin


def _swish(z: Any, s: Any) -> tuple[Any, Any, Any, Any, Any]:
    """Return z·s and four derivatives, (z·s)⁽ⁿ⁾ = z·s⁽ⁿ⁾ + n·s⁽ⁿ⁻¹⁾, for the sigmoid s."""
    s1 = s - s * s
    s2 = s1 - np.float32(2) * s * s1
    s3 = s1 - np.float32(6) * s1 * s1
    s4 = s2 - np.float32(12) * s1 * s2
    return (
        z * s,
        z * s1 + s,
        z * s2 + np.float32(2) * s1,
        z * s3 + np.float32(3) * s2,
        z * s4 + np.float32(4) * s3,
    )


def _arguments(z: Tensor, sine: bool) -> tuple[Tensor, Tensor]:
    return (z.sin(), z.cos()) if sine else (z, z.sigmoid())


def activate(
    z: Float[Tensor, "streams points width"],
    bias: Float[Tensor, " width"],
    rule: Streams,
    sine: bool,
) -> Float[Tensor, "streams points width"]:
    """Return the streams of σ(z + bias) from those of z. σ is the sine, or else swish."""
    if z.device.type == "cpu":
        return _Compiled.apply(z, bias, rule, sine)
    return activate_with_tensors(z, bias, rule, sine)


def activate_with_tensors(z: Tensor, bias: Tensor, rule: Streams, sine: bool) -> Tensor:
    """Do as `activate` does, on any device."""
    parts = z.unbind()
    slopes = (_sine if sine else _swish)(*_arguments(parts[0] + bias, sine))
    outputs: dict[int, Tensor] = {}
    for term in rule.terms:
        product = slopes[term.order]
        for factor in term.factors:
            product = product * parts[factor]
        first = term.output not in outputs
        outputs[term.output] = (
            product if first else outputs[term.output].add(product, alpha=term.multiple)
        )
    return torch.stack(list(outputs.values()))


class _Compiled(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, z: Tensor, bias: Tensor, rule: Streams, sine: bool) -> Tensor:
        a, b = _arguments(z[0] + bias, sine)
        ctx.save_for_backward(z, a, b)
        ctx.rule, ctx.sine = _table(rule), sine
        out = torch.empty_like(z)
        _forward(ctx.rule, sine, _flat(a), _flat(b), _rows(z), _rows(out))
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor, None, None]:
        z, a, b = ctx.saved_tensors
        out = torch.empty_like(z)
        _backward(ctx.rule, ctx.sine, _flat(a), _flat(b), _rows(z), _rows(grads[0]), _rows(out))
        return out, out[0].sum(0), None, None


def _flat(tensor: Tensor) -> np.ndarray:
    return tensor.detach().numpy().ravel()


def _rows(tensor: Tensor) -> np.ndarray:
    return _flat(tensor).reshape(len(tensor), -1)


@cache
def _table(rule: Streams) -> np.ndarray:
    """Return a row for each term: output, count, order and three factors."""
    rows = [(t.output, t.multiple, t.order, *t.factors, 0, 0, 0)[:6] for t in rule.terms]
    return np.array(rows)


def _kernel(function: Any) -> Any:
    """Compile `function` itself, not the wrapper in which the tests check its types."""
    return njit(cache=True, nogil=True, fastmath=True)(inspect.unwrap(function))


_sine_compiled, _swish_compiled = _kernel(_sine), _kernel(_swish)


@_kernel
def _fill_slopes(sine: bool, a: np.ndarray, b: np.ndarray, slopes: np.ndarray) -> None:
    s0, s1, s2, s3, s4 = slopes[0], slopes[1], slopes[2], slopes[3], slopes[4]
    for i in range(len(a)):
        values = _sine_compiled(a[i], b[i]) if sine else _swish_compiled(a[i], b[i])
        s0[i], s1[i], s2[i], s3[i], s4[i] = values


@_kernel
def _forward(
    table: np.ndarray, sine: bool, a: np.ndarray, b: np.ndarray, z: np.ndarray, out: np.ndarray
) -> None:
    slopes = np.empty((5, BLOCK), z.dtype)
    for start in range(0, len(a), BLOCK):
        block = slice(start, start + BLOCK)
        _fill_slopes(sine, a[block], b[block], slopes)
        for row in range(len(table)):
            output, count, order, p, q, r = table[row]
            h, slope, c = out[output, block], slopes[order], np.float32(count)
            zp, zq, zr = z[p, block], z[q, block], z[r, block]
            if order == 0:
                for i in range(len(h)):
                    h[i] = slope[i]
            elif order == 1:  # Each stream's first term.
                for i in range(len(h)):
                    h[i] = slope[i] * zp[i]
            elif order == 2:
                for i in range(len(h)):
                    h[i] += c * slope[i] * zp[i] * zq[i]
            else:
                for i in range(len(h)):
                    h[i] += c * slope[i] * zp[i] * zq[i] * zr[i]


@_kernel
def _backward(
    table: np.ndarray,
    sine: bool,
    a: np.ndarray,
    b: np.ndarray,
    z: np.ndarray,
    grad: np.ndarray,
    out: np.ndarray,
) -> None:
    """Differentiate each term by its factors, and by the value through σ's next derivative."""
    slopes = np.empty((5, BLOCK), z.dtype)
    for start in range(0, len(a), BLOCK):
        block = slice(start, start + BLOCK)
        _fill_slopes(sine, a[block], b[block], slopes)
        d0 = out[0, block]
        for row in range(len(table)):
            output, count, order, p, q, r = table[row]
            g, slope, steeper = grad[output, block], slopes[order], slopes[order + 1]
            zp, zq, zr = z[p, block], z[q, block], z[r, block]
            dp, c = out[p, block], np.float32(count)
            if order == 0:
                for i in range(len(g)):
                    d0[i] = g[i] * steeper[i]
            elif order == 1:  # Comes before every other term that has this factor.
                for i in range(len(g)):
                    d0[i] += g[i] * steeper[i] * zp[i]
                    dp[i] = g[i] * slope[i]
            elif order == 2:
                dq = out[q, block]
                for i in range(len(g)):
                    d0[i] += c * g[i] * steeper[i] * zp[i] * zq[i]
                    dp[i] += c * g[i] * slope[i] * zq[i]
                for i in range(len(g)):
                    dq[i] += c * g[i] * slope[i] * zp[i]
            else:
                dq, dr = out[q, block], out[r, block]
                for i in range(len(g)):
                    d0[i] += c * g[i] * steeper[i] * zp[i] * zq[i] * zr[i]
                    dp[i] += c * g[i] * slope[i] * zq[i] * zr[i]
                for i in range(len(g)):
                    dq[i] += c * g[i] * slope[i] * zp[i] * zr[i]
                for i in range(len(g)):
                    dr[i] += c * g[i] * slope[i] * zp[i] * zq[i]

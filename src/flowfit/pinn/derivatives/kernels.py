"""The chain rule through an activation, compiled for the CPU, forward and backward.

Each kernel takes every `parts`th block of values, and keeps all streams of a block in the cache.
"""

import inspect
from functools import partial
from typing import Any

import numpy as np
from numba import njit, prange

BLOCK = 1024
"""Values of each stream that the kernels work on at once: all streams then fit the first cache."""


def sine_slopes(sin: Any, cos: Any) -> tuple[Any, Any, Any, Any, Any]:
    """Return sin z and its first four derivatives."""
    return sin, cos, -sin, -cos, sin


def swish_slopes(z: Any, s: Any) -> tuple[Any, Any, Any, Any, Any]:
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


def _kernel(function: Any, parallel: bool = False) -> Any:
    """Compile `function` itself, not the wrapper in which the tests check its types."""
    return njit(cache=True, nogil=True, fastmath=True, parallel=parallel)(inspect.unwrap(function))


_sine_compiled, _swish_compiled = _kernel(sine_slopes), _kernel(swish_slopes)


@_kernel
def _fill_slopes(sine: bool, a: np.ndarray, b: np.ndarray, slopes: np.ndarray) -> None:
    s0, s1, s2, s3, s4 = slopes[0], slopes[1], slopes[2], slopes[3], slopes[4]
    for i in range(len(a)):
        values = _sine_compiled(a[i], b[i]) if sine else _swish_compiled(a[i], b[i])
        s0[i], s1[i], s2[i], s3[i], s4[i] = values


@_kernel
def forward(
    part: int,
    parts: int,
    table: np.ndarray,
    sine: bool,
    a: np.ndarray,
    b: np.ndarray,
    z: np.ndarray,
    out: np.ndarray,
) -> None:
    slopes = np.empty((5, BLOCK), z.dtype)
    for start in range(part * BLOCK, len(a), parts * BLOCK):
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
def backward(
    part: int,
    parts: int,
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
    for start in range(part * BLOCK, len(a), parts * BLOCK):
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


@partial(_kernel, parallel=True)
def forward_all(
    parts: int,
    table: np.ndarray,
    sine: bool,
    a: np.ndarray,
    b: np.ndarray,
    z: np.ndarray,
    out: np.ndarray,
) -> None:
    for part in prange(parts):
        forward(np.int64(part), parts, table, sine, a, b, z, out)


@partial(_kernel, parallel=True)
def backward_all(
    parts: int,
    table: np.ndarray,
    sine: bool,
    a: np.ndarray,
    b: np.ndarray,
    z: np.ndarray,
    grad: np.ndarray,
    out: np.ndarray,
) -> None:
    for part in prange(parts):
        backward(np.int64(part), parts, table, sine, a, b, z, grad, out)

"""Both frames of a pair, moved half way toward each other.

    A'(x) = A(x − d/2),  B'(x) = B(x + d/2)

so that d is the displacement at the middle of the pair, to second order. The interpolating kernel
is an 8-point windowed sinc. It passes almost nothing above the pixels' Nyquist frequency, so
neither a tracer's shape nor the noise depends on the fraction of a pixel: no peak locking.
"""

from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from flowfit.imaging.image import Image
from flowfit.piv.grid import Displacement, Values

TAPS = 8
FRACTIONS = 1024
"""The kernel is tabulated at this many places in a pixel, which rounds by 0.0003 px RMS."""
KAISER_BETA = 6.0
"""A Kaiser window of this shape leaves 0.1% in the kernel's stop band."""
CUTOFF = {1: 2.3, 2: 1.3}
"""The kernel's cutoff in radians per pixel, when every pixel or every second one is kept."""
BORDER = TAPS // 2
"""`bordered` adds this many pixels on each side."""
BAND_PIXELS = 2**17
"""Deform this many pixels at a time, so that they stay in the processor's cache."""


def bordered(image: Image) -> Image:
    """Return `image` as `deform` takes it: mirrored at its edges for the kernel's outer taps."""
    return np.pad(image, BORDER, "symmetric")


def deform(
    pair: tuple[Image, Image], predictor: Displacement, rows: range, columns: range
) -> Image:
    """Return A' and B' at these pixels; NaN where one is masked or out of view.

    With a step of 2 in `rows` and `columns`, a value stands for a block of 2 × 2 pixels.
    """
    down, across = (
        np.arange(pixels.start, pixels.stop, pixels.step, dtype=float) + (pixels.step - 1) / 2
        for pixels in (rows, columns)
    )
    shift = predictor.at(down, across)
    result = np.empty_like(shift)
    for frame, share, target in zip(pair, (-0.5, 0.5), result, strict=True):
        _resample(frame, shift, share, down, across, _kernel(rows.step), target)
    return result


@cache
def _kernel(stride: int) -> Image:
    """Return the weights of the pixels −3 … 4 for a place in each fraction of the pixel 0."""
    distance = np.arange(TAPS) - (BORDER - 1) - (np.arange(FRACTIONS)[:, None] + 0.5) / FRACTIONS
    taper = np.i0(KAISER_BETA * np.sqrt(1 - (distance / BORDER) ** 2)) - 1
    weights = np.sinc(CUTOFF[stride] / np.pi * distance) * taper
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), np.float32)


@intrinsic
def _lane_sum(typer: Any, image: Any, corner: Any, kernel: Any, down: Any, across: Any) -> Any:
    """Σᵢⱼ kernel[down, i] · kernel[across, j] · image.flat[corner + i · columns + j].

    A row of eight taps is one vector operation, which numba does not find by itself. This is
    portable LLVM, and several times as fast as the two loops.
    """
    if any(array.dtype != numba.float32 or array.layout != "C" for array in (image, kernel)):
        return None  # The loads below would misread any other array; numba now refuses it.

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pixels, table = (
            context.make_array(signature.args[k])(context, builder, arguments[k]) for k in (0, 2)
        )
        lanes = ir.VectorType(ir.FloatType(), TAPS)
        whole = ir.IntType(64)

        def eight(array: Any, offset: Any) -> Any:
            address = builder.bitcast(builder.gep(array.data, [offset]), lanes.as_pointer())
            return builder.load(address, align=4)

        def shuffled(vector: Any, order: list[int]) -> Any:
            return builder.shuffle_vector(
                vector, vector, ir.VectorType(ir.IntType(32), TAPS)(order)
            )

        by_row, by_column = (eight(table, builder.mul(k, whole(TAPS))) for k in arguments[3:])
        columns = builder.extract_value(pixels.shape, 1)
        total = lanes([-0.0] * TAPS)
        for i in range(TAPS):
            row = eight(pixels, builder.add(arguments[1], builder.mul(columns, whole(i))))
            term = builder.fmul(row, shuffled(by_row, [i] * TAPS), flags=["contract"])
            total = builder.fadd(total, term, flags=["contract"])
        total = builder.fmul(total, by_column)
        for half in (4, 2, 1):
            total = builder.fadd(total, shuffled(total, [k ^ half for k in range(TAPS)]))
        return builder.extract_element(total, whole(0))

    return numba.float32(image, numba.int64, kernel, numba.int64, numba.int64), build


@numba.njit(cache=True)
def _resample(
    frame: Image,
    shift: Image,
    share: float,
    down: Values,
    across: Values,
    kernel: Image,
    target: Image,
) -> None:
    """Set `target` to `frame` at the places moved by `share` of `shift`.

    Places are whole numbers of fractions. Pixel p's first tap is pixel p + 1 of a bordered frame.
    """
    width = frame.shape[1]
    last_y, last_x = (frame.shape[0] - TAPS) * FRACTIONS, (width - TAPS) * FRACTIONS
    scale = np.float32(share * FRACTIONS)
    starts = ((across + 1) * FRACTIONS).astype(np.int32)
    xs, ys = np.empty_like(starts), np.empty_like(starts)
    for i in range(down.size):
        start = np.int32((down[i] + 1) * FRACTIONS)
        right, lower, row = shift[0, i], shift[1, i], target[i]
        for j in range(row.size):
            xs[j] = starts[j] + np.int32(np.floor(scale * right[j]))
            ys[j] = start + np.int32(np.floor(scale * lower[j]))
        for j in range(row.size):
            x, y = xs[j], ys[j]
            if 0 <= x < last_x and 0 <= y < last_y:
                corner = y // FRACTIONS * width + x // FRACTIONS
                row[j] = _lane_sum(frame, corner, kernel, y % FRACTIONS, x % FRACTIONS)
            else:
                row[j] = np.nan

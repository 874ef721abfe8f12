"""The most probable displacement of all cells together, given their spectrum.

    minimise  Σ (d − c)ᵀ W (d − c)  +  Σₖ d̂ᴴ S⁻¹ d̂,  so that  (W + S⁻¹) d = W c

A cell measures c with the information W, whose mean is 1, and S is the spectrum in units of the
noise. With tracers all over this is Wiener's filter, (1 + S⁻¹)⁻¹. That preconditions the conjugate
gradients which allow for where the tracers really are.
"""

import numba
import numpy as np
from scipy import fft

from flowfit.imaging.filters import box_mean
from flowfit.imaging.image import TINY, Image, Where
from flowfit.piv.kernels.spectrum import Waves

OCTAVES = (8, 16)
"""Waves of up to these many cells are weighed by their power within as many cells."""
ITERATIONS = 5
"""Conjugate-gradient steps in one solution. Each solution goes on from the last."""


def most_probable(field: Image, weight: Image, misfit: Image, waves: Waves, ratio: Image) -> Image:
    """Return d, starting from a `field` whose `misfit` is W (c − field). `ratio` is S."""
    field = field.copy()
    wiener = waves.matrices(ratio / (1 + ratio))
    residual = np.subtract(misfit, _filtered(field, waves.matrices(np.reciprocal(ratio))))
    direction, image = np.zeros((2, *field.shape), np.float32)
    length = 1.0
    for _ in range(ITERATIONS):
        guess = _filtered(residual, wiener)
        length, last = float(np.vdot(residual, guess)) + TINY, length
        _turn(direction, image, guess, residual, weight, np.float32(length / last))
        step = np.float32(length / (np.vdot(direction, image) + TINY))
        field += step * direction
        residual -= step * image
    return field


def calmed(field: Image, waves: Waves, ratio: Image, used: Where) -> tuple[Image, Image]:
    """Return the `used` cells' field without the noise of its calm parts, and the noise's share.

    One spectrum for the whole view lets a jet's short waves through in the still fluid beside it.
    So each octave is weighed by how far its local power exceeds that of its noise, which is the
    unit of `field`. The share is that of the noise's variance which is left in each cell.
    """
    spectrum, inside = fft.rfft2(field), (..., slice(used.shape[0]), slice(used.shape[1]))
    passed = np.mean((ratio / (1 + ratio)) ** 2, axis=0)
    result, share = field[inside].copy(), np.full(used.shape, passed.mean(), np.float32)
    remaining = np.ones_like(passed)
    for wavelength in OCTAVES:
        longer = 1 / (1 + (waves.wavenumber * wavelength) ** 4)
        band = remaining - longer
        part = fft.irfft2(spectrum * band, field.shape[1:])[inside]
        power = box_mean((part[0] ** 2 + part[1] ** 2) / 2, wavelength) + TINY
        noise = np.mean(passed * band**2)
        usual = max(1 - noise / np.mean(power, where=used), TINY)
        dropped = 1 - np.clip(1 - noise / power, 0, usual) / usual
        result -= dropped * part
        share -= dropped * np.mean(passed * band)
        remaining = longer
    return result, share


def continued(cells: Image, box: tuple[int, ...]) -> Image:
    """Return `cells` in a periodic `box`, through whose margin they go on smoothly."""
    for size in box:
        lines = cells.swapaxes(1, 2)
        cells = np.concatenate([lines, _bridge(lines, size - lines.shape[2])], axis=2)
    return np.ascontiguousarray(cells, np.float32)


def _bridge(lines: Image, length: int) -> Image:
    """Return what leads from each line's end to its start: their mirror images, cross-faded."""
    inward = np.minimum(np.arange(1, length + 1), lines.shape[2] - 1)
    after = 2 * lines[..., -1:] - lines[..., -1 - inward]
    before = 2 * lines[..., :1] - lines[..., inward[::-1]]
    share = np.sin(np.pi / 2 * np.arange(1, length + 1, dtype=np.float32) / (length + 1)) ** 2
    return np.asarray(after + share * (before - after))


def _filtered(field: Image, matrices: Image) -> Image:
    spectrum = fft.rfft2(field)
    _multiply(spectrum, matrices)
    return np.asarray(fft.irfft2(spectrum, field.shape[1:], overwrite_x=True))


@numba.njit(cache=True, fastmath=True)
def _multiply(spectrum: np.ndarray, matrices: Image) -> None:
    for i, j in np.ndindex(spectrum.shape[1:]):
        x, y = spectrum[0, i, j], spectrum[1, i, j]
        spectrum[0, i, j] = matrices[0, i, j] * x + matrices[1, i, j] * y
        spectrum[1, i, j] = matrices[1, i, j] * x + matrices[2, i, j] * y


@numba.njit(cache=True, fastmath=True)
def _turn(
    direction: Image, image: Image, guess: Image, residual: Image, weight: Image, kept: np.float32
) -> None:
    """Update the search `direction`, and its `image` under W + S⁻¹.

    As (1 + S⁻¹) guess = residual, the image needs no transform.
    """
    for c in range(2):
        for i in range(guess.shape[1]):
            for j in range(guess.shape[2]):
                weighed = weight[c, i, j] * guess[0, i, j] + weight[c + 1, i, j] * guess[1, i, j]
                own = residual[c, i, j] - guess[c, i, j] + weighed
                image[c, i, j] = own + kept * image[c, i, j]
                direction[c, i, j] = guess[c, i, j] + kept * direction[c, i, j]

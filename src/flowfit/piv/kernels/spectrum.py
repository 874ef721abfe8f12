"""The power spectrum of one field's displacement, learned from its own cells.

Each wave of a planar field has a part along its wave vector, which makes divergence, and a part
across it, which makes vorticity. Each part has its own spectrum. So a flow that shows no divergence
loses the half of its noise that has some, and a slice of a 3D flow keeps the divergence it has.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from scipy import fft

from flowfit.imaging.image import Image

RINGS, SECTORS = 4, 6
"""Power is averaged in this many rings to an octave of wavenumber, and this many directions."""
BORROWED = 2
"""Each sector's mean also holds its ring's, with the weight of this many waves."""
SIGNIFICANCE = 2.0
"""Power counts as the flow's where it exceeds the noise by this many standard errors."""
TAIL = 0.2
"""Where noise hides the spectrum, it is taken to fall to this fraction from ring to ring."""
LEAST_POWER = 1e-3
"""No wave has less than this fraction of the noise's power, which keeps the fit well posed."""
TAPER = 0.15
"""The field fades out over this share of each side, so that its edges add no false power."""
UNTAPERED = 0.02
"""The field as it is gives this share of the power, so that features at an edge count too."""


@dataclass(frozen=True)
class Waves:
    """The waves of a periodic box that holds a field of cells in its top left corner."""

    wavenumber: Image
    direction: Image  # Unit vectors (right, down)
    group: np.ndarray  # ring * SECTORS + sector
    taper: Image

    @classmethod
    @lru_cache(4)
    def of(cls, cells: tuple[int, ...], margin: int) -> Self:
        """Return the waves for so many `cells`, and at least `margin` more on each axis."""
        box = [fft.next_fast_len(size + margin, real=True) for size in cells]
        vector = np.array(np.meshgrid(fft.rfftfreq(box[1]), fft.fftfreq(box[0])), np.float32)
        vector[0, 0, 0] = 0.5 / box[1]
        wavenumber = np.hypot(*vector)
        octaves = np.log2(np.maximum(wavenumber * min(box) / 2, 1))
        _, ring = np.unique(np.floor(RINGS * octaves), return_inverse=True)
        sector = np.rint(np.arctan2(*vector) / np.pi * SECTORS).astype(int) % SECTORS
        fades = []
        for size, whole in zip(cells, box, strict=True):
            inside = np.minimum(np.arange(whole), size - 1 - np.arange(whole)) / (TAPER * size)
            fades.append(np.sin(np.pi / 2 * inside.clip(0, 1)) ** 2)
        taper = np.outer(*fades).astype(np.float32)
        return cls(wavenumber, vector / wavenumber, ring * SECTORS + sector, taper)

    def signal_to_noise(self, field: Image, measured: np.ndarray) -> Image:
        """Return each wave's power along and across it, over the noise's.

        `field` is in units of its noise where it is `measured`, and smooth elsewhere.
        """
        (cos, sin), (right, down) = self.direction, fft.rfft2(field)
        parts = np.array([cos * right + sin * down, cos * down - sin * right])
        # Tapering the velocity itself would turn some of its vorticity into divergence.
        slopes = fft.irfft2(1j * self.wavenumber * parts, self.taper.shape)
        power = (np.abs(fft.rfft2(self.taper * slopes)) / self.wavenumber) ** 2
        power *= (1 - UNTAPERED) / (
            np.sum(self.taper[: len(measured), : len(measured.T)][measured] ** 2) + 1
        )

        power += UNTAPERED * np.abs(parts) ** 2 / int(measured.sum())
        size = (self.group.max() // SECTORS + 1) * SECTORS
        count, *totals = (
            np.bincount(self.group.ravel(), weights, size).reshape(-1, SECTORS)
            for weights in (None, power[0].ravel(), power[1].ravel())
        )
        rings = np.sum(totals, axis=2, keepdims=True) / count.sum(axis=1, keepdims=True)
        mean = (totals + BORROWED * rings) / (count + BORROWED)
        ratio = mean - 1 - SIGNIFICANCE / np.sqrt(count + BORROWED)
        ratio[:, 0] = np.maximum(ratio[:, 0], 1)
        for ring in range(1, len(count)):
            ratio[:, ring] = np.maximum(ratio[:, ring], TAIL * np.minimum(ratio[:, ring - 1], 1))
        result = (
            np.maximum(ratio, LEAST_POWER).astype(np.float32).reshape(2, -1).take(self.group, 1)
        )
        result[:, self.wavenumber >= 0.5] = LEAST_POWER  # Such waves are their own mirror images.
        result[:, 0, 0] = result.max() / LEAST_POWER  # The mean is free.
        return result

    def matrices(self, parts: Image) -> Image:
        """Return xx, xy and yy of the matrices that scale each wave's two `parts`."""
        (cos, sin), (along, across) = self.direction, parts
        mixed = (along - across) * cos * sin
        return np.array([along * cos**2 + across * sin**2, mixed, along * sin**2 + across * cos**2])

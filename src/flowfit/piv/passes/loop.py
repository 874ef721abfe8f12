"""The pass loop: from large windows to small, each deformed by what the last one found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from flowfit.fields.velocity import Flag
from flowfit.imaging.image import Image, Where
from flowfit.piv.grid import Displacement, Grid, Values, extended
from flowfit.piv.kernels.cells import cell_sums
from flowfit.piv.kernels.correlate import correlate, peaks
from flowfit.piv.kernels.deform import BORDER
from flowfit.piv.kernels.refine import Refined, refine
from flowfit.piv.passes.uncertainty import uncertainty
from flowfit.piv.passes.validate import consistent, correlated, filled, flag_vectors

Pair = tuple[Image, Image]
Statistic = Callable[[Pair], Image]

PEAK_HEIGHT = 3.5
"""A peak enters the predictor if it stands this many standard deviations above its plane."""
NARROWEST_SEARCH = 24
"""Add no FFT pass with windows of fewer pixels: it would cost four times as much."""
MOST_STEPS = 5
"""Take at most this many Newton steps in windows of one size."""
SETTLED = 0.01
"""A Newton step of fewer pixels never calls for another."""
MOVING, FAR = 0.1, 0.01
"""Step again if these shares of the vectors moved well beyond their noise, or half their reach."""


@dataclass(frozen=True)
class Tally:
    """`total` adds a statistic over `pairs` pairs: one, or all those of an ensemble."""

    total: Callable[[Statistic], Image]
    shape: tuple[int, int]
    pairs: int = 1

    @classmethod
    def of(cls, pair: Pair) -> "Tally":
        """Return the evidence of one pair of `bordered` frames."""
        rows, columns = (size - 2 * BORDER for size in pair[0].shape)
        return cls(lambda statistic: statistic(pair), (rows, columns))


@dataclass(frozen=True)
class Vectors:
    """A field in image axes and pixels. Where flagged, `displacement` is only a predictor."""

    displacement: Displacement
    uncertainty: Values
    flag: NDArray[np.uint8]

    @property
    def valid(self) -> Where:
        """Where the vectors are data."""
        return np.asarray(self.flag == Flag.VALID)

    @property
    def coverage(self) -> float:
        """Share of the vectors in view that are valid."""
        flag = self.flag[self.displacement.grid.reported]
        return float(np.sum(flag == Flag.VALID) / max(np.sum(flag != Flag.MASKED), 1))


def search(
    evidence: Tally, windows: Sequence[int], predictor: Displacement | None = None
) -> Displacement:
    """Return the displacement to a fraction of a pixel, by FFT correlation in these windows."""
    grid = Grid(evidence.shape, windows[0])
    predictor = predictor or Displacement(grid, np.zeros((2, *grid.shape)))
    for window in windows:
        grid = Grid(evidence.shape, window)
        planes = evidence.total(partial(correlate, predictor=predictor, grid=grid))
        remainder, height = peaks(planes, grid)
        # A window sees the predictor's mean, not its central value; adding to that would ring.
        vectors = _smoothed(predictor.on(grid).values) + remainder
        good = consistent(vectors, height > PEAK_HEIGHT)
        if good.any():
            predictor = Displacement(grid, filled(vectors, good))
    return predictor


def run_passes(evidence: Tally, windows: Sequence[int], last: int) -> Vectors:
    """Return the vectors in windows of `last`, which is at most the smallest of `windows`."""
    return narrow(evidence, search(evidence, windows), last)


def narrow(evidence: Tally, predictor: Displacement, window: int) -> Vectors:
    """Return the vectors in windows of this size, from a `predictor` that may have larger ones."""
    between = max(window, NARROWEST_SEARCH)
    if between < predictor.grid.window:
        predictor = search(evidence, [between], predictor)
    return converge(evidence, predictor, window)


def converge(evidence: Tally, predictor: Displacement, window: int) -> Vectors:
    """Return the validated vectors that Newton steps in windows of this size settle on."""
    for step in range(MOST_STEPS):
        refined, predictor = _step(evidence, predictor, window)
        # What one step leaves undone is small beside the noise, but does not average out.
        if step and _settled(refined, correlated(refined, evidence.pairs)):
            break
    flag = flag_vectors(refined, evidence.pairs)
    vectors = np.where(flag == Flag.VALID, refined.displacement.values, predictor.values)
    return Vectors(Displacement(predictor.grid, vectors), uncertainty(vectors, refined.noise), flag)


def _settled(refined: Refined, strong: Where) -> bool:
    """Say whether another step would be idle. A step leaves about a tenth of its length undone."""
    moving = strong & (refined.step > 3 * refined.noise + SETTLED)
    far = strong & (refined.step > refined.reach / 2)
    return bool(moving.sum() <= MOVING * strong.sum() and far.sum() <= FAR * strong.sum())


def _step(evidence: Tally, predictor: Displacement, window: int) -> tuple[Refined, Displacement]:
    grid = Grid(evidence.shape, window)
    sums = evidence.total(partial(cell_sums, predictor=predictor, grid=grid))
    refined = refine(sums, predictor, grid, evidence.pairs)
    vectors = refined.displacement.values
    good = consistent(vectors, refined.correlation > 0)
    return refined, Displacement(grid, filled(vectors, good)) if good.any() else predictor.on(grid)


def _smoothed(vectors: Values) -> Values:
    """Return the mean over each window, by Simpson's rule."""
    nodes = extended(vectors, 1)
    rows = nodes[:, :-2] + 4 * nodes[:, 1:-1] + nodes[:, 2:]
    return (rows[..., :-2] + 4 * rows[..., 1:-1] + rows[..., 2:]) / 36

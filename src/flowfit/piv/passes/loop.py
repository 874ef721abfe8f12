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
from flowfit.piv.kernels.deform import bordered
from flowfit.piv.kernels.refine import Cells, Refined, refine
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
    def of(cls, a: Image, b: Image) -> Tally:
        """Return the evidence of one pair of prepared frames."""
        pair = bordered(a), bordered(b)
        return cls(lambda statistic: statistic(pair), (a.shape[0], a.shape[1]))


@dataclass(frozen=True)
class Vectors:
    """A field in image axes and pixels. Where flagged, `displacement` is only a predictor."""

    displacement: Displacement
    uncertainty: Values
    flag: NDArray[np.uint8]
    cells: Cells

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
        nodes = extended(predictor.on(grid).values, 1)
        rows = nodes[:, :-2] + 4 * nodes[:, 1:-1] + nodes[:, 2:]  # Simpson's rule
        vectors = (rows[..., :-2] + 4 * rows[..., 1:-1] + rows[..., 2:]) / 36 + remainder
        good = consistent(vectors, height > PEAK_HEIGHT)
        if good.any():
            predictor = Displacement(grid, filled(vectors, good))
    return predictor


def run_passes(evidence: Tally, windows: Sequence[int], last: int, rough: bool = False) -> Vectors:
    """Return the vectors in windows of `last`, which is at most the smallest of `windows`.

    `rough` ones may be a step short, for a caller that takes that step itself.
    """
    return narrow(evidence, search(evidence, windows), last, rough)


def narrow(evidence: Tally, predictor: Displacement, window: int, rough: bool = False) -> Vectors:
    """Return the vectors in windows of this size, from a `predictor` that may have larger ones."""
    between = max(window, NARROWEST_SEARCH)
    if between < predictor.grid.window:
        predictor = search(evidence, [between], predictor)
    return converge(evidence, predictor, window, rough)


def converge(evidence: Tally, predictor: Displacement, window: int, rough: bool = False) -> Vectors:
    """Return the validated vectors that Newton steps in windows of this size settle on."""
    grid = Grid(evidence.shape, window)
    for step in range(MOST_STEPS):
        sums = evidence.total(partial(cell_sums, predictor=predictor, grid=grid))
        refined = refine(sums, predictor, grid, evidence.pairs)
        vectors = refined.displacement.values
        good = consistent(vectors, refined.correlation > 0)
        predictor = Displacement(grid, filled(vectors, good)) if good.any() else predictor.on(grid)
        # What one step leaves undone is small beside the noise, but does not average out.
        if step and _settled(refined, correlated(refined, evidence.pairs), rough):
            break
    flag = flag_vectors(refined, evidence.pairs)
    vectors = np.where(flag == Flag.VALID, refined.displacement.values, predictor.values)
    sigma = uncertainty(vectors, refined.noise)
    return Vectors(Displacement(grid, vectors), sigma, flag, refined.cells)


def _settled(refined: Refined, strong: Where, rough: bool) -> bool:
    """Say whether another step would be idle. A step leaves about a tenth of its length undone."""
    moving = strong & (refined.step > 3 * refined.noise + SETTLED)
    far = strong & (refined.step > refined.reach / 2)
    return bool(
        (rough or moving.sum() <= MOVING * strong.sum()) and far.sum() <= FAR * strong.sum()
    )

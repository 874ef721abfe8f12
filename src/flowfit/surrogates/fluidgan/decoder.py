"""From the generator's grid to the solver's points, which are finer at walls and bodies.

    field = B g + r̄ + (g - ḡ) V D

B interpolates the grid's values g. The rest is what that misses in the training cases: its mean,
and its least-squares fit D to the leading modes V of their grids.
"""

from dataclasses import dataclass

import numpy as np

from flowfit.fields.cases import Values
from flowfit.fields.geometry.transfer import Transfer, multilinear
from flowfit.surrogates.basis.reduced import blocks
from flowfit.surrogates.cells.cases import CellCases

FRAMES = 200
"""The decoder is fitted to about this many frames."""

MODES, WEAKEST = 24, 0.02
"""It uses at most this many modes, down to this share of the first. Weaker ones would be lost in
the generator's own error."""


@dataclass(frozen=True, eq=False)
class Decoder:
    """One field's B, ḡ, r̄, V and D."""

    interpolate: Transfer
    grid_mean: Values
    missed_mean: Values
    modes: Values
    missed: Values

    def __call__(self, grids: Values) -> Values:
        amounts = np.nan_to_num(grids - self.grid_mean).astype(np.float32) @ self.modes
        return self.interpolate(grids) + self.missed_mean + amounts @ self.missed


def fit_decoders(cases: CellCases) -> tuple[Decoder, ...]:
    """Return a decoder for each field."""
    layout, few, decoders = cases.layout, cases.at_most(FRAMES), []
    strides = [1 + len(few.times(k)) * len(few) // FRAMES for k in range(len(few))]
    frames = np.concatenate([case.fields[::-n] for case, n in zip(few, strides, strict=True)])
    for field, defined in enumerate(layout.defined):
        if not field or (defined != layout.defined[field - 1]).any():
            interpolate = multilinear(layout.lines, defined, cases.placement.reference.points)
        grids = frames[:, field].reshape(len(frames), -1)
        left, sizes, modes = np.linalg.svd(np.nan_to_num(grids - grids.mean(axis=0)), False)
        kept = min(MODES, int(np.sum(sizes > WEAKEST * sizes[0])))
        # Each row of D is a mix of the frames, so no frame needs interpolating by itself.
        mixes = (left[:, :kept] / sizes[:kept]).T
        cells = [row for k, n in enumerate(strides) for row in few.snapshots(k, field)[::-n]]
        missed = np.empty((kept, len(cells[0])), np.float32)
        missed_mean = np.empty(len(cells[0]), np.float32)
        for part, mean, rest in blocks(cells):
            own = Transfer(interpolate.sources[part], interpolate.weights[part])
            missed[:, part] = mixes @ rest - own(modes[:kept])
            missed_mean[part] = mean - own(grids.mean(axis=0))
        leading = modes[:kept].T.astype(np.float32)
        decoders.append(Decoder(interpolate, grids.mean(axis=0), missed_mean, leading, missed))
    return tuple(decoders)

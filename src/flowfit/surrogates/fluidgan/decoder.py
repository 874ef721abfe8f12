"""From the generator's grid to the solver's points, which are finer at walls and bodies.

    field = B g + r̄ + (g - ḡ) V D

B interpolates the grid's values g. The rest is what that misses in the training cases: its mean,
and its least-squares fit D to the leading modes V of their grids.
"""

from dataclasses import dataclass

import numpy as np

from flowfit.fields.cases import Values
from flowfit.fields.geometry.transfer import Transfer, bilinear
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
        amounts = np.nan_to_num(grids - self.grid_mean) @ self.modes
        return self.interpolate(grids) + self.missed_mean + amounts @ self.missed


def fit_decoders(cases: CellCases) -> tuple[Decoder, ...]:
    """Return a decoder for each field."""
    layout, few, decoders = cases.layout, cases.at_most(FRAMES), []
    strides = [1 + len(few.times(k)) * len(few) // FRAMES for k in range(len(few))]
    frames = np.concatenate([case.fields[::-n] for case, n in zip(few, strides, strict=True)])
    for field, defined in enumerate(layout.defined):
        grids = frames[:, field].reshape(len(frames), -1)
        interpolate = bilinear(layout.x, layout.y, defined, cases.placement.reference.points)
        cells = np.concatenate([few.snapshots(k, field)[::-n] for k, n in enumerate(strides)])
        missed = cells - interpolate(grids)
        left, sizes, modes = np.linalg.svd(np.nan_to_num(grids - grids.mean(axis=0)), False)
        kept = min(MODES, np.count_nonzero(sizes > WEAKEST * sizes[0]))
        fit = (left[:, :kept] / sizes[:kept]).T @ np.nan_to_num(missed - missed.mean(axis=0))
        small = (part.astype(np.float32) for part in (modes[:kept].T, fit))
        decoders.append(Decoder(interpolate, grids.mean(axis=0), missed.mean(axis=0), *small))
    return tuple(decoders)

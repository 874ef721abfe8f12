"""One quantity over a sweep, as its mean and modes, with a Gaussian process for their amounts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flowfit.fields.cases import Values
from flowfit.surrogates.basis.kernel import Kernel, Places
from flowfit.surrogates.basis.process import Process, held_out_squares
from flowfit.surrogates.basis.tuning import fit_process, optimism
from flowfit.surrogates.cases.ties import Tie, find_ties

VALUES_AT_ONCE = 2_000_000

LARGE = 4_000_000
"""A quantity with more values than this keeps only the modes that matter, in single precision."""

DROPPED, FINEST = 0.05, 1e-5
"""The dropped modes hold at most the first share of the median held-out error, or the second
share of the quantity's spread."""

DECADES = 30.0
"""A positive field is also tried as its logarithm if its values span more than this ratio."""


@dataclass(frozen=True, eq=False)
class Axes:
    """The `columns` of the flattened conditions that vary, from `low` to `high`."""

    columns: NDArray[np.intp]
    low: Values
    high: Values
    ties: tuple[Tie, ...] = ()

    @classmethod
    def of(cls, conditions: Values, columns: NDArray[np.intp] | None = None) -> "Axes":
        """Return the axes that `conditions` span, among any given `columns`."""
        flat = conditions.reshape(len(conditions), -1)
        columns = np.arange(flat.shape[1]) if columns is None else columns
        columns = columns[np.ptp(flat[:, columns], axis=0) > 0]
        values = flat[:, columns]
        return cls(columns, values.min(axis=0), values.max(axis=0), find_ties(values))

    def possible(self, values: Values) -> Values:
        """Return `values` with each tied column as the others set it, where that is in range."""
        values = values.copy()
        for tie in self.ties:
            values[:, tie.column] = tie(values)
        inside = ((values >= self.low) & (values <= self.high)).all(axis=1)
        return values[inside] if inside.any() else values

    def __call__(self, conditions: Values) -> Places:
        return self.places(conditions.reshape(len(conditions), -1)[:, self.columns])

    def places(self, values: Values) -> Places:
        """Return the places of values of the varying columns alone."""
        linear, positive = (values - self.low) / (self.high - self.low), self.low > 0
        logarithmic, ratios = linear.copy(), values[:, positive] / self.low[positive]
        # Far below the range it goes on straight, so that an extrapolation to 0 stays finite.
        logarithms = np.log(ratios.clip(0.5)) + 2 * np.minimum(ratios - 0.5, 0)
        spans = np.zeros(len(positive))
        spans[positive] = np.log(self.high[positive] / self.low[positive])
        logarithmic[:, positive] = logarithms / spans[positive]
        return Places(linear, logarithmic, spans)


@dataclass(frozen=True, eq=False)
class Reduced:
    """y = mean + w `loadings` `modes`, or its exponential. `mean` is NaN where y is undefined."""

    process: Process
    mean: Values
    loadings: Values
    modes: Values
    logarithmic: bool = False
    optimism: float = 1.0

    def __call__(self, asked: Places) -> Values:
        return self.mixed(self.process(asked).of_cases)

    def mixed(self, weights: Values, part: slice = slice(None)) -> Values:
        """Return a `part` of the values for `weights` of the cases."""
        amounts = (weights @ self.loadings).astype(self.modes.dtype)
        values = amounts @ self.modes[:, part] + self.mean[part]
        return np.exp(values) if self.logarithmic else values


def blocks(
    rows: Sequence[Values], logarithmic: bool = False
) -> Iterator[tuple[slice, Values, Values]]:
    """Yield parts of the cases' flat `rows` in double precision: where, the mean, and the rest."""
    size = max(1, VALUES_AT_ONCE // len(rows))
    for start in range(0, len(rows[0]), size):
        part = slice(start, start + size)
        block = np.array([row[part] for row in rows], float)
        block = np.log(block) if logarithmic else block
        mean = block[0] + (block - block[0]).mean(axis=0)  # Exact where the cases agree.
        yield part, mean, np.nan_to_num(block - mean, copy=False)


def gram_and_sizes(rows: Sequence[Values], logarithmic: bool = False) -> tuple[Values, Values]:
    """Return Y Yᵀ about the mean, and each case's size: its spread, or a single value itself."""
    gram = np.zeros((len(rows), len(rows)))
    for _, _, block in blocks(rows, logarithmic):
        gram += block @ block.T
    sizes = np.array([np.nanstd(row, dtype=float) if len(row) > 1 else abs(row[0]) for row in rows])
    return gram, np.ones(len(rows)) if logarithmic else sizes


def fit_reduced(
    places: Places,
    rows: Sequence[Values],
    hints: Sequence[Kernel] = (),
    positive: bool = True,
    tuned_on: int | None = None,
    tested: bool = False,
) -> Reduced:
    """Return the model of a quantity that has the flat values `rows` at `places`.

    Its logarithm is tried only if its being `positive` would mean something. The kernel is
    `tuned_on` so many first values of each row. One that will be `tested` on its own cases gets
    its `optimism` measured.
    """
    whole, rows = rows, [row[:tuned_on] for row in rows]
    low, high = min(map(np.nanmin, whole)), max(map(np.nanmax, whole))
    tried = []
    for logarithmic in (False, True) if positive and 0 < DECADES * low < high else (False,):
        gram, sizes = gram_and_sizes(rows, logarithmic)
        process = fit_process(places, gram, sizes, hints)
        weights = process.held_out().of_cases
        tried.append((process, gram, weights, logarithmic))
    if len(tried) > 1:
        stride = 1 + len(rows) * len(rows[0]) // VALUES_AT_ONCE
        some = np.array([row[::stride] for row in rows], float)
        with np.errstate(over="ignore"):
            answers = tried[0][2] @ some, np.exp(tried[1][2] @ np.log(some))
            tried = [tried[np.argmin([np.nansum(np.square(one - some)) for one in answers])]]
    process, gram, weights, logarithmic = tried[0]
    flattery = optimism(process, gram) if tested else 1.0
    error = len(rows) * np.median(held_out_squares(weights, gram))
    if len(rows[0]) < len(whole[0]):
        rows, gram = whole, gram_and_sizes(whole, logarithmic)[0]
    energies, loadings = np.linalg.eigh(gram)
    if large := len(rows) * len(rows[0]) > LARGE:
        allowed = max(DROPPED**2 * error, FINEST**2 * gram.trace())
        loadings = loadings[:, np.cumsum(energies) > allowed]
    mean = np.empty(len(rows[0]))
    modes = np.empty((loadings.shape[1], len(mean)), np.float32 if large else float)
    for part, block_mean, block in blocks(rows, logarithmic):
        mean[part], modes[:, part] = block_mean, loadings.T @ block
    return Reduced(process, mean, loadings, modes, logarithmic, flattery)

"""Which cases train, which choose the weights and which test.

A test case must be as new to the surrogate as a question will be. So a case is never divided, nor
parted from its mirror images, and a sweep that steps through a few values is tested on values that
training never met.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from flowfit.fields.cases import Cases
from flowfit.fields.errors import FlowfitError
from flowfit.surrogates.cases.conditions import lay_out, patterns
from flowfit.surrogates.cases.symmetry import symmetry_table, turn
from flowfit.surrogates.settings import FluidGanSettings

FEWEST_CASES = 6

CROSS_VALIDATED_BELOW = 100
"""Fewer cases than this are cross-validated, since their test set would be a handful."""

FOLDS = 5

MANY_CASES, FOLDS_OF_MANY = 500, 2
"""With more cases than the first number the generator answers alone, and shares its steps with
only the second number of folds."""

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.08
MOST_VALIDATION_CASES = 100

SURVEYED_CASES = 1000

FILLED = 0.5
"""A large sweep counts as scattered if it holds under this share of its values' combinations."""

Labels = NDArray[np.intp]


@dataclass(frozen=True)
class Split:
    """With no `test` cases, the error comes from cross-validation over the `training` ones.

    `corners` are cases at the ends of the ranges: some to fit the uncertainty, and some to test.
    """

    training: Cases
    validation: Cases | None = None
    test: Cases | None = None
    corners: tuple[Cases, Cases] | None = None

    @property
    def whole(self) -> Cases:
        """All the cases that lie on the training cases' shelf."""
        parts = [self.training, self.validation, self.test]
        indices = [part.indices for part in parts if part and part.key == self.training.key]
        return replace(self.training, indices=np.concatenate(indices))


def split_cases(cases: Cases, settings: FluidGanSettings, seed: int = 0) -> Split:
    """Return a random split of a user's `cases`, with the symmetries that `settings` declare."""
    if settings.steady and not cases.layout.steady:
        raise FlowfitError(
            "fluidgan.steady is true, but these cases vary in time. Leave the setting out, or "
            "export each case's steady state alone."
        )
    cases = replace(cases, layout=replace(cases.layout, symmetries=settings.symmetries))
    families = _families(cases)
    count = int(families.max()) + 1
    if count < FEWEST_CASES:
        apart = " that are not mirror images of each other" if count < len(cases) else ""
        raise FlowfitError(
            f"There are {count} cases{apart}, but training a surrogate and measuring its error "
            f"takes at least {FEWEST_CASES}. Simulate more; 40 is a usual sweep."
        )
    ranks = np.argsort(np.random.default_rng(seed).permutation(count))[families]
    order = np.argsort(ranks, kind="stable")
    if count < CROSS_VALIDATED_BELOW or is_stepped(cases):
        return Split(cases.take(order))
    tested = round(TEST_SHARE * count)
    held = tested + min(MOST_VALIDATION_CASES, round(VALIDATION_SHARE * count))
    test, validation, training = np.split(order, np.searchsorted(ranks[order], [tested, held]))
    return Split(cases.take(training), cases.take(validation), cases.take(test))


def is_stepped(cases: Cases) -> bool:
    """Say whether cases share their values, as in a sweep over all combinations of a few.

    A case left out of such a sweep has each of its values in training, and is far easier to
    predict than a question between them.
    """
    counts = [int(levels.max()) + 1 for levels in _steps(cases.at_most(SURVEYED_CASES))]
    filled = len(cases) < CROSS_VALIDATED_BELOW or len(cases) >= FILLED * math.prod(counts)
    return filled and max(counts, default=0) > 2


def folds(cases: Cases) -> list[tuple[Cases, Cases]]:
    """Return the training and the test cases of each fold. No case is tested twice."""
    families = _families(cases)
    held = families % FOLDS == np.arange(FOLDS)[:, None]
    if is_stepped(cases) and len(by_value := _whole_values(cases, families)):
        # A fold's blend is chosen on the other folds, so there must be two.
        held = by_value if len(by_value) > 1 else np.vstack([by_value, held[0] & ~by_value])
    # A case that several folds leave out is tested in one of them, taken in rotation.
    turn_of = np.arange(len(cases)) % np.maximum(held.sum(axis=0), 1)
    tested = held & (held.cumsum(axis=0) == turn_of + 1)
    return [
        (cases.take(np.flatnonzero(~out)), cases.take(np.flatnonzero(test)))
        for out, test in zip(held, tested, strict=True)
        if test.any()
    ]


def _whole_values(cases: Cases, families: Labels) -> NDArray[np.bool_]:
    """Return (fold, case): each fold leaves out inner values, and at most half of the cases."""
    steps = _steps(cases)
    held = np.zeros((FOLDS if len(cases) <= MANY_CASES else FOLDS_OF_MANY, len(cases)), bool)
    inner = [(level, k) for k, levels in enumerate(steps) for level in range(1, levels.max())]
    for level, k in sorted(inner):
        fold = (level + k) % len(held)
        more = held[fold] | np.isin(families, families[steps[k] == level])
        if more.mean() <= 0.5:
            held[fold] = more
    return held[held.any(axis=1)]


def _steps(cases: Cases) -> list[Labels]:
    """Return, for each condition whose values recur, the rank of each case's value."""
    rows, columns = (side // 2 for side in cases.layout.shape[-2:])
    # Of encoded inputs: the middle of each wall, and of the inside.
    middles = np.s_[:, [0, -1, rows, rows, rows], [columns, columns, 0, -1, columns]]
    read = (cases.read(position, slice(1)).conditions for position in range(len(cases)))
    table = np.array([one if cases.layout.parameters else one[middles].ravel() for one in read])
    ranks = np.unique([np.unique(column, return_inverse=True)[1] for column in table.T], axis=0)
    return [levels for levels in ranks if np.median(np.bincount(levels)) > 1]


def _families(cases: Cases) -> Labels:
    """Number the cases in order, with one number for those that a declared symmetry relates."""
    layout = cases.layout
    if not layout.symmetries:
        return np.arange(len(cases))
    table, unit = symmetry_table(layout, layout.inputs), patterns(layout)
    numbers: dict[int, int] = {}
    families = np.empty(len(cases), np.intp)
    for position in range(len(cases)):
        inputs = lay_out(layout, cases.read(position, slice(1)).conditions[None], unit)
        # Single precision drops round-off, and adding zero makes -0.0 and 0.0 the same bytes.
        images = turn(inputs.repeat(len(table), axis=0), table).astype(np.float32) + 0
        families[position] = numbers.setdefault(hash(min(map(bytes, images))), len(numbers))
    return families

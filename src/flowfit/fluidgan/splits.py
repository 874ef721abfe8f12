"""Which cases train, which choose the weights and which test. A case is never divided."""

from dataclasses import dataclass, replace

import numpy as np

from flowfit.fields.cases import Cases
from flowfit.fields.errors import FlowfitError
from flowfit.fluidgan.settings import FluidGanSettings

FEWEST_CASES = 6

CROSS_VALIDATED_BELOW = 100
"""With fewer cases a test set would be a handful."""

FOLDS = 5

TEST_SHARE = 0.2
VALIDATION_SHARE = 0.08
MOST_VALIDATION_CASES = 100


@dataclass(frozen=True)
class Split:
    """With no `test` cases, the error comes from cross-validation over the `training` ones."""

    training: Cases
    validation: Cases | None = None
    test: Cases | None = None


def split_cases(cases: Cases, settings: FluidGanSettings, seed: int = 0) -> Split:
    """Return a random split of a user's `cases`, with the symmetries that `settings` declare."""
    if settings.steady and not cases.layout.steady:
        raise FlowfitError(
            "fluidgan.steady is true, but these cases vary in time. Leave the setting out, or "
            "export each case's steady state alone."
        )
    cases = replace(cases, layout=replace(cases.layout, symmetries=settings.symmetries))
    if len(cases) < FEWEST_CASES:
        raise FlowfitError(
            f"There are {len(cases)} cases, but training a surrogate and measuring its error "
            f"takes at least {FEWEST_CASES}. Simulate more; 40 is a usual sweep."
        )
    order = np.random.default_rng(seed).permutation(len(cases))
    if len(cases) < CROSS_VALIDATED_BELOW:
        return Split(cases.take(order))
    tested = round(TEST_SHARE * len(cases))
    held = tested + min(MOST_VALIDATION_CASES, round(VALIDATION_SHARE * len(cases)))
    return Split(*map(cases.take, (order[held:], order[tested:held], order[:tested])))


def folds(cases: Cases) -> list[tuple[Cases, Cases]]:
    """Return the training and the test cases of each fold, so that each case is tested once."""
    fold = np.arange(len(cases)) % FOLDS
    return [
        (cases.take(np.flatnonzero(fold != number)), cases.take(np.flatnonzero(fold == number)))
        for number in range(FOLDS)
    ]

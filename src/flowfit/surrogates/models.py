"""What all models of a sweep share, and the one place where they are compared and blended.

A new kind of model needs a function from `Cases` to a `Model`, and a line in `fit.py`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from flowfit.fields.cases import Case, Cases, Values
from flowfit.surrogates.cases.encoding import Encoding
from flowfit.surrogates.cases.splits import Split, folds


@runtime_checkable
class Model(Protocol):
    """Fitted to some cases, it answers other conditions."""

    @property
    def encoding(self) -> Encoding: ...

    def __call__(self, conditions: Values, times: Values) -> Values:
        """Return (sample, field, y, x) in physical units, with NaN in solids."""
        ...


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model, and the same recipe fitted again without each fold of its cases.

    `fold_of` maps a tested case's position to the one of `refits` that never saw it.
    """

    model: Model
    refits: tuple[Model, ...]
    fold_of: dict[int, int]

    def unseen(self, position: int) -> Model:
        """Return a model that never saw the tested case at `position`."""
        return self.refits[self.fold_of[position]] if self.refits else self.model


def cross_validate(model: Model, split: Split, refit: Callable[[Cases, str], Model]) -> Fitted:
    """Return `model` with its refits. It needs none where `split` has kept test cases apart."""
    if split.test is not None:
        return Fitted(model, (), dict.fromkeys(range(len(split.test)), 0))
    parts, refits, fold_of = folds(split.training), [], dict[int, int]()
    for fold, (training, test) in enumerate(parts):
        refits.append(refit(training, f"Cross-validating, fold {fold + 1} of {len(parts)}"))
        tested = np.flatnonzero(np.isin(split.training.indices, test.indices))
        fold_of |= dict.fromkeys(tested.tolist(), fold)
    return Fitted(model, tuple(refits), fold_of)


@dataclass(frozen=True, eq=False)
class Blend:
    """A model whose fields are `shares` of the interpolation's and the rest of the generator's."""

    generator: Model
    interpolation: Model | None
    shares: Values

    def __call__(self, conditions: Values, times: Values) -> Values:
        generated = self.generator(conditions, times)
        if self.interpolation is None or not self.shares.any():
            return generated
        return self.mix(generated, self.interpolation(conditions, times))

    def mix(self, generated: Values, interpolated: Values) -> Values:
        """Return the blend of the two models' answers."""
        return generated + self.shares[:, None, None] * (interpolated - generated)


@dataclass(frozen=True, eq=False)
class Shares:
    """The interpolation's share of each field: in the `final` blend, and in each fold's."""

    final: Values
    by_fold: Values


def choose_shares(fits: Mapping[str, Fitted], split: Split, wanted: bool = True) -> Shares:
    """Return the shares with the least squared error on cases that neither model saw."""
    generator, interpolation = fits["generator"], fits["interpolation"]
    moments = np.zeros((len(generator.refits) or 1, 2, len(split.training.layout.fields)))
    if wanted and split.validation is not None:
        for case in split.validation:
            moments += _moments(generator.model, interpolation.model, case)
    elif wanted and split.test is None:
        for position, fold in generator.fold_of.items():
            pair = generator.unseen(position), interpolation.unseen(position)
            moments[fold] += _moments(*pair, split.training.read(position))
    total = moments.sum(axis=0)
    # A fold's own test cases have no say in its blend.
    others = total - moments if generator.refits else moments
    return Shares(_least_squares(total), _least_squares(others.swapaxes(0, 1)))


def _moments(generator: Model, interpolation: Model, case: Case) -> Values:
    """Return Σ (y - g)(i - g) and Σ (i - g)² for each field: truth, generator and interpolation."""
    encoding, asked = generator.encoding, (case.repeated_conditions, case.times)
    interior = encoding.layout.interior
    truth, generated, interpolated = (
        encoding.encode_fields(case.conditions[None], fields).reshape(fields.shape) * interior
        for fields in (case.fields, generator(*asked), interpolation(*asked))
    )
    difference = interpolated - generated
    return (np.array([truth - generated, difference]) * difference).sum(axis=(1, 3, 4))


def _least_squares(moments: Values) -> Values:
    return np.clip(moments[0] / np.maximum(moments[1], np.finfo(float).tiny), 0, 1)

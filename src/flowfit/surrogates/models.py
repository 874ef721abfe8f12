"""What all models of a sweep share, and the one place where they are compared and blended.

A new kind of model needs a function from `Cases` to something `Fitted`, and a step in `fit.py`.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np

from flowfit.fields.cases import Cases, Values
from flowfit.surrogates.cases.splits import FOLDS, Split

LEAST_SHARE = 0.02
"""A model that would get a smaller share of a field gets none, and need not be run."""


class Answer(NamedTuple):
    """`fields` is (sample, field, point) in physical units, with NaN in solids.

    `hints` is (sample, field, hint): sizes that grow with the error. Held-out cases weigh them.
    """

    fields: Values
    hints: Values


@runtime_checkable
class Model(Protocol):
    """Fitted to some cases, it answers other conditions at the points that the cases share."""

    def __call__(self, conditions: Values, times: Values, hints: bool = False) -> Answer: ...


@runtime_checkable
class Fitted(Protocol):
    """A model, and the means to test it."""

    @property
    def model(self) -> Model: ...

    def unseen(self, cases: Cases, position: int) -> Model | None:
        """Return the model as it is without the case at `position`, if that was ever left out."""
        ...


@dataclass(frozen=True, eq=False)
class Refitted:
    """A model, and the same recipe fitted again without each fold of the cases on the shelf `key`.

    `fold_of` maps each training case's index to the refit that is tested on it, or to -1. A
    model that was `only_tried` never saw the cases of its one fold.
    """

    model: Model
    refits: tuple[Model, ...]
    key: str
    fold_of: dict[int, int]
    only_tried: bool = False

    def unseen(self, cases: Cases, position: int) -> Model | None:
        fold = self.fold_of.get(int(cases.indices[position])) if cases.key == self.key else None
        if fold == -1:
            return None
        return self.model if fold is None or self.only_tried else self.refits[fold]


@dataclass(frozen=True, eq=False)
class Blend:
    """A model that takes `shares[name][field]` of each field from the model of that name."""

    models: dict[str, Model]
    shares: dict[str, Values]

    def __call__(self, conditions: Values, times: Values, hints: bool = False) -> Answer:
        return self.mix({name: self.models[name](conditions, times, hints) for name in self.shares})

    def mix(self, answers: Mapping[str, Answer]) -> Answer:
        """Return the blend of the models' `answers`."""
        (first, _), *others = parts = [(answers[n], s[:, None]) for n, s in self.shares.items()]
        fields = first.fields
        for answer, share in others:
            fields = fields + share * (answer.fields - first.fields)
        return Answer(fields, np.concatenate([share * one.hints for one, share in parts], axis=2))


@dataclass(frozen=True, eq=False)
class Shares:
    """Each model's share of each field: in the `final` blend, and in that of each part of the
    tested cases, which has no say in its own."""

    final: dict[str, Values]
    by_part: tuple[dict[str, Values], ...] = ()


@dataclass(frozen=True, eq=False)
class Contest:
    """The models, their shares, and the cases that test them."""

    fits: dict[str, Fitted]
    shares: Shares
    split: Split

    @property
    def blend(self) -> Blend:
        """The models of the final answer."""
        return Blend({name: self.fits[name].model for name in self.shares.final}, self.shares.final)

    @cached_property
    def tested(self) -> Cases:
        """The cases that the blend is tested on. The basis alone can be tested on every export."""
        cases, answering = self.split.whole, self.shares.final
        if self.split.test is not None and ("generator" in answering or not cases.in_memory):
            return self.split.test
        fits = {name: self.fits[name] for name in answering}
        return cases.take(np.array([position for position, _ in held_out(fits, cases)]))

    def unseen(self, cases: Cases, position: int) -> Blend:
        """Return the blend without a case, with every model that was tested on it."""
        models = {name: fit.unseen(cases, position) for name, fit in self.fits.items()}
        shares = self.shares.by_part[position % FOLDS] if self.shares.by_part else self.shares.final
        return Blend({name: model for name, model in models.items() if model}, shares)


def held_out(fits: Mapping[str, Fitted], cases: Cases) -> Iterator[tuple[int, list[Model]]]:
    """Yield the position of each case that all the models were tested on, and those models."""
    for position in range(len(cases)):
        models = [model for fit in fits.values() if (model := fit.unseen(cases, position))]
        if len(models) == len(fits):
            yield position, models


def choose_shares(rivals: dict[str, Fitted], split: Split) -> Shares:
    """Return the blend of one or two `rivals` with the least squared error on held-out cases."""
    cases = split.validation or split.training
    if len(rivals) == 1:
        return Shares(dict.fromkeys(rivals, np.ones(len(cases.layout.fields))))
    moments = np.zeros((FOLDS, 2, len(cases.layout.fields)))
    for number, (position, models) in enumerate(held_out(rivals, cases)):
        moments[number % FOLDS] += _moments(cases, position, *models)
    total = moments.sum(axis=0)
    final = {
        n: share for n, share in zip(rivals, _least_squares(total), strict=True) if share.any()
    }
    if split.validation is not None or len(final) == 1:
        return Shares(final)
    by_part = (dict(zip(rivals, _least_squares(total - own), strict=True)) for own in moments)
    return Shares(final, tuple(by_part))


def _moments(cases: Cases, position: int, one: Model, other: Model) -> Values:
    """Return Σ (y - a)(b - a) and Σ (b - a)² for each field: the truth and the two answers."""
    case, way = cases.truth(position)
    a, b = (model(case.repeated_conditions, case.times).fields for model in (one, other))
    a, b = (way(a), way(b)) if way else (a, b)
    missed = case.fields - a
    return np.nansum(np.array([missed, b - a + 0 * missed]) * (b - a), axis=(1, 3))


def _least_squares(moments: Values) -> tuple[Values, Values]:
    share = moments[0] / np.maximum(moments[1], np.finfo(float).tiny)
    share = np.where(share < LEAST_SHARE, 0.0, np.where(share > 1 - LEAST_SHARE, 1.0, share))
    return 1 - share, share

"""Which derivatives travel through the network, and the chain rule that carries them.

A stream is a derivative of a layer's values, or a sum of derivatives such as ∂x∇². A linear layer
acts on every stream alike. An activation σ mixes them by Faà di Bruno's formula,

    ∂_S σ(z) = Σ over the partitions P of the axes S:  σ^(|P|)(z) Π_{B in P} ∂_B z

which is tabulated here, for any number of dimensions.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple

Axes = tuple[int, ...]


class ChainTerm(NamedTuple):
    """`multiple` · σ^(order) · the product of the streams `factors`, added to `output`."""

    output: int
    multiple: int
    factors: tuple[int, ...]

    @property
    def order(self) -> int:
        """How often σ is differentiated."""
        return len(self.factors)


@dataclass(frozen=True)
class Streams:
    """The value, then ∂i, then ∂ij with i ≤ j, then ∂i∇², as far as they are needed."""

    derivatives: tuple[tuple[Axes, ...], ...]
    terms: tuple[ChainTerm, ...]

    def __len__(self) -> int:
        return len(self.derivatives)

    def index(self, *axes: int) -> int:
        """Return the position of the plain derivative along `axes`."""
        return self.derivatives.index((tuple(sorted(axes)),))


@cache
def streams(dimensions: int, order: int) -> Streams:
    """Return the streams up to `order`: 1 gives a potential's velocity, 2 the gradient of that,
    and 3 its Laplacian."""
    axes = range(dimensions)
    derivatives: list[tuple[Axes, ...]] = [((),), *[((i,),) for i in axes]]
    if order > 1:
        derivatives += [(pair,) for pair in combinations_with_replacement(axes, 2)]
    if order > 2:
        derivatives += [tuple((i, j, j) for j in axes) for i in axes]

    terms = [ChainTerm(0, 1, ())]
    for output, summands in enumerate(derivatives[1:], start=1):
        products = Counter(
            tuple(sorted(derivatives.index((tuple(sorted(block)),)) for block in partition))
            for summand in summands
            for partition in _partitions(summand)
            if len(partition) > 1
        )
        terms.append(ChainTerm(output, 1, (output,)))
        terms += [ChainTerm(output, count, factors) for factors, count in products.items()]
    return Streams(tuple(derivatives), tuple(terms))


def _partitions(axes: Axes) -> Iterator[list[Axes]]:
    if not axes:
        yield []
        return
    for rest in _partitions(axes[1:]):
        yield [axes[:1], *rest]
        for i, block in enumerate(rest):
            yield [*rest[:i], axes[:1] + block, *rest[i + 1 :]]

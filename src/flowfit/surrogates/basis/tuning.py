"""The kernels that suit a field: the likeliest of each family, from a few starts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from flowfit.fields.cases import Values
from flowfit.surrogates.basis.kernel import FAMILIES, NOISE, TRENDS, Kernel, Places, most_likely
from flowfit.surrogates.basis.process import Process, Solved, held_out_squares

TUNING_CASES, CASES_PER_CONDITION = 120, 25
"""Kernels are tuned on at most this many cases, or this many for each of up to eight conditions.
The cost grows as their cube."""

NUGGETS, NUGGET_CASES = (1e-9, 1e-6, 1e-4, 1e-3, 1e-2), 600
"""A larger set also tries these nuggets, on at most this many of its cases."""

MOST_TURNED = 6
"""With more conditions than this, L stays diagonal: the cases could not settle its entries."""

FIRST_POWER = 0.3
"""Tuning starts from this power of each condition, between its logarithm and itself."""

NOISY = 1e-9
"""If every kernel needs a nugget above this, short lengths are tried: it may be no noise."""

TEMPERATURE = 8.0
"""A kernel's share of the answer falls by e for each this much of cost above the best one's."""

MOST_KERNELS, FEW_CASES = 3, 300
"""So many kernels are averaged up to so many cases. Each stores a matrix of cases × cases."""

RETUNED, RETUNING_STEPS, FLATTERED_BELOW = 16, 15, 100
"""A kernel's optimism is measured on at most so many cases, with so many steps for each, in sweeps
of fewer than so many cases."""


def fit_process(
    places: Places, gram: Values, sizes: Values, hints: Sequence[Kernel] = (), quick: bool = False
) -> Process:
    """Return the process for a field with the Gram matrix `gram`.

    Each case's `sizes` suggest the power law, and `hints` are kernels that suit related fields.
    """
    most = max(TUNING_CASES, CASES_PER_CONDITION * min(8, places.linear.shape[1]))
    rows = np.linspace(0, len(gram) - 1, min(len(gram), most)).astype(int)
    tuning = places.take(rows), gram[np.ix_(rows, rows)], sizes[rows]
    with _blas().limit(limits=1):
        ranked = sorted(_candidates(*tuning, hints, quick), key=lambda candidate: candidate[1])
    kernels, costs = zip(*ranked[: MOST_KERNELS if len(gram) <= FEW_CASES else 1], strict=True)
    if len(gram) > most:
        kernels = tuple(_with_best_nugget(kernel, places, gram) for kernel in kernels)
    shares = np.exp((costs[0] - np.array(costs)) / TEMPERATURE)
    terms = [
        _term(kernel, places, gram, float(share / shares.sum()))
        for kernel, share in zip(kernels, shares, strict=True)
    ]
    return Process(places, tuple(terms))


def optimism(process: Process, gram: Values) -> float:
    """Return the factor by which a left-out case's error grows if it has no say in the kernel."""
    kernel, count, ratios = process.terms[0].kernel, len(gram), []
    if count >= FLATTERED_BELOW or not gram.any():
        return 1.0
    with _blas().limit(limits=1):
        for row in np.unique(np.linspace(0, count - 1, RETUNED).astype(int)):
            others, turn = np.arange(count) != row, bool(np.tril(kernel.metric, -1).any())
            known = process.places.take(others), gram[np.ix_(others, others)]
            squares = []
            for own in (most_likely(kernel, *known, turn, RETUNING_STEPS)[0], kernel):
                refit = Process(known[0], (_term(own, *known, 1.0),))
                miss = np.insert(refit(process.places.take(~others)).of_cases, row, -1)
                squares.append(abs(miss @ gram @ miss) + NOISE * gram.trace())
            ratios.append(squares[0] / squares[1])
    return max(1.0, float(np.exp(np.log(ratios).mean() / 2)))


@cache
def _blas() -> Any:
    """numpy and scipy each have a pool of threads, which on small matrices only stall the other."""
    import scipy.linalg  # noqa: F401  # The controller sees only what is loaded.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def _candidates(
    places: Places, gram: Values, sizes: Values, hints: Sequence[Kernel], quick: bool
) -> Iterator[tuple[Kernel, float]]:
    """Yield the likeliest kernel of each family, with its cost."""
    width = places.linear.shape[1]
    turns = (False, True) if 1 < width <= MOST_TURNED else (False,)
    power: Values = np.zeros(width)
    if sizes.min() > 0:
        power = np.linalg.lstsq(np.insert(places.logarithmic, width, 1, 1), np.log(sizes))[0][:-1]

    def tuned(start: Kernel, turn: bool) -> tuple[Kernel, float, bool]:
        kernel, cost = most_likely(start, places, gram, turn)
        return kernel, cost + turn * width * (width - 1), turn  # Akaike's price for L's entries.

    ones, slight = np.ones(width), np.full(width, TRENDS[0])
    plain = Kernel(FAMILIES[0], FIRST_POWER * ones, np.diag(0.7 * ones), 0 * ones, 0.1 * ones, 1e-7)
    growing, tried = replace(plain, exponents=power, trends=slight), []
    for start in (plain, growing):
        for turn in turns:
            tried.append(tuned(start, turn))
            start = replace(tried[-1][0], nugget=max(tried[-1][0].nugget, 1e-9))
    if min(kernel.nugget for kernel, *_ in tried) > NOISY:
        tried.append(tuned(replace(plain, metric=8 * plain.metric), False))
    for hint in hints:
        tried.append(tuned(replace(growing, powers=hint.powers, metric=hint.metric), turns[-1]))
    best, cost, turn = min(tried, key=lambda candidate: candidate[1])
    yield best, cost
    for family in () if quick else FAMILIES[1:]:
        yield tuned(replace(best, family=family, nugget=max(best.nugget, 1e-9)), turn)[:2]


def _with_best_nugget(kernel: Kernel, places: Places, gram: Values) -> Kernel:
    """Choose it by leave-one-out. The tuned cases lie too far apart to show all the noise."""
    rows = np.linspace(0, len(gram) - 1, min(len(gram), NUGGET_CASES)).astype(int)
    places, gram = places.take(rows), gram[np.ix_(rows, rows)]

    def error(kernel: Kernel) -> float:
        weights = Process(places, (_term(kernel, places, gram, 1.0),)).held_out().of_cases
        return float(np.sqrt(held_out_squares(weights, gram)).mean())

    larger = [replace(kernel, nugget=nugget) for nugget in NUGGETS if nugget > kernel.nugget]
    return min([kernel, *larger], key=error)


def _term(kernel: Kernel, places: Places, gram: Values, share: float) -> Solved:
    from scipy.linalg import lapack

    while (factor := lapack.dpotrf(kernel.matrix(places), lower=True))[1]:
        kernel = replace(kernel, nugget=10 * kernel.nugget)  # More cases than it was tuned on.
    term = Solved(kernel, lapack.dtrtri(factor[0], lower=True)[0], share, 1.0)
    projected = term.projected()
    return replace(term, scale=float(abs((projected @ gram * projected).sum()) / len(gram)))

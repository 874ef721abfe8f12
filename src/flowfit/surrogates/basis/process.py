"""A Gaussian process through the cases. Its answer is a weighted sum of them.

    y(q) = w(q) Y,    w = m + K(q, cases) P,    P = K⁻¹ - K⁻¹1 mᵀ,    m = K⁻¹1 / 1ᵀK⁻¹1

So tuning needs only the Gram matrix Y Yᵀ, however many cells there are. The answer for cases S
from all the others costs nothing more: its error is (P_SS)⁻¹ P_S Y, with covariance (P_SS)⁻¹.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from flowfit.fields.cases import Values
from flowfit.surrogates.basis.kernel import FAMILIES, TRENDS, Kernel, Places, most_likely

TUNING_CASES, CASES_PER_CONDITION = 120, 25
"""Kernels are tuned on at most this many cases, or this many for each of up to eight conditions.
The cost grows as their cube."""

NUGGETS, NUGGET_CASES = (1e-9, 1e-6, 1e-4, 1e-3, 1e-2), 600
"""A larger set also tries these nuggets, on at most this many of its cases."""

MOST_TURNED = 6
"""With more conditions than this, L stays diagonal: the cases could not settle its entries."""

NOISY = 1e-9
"""If every kernel needs a nugget above this, short lengths are tried: it may be no noise."""

TEMPERATURE = 8.0
"""A kernel's share of the answer falls by e for each this much of cost above the best one's."""

MOST_KERNELS, FEW_CASES = 3, 300
"""So many kernels are averaged up to so many cases. Each stores a matrix of cases × cases."""


class Weights(NamedTuple):
    """w as (question, case), and each answer's standard deviation up to a common factor."""

    of_cases: Values
    doubt: Values


class Fold(NamedTuple):
    """The rows that are left out together, and those of them that are tested."""

    left_out: np.ndarray
    tested: np.ndarray


@dataclass(frozen=True, eq=False)
class Term:
    """One kernel's part. `white` is the inverse of K's Cholesky factor, and `scale` fits K to Y."""

    kernel: Kernel
    white: Values
    share: float
    scale: float

    def projected(self) -> Values:
        """Return C, for which P = CᵀC."""
        ones = self.white.sum(axis=1)
        return self.white - np.outer(ones, ones @ self.white / (ones @ ones))

    def weights(self, asked: Places, places: Places) -> tuple[Values, Values]:
        """Return w, and the variance. Through the factor, as K⁻¹ itself is mostly round-off."""
        ones, known = self.white.sum(axis=1), self.kernel(asked, places) @ self.white.T
        rest = (1 - known @ ones) / (ones @ ones)
        variance = self.kernel.variance(asked) - np.square(known).sum(axis=1)
        variance = variance.clip(self.kernel.nugget * self.kernel.size(asked) ** 2)
        return (known + np.outer(rest, ones)) @ self.white, variance + rest**2 * (ones @ ones)


@dataclass(frozen=True, eq=False)
class Process:
    """An average over the likeliest kernels."""

    places: Places
    terms: tuple[Term, ...]

    def __call__(self, asked: Places) -> Weights:
        return self._average([term.weights(asked, self.places) for term in self.terms])

    def held_out(self, folds: Sequence[Fold] = ()) -> Weights:
        """Return each case's weights without its fold, or without itself alone if it has none."""
        parts = []
        for term in self.terms:
            precision = (factor := term.projected()).T @ factor
            errors, variance = precision / precision.diagonal()[:, None], 1 / precision.diagonal()
            for out, tested in folds:
                covariance = np.linalg.pinv(precision[np.ix_(out, out)], 1e-15, hermitian=True)
                rows = np.isin(out, tested)
                errors[out[rows]] = covariance[rows] @ precision[out]
                errors[np.ix_(out[rows], out)] = np.eye(len(out))[rows]  # Exactly, not nearly.
                variance[out[rows]] = np.abs(covariance.diagonal()[rows])
            parts.append((np.eye(len(errors)) - errors, variance))
        return self._average(parts)

    def _average(self, parts: Sequence[tuple[Values, Values]]) -> Weights:
        shares, scales = np.array([(term.share, term.scale) for term in self.terms]).T
        weights, variances = zip(*parts, strict=True)
        return Weights(np.tensordot(shares, weights, 1), np.sqrt(shares * scales @ variances))


def held_out_squares(weights: Values, gram: Values) -> Values:
    """Return each case's squared error, summed over the cells, under held-out `weights`."""
    errors = np.eye(len(gram)) - weights
    return np.abs((errors @ gram * errors).sum(axis=1))


def fit_process(
    places: Places, gram: Values, sizes: Values, hints: Sequence[Kernel] = (), quick: bool = False
) -> Process:
    """Return the process for a field with the Gram matrix `gram`.

    Each case's `sizes` suggest the power law, and `hints` are kernels that suit related fields.
    """
    most = max(TUNING_CASES, CASES_PER_CONDITION * min(8, places.linear.shape[1]))
    rows = np.linspace(0, len(gram) - 1, min(len(gram), most)).astype(int)
    tuning = places.take(rows), gram[np.ix_(rows, rows)], sizes[rows]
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


def _candidates(
    places: Places, gram: Values, sizes: Values, hints: Sequence[Kernel], quick: bool
) -> Iterator[tuple[Kernel, float]]:
    """Yield the likeliest kernel of each family, in the conditions and in their logarithms."""
    width = places.linear.shape[1]
    turns = (False, True) if 1 < width <= MOST_TURNED else (False,)
    power: Values = np.zeros(width)
    if sizes.min() > 0:
        power = np.linalg.lstsq(np.insert(places.logarithmic, width, 1, 1), np.log(sizes))[0][:-1]

    def tuned(start: Kernel, turn: bool) -> tuple[Kernel, float, bool]:
        kernel, cost = most_likely(start, places, gram, turn)
        return kernel, cost + turn * width * (width - 1), turn  # Akaike's price for L's entries.

    for logarithmic in (True,) if np.allclose(*places) else (True, False):
        metric, slight = 0.7 * np.eye(width), np.full(width, TRENDS[0])
        plain = Kernel(FAMILIES[0], logarithmic, metric, 0 * power, np.full(width, 0.1), 1e-7)
        tried = []
        for start in (plain, replace(plain, exponents=power, trends=slight)):
            for turn in turns:
                tried.append(tuned(start, turn))
                start = replace(tried[-1][0], nugget=max(tried[-1][0].nugget, 1e-9))
        if min(kernel.nugget for kernel, *_ in tried) > NOISY:
            tried.append(tuned(replace(plain, metric=8 * metric), False))
        for hint in (hint for hint in hints if hint.logarithmic == logarithmic):
            start = replace(plain, metric=hint.metric, exponents=power, trends=slight)
            tried.append(tuned(start, turns[-1]))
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


def _term(kernel: Kernel, places: Places, gram: Values, share: float) -> Term:
    from scipy.linalg import lapack

    while (factor := lapack.dpotrf(kernel.matrix(places), lower=True))[1]:
        kernel = replace(kernel, nugget=10 * kernel.nugget)  # More cases than it was tuned on.
    term = Term(kernel, lapack.dtrtri(factor[0], lower=True)[0], share, 1.0)
    projected = term.projected()
    return replace(term, scale=float(abs((projected @ gram * projected).sum()) / len(gram)))

"""A Gaussian process through the cases. Its answer is a weighted sum of them.

    y(q) = w(q) Y,    w = m + K(q, cases) P,    P = K⁻¹ - K⁻¹1 mᵀ,    m = K⁻¹1 / 1ᵀK⁻¹1

So tuning needs only the Gram matrix Y Yᵀ, however many cells there are. The answer for cases S
from all the others costs nothing more: its error is (P_SS)⁻¹ P_S Y, with covariance (P_SS)⁻¹.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from flowfit.fields.cases import ALL, Values
from flowfit.surrogates.basis.kernel import Kernel, Places


class Weights(NamedTuple):
    """w as (question, case), and each answer's standard deviation up to a common factor."""

    of_cases: Values
    doubt: Values


@dataclass(frozen=True, eq=False)
class Solved:
    """One kernel's part. `white` is the inverse of K's Cholesky factor, and `scale` fits K to Y."""

    kernel: Kernel
    white: Values
    share: float
    scale: float

    def projected(self, columns: np.ndarray | slice = ALL) -> Values:
        """Return some columns of C, for which P = CᵀC."""
        ones, white = self.white.sum(axis=1), self.white[:, columns]
        return white - np.outer(ones, ones @ white / (ones @ ones))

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
    terms: tuple[Solved, ...]

    def __call__(self, asked: Places) -> Weights:
        return self._average([term.weights(asked, self.places) for term in self.terms])

    def first(self, count: int) -> "Process":
        """Return the process through the first `count` cases: K's factor is triangular."""
        return replace(self, terms=tuple(replace(t, white=t.white[:count]) for t in self.terms))

    def held_out(self) -> Weights:
        """Return each case's weights without itself."""
        parts = []
        for term in self.terms:
            precision = (factor := term.projected()).T @ factor
            errors, variance = precision / precision.diagonal()[:, None], 1 / precision.diagonal()
            parts.append((np.eye(len(errors)) - errors, variance))
        return self._average(parts)

    def without(self, out: np.ndarray) -> Weights:
        """Return the weights for the first of the cases that are left `out`."""
        parts = []
        for term in self.terms:
            factor = term.projected(out)
            covariance = np.linalg.pinv(factor.T @ factor, 1e-15, hermitian=True)[:1]
            weights = -covariance @ (factor.T @ term.white)
            weights[:, out] = 0
            parts.append((weights / weights.sum(), np.abs(covariance[:, 0])))
        return self._average(parts)

    def _average(self, parts: Sequence[tuple[Values, Values]]) -> Weights:
        shares, scales = np.array([(term.share, term.scale) for term in self.terms]).T
        weights, variances = zip(*parts, strict=True)
        return Weights(np.tensordot(shares, weights, 1), np.sqrt(shares * scales @ variances))


def held_out_squares(weights: Values, gram: Values) -> Values:
    """Return each case's squared error, summed over the cells, under held-out `weights`."""
    errors = np.eye(len(gram)) - weights
    return np.abs((errors @ gram * errors).sum(axis=1))

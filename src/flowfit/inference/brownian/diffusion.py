"""2Dτ from the steps' spectra, by maximum likelihood, with each bead's influence on it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import special

from flowfit.imaging.image import TINY
from flowfit.inference.brownian.spectra import Array, Spectra

ROUNDS = 4
"""Least squares are reweighted this many times, which converges to the likelihood's maximum."""
LEAST_POWER = 0.2
"""No square's expected value is taken below this share of their median."""
ODD = 1e-3
"""A bead is unlike the others if chance would put it so far out no more often than this."""
USUAL_SPREAD = 0.08
"""Beads of one batch may differ by this share in diffusivity without being odd."""
SLOW_BANDS = 0.5
"""Beads are compared at θ/π up to this, where noise counts for little."""


@dataclass(frozen=True)
class Diffusion:
    """The `coefficients` of `terms`, in px². The first is 2Dτ.

    Their `covariance` holds if all beads are alike. `pulls` are each track's share in the error of
    2Dτ, and `shares` are the tracks' weights.
    """

    coefficients: Array
    covariance: Array
    pulls: Array
    shares: Array

    @property
    def chance(self) -> float:
        """The standard error of 2Dτ, if all beads are alike."""
        return float(np.sqrt(self.covariance[0, 0]))

    @property
    def variance(self) -> float:
        """2Dτ."""
        return float(self.coefficients[0])

    @property
    def error(self) -> float:
        """The standard error of 2Dτ, by bead. A few beads can agree by luck."""
        beads = 1 / max(float(np.sum(self.shares**2)), TINY)
        by_bead = np.linalg.norm(self.pulls) * np.sqrt(beads / max(beads - 1, 1))
        return max(float(by_bead), self.chance)

    def bend(self, dimness: Array | float) -> Array:
        """Return σ² − 2DτR across the stream."""
        return np.asarray(self.coefficients[1] + self.coefficients[2] * dimness)

    def beside(self, other: Diffusion) -> float:
        """Return the standard error of the difference from a fit to some of the same steps."""
        by_chance = np.sqrt(abs(self.chance**2 - other.chance**2))
        return float(max(np.linalg.norm(self.pulls - other.pulls), by_chance))

    def excess(self, spectra: Spectra) -> tuple[float, float]:
        """Return the mean power of some fitted rows less the fit's, and its standard error."""
        expected = self.expected(spectra)
        weight = spectra.count / expected**2
        mean = terms(spectra) @ weight / weight.sum()
        left = max(2 / weight.sum() - mean @ self.covariance @ mean, 0)
        excess = np.average(spectra.power - expected, weights=weight)
        return float(excess), float(np.sqrt(left) * self.error / self.chance)

    def expected(self, spectra: Spectra) -> Array:
        """Return the power of each row."""
        return _positive(self.coefficients @ terms(spectra), spectra)


def terms(spectra: Spectra) -> Array:
    """Return the factors of 2Dτ, of blur and of noise across and along the stream, and of q."""
    across, along = spectra.curvature * ~spectra.along, spectra.curvature * spectra.along
    bends = across, across * spectra.dimness, along, along * spectra.dimness
    return np.array([np.ones_like(across), *bends, spectra.wander])


def fit_diffusion(spectra: Spectra, tracks: int, blur: float | None = None) -> Diffusion:
    """Return the fit to `spectra`, whose tracks are numbered below `tracks`.

    Where R is known as `blur`, only noise that grows with a bead's dimness is left to fit.
    """
    design, power = terms(spectra), spectra.power
    if blur is not None:
        design[0] -= blur * spectra.curvature
        design[[1, 3]] = 0
    expected = np.full_like(power, power.mean() + TINY)
    for _ in range(ROUNDS):
        weighted = design * (spectra.count / expected**2)
        information = weighted @ design.T
        size = np.sqrt(np.outer(*[information.diagonal() + TINY] * 2))
        inverse = np.linalg.pinv(information / size, rtol=1e-9, hermitian=True) / size
        solution = inverse @ (weighted @ power)
        expected = _positive(solution @ design, spectra)
    influence = inverse[0] @ weighted
    pulls = np.bincount(spectra.track, influence * (power - solution @ design), tracks)
    shares = np.bincount(spectra.track, influence * design[0], tracks)
    return Diffusion(solution, 2 * inverse, pulls, shares)


def extra_term(spectra: Spectra, fit: Diffusion, term: Array) -> tuple[float, float]:
    """Return the coefficient that one more `term` would get beside the fit's, and its error."""
    expected = fit.expected(spectra)
    weight = spectra.count / expected**2
    overlap = terms(spectra) @ (weight * term)
    own = term - (overlap @ fit.covariance / 2) @ terms(spectra)
    information = weight @ own**2 + TINY
    error = np.sqrt(2 / information) * fit.error / fit.chance
    return float(weight @ (own * (spectra.power - expected)) / information), float(error)


def _positive(expected: Array, spectra: Spectra) -> Array:
    return np.maximum(expected, LEAST_POWER * np.median(spectra.power) + 1e-12)


def mobilities(spectra: Spectra, fit: Diffusion) -> tuple[Array, Array]:
    """Return each track's power at long lags over the fit's, and the number of squares in it."""
    slow = spectra.count * (spectra.edge <= SLOW_BANDS)
    count = np.bincount(spectra.track, slow, len(fit.pulls))
    ratio = np.bincount(spectra.track, slow * spectra.power / fit.expected(spectra), len(count))
    return ratio / np.maximum(count, 1), count


def odd_beads(ratio: Array, count: Array) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Mark the tracks that are too slow, and those too fast, to be beads like the others."""
    shape = 1 / (2 / np.maximum(count, 1) + USUAL_SPREAD**2)
    below = special.gammainc(shape, shape * ratio)
    return (below < ODD) & (count > 0), below > 1 - ODD


def typical_mobility(ratio: Array, count: Array) -> float:
    """Return the ratio below which half of all the motion lies, however many beads are stuck."""
    return float(np.quantile(ratio, 0.5, weights=ratio * count + TINY, method="inverted_cdf"))

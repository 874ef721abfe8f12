"""How much of each wave in space and time is flow and how much is noise, learnt from the data.

The waves are the free vibrations of a stiff rod along each axis: sines inside, which end as
polynomials, so that nothing is assumed at the edges of the view or the ends of the record.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import product

import numpy as np

from flowfit.inference.pressure.solver.calculus import Calculus, Field, Line, outer_sum, transform

STIFFNESS = 3
"""The order of the derivative that the rod resists. Its first waves are the parabolas."""
EVEN = 1e-4
"""Steps in time that differ by less than this share are equal."""
DEGREE = 3
"""The spectrum's logarithm is a polynomial of this degree in those of the wavenumbers."""
KNEE = 0.03
"""This share of the highest wavenumber is added to each, so that zero has a logarithm."""
BANDS = 14
"""Waves are pooled into this many bands along each axis to fit the spectrum."""
FAINTEST = 1e-3
"""Waves whose signal is below this share of the noise are left out."""
LONE_WAVE = 12.0
"""A wave with this many times the modelled power keeps its own, as a shedding frequency does."""


@lru_cache(maxsize=16)
def waves(count: int) -> Field:
    """Return orthonormal waves on `count` nodes, one to a row, from the longest to the shortest."""
    order = min(STIFFNESS, count)
    polynomials = np.linalg.qr(np.vander(np.linspace(-1, 1, count), order, increasing=True))[0].T
    bending = np.linalg.svd(np.diff(np.eye(count), order, axis=0), full_matrices=False)[2]
    return np.vstack([polynomials, bending[::-1]]).astype(np.float32)


def waves_in_time(times: Line) -> Field:
    """Return the same for a rod with nodes at these `times`, however uneven they are."""
    steps = np.diff(times)
    if len(times) < STIFFNESS or np.ptp(steps) < EVEN * steps.mean():
        return waves(len(times))
    line, bending = np.interp(times, times[[0, -1]], [-1, 1]), np.eye(len(times))
    for order in range(1, STIFFNESS + 1):
        spans = (line[order:] - line[:-order])[:, None]
        bending = np.diff(bending, axis=0) / spans
    polynomials = np.linalg.qr(np.vander(line, STIFFNESS, increasing=True))[0].T
    bending = np.linalg.svd(bending * np.sqrt(spans), full_matrices=False)[2]
    return np.vstack([polynomials, bending[::-1]]).astype(np.float32)


def wavenumbers(shape: Sequence[int]) -> list[Line]:
    """Return about how many radians per node each wave turns, for each axis."""
    return [np.pi * np.arange(count) / count for count in shape]


class Spectrum:
    """The waves that stand out of the noise, and each one's signal over noise, `ratio`."""

    def __init__(self, ratio: Field, in_time: Field) -> None:
        strong = np.nonzero(ratio >= min(FAINTEST, ratio.max()))
        kept = [
            max(index.max() + 1, min(count, STIFFNESS))
            for index, count in zip(strong, ratio.shape, strict=True)
        ]
        bases = in_time, *map(waves, ratio.shape[1:])
        self.rows = [basis[:count] for basis, count in zip(bases, kept, strict=True)]
        self.ratio = np.maximum(ratio[tuple(map(slice, kept))], FAINTEST**2)
        self.gain = self.ratio / (1 + self.ratio)

    def to_waves(self, values: Field) -> Field:
        """Return the amplitudes of the kept waves in `values`."""
        return transform(self.rows, values)

    def to_nodes(self, amplitudes: Field) -> Field:
        """Return the sum of the kept waves."""
        return transform([rows.T for rows in self.rows], amplitudes)

    def slopes(self, on: Calculus) -> list[Line]:
        """Return the mean square derivative of each kept wave, for each axis."""
        return [((rows @ d.T) ** 2).sum(1) for rows, d in zip(self.rows, on.matrices, strict=True)]


def smooth_spectrum(shape: Sequence[int], cutoff: float) -> Spectrum:
    """Return a filter for each field alone, which halves waves of `cutoff` radians per node."""
    squares = outer_sum([np.zeros(shape[0]), *(k**2 for k in wavenumbers(shape[1:]))])
    return Spectrum((cutoff**2 / (squares + 1e-3)) ** 2, waves(shape[0]))


def power_of(values: Field, times: Line) -> Field:
    """Return the square of each wave's amplitude, averaged over the leading axis."""
    return (transform([waves_in_time(times), *map(waves, values.shape[2:])], values) ** 2).mean(0)


def learn_spectrum(power: Field, times: Line, leeway: Field | float = 1.0) -> Spectrum:
    """Return the smooth spectrum S for which S + 1 best explains `power`, given over the noise.

    Whittle's likelihood, Σ P/(S + 1) + log(S + 1), is minimised by Fisher's scoring.
    """
    roots = [np.sqrt(k / np.pi) for k in wavenumbers(power.shape)]
    bands = [(root * BANDS).astype(int) for root in roots]
    members = [(np.unique(band)[:, None] == band).astype(np.float32) for band in bands]
    counts = transform(members, np.ones_like(power)).ravel().astype(float)
    pooled = transform(members, power).ravel() / counts
    degrees = [min(DEGREE, len(member) - 1) for member in members]
    polynomials = [
        np.polynomial.legendre.legvander(np.log(root**2 + KNEE) / np.log(KNEE) + 0.5, degree)
        for root, degree in zip(roots, degrees, strict=True)
    ]
    terms = np.array([sum(term) <= DEGREE for term in product(*(range(d + 1) for d in degrees))])
    design = np.ones((1, 1))
    for member, polynomial in zip(members, polynomials, strict=True):
        design = np.kron(design, member @ polynomial / member.sum(1, keepdims=True))
    coefficients = np.zeros(len(terms))
    coefficients[terms] = _whittle(design[:, terms], pooled, counts)
    logarithm = transform(polynomials, coefficients.reshape(np.add(degrees, 1)))
    ratio = np.exp(np.clip(logarithm, -30, np.log(power.max() + 1)), dtype=np.float32)
    ratio = np.where(power > LONE_WAVE * (ratio + 1), power, ratio)
    return Spectrum(leeway * ratio, waves_in_time(times))


def _whittle(design: Line, power: Line, counts: Line) -> Line:
    """Return the coefficients of log S. A slight pull keeps S falling where noise hides it."""
    hidden = np.log(np.maximum(power - 1 - 3 * np.sqrt(2 / counts), FAINTEST**2))
    pull = 1e-3

    def cost(coefficients: Line) -> float:
        logarithm = design @ coefficients
        total = np.exp(np.minimum(logarithm, 60)) + 1
        return (
            counts @ (power / total + np.log(total)) + pull * ((logarithm - hidden) ** 2).sum() / 2
        )

    start = np.log(np.maximum(power - 1, 0.1))
    coefficients = np.linalg.lstsq(design, start)[0]
    for _ in range(40):
        logarithm = design @ coefficients
        total = np.exp(np.minimum(logarithm, 60)) + 1
        gain = 1 - 1 / total
        slope = counts * gain * (power / total - 1) + pull * (hidden - logarithm)
        curvature = counts * gain**2 * np.maximum(power / total, 1) + pull
        step = np.linalg.lstsq(design.T * curvature @ design, design.T @ slope)[0]
        tries = [coefficients + step * size for size in (2, 1, 0.3, 0.1, 0.01, 0)]
        coefficients = min(tries, key=cost)
    return coefficients

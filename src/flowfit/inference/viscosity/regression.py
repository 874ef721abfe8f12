"""The coefficients that the data come nearest to obeying, and the errors of any function of them.

The least change to the data is a quadratic form vᵀG v in v = (0, 1, 1, −c). A fluid's model gives
the coefficients c from a few parameters, with

    ν(γ̇) = ν₀ exp(Σ aₖ xᵏ),    x = log γ̇, centred and scaled
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import stats

from flowfit.fields.geometry.grid import Array
from flowfit.fields.results import TWO_SIDED_95
from flowfit.inference.viscosity.evidence import (
    CORRECTION,
    CURVE,
    FRICTION,
    INERTIA,
    PRESSURE,
    VISCOUS,
    WINDOW,
    Evidence,
)

BEYOND_DOUBT = 2.6
"""A term is found if it is this many standard errors from zero. Chance does that once in 100."""
HIDDEN = 0.1
"""Errors that mimic a term leave no misfit, so they are taken as this fraction of those that do.
A tilted camera has that ratio. A rig's other faults differ from place to place, and show so."""
HIDDEN_BY_MESH = 0.3
"""A solver's errors are more like viscosity, and hide this fraction."""
EDDY = 0.3
"""A flow e that the fit misses has the stress ee, and this fraction of it may act as a term."""
INEXACT = 0.1
"""The correction for a fit's error is known only at the data, and is uncertain by this fraction."""
LEAK = 0.5
"""Up to this fraction of what a fit misses is left as a misfit of random sign, like noise."""
FLOOR = 3e-5
"""No fit sees an error in the data below this fraction of the velocity's spread."""

NOISE = "noise in the data"
UNEXPLAINED = "departures from the equation"
MISSED = "detail that the fit misses"
WINDOWS = "smoothing by the PIV window"
PIECES = "disagreement between pieces"


@dataclass(frozen=True)
class Hypothesis:
    """The `degree` of log ν in log γ̇, the `friction` in 1/s, and β of a `window` in m².

    A friction or a window that is None is fitted.
    """

    degree: int = 0
    friction: float | None = 0.0
    window: float | None = 0.0


class Regression:
    """A model fitted to the evidence. `parameters` are ν₀, the aₖ, and then those that are None."""

    def __init__(self, evidence: Evidence, model: Hypothesis) -> None:
        self.evidence, self.model = evidence, model
        found, shares = [w.products for w in evidence.witnesses], evidence.shares
        self._blocks = np.stack([share * p.cross for share, p in zip(shares, found, strict=True)])
        self._cross = self._blocks.sum((0, 1, 2))
        self._noise = np.tensordot(shares, [p.noise for p in found], 1)
        self._count = 1 / np.sum(shares**2 / [p.count for p in found])
        self._free = [
            row
            for row, value in ((FRICTION, model.friction), (WINDOW, model.window))
            if value is None
        ]
        low, self._middle, high = evidence.rates([0.05, 0.5, 0.95]) + 1e-12
        self._reach = max(math.log(high / low) / 2, 0.1)
        self.parameters = np.zeros(1 + model.degree + len(self._free))
        if model.degree:
            self.parameters[0] = Regression(evidence, replace(model, degree=0)).parameters[0]
        for _ in range(30 if model.degree else 1):
            self._linearise()
            step = self._inverse @ self._slopes.T @ self._cross @ self._v
            self.parameters += step / max(1, 3 * abs(step[1 : model.degree + 1]).max(initial=0))
        self._linearise()

    def viscosity(self, rates: Array) -> tuple[Array, Array]:
        """Return ν at shear `rates`, and its gradient by the parameters."""
        degree = self.model.degree
        powers = np.vander(np.log(rates / self._middle) / self._reach, degree + 1, increasing=True)
        shape = np.exp((powers[:, 1:] @ self.parameters[1 : degree + 1]).clip(-30, 30))
        gradient = np.zeros((len(rates), len(self.parameters)))
        gradient[:, : degree + 1] = shape[:, None] * powers * [1, *[self.parameters[0]] * degree]
        return self.parameters[0] * shape, gradient

    def coefficient(self, row: int) -> float:
        """Return the viscosity at the median rate, the friction, or the window's β."""
        return float(-self._v[row])

    def gradient(self, row: int) -> Array:
        """Return the gradient of that by the parameters."""
        return np.asarray(self._slopes[row])

    def unit(self, parameter: int) -> Array:
        """Return the gradient of one of the parameters."""
        return np.eye(len(self.parameters))[parameter]

    def leverage(self, gradient: Array) -> float:
        """Return how far a function moves at most, when the data change by their whole spread."""
        square = gradient @ self._inverse @ gradient
        return math.sqrt(square) if square > 0 else math.inf

    def pressure_share(self) -> float:
        """Return d ln ν / d ln p."""
        moved = self._inverse @ self._slopes.T @ self._cross[:, PRESSURE]
        return float(moved[0] / self.parameters[0])

    @cached_property
    def noise(self) -> float:
        """The RMS change to the data, over their spread, that their noise alone would need."""
        return math.sqrt(max(float(self._v @ self._noise @ self._v), 0))

    @cached_property
    def misfit(self) -> float:
        """The change that they do need."""
        return math.sqrt(max(float(self._v @ self._cross @ self._v) + self.noise**2, 0))

    @cached_property
    def excess(self) -> float:
        """The part of that which neither noise, nor chance, nor the fit's own error explains."""
        chance = 4 * self.noise**2 / math.sqrt(self._count)
        of_fit = (LEAK * self.evidence.rms("unresolved")) ** 2
        return math.sqrt(max(self.misfit**2 - self.noise**2 - chance - of_fit, 0))

    @cached_property
    def roughness(self) -> float:
        """βk²/2: the next term in the series for a window's stress, over the first."""
        squares = [seen.wavenumber**2 for seen in self.evidence.surveys]
        return abs(self.coefficient(WINDOW)) * float(np.mean(squares)) / 2

    @cached_property
    def _false_friction(self) -> float:
        """Speeds that jitter by ε in N fields have a trend of ε/√N, which acts as this friction.

        They also leave a misfit of ε/2 or more, unlike a flow that pulsates.
        """
        trends = [min(s.flicker, 2 * self.misfit) ** 2 / s.fields for s in self.evidence.surveys]
        return math.sqrt(np.mean(trends) / (abs(self._cross[FRICTION, FRICTION]) or math.inf))

    def errors(self, gradient: Array) -> dict[str, float]:
        """Return the standard errors of a function of the parameters, by their source."""
        if math.isinf(leverage := self.leverage(gradient)):
            return {NOISE: math.inf}
        test = self._slopes @ self._inverse @ gradient
        power = float(test @ (self._cross + 2 * self._noise) @ test)
        white = self.misfit * math.sqrt(max(power, 0) / self._count)
        pulls, shares = (np.einsum("i,...ij,j", test, self._blocks, v) for v in (self._v, test))
        in_space, in_time, by_piece = (
            _scatter(pulls.sum(axes), shares.sum(axes)) for axes in ((0, 1), 2, (1, 2))
        )
        by_jitter = abs(float(test @ self._cross[FRICTION])) * self._false_friction
        noise = max(white, in_space, in_time, by_jitter)
        # The curve's splines sum to the viscous term, but lack its correction for the fit's error.
        lacking = test @ (self._cross[VISCOUS] - self._cross[CURVE].sum(0)) * self.parameters[0]
        hidden = HIDDEN_BY_MESH if self.evidence.solver else HIDDEN
        errors = {
            NOISE: noise,
            UNEXPLAINED: leverage * math.hypot(hidden * self.excess, FLOOR),
            MISSED: math.hypot(
                leverage * EDDY * self.evidence.rms("unresolved") ** 2,
                INEXACT * test @ self._cross[CORRECTION],
                gradient[0] * self.parameters[0] * self.evidence.rms("overfit"),
                lacking if self.model.degree > 1 else 0.0,
            ),
            WINDOWS: leverage * self.evidence.rms("smoothing"),
            PIECES: math.sqrt(max(by_piece**2 - noise**2, 0)),
        }
        if self.coefficient(WINDOW):
            plain = Regression(self.evidence, replace(self.model, window=0.0)).parameters
            correction = gradient[: len(plain)] @ (self.parameters[: len(plain)] - plain)
            errors[WINDOWS] += self.roughness * abs(float(correction))
        return {source: error for source, error in errors.items() if error > 0}

    def error(self, gradient: Array) -> float:
        """Return the whole standard error of a function of the parameters."""
        return math.hypot(*self.errors(gradient).values())

    def fixed_model(self) -> Hypothesis:
        """Return the model with the friction and the window as they were found."""
        return Hypothesis(self.model.degree, self.coefficient(FRICTION), self.coefficient(WINDOW))

    def shows(self, row: int) -> bool:
        """Say whether a coefficient is above zero beyond doubt."""
        return self.coefficient(row) > BEYOND_DOUBT * self.error(self.gradient(row))

    def _linearise(self) -> None:
        """Set v, the coefficients' slopes by the parameters, and the inverse of the curvature."""
        curve, model = self.evidence.curve, self.model
        c, slopes = np.zeros(CURVE.stop), np.zeros((CURVE.stop, len(self.parameters)))
        c[[FRICTION, WINDOW]] = model.friction or 0.0, model.window or 0.0
        for place, row in enumerate(self._free, model.degree + 1):
            c[row], slopes[row, place] = self.parameters[place], 1
        c[VISCOUS], slopes[VISCOUS, 0] = self.parameters[0], 1
        if model.degree:  # The splines carry only the difference from ν₀, whose term is exact.
            rates = np.geomspace(curve.lowest, curve.highest, 50)
            projection = np.linalg.pinv(curve.splines(rates))
            values, gradient = self.viscosity(rates)
            c[CURVE], slopes[CURVE] = (
                projection @ values - c[VISCOUS],
                projection @ gradient - slopes[VISCOUS],
            )
        self._v, self._slopes = -c, slopes
        self._v[[INERTIA, PRESSURE]] = 1
        curvature = slopes.T @ self._cross @ slopes
        scale = (abs(curvature.diagonal()) + 1e-300) ** -0.5
        self._inverse = (
            scale * np.linalg.pinv(scale * curvature * scale[:, None], 1e-12) * scale[:, None]
        )


def regress(evidence: Evidence, degree: int, friction: float | None) -> Regression:
    """Fit a model, with another program's PIV window if there may be one, within its bounds."""
    if not evidence.widest_window:
        return Regression(evidence, Hypothesis(degree, friction))
    free = Regression(evidence, Hypothesis(degree, friction, None))
    bounded = min(max(free.coefficient(WINDOW), 0.0), evidence.widest_window**2 / 12)
    if bounded == free.coefficient(WINDOW):
        return free
    return Regression(evidence, Hypothesis(degree, friction, bounded))


def _scatter(pulls: Array, shares: Array) -> float:
    """Return the standard error of a sum of `pulls`, if their blocks err independently.

    It is widened as Student's t widens an interval. Where a few blocks hold most `shares` of the
    information, their scatter says nothing.
    """
    shares = abs(shares) / abs(shares).sum()
    if (blocks := 1 / np.sum(shares**2)) < 3.5:
        return 0.0
    return float(
        np.sqrt(np.sum(pulls**2 / (1 - shares))) * stats.t.ppf(0.975, blocks) / TWO_SIDED_95
    )

"""What a channel's profile says of the fluid, where the view spans a range of stress.

log μ is a cubic spline in the logarithm of the stress, whose slope wanders only gently. A wrong
width or depth bends the profile much as thinning does, so the geometry is fitted too, within its
tolerances. Fits are compared by their χ², which counts those priors.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import least_squares

from flowfit.fields.results import TWO_SIDED_95
from flowfit.flows.flow import Array
from flowfit.inference.channel.profile import Stream, duct_shape, parts
from flowfit.inference.channel.section import solve_section
from flowfit.inference.channel.settings import Channel

BANDS = (8, 32)
"""The profile is averaged in this many bands along the stream, at least and at most."""
STRESSES = (0.03, 2.0)
"""The spline spans these fractions of the wall's mean stress. No profile feels μ below them."""
SPLINES = 9
BEND = 0.4
"""The prior's standard deviation of a second difference of the spline's coefficients. That is the
sharpest bend of a Carreau fluid with an index of 0.4."""
FINEST = 0.002
"""No band's mean speed is known better than this fraction of the mean speed."""
LINEAR = 0.3
"""A band of a larger half-width at a given stress cannot be turned into one at a given rate."""
NARROWEST = 2.0
"""A curve needs stresses in view that differ by at least this factor."""


@dataclass(frozen=True)
class Explanation:
    """A fluid in a `channel`, with its `misfit` χ² and its `speed` at each vector.

    `viscosity` is the dynamic one at the shear `rates`, and `margin` the relative half-width of
    its 95% band.
    """

    channel: Channel
    misfit: float
    speed: Array
    rates: Array
    viscosity: Array
    margin: Array


class BandedProfile:
    """The mean speed in bands along the stream, to be explained by a fluid and a geometry."""

    def __init__(self, stream: Stream, channel: Channel, window: float) -> None:
        self.stream, self.channel = stream, channel
        count = min(BANDS[1], int(np.ptp(stream.across) / window)) if window else BANDS[1]
        self.bands = parts(stream.across, max(count, 1))
        self.across = np.linspace(stream.across.min(), stream.across.max(), 200)
        self.measured = stream.means(stream.speed, self.bands)
        newtonian, stress = solve_section(channel, None, self.across)
        low, high = np.quantile(stress, [0.1, 0.95])
        self.stresses = np.linspace(low, high, 25)
        # The exact series takes out the cells' own error.
        self.exact = abs(channel.pressure_gradient) * duct_shape(channel, self.across) / newtonian
        self.newtonian = self._means(self.exact * newtonian)

    @property
    def is_telling(self) -> bool:
        """Whether the view holds enough bands, and a wide enough range of stress."""
        return len(self.measured) >= BANDS[0] and self.stresses[-1] > NARROWEST * self.stresses[0]

    def explained(self, tolerances: Mapping[str, float], *, newtonian: bool) -> Explanation:
        """Return the best fit, in which each length may move by its standard error in metres."""
        count, noise = 1 if newtonian else SPLINES, self._noise()
        level = np.log(self.newtonian.mean() / self.measured.mean())

        def moved(p: Array) -> Channel:
            shifts = zip(tolerances.items(), p[count:], strict=True)
            lengths = {name: getattr(self.channel, name) + by * n for (name, by), n in shifts}
            return self.channel._replace(**lengths)

        def speed(p: Array) -> Array:
            law = None if newtonian else lambda stress: np.exp(self._splines(stress) @ p[:count])
            relative = solve_section(moved(p), law, self.across)[0] * np.exp(-p[0] * newtonian)
            return np.asarray(self.exact * relative * np.exp(-level))

        def residual(p: Array) -> Array:
            off = (self._means(speed(p)) - self.measured) / noise
            return np.concatenate([off, np.diff(p[:count], 2) / BEND, p[count:]])

        # No length may move by over a third of the narrower side.
        reach = min(self.channel.width, self.channel.depth) / 3
        limits = np.array([*[12.0] * count, *(reach / by for by in tolerances.values())])
        best = least_squares(residual, 0 * limits, bounds=(-limits, limits), ftol=1e-4, max_nfev=30)
        splines = np.ones((len(self.stresses), 1)) if newtonian else self._splines(self.stresses)
        covariance = np.linalg.pinv(best.jac.T @ best.jac)[:count, :count]
        viscosity = np.exp(level + splines @ best.x[:count])
        rates = abs(self.channel.pressure_gradient) * self.stresses / viscosity
        # At a given rate, a change of μ at a given stress counts for less or for more.
        steepness = np.gradient(np.log(rates), np.log(self.stresses)).clip(1e-3)
        margin = TWO_SIDED_95 * np.sqrt(np.einsum("ni,ij,nj->n", splines, covariance, splines))
        margin = np.where(margin < LINEAR, margin / steepness, np.inf)
        at_vectors = np.interp(self.stream.across, self.across, speed(best.x))
        return Explanation(moved(best.x), 2 * best.cost, at_vectors, rates, viscosity, margin)

    def _means(self, speed: Array) -> Array:
        return self.stream.means(np.interp(self.stream.across, self.across, speed), self.bands)

    def _noise(self) -> float:
        """Return the standard error of a band's speed, from what no smooth profile explains."""
        place = self.stream.means(self.stream.across, self.bands)
        degree = max(len(place) // 3, 4)
        off = self.measured - self.newtonian * self.measured.mean() / self.newtonian.mean()
        left = off - np.polynomial.Chebyshev.fit(place, off, degree)(place)
        variance = np.sum(left**2) / (len(left) - degree - 1)
        return float(np.sqrt(variance + (FINEST * self.measured.mean()) ** 2))

    def _splines(self, stress: Array) -> Array:
        width, depth = self.channel.width, self.channel.depth
        share = np.clip(stress * 2 * (width + depth) / (width * depth), *STRESSES)
        place = np.log(share / STRESSES[0]) / np.log(STRESSES[1] / STRESSES[0]) * (SPLINES - 3)
        return np.asarray(BSpline(np.arange(-3.0, SPLINES + 1), np.eye(SPLINES), 3)(place))

"""An estimate of ν from a fit as it stands, and whether a better fit would change it."""

import math
from dataclasses import dataclass

from flowfit.inference.viscosity.evidence import FRICTION, Evidence
from flowfit.inference.viscosity.regression import MISSED, NOISE, UNEXPLAINED, regress

FINE_ENOUGH = 0.003
"""No network is trained to lessen a relative standard error that is smaller than this."""
SPARSE = 0.025
"""A fit that misses more than this fraction of the velocity's spread adds much noise of its own."""
FEW = 40_000
"""With fewer points than this, splines may lack detail that networks draw from the equation."""
STILL = 0.5
"""An estimate has converged if a stage of training moves it by under so many standard errors."""


@dataclass(frozen=True)
class Reading:
    """The ν of a Newtonian fluid, and its standard errors by the fit's fault and by the data's."""

    viscosity: float = math.nan
    friction: float = 0.0
    of_fit: float = math.inf
    of_data: float = 0.0

    @property
    def error(self) -> float:
        """The whole standard error."""
        return math.hypot(self.of_fit, self.of_data)

    @property
    def settled(self) -> bool:
        """Whether a better fit would leave the answer much as it is."""
        return bool(self.of_fit <= max(self.of_data, FINE_ENOUGH * abs(self.viscosity)))

    def repeats(self, earlier: "Reading") -> bool:
        """Say whether more training has changed neither the estimate nor its error."""
        still = abs(self.viscosity - earlier.viscosity) < STILL * self.error
        return bool(still and self.error > (1 - STILL / 2) * earlier.error)


def read(evidence: Evidence, friction: float | None) -> Reading:
    """Return how well the evidence fixes a constant viscosity. A `friction` of None is tested."""
    if not evidence.witnesses:
        return Reading(of_fit=0.0)
    found = regress(evidence, 0, friction or 0.0)
    if friction is None:
        joint = regress(evidence, 0, None)
        found = joint if joint.shows(FRICTION) else found
    errors, leverage = found.errors(found.unit(0)), found.leverage(found.unit(0))
    if math.isinf(leverage):
        return Reading(of_fit=0.0 if evidence.rms("unresolved") < SPARSE else math.inf)
    # A misfit is the fit's fault as far as the fit's known errors can explain it.
    unresolved, scatter = evidence.rms("unresolved"), evidence.rms("scatter")
    possible = evidence.rms("between_fields") + unresolved**2
    # Noise that neighbours share passes into any smooth fit, and a network would follow it too.
    sparse = unresolved > SPARSE and not all(witness.twinned for witness in evidence.witnesses)
    points = sum(witness.points for witness in evidence.witnesses)
    if evidence.rms("overfit") and points < FEW:
        # The halves' difference shows the true noise. Far more scatter is a spline's own error.
        noise = found.noise * math.sqrt(points / sum(w.products.count for w in evidence.witnesses))
        possible += math.sqrt(max(scatter**2 - (1.5 * noise) ** 2, 0))
        sparse |= evidence.rms("overfit") > unresolved / 4
    blamed = min(errors[UNEXPLAINED], leverage * possible)
    of_fit = math.hypot(errors.pop(MISSED, 0.0), blamed, errors.pop(NOISE, 0.0) if sparse else 0.0)
    errors[UNEXPLAINED] -= blamed
    return Reading(
        found.parameters[0], found.coefficient(FRICTION), of_fit, math.hypot(*errors.values())
    )

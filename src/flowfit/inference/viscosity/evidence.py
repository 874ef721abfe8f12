"""All that the fitted pieces say about the equation's coefficients, in a few small matrices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from flowfit.fields.geometry.grid import Array
from flowfit.inference.viscosity.survey import Survey, survey
from flowfit.pinn.equation import CURVE_SPLINES, Friction, RateDependent, Viscous, WindowStress
from flowfit.pinn.pieces import Piece
from flowfit.pinn.splines.basis import SplineFlow
from flowfit.pinn.weak_form.moments import Products, products
from flowfit.pinn.weak_form.residuals import residuals_of
from flowfit.runtime.context import Runtime

CORRECTION, INERTIA, PRESSURE, VISCOUS, FRICTION, WINDOW = range(6)
CURVE = slice(6, 6 + CURVE_SPLINES)
"""The rows of the matrices."""

CHANCE = 2.5
"""Noise that neighbouring vectors share, as in PIV, may act this many times as strongly as the
difference between the halves shows."""
CLEAN = 1e-3
"""No measurement scatters by less than this fraction of the velocity's spread."""
COARSE = 0.1
"""A first ν, which weighs the equations, comes from this fraction of the usual test fields."""
BLURRED = 0.08
"""A fit that misses this fraction of the velocity's spread says nothing to fine test fields."""
START = 0.01
"""That first pass is itself weighted as at this inverse Reynolds number."""
STRAINED = 0.55
"""A spline whose own error is this fraction of the data's scatter has too few data for its size.
Its residuals then hide that error, which can move ν by as large a fraction."""
SMOOTHING = 2.5e-3
"""Our PIV's window changes the velocity as a viscous force would, by this factor times
(wavenumber · window)³. It was fitted to rendered images with windows of 16 to 32 px."""


@dataclass(frozen=True)
class Witness:
    """One piece's `products`, and RMS errors over its velocity's spread.

    `scatter` is that of the data about a fit that has not seen them. `unresolved` is the flow that
    the fit misses, and `between_fields` what it may miss between two fields. `smoothing` is by our
    own PIV's window. `overfit` is a relative error of ν. A `creeping` piece obeys the equation
    without inertia. In a `twinned` one, neighbouring vectors share their noise.
    """

    products: Products
    points: int
    scatter: float
    unresolved: float
    between_fields: float
    smoothing: float
    overfit: float
    creeping: bool
    twinned: bool

    @property
    def weight(self) -> float:
        """In inverse proportion to the variance of its equations."""
        return self.points / self.scatter**2


@dataclass(frozen=True)
class Evidence:
    """The pieces in which test fields fit, and a survey of each piece.

    `widest_window` bounds another program's PIV window in metres, and is 0 where there is none.
    A `solver` wrote the data if they have a pressure or no noise, and are not from our PIV.
    """

    witnesses: tuple[Witness, ...]
    surveys: tuple[Survey, ...]
    curve: RateDependent
    widest_window: float
    solver: bool = False

    @property
    def shares(self) -> Array:
        """The weight of each witness."""
        weights = np.array([witness.weight for witness in self.witnesses])
        return np.asarray(weights / weights.sum())

    def only(self, witness: Witness) -> "Evidence":
        """Return what one piece says."""
        return replace(self, witnesses=(witness,))

    def rms(self, name: str) -> float:
        """Return the weighted RMS of one of the witnesses' errors."""
        return float(np.sqrt(self.shares @ [getattr(w, name) ** 2 for w in self.witnesses]))

    def rates(self, quantiles: Sequence[float]) -> Array:
        """Return these quantiles of the shear rate, in 1/s."""
        return np.quantile(np.concatenate([s.rates for s in self.surveys]), quantiles)


def gather(pieces: Sequence[Piece], runtime: Runtime, task: str, fineness: float = 1.0) -> Evidence:
    """Test the equation on each piece, through the executor where there are several."""
    each = runtime.map if len(pieces) > 1 else map
    surveys = tuple(map(survey, pieces))
    lowest, highest = np.quantile(np.concatenate([s.rates for s in surveys]), [0.01, 1]) + 1e-12
    curve = RateDependent(float(max(lowest, 1e-4 * highest)), 1.2 * float(highest))
    witnesses = []
    runtime.progress(task, 0, len(pieces))
    for witness in each(partial(_hear, curve, fineness), zip(pieces, surveys, strict=True)):
        witnesses.append(witness)
        runtime.progress(task, len(witnesses), len(pieces))
    window = max(piece.problem.widest_window * piece.problem.scales.length for piece in pieces)
    evidence, problem = (
        Evidence(tuple(filter(None, witnesses)), surveys, curve, window),
        pieces[0].problem,
    )
    clean = bool(evidence.witnesses) and evidence.rms("scatter") < CLEAN
    return replace(evidence, solver=not problem.window and (problem.has_pressure or clean))


def _hear(curve: RateDependent, fineness: float, surveyed: tuple[Piece, Survey]) -> Witness | None:
    piece, seen = surveyed
    problem = piece.problem
    residuals = residuals_of(problem, piece.halves)
    test = partial(products, problem, piece.halves, residuals)
    start, creeping = START, False
    if first := test([Viscous()], [START], COARSE):
        cross = first.cross.sum((0, 1))
        viscosity = cross[VISCOUS, INERTIA:VISCOUS].sum() / (cross[VISCOUS, VISCOUS] or np.inf)
        start = float(np.clip(abs(viscosity) / problem.scales.viscosity, 1e-4, 10))
        misfit, noise = _misfit(first, float(viscosity))
        if misfit > CHANCE * noise and not problem.has_pressure:
            stokes = test([Viscous()], [1.0], COARSE, inertia=False)
            assert stokes is not None
            left, noise = _misfit(stokes, problem.scales.viscosity)
            creeping = bool(left < max(CHANCE * noise, misfit / 4))
    fineness *= 2 * COARSE if residuals.unresolved > BLURRED else 1
    found = test([Viscous(), Friction(), WindowStress(), curve], [start], fineness)
    if found is None:
        return None
    fields = len(np.unique(problem.points[:, 0]))
    scatter = float(np.sqrt(residuals.variance[0]))
    overfit = residuals.unresolved * min(residuals.unresolved / (STRAINED * scatter), 1) ** 4
    return Witness(
        products=found,
        points=len(problem.points),
        scatter=scatter,
        unresolved=residuals.unresolved,
        between_fields=seen.change ** min(fields, 4),
        smoothing=SMOOTHING * (problem.wavenumber * problem.window) ** 3,
        overfit=overfit * (isinstance(piece.flows[0], SplineFlow) and not problem.twinned),
        creeping=creeping,
        twinned=problem.twinned,
    )


def _misfit(found: Products, viscosity: float) -> tuple[float, float]:
    """Return what the halves share of the equation's misfit, and their noise."""
    v = np.array([0, 1, 1, -viscosity])
    shared, noise = (max(v @ m @ v, 0) ** 0.5 for m in (found.cross.sum((0, 1)), found.noise))
    return shared, noise

"""Smooth flows fitted to an experiment. A fit knows no verdict: each answer judges it for itself.

Splines come first, since they take seconds. Networks that also obey the momentum equation follow
where the splines' own error limits the answer, as it does between sparse points or distant fields.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import xarray as xr

from flowfit.inference.channel.settings import ChannelSettings
from flowfit.inference.viscosity.evidence import Evidence, gather
from flowfit.inference.viscosity.fluid import may_vary
from flowfit.inference.viscosity.reading import Reading, read
from flowfit.inference.viscosity.screening import Screened, screen
from flowfit.pinn.ensemble import Member, advance, pieces_of, untrained
from flowfit.pinn.equation import Friction, Viscous
from flowfit.pinn.flow_field import values_at
from flowfit.pinn.pieces import MOST_POINTS, Piece, cut
from flowfit.pinn.problem import Problem, axes_of, columns, pose
from flowfit.pinn.settings import PinnSettings, check_route
from flowfit.pinn.splines.smoothing import fit_splines
from flowfit.pinn.weak_form.adjoint import has_room
from flowfit.runtime.context import Runtime

CLEAR = 0.1
"""The networks' loss holds ν at the estimate so far, if its relative error is below this."""
HOPELESS = 3.0
"""Networks that miss this many times as much as the splines are given up."""
HIDING = 1.5
"""They are given up sooner on a solver's export, where their blur would hide the mesh's error."""
NO_FLOW = 0.9
"""Vectors that scatter about the splines by more than this fraction of their spread are noise."""
LOST = 0.15
"""A fit that misses more than this share of the velocity's spread cannot show a parallel flow."""
FINER = 2.5
"""A flow curve is tested on this many times the usual test fields: its stress has finer detail."""
MOST_TRAINED = 400_000
"""Unless they are asked for, no networks are trained on more points than this."""


@dataclass(frozen=True)
class Experiment:
    """Samples, and what is known about them, in SI. The names are those of the settings."""

    samples: xr.Dataset
    density: float | None = None
    planar: bool = False
    assumed_viscosity: float | None = None
    channel: ChannelSettings = field(default_factory=ChannelSettings)
    seed: int = 0
    friction: float | None = None

    @property
    def known_friction(self) -> float | None:
        """The friction that is not to be tested: a volume has no floor to rub on."""
        return self.friction or 0.0 if "z" in self.samples else self.friction


@dataclass(frozen=True)
class Fit:
    """Flows through screened data, and what they say. A channel's answer needs no `evidence`.

    `by_networks` tells what the pieces hold. `curves` are those of any networks that were trained,
    and `estimates` the weak form's ν by training step. `control` comes from a pressure derived
    with twice the assumed viscosity, where the pressure is derived.
    """

    data: Screened
    pieces: Sequence[Piece]
    evidence: Evidence | None = None
    by_networks: bool = False
    curves: Sequence[Sequence[Sequence[float]]] = ()
    estimates: Sequence[tuple[int, float]] = ()
    control: Evidence | None = None


def prepare(experiment: Experiment, settings: PinnSettings) -> Screened:
    """Return the samples to fit. A channel and the paper's micro-PIV route take the mean field."""
    check_route(settings, experiment.assumed_viscosity)
    mean_field = settings.derive_pressure or experiment.channel.given
    return screen(experiment.samples, mean_field=mean_field)


def smooth(experiment: Experiment, data: Screened, settings: PinnSettings, runtime: Runtime) -> Fit:
    """Fit splines to each piece of the data, and test the equation on them."""
    if not data.samples.sizes.get("point"):
        return Fit(data, [])
    problems, pieces = list(cut(data.samples, settings, experiment.seed)), []
    each = runtime.map if len(problems) > 1 else map
    for problem, flows in zip(problems, each(fit_splines, problems), strict=True):
        pieces.append(Piece(problem, flows))
        runtime.progress("Smoothing the flow", len(pieces), len(problems))
    if experiment.channel.given:
        return Fit(data, pieces)
    evidence = gather(pieces, runtime, "Testing the equation")
    return Fit(
        data, pieces, evidence, estimates=[(0, read(evidence, experiment.known_friction).viscosity)]
    )


def train_networks(
    experiment: Experiment, fit: Fit, settings: PinnSettings, runtime: Runtime
) -> Fit:
    """Return the fit by networks where that is better or asked for, and else `fit` itself."""
    if fit.evidence is None:
        return fit
    if settings.derive_pressure:
        return _on_derived_pressure(experiment, fit.data, settings, runtime)
    fit = _improved(experiment, fit, settings, runtime)
    assert fit.evidence is not None
    planar_and_dense = "z" not in experiment.samples and any(
        has_room(p.problem) for p in fit.pieces
    )
    if planar_and_dense and may_vary(fit.evidence, experiment.friction):
        return replace(fit, evidence=gather(fit.pieces, runtime, "Testing the flow curve", FINER))
    return fit


def _improved(experiment: Experiment, fit: Fit, settings: PinnSettings, runtime: Runtime) -> Fit:
    assert fit.evidence is not None
    asked, best = settings.train == "always", read(fit.evidence, experiment.known_friction)
    if not asked and (best.settled or _is_hopeless(experiment, fit.data, fit.evidence)):
        return fit
    if settings.loss == "paper":  # One network for the whole record, whose ν is its own.
        problems = [pose(_at_most(fit.data.samples, experiment.seed), settings, experiment.seed)]
        return _trained(fit.data, untrained(problems, settings), runtime, "Training the networks")

    members = untrained([_with_friction(piece.problem) for piece in fit.pieces], settings)
    missed, estimates, reading = fit.evidence.rms("unresolved"), list(fit.estimates), Reading()
    for until in members[0].training.settings.stages:
        held = best.viscosity if best.error < CLEAR * best.viscosity else math.nan
        members = advance(members, until, runtime, "Training the networks", [held, best.friction])
        pieces = pieces_of(members)
        evidence = gather(pieces, runtime, "Testing the equation on the networks")
        earlier, reading = reading, read(evidence, experiment.known_friction)
        estimates.append((until, reading.viscosity))
        hopeless = evidence.rms("unresolved") > (HIDING if evidence.solver else HOPELESS) * missed
        if asked or fit.by_networks or (reading.error <= best.error and not hopeless):
            fit, best = Fit(fit.data, pieces, evidence, by_networks=True), reading
        if not asked and (best.settled or reading.repeats(earlier) or hopeless):
            break
    runtime.progress("Training the networks", until, until)
    return replace(fit, curves=[member.curve for member in members], estimates=estimates)


def _is_hopeless(experiment: Experiment, data: Screened, evidence: Evidence) -> bool:
    """Say whether the data are refused whatever fits them, or are too many to train on."""
    parallel = not experiment.planar and all(seen.straight for seen in evidence.surveys)
    return bool(
        data.objection
        or data.samples.sizes["point"] > MOST_TRAINED
        or evidence.rms("scatter") > NO_FLOW
        or (parallel and evidence.rms("unresolved") < LOST)
    )


def _with_friction(problem: Problem) -> Problem:
    return replace(problem, equation=replace(problem.equation, terms=(Viscous(), Friction())))


def _at_most(samples: xr.Dataset, seed: int) -> xr.Dataset:
    order = np.random.default_rng(seed).permutation(samples.sizes["point"])
    return samples.isel(point=order < MOST_POINTS[2])


def _trained(data: Screened, members: list[Member], runtime: Runtime, task: str) -> Fit:
    members = advance(members, members[0].training.settings.steps, runtime, task)
    pieces, curves = pieces_of(members), [member.curve for member in members]
    evidence = gather(pieces, runtime, "Testing the equation on the networks")
    return Fit(data, pieces, evidence, by_networks=True, curves=curves)


def _on_derived_pressure(
    experiment: Experiment, data: Screened, settings: PinnSettings, runtime: Runtime
) -> Fit:
    """The paper's micro-PIV route, and the same at twice the assumed viscosity as its control."""
    samples, fits = _at_most(data.samples, experiment.seed).drop_vars("p", errors="ignore"), []
    settings = replace(settings, train="always")
    for factor in (1, 2):
        viscosity = factor * (experiment.assumed_viscosity or 0.0)
        members = untrained([pose(samples, settings, experiment.seed, viscosity)], settings)
        steps, task = (
            members[0].training.settings.steps,
            f"Deriving the pressure for ν = {viscosity:g}",
        )
        pieces = pieces_of(advance(members, steps, runtime, task, [viscosity]))
        pressure = values_at(pieces, columns(samples, ["t", *axes_of(samples)[0]]))[:, -1]
        problem = pose(samples.assign(p=("point", pressure)), settings, experiment.seed)
        task = f"Fitting the flow and derived pressure {factor} of 2"
        fits.append(_trained(data, untrained([problem], settings), runtime, task))
    return replace(fits[0], control=fits[1].evidence)

"""Train several networks side by side, with progress and checkpoints, and estimate ν about each."""

import math
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from flowfit.pinn.network import FlowNetwork
from flowfit.pinn.problem import Problem
from flowfit.pinn.settings import PinnSettings
from flowfit.pinn.training import Snapshot, Training, train
from flowfit.pinn.weak_form.estimate import Estimate, estimate
from flowfit.runtime.context import Runtime
from flowfit.runtime.device import best_device

ROUND = 250
"""Steps between two reports of progress."""
FIRST_ESTIMATE = 0.7
"""The share of the steps after which ν is first estimated. If the estimate is clear, the balanced
loss holds ν there, which sharpens the pressure; its later change measures unfinished training."""
CLEAR = 0.1
"""A relative standard error below which an estimate is better than the network's own ν."""
FINENESS = (1.0, 0.7)
"""The networks take turns with these lattices, so that their spread includes the lattice's part."""


@dataclass(frozen=True)
class Member:
    """One network as far as it has come. `curve` has rows of step, own ν, misfit and defect."""

    number: int
    held: float
    snapshot: Snapshot | None = None
    curve: list[list[float]] = field(default_factory=list)
    estimates: list[Estimate] = field(default_factory=list)


@dataclass(frozen=True)
class Ensemble:
    """Trained networks on one problem."""

    problem: Problem
    settings: PinnSettings
    seed: int
    members: list[Member]

    def training(self, member: Member) -> Training:
        """Return the task of `member`."""
        seed = int(np.random.default_rng([self.seed, member.number]).integers(2**31))
        return Training(self.problem, self.settings, seed)

    def networks(self) -> list[FlowNetwork]:
        """Return the members' networks, on the CPU."""
        return [self.training(m).restore(m.snapshot).network for m in self.members]


def estimate_steps(settings: PinnSettings) -> tuple[int, int]:
    """Return the steps after which ν is estimated."""
    return round(FIRST_ESTIMATE * settings.steps), settings.steps


def fit_ensemble(
    problem: Problem,
    settings: PinnSettings,
    seed: int,
    runtime: Runtime,
    task: str,
    held_viscosity: float = math.nan,
    networks: int | None = None,
) -> Ensemble:
    """Train `networks`, by default the settings'. A `held_viscosity`, in SI, is not estimated."""
    settings = settings.sized(problem.dimensions)
    held = held_viscosity / problem.scales.viscosity
    checkpoint = runtime.checkpoint("pinn", vars(problem), settings, seed, held, networks)
    members = [Member(number, held) for number in range(networks or settings.networks)]
    done, members = checkpoint.load() or (0, members)
    ensemble = Ensemble(problem, settings, seed, members)

    # A lone network serves a study of its own ν, which an early estimate would steer.
    stops = estimate_steps(settings)[len(members) == 1 :] if math.isnan(held) else ()
    bounds = sorted({*range(0, settings.steps, ROUND), settings.steps, *stops})
    runtime.progress(task, done, settings.steps)
    for start, stop in pairwise(b for b in bounds if b >= done):
        rounds = [(ensemble.training(m), m, range(start, stop), stop in stops) for m in members]
        members = list(runtime.map(_advance, rounds))
        if checkpoint.due() or stop == settings.steps:
            checkpoint.save((stop, members))
        _, viscosity, misfit, defect = np.mean([m.curve[-1] for m in members], 0).tolist()
        viscosity *= problem.scales.viscosity
        runtime.progress(
            task, stop, settings.steps, viscosity=viscosity, misfit=misfit, defect=defect
        )
    return replace(ensemble, members=members)


def _advance(work: tuple[Training, Member, range, bool]) -> Member:
    training, member, steps, then_estimate = work
    snapshot, _ = train(training, member.snapshot, steps, best_device(), member.held)
    objective = training.restore(snapshot)
    misfit, defect, size = objective.running.tolist()
    own = objective.own_coefficients[0].item()
    row = [float(steps.stop), own, misfit**0.5, (defect / size) ** 0.5]
    member = replace(member, snapshot=snapshot, curve=[*member.curve, row])
    if not then_estimate:
        return member
    fineness = FINENESS[member.number % len(FINENESS)]
    found = estimate(objective, training.problem, training.split()[1], fineness)
    hold = objective.balanced and found.standard_error < CLEAR * found.viscosity
    held = found.viscosity if hold else math.nan
    return replace(member, estimates=[*member.estimates, found], held=held)

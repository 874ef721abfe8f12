"""Train networks on all pieces side by side, a stage at a time, with progress and checkpoints."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

import numpy as np

from flowfit.pinn.pieces import Piece
from flowfit.pinn.problem import Problem
from flowfit.pinn.settings import PinnSettings
from flowfit.pinn.smooth_flow import NetworkFlow
from flowfit.pinn.training import Snapshot, Training, train
from flowfit.runtime.context import Runtime
from flowfit.runtime.device import best_device

ROUND = 250
"""Progress is reported after this many steps."""
CURVES = ("running_network_nu_mm2_per_s", "misfit", "defect")
"""The first is the network's own ν, which is biased and is not the answer."""


@dataclass(frozen=True)
class Member:
    """One network as far as it has come. `curve` has rows of the step and the `CURVES`."""

    training: Training
    snapshot: Snapshot | None = None
    curve: list[list[float]] = field(default_factory=list)

    @property
    def flow(self) -> NetworkFlow:
        """The network alone."""
        network = self.training.restore(self.snapshot).network
        return NetworkFlow(self.training.settings, dict(network.state_dict()))


def untrained(
    problems: Sequence[Problem], settings: PinnSettings, networks: int | None = None
) -> list[Member]:
    """Return so many `networks` for each problem, by default as many as the settings say."""
    members = []
    for problem in problems:
        assert len(problem.collocation)  # Drawn once here, and not in each worker's round.
        for number in range(networks or settings.networks):
            seed = int(np.random.default_rng([problem.seed, number]).integers(2**31))
            members.append(Member(Training(problem, settings.sized(problem.dimensions), seed)))
    return members


def pieces_of(members: Sequence[Member]) -> list[Piece]:
    """Return each problem with its networks."""
    groups = (list(group) for _, group in groupby(members, lambda m: id(m.training.problem)))
    return [Piece(group[0].training.problem, tuple(m.flow for m in group)) for group in groups]


def advance(
    members: Sequence[Member], until: int, runtime: Runtime, task: str, held: Sequence[float] = ()
) -> list[Member]:
    """Train `until` that step. The first coefficients are `held` at these values in SI, or NaN."""
    checkpoint = runtime.checkpoint("pinn", [m.training for m in members], until, list(held))
    states = checkpoint.load() or [(member.snapshot, member.curve) for member in members]
    done, total = (
        int(states[0][1][-1][0]) if states[0][1] else 0,
        members[0].training.settings.steps,
    )
    runtime.progress(task, done, total)
    for start, stop in pairwise([*range(done, until, ROUND), until]):
        rounds = (
            (Member(member.training, *state), range(start, stop), held)
            for member, state in zip(members, states, strict=True)
        )
        states = list(runtime.map(_take_steps, rounds))
        if checkpoint.due() or stop == until:
            checkpoint.save(states)
        means = np.mean([curve[-1][1:] for _, curve in states], 0).tolist()
        runtime.progress(task, stop, total, **dict(zip(CURVES, means, strict=True)))
    return [replace(m, snapshot=s, curve=c) for m, (s, c) in zip(members, states, strict=True)]


def _take_steps(work: tuple[Member, range, Sequence[float]]) -> tuple[Snapshot, list[list[float]]]:
    member, steps, held = work
    training, scales = member.training, member.training.problem.scales
    units = [term.unit(scales.length, scales.speed) for term in training.problem.equation.terms]
    values = np.divide([*held, *[math.nan] * len(units)][: len(units)], units)
    snapshot, _ = train(training, member.snapshot, steps, best_device(), values.tolist())
    objective = training.restore(snapshot)
    misfit, defect, size = objective.running.tolist()
    own = 1e6 * objective.own_coefficients[0].item() * units[0]
    return snapshot, [*member.curve, [float(steps.stop), own, misfit**0.5, (defect / size) ** 0.5]]

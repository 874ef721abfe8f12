"""Train one network, a round of steps at a time, so that a round can run anywhere and be kept."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from flowfit.fields.errors import FlowfitError
from flowfit.pinn.objective import Objective
from flowfit.pinn.problem import Problem
from flowfit.pinn.settings import PinnSettings
from flowfit.runtime.replay import TRIAL_STEPS, replayed, replays, try_replays

Snapshot = dict[str, Any]
"""The state of an objective and its optimiser."""

RAMP = 0.3
"""The share of the first stage over which the equation is brought in: the data come first."""
DECAY = 0.7
"""The share of a stage over which SOAP's rate falls to zero."""
WARM_UP = 50
FINAL_RATE = 1e-3
"""The paper's cosine schedule ends at this fraction of its first learning rate."""


@dataclass(frozen=True)
class Training:
    """One network's task. Its seed picks the first weights and the batches."""

    problem: Problem
    settings: PinnSettings
    seed: int

    def restore(self, snapshot: Snapshot | None) -> Objective:
        """Return the objective as it was at `snapshot`, or untrained."""
        objective = Objective(self.problem, self.settings, self.seed)
        if snapshot is not None:
            objective.load_state_dict(snapshot["objective"])
        return objective


def train(
    training: Training,
    snapshot: Snapshot | None,
    steps: range,
    device: torch.device,
    held: Sequence[float] = (math.nan,),
) -> tuple[Snapshot, list[float]]:
    """Return the state and losses after `steps`, with each coefficient `held` unless it is NaN."""
    trial = partial(_train, training, None, range(TRIAL_STEPS), device, held)
    try_replays(lambda: trial()[1], device, key=(training.settings, training.problem.dimensions))
    return _train(training, snapshot, steps, device, held)


def _train(
    training: Training,
    snapshot: Snapshot | None,
    steps: range,
    device: torch.device,
    held: Sequence[float],
) -> tuple[Snapshot, list[float]]:
    settings = training.settings
    # Freeing a large block makes glibc reuse memory instead of mapping it anew at every step.
    torch.empty(30 << 20, dtype=torch.uint8)
    objective = training.restore(snapshot).to(device)
    objective.held.copy_(torch.tensor(held))
    optimizer = _optimizer(objective, settings, device)
    if snapshot is not None:
        optimizer.load_state_dict(snapshot["optimizer"])
    rows, places = _batches(training, steps, device)
    backward = replayed(partial(_backward, objective), device)

    losses = torch.empty(len(steps), device=device)
    for i, step in enumerate(steps):
        optimizer.param_groups[0]["lr"] = settings.learning_rate * _schedule(step, settings)
        if objective.balanced:
            objective.ramp.fill_(min(1.0, step / settings.stages[0] / RAMP) ** 2)
        losses[i] = backward(rows[i], places[i])
        try:
            optimizer.step()
        except torch.linalg.LinAlgError:
            losses[i] = math.nan
            break

    if not losses.isfinite().all():
        raise FlowfitError(
            f"The network's training diverged by step {steps.stop:,}. "
            f"Lower pinn.learning_rate, which is {settings.learning_rate:g}."
        )
    state = {"objective": objective.state_dict(), "optimizer": optimizer.state_dict()}
    return _on_cpu(state), losses.tolist()


def _optimizer(
    objective: Objective, settings: PinnSettings, device: torch.device
) -> torch.optim.Optimizer:
    if settings.optimizer == "adam":
        return torch.optim.Adam(objective.parameters(), fused=True)
    from flowfit.runtime import soap  # Most of a second, which only training should pay.

    return (soap.ReplayedSoap if replays(device) else soap.SOAP)(
        objective.parameters(),
        betas=(0.95, 0.99),
        weight_decay=0.0,
        precondition_1d=True,
        max_precondition_dim=settings.width,
    )


def _schedule(step: int, settings: PinnSettings) -> float:
    """Return the learning rate over its peak: the paper's cosine, or a trapezium a stage."""
    start = max((end for end in settings.stages if end <= step), default=0)
    stop = min((end for end in settings.stages if end > step), default=step + 1)
    done = (step - start) / (stop - start)
    if settings.optimizer == "adam":
        return FINAL_RATE + (1 - FINAL_RATE) * (1 + math.cos(math.pi * done)) / 2
    return min(1.0, (step - start + 1) / WARM_UP, (1 - done) / DECAY)


def _batches(training: Training, steps: range, device: torch.device) -> tuple[Tensor, Tensor]:
    """Draw the round's batches at once, so that no step waits for the host."""
    rng = np.random.default_rng([training.seed, steps.start])
    batch = training.settings.batch
    # A datum costs a fifth of a collocation point, so the balanced loss can afford more of them.
    data_batch = 2 * batch if training.settings.loss == "balanced" else batch
    rows = rng.integers(len(training.problem.points), size=(len(steps), data_batch))
    places = rng.integers(len(training.problem.collocation), size=(len(steps), batch))
    return torch.tensor(rows, device=device), torch.tensor(places, device=device)


def _backward(objective: Objective, rows: Tensor, places: Tensor) -> Tensor:
    """Leave a batch's gradients in the parameters, and return its loss."""
    objective.zero_grad(set_to_none=not replays(rows.device))
    loss: Tensor = objective(rows, places)
    loss.backward()
    return loss.detach()


def _on_cpu(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _on_cpu(value) for key, value in state.items()}
    if isinstance(state, list):
        return [_on_cpu(item) for item in state]
    return state.cpu() if isinstance(state, Tensor) else state

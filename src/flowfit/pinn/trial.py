"""A few training steps on a made-up flow, to compare devices and to time them."""

import time

import numpy as np
import torch

from flowfit.flows.sampling import sample_flow
from flowfit.flows.turbulence import decaying_flow
from flowfit.pinn.problem import pose
from flowfit.pinn.settings import PAPER, PinnSettings
from flowfit.pinn.training import Training, train

POINTS = 4096


def trial(dimensions: int, settings: PinnSettings = PAPER) -> Training:
    """Return a network's task on two fields of a decaying flow, by default at the paper's sizes."""
    settings = settings.sized(dimensions)
    flow = decaying_flow(0.01, 0.1, seed=0, dimensions=dimensions)
    position = np.random.default_rng(0).uniform(0, np.pi, (dimensions, POINTS))
    return Training(pose(sample_flow(flow, [0, 0.1], position), settings, 0), settings, 0)


def trial_steps(
    dimensions: int, settings: PinnSettings, device: torch.device, steps: int
) -> tuple[list[float], float]:
    """Return the losses of the first `steps`, the same on any device, and a step's seconds.

    Those are what a run of twice the steps takes longer, which leaves out the cost of starting.
    """
    training = trial(dimensions, settings)
    train(training, None, range(2), device)  # Compiles and loads.
    start = time.perf_counter()
    _, losses = train(training, None, range(steps), device)
    middle = time.perf_counter()
    train(training, None, range(2 * steps), device)
    return losses, (time.perf_counter() - middle - (middle - start)) / steps

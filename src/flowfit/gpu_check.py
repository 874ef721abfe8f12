"""Do the CPU and the GPU agree, and how long does a training step take on each?

    python -m flowfit.gpu_check

It needs only torch and the numerical core, and exits with 1 if the two disagree.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch

from flowfit.pinn import trial as pinn
from flowfit.pinn.settings import PAPER, PinnSettings
from flowfit.runtime.device import best_device
from flowfit.surrogates.fluidgan import trial as surrogate

Trial = Callable[[torch.device, int], tuple[list[float], float]]
"""Runs seeded steps on a device, and returns their losses and the seconds per step."""

TRIALS: dict[str, Trial] = {
    "PINN": partial(pinn.trial_steps, 2, PinnSettings()),
    "The paper's PINN, 2D": partial(pinn.trial_steps, 2, PAPER),
    "The paper's PINN, 3D": partial(pinn.trial_steps, 3, PAPER),
    "Surrogate": surrogate.trial_steps,
}

COMPARED_STEPS = 8
"""Only this many steps are compared: training amplifies round-off, so right runs drift apart."""

TIMED_STEPS = 300
TOLERANCE = 0.02
"""Losses may differ by this fraction, which covers single precision and TF32 convolutions."""


def disagreement(reference: Sequence[float], losses: Sequence[float]) -> float:
    """Return the largest relative difference between two runs' losses."""
    return float(np.max(np.abs(np.divide(losses, reference) - 1)))


def check(trials: dict[str, Trial], device: torch.device) -> bool:
    """Print a row for each trial, and say whether `device` agrees with the CPU in all."""
    print("| Training | CPU step | GPU step | Losses differ by |\n|---|---|---|---|")
    agreed = True
    for name, trial in trials.items():
        reference, on_cpu = trial(torch.device("cpu"), COMPARED_STEPS)
        gpu_cells = "no GPU | not compared"
        if device.type != "cpu":
            difference = disagreement(reference, trial(device, COMPARED_STEPS)[0])
            agrees = difference <= TOLERANCE  # NaN does not.
            agreed &= agrees
            on_gpu = trial(device, TIMED_STEPS)[1]
            gpu_cells = f"{on_gpu * 1e3:.2f} ms | {difference:.1e}{'' if agrees else ', too much'}"
        print(f"| {name} | {on_cpu * 1e3:.0f} ms | {gpu_cells} |", flush=True)
    return agreed


if __name__ == "__main__":
    best = best_device()
    card = torch.cuda.get_device_name(best) if best.type == "cuda" else "none found"
    print(f"torch {torch.__version__}, {torch.get_num_threads()} CPU threads. GPU: {card}.\n")
    sys.exit(0 if check(TRIALS, best) else 1)

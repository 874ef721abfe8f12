"""The optimisers, their schedule, and the precision that training runs at."""

from typing import Any

import torch
from pytorch_optimizer import SOAP
from torch import Tensor, nn

from flowfit.runtime.replay import replays
from flowfit.runtime.soap import ReplayedSoap
from flowfit.surrogates.settings import FluidGanSettings

WARM_UP = 30
"""The learning rate rises over this many steps, while SOAP first estimates the curvature."""

BETAS = (0.9, 0.95)

NEW_BASES = 10
"""SOAP finds its bases anew every this many steps."""

ANNEALED_SHARE = 0.8
"""The learning rate falls linearly to zero over this last share of the steps."""

LARGEST_PRECONDITIONED = 512
"""SOAP preconditions no dimension wider than this, where it would cost more time than it saves."""


def uses_bfloat16(settings: FluidGanSettings, device: torch.device) -> bool:
    """Say whether products are taken in bfloat16: only in hardware, as emulating it is slower."""
    if not settings.bfloat16:
        return False
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class _LeanSoap(SOAP):
    """SOAP with fewer products, which on a CPU are half of a step.

    The momentum is kept rotated as well, so it is rotated again only when the bases change. The
    curvature takes in every second gradient. Rotations may be in bfloat16: they only set a
    direction, and the weights stay single.
    """

    precision = torch.float32

    def project(self, grad: Tensor, state: Any, *args: Any, **options: Any) -> Tensor:
        if grad.dim() == 1:
            return grad
        if grad is state["exp_avg"] and "rotated" in state:
            return state["rotated"]
        bases = {"Q": [basis.to(self.precision) if len(basis) else basis for basis in state["Q"]]}
        rotated = super().project(grad.to(self.precision), bases, *args, **options).float()
        if grad is state["exp_avg"]:
            state["rotated"] = rotated
        elif "rotated" in state and "project_type" not in options:
            state["rotated"].lerp_(rotated, 1 - BETAS[0])
        return rotated

    def update_pre_conditioner(self, grad: Tensor, state: Any, *args: Any, **options: Any) -> None:
        step = options["step"]
        if grad.dim() > 1 and step % 2 == 0:
            super().update_pre_conditioner(grad.to(self.precision), state, *args, **options)
        if step % NEW_BASES == 0:
            state.pop("rotated", None)


class _HalfSoap(_LeanSoap):
    precision = torch.bfloat16


def make_optimiser(
    network: nn.Module, settings: FluidGanSettings, device: torch.device
) -> torch.optim.Optimizer:
    """Return the optimiser that `settings` names; each step sets its rate."""
    if settings.optimiser == "adam":
        return torch.optim.Adam(network.parameters(), betas=(0.5, 0.999), fused=True)
    on_cpu = _HalfSoap if uses_bfloat16(settings, device) else _LeanSoap
    return (ReplayedSoap if replays(device) else on_cpu)(
        network.parameters(),
        betas=BETAS,
        weight_decay=0.0,
        precondition_frequency=NEW_BASES,
        max_precondition_dim=LARGEST_PRECONDITIONED,
    )


def rate_factor(step: int, settings: FluidGanSettings) -> float:
    """Return the share of the full learning rate that `step` takes."""
    if not settings.anneal:
        return 1.0
    return min(1.0, (step + 1) / WARM_UP, (1 - step / settings.steps) / ANNEALED_SHARE)

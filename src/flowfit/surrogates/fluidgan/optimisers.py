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


class _HalfSoap(SOAP):
    """SOAP with its rotations in bfloat16. They only set a direction; the weights stay single."""

    def project(self, grad: Tensor, state: Any, *args: Any, **options: Any) -> Tensor:
        if grad.dim() == 1:
            return grad
        bases = {"Q": [basis.bfloat16() if len(basis) else basis for basis in state["Q"]]}
        return super().project(grad.bfloat16(), bases, *args, **options).float()

    def update_pre_conditioner(self, grad: Tensor, *args: Any, **options: Any) -> None:
        if grad.dim() > 1:
            super().update_pre_conditioner(grad.bfloat16(), *args, **options)


def make_optimiser(
    network: nn.Module, settings: FluidGanSettings, device: torch.device
) -> torch.optim.Optimizer:
    """Return the optimiser that `settings` names; each step sets its rate."""
    if settings.optimiser == "adam":
        return torch.optim.Adam(network.parameters(), betas=(0.5, 0.999), fused=True)
    on_cpu = _HalfSoap if uses_bfloat16(settings, device) else SOAP
    return (ReplayedSoap if replays(device) else on_cpu)(
        network.parameters(),
        betas=(0.9, 0.95),
        weight_decay=0.0,
        precondition_frequency=10,
        max_precondition_dim=LARGEST_PRECONDITIONED,
    )


def rate_factor(step: int, settings: FluidGanSettings) -> float:
    """Return the share of the full learning rate that `step` takes."""
    if not settings.anneal:
        return 1.0
    return min(1.0, (step + 1) / WARM_UP, (1 - step / settings.steps) / ANNEALED_SHARE)

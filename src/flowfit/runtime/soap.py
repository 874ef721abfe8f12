"""SOAP for a GPU, on which the library's step spends its time in launching small kernels."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from pytorch_optimizer import SOAP
from torch import Tensor

from flowfit.runtime.replay import replayed


class ReplayedSoap(SOAP):
    """The library's SOAP without weight decay, with its update replayed as a graph.

    Its state is the library's, so training can go on with either. Gradients must stay where they
    are: clear them with `zero_grad(set_to_none=False)`.
    """

    def __init__(self, parameters: Iterable[Tensor], **options: Any) -> None:
        super().__init__(parameters, **options)
        device = self.param_groups[0]["params"][0].device
        self._size = torch.zeros((), device=device)
        self._replay_update = replayed(self._update, device)

    def step(self) -> None:  # type: ignore[override]  # No closure can be replayed.
        """Take a step at the group's `lr`. The first only finds the bases."""
        if not self.state:
            super().step()
            return
        (group,) = self.param_groups
        count = group["step"]
        group["step"] += 1
        first, second = (self.debias(beta, count) for beta in group["betas"])
        self._size.fill_(group["lr"] * math.sqrt(second) / first)
        self._replay_update()
        if count % group["precondition_frequency"] == 0:
            self._rotate()

    @torch.no_grad()
    def _update(self) -> None:
        """Take Adam's step in the bases Q of each weight's gradient statistics."""
        (group,) = self.param_groups
        first, second = group["betas"]
        limits = group["max_precondition_dim"], group["precondition_1d"]
        for weight, state in self.state.items():
            mean = state["exp_avg"].lerp_(weight.grad, 1 - first)
            square = state["exp_avg_sq"].lerp_(self.project(weight.grad, state) ** 2, 1 - second)
            direction = self.project(mean, state) / (square.sqrt() + group["eps"])
            direction = self.project(direction, state, project_type="backward")
            weight.addcmul_(direction, self._size, value=-1)
            self.update_pre_conditioner(weight.grad, state, 0, *limits)

    def _rotate(self) -> None:
        """Bring the bases up to date, in place. Not replayed: cuSOLVER may wait for the host."""
        for state in self.state.values():
            reordered = dict(state)
            for old, new in zip(state["Q"], self.get_orthogonal_matrix_qr(reordered), strict=True):
                if len(old):
                    old.copy_(new)
            state["exp_avg_sq"].copy_(reordered["exp_avg_sq"])

"""The loss: misfit to the data, plus the defect of the momentum equation."""

import numpy as np
import torch
from jaxtyping import Float, Int
from torch import Tensor, nn

from flowfit.pinn.consistency import evaluate
from flowfit.pinn.network import FlowNetwork
from flowfit.pinn.problem import Problem
from flowfit.pinn.settings import PinnSettings

MEMORY = 0.03
"""The share of each batch in the running means."""
TYPICAL = 25.0
"""A squared error up to this many times the running one counts in full."""
BALANCE = 0.3
"""The defect's share of the loss beside the misfit's: noisier data lean more on the equation."""
DEFECT_WEIGHT = (0.03, 10.0)
"""A defect as large as the equation's terms costs from 0.03 to 10 times the data's variance."""
STEADY_STEP = 0.1
"""The Δt that weighs the paper's loss where the flow has no time."""
TINY = 1e-12


def robust_weight(squares: Tensor, typical: Tensor | float) -> Tensor:
    """Return the weights under which least squares act like Huber's loss."""
    return (1 + (squares / (TYPICAL * typical + TINY)) ** 2) ** -0.25


class Objective(nn.Module):
    """A network with its data and its running estimates, all on one device.

    The paper's loss is  misfit + Δt²·defect,  each over the variance of the data, and the
    coefficients are learned.
    The balanced loss limits the pull of outliers, weighs the defect by how well the data can be
    fitted, and solves for the coefficients: the defect is linear in them.
    """

    points: Tensor
    values: Tensor
    weights: Tensor
    gauge: Tensor
    collocation: Tensor
    spread: Tensor
    running: Tensor
    sums: Tensor
    ramp: Tensor
    held: Tensor

    def __init__(self, problem: Problem, settings: PinnSettings, seed: int) -> None:
        super().__init__()
        for name in ("points", "values", "weights", "gauge", "collocation", "spread"):
            self.register_buffer(name, torch.tensor(getattr(problem, name)), persistent=False)
        self.equation, self.balanced = problem.equation, settings.loss == "balanced"
        # Between few times only the equation says what the flow does.
        times = len(np.unique(problem.points[:, 0]))
        self.least_weight = max(DEFECT_WEIGHT[0], 2 / times if times > 1 else 0)
        self.network = FlowNetwork(self.values[:, :-1].mean(0), problem.wavenumber, settings, seed)
        self.offsets = nn.Parameter(torch.zeros(int(problem.gauge.max()) + 1))
        count = len(self.equation.terms)
        self.learned = nn.Parameter(torch.zeros(count))
        # The running means of the misfit, the defect and the size of the equation's terms.
        self.register_buffer("running", torch.ones(3))
        # For each term, the two running sums whose ratio is its coefficient.
        self.register_buffer("sums", torch.stack([torch.zeros(count), torch.ones(count)]))
        self.register_buffer("ramp", torch.ones(()))
        self.register_buffer("held", torch.full((count,), torch.nan))

    @property
    def own_coefficients(self) -> Float[Tensor, " terms"]:
        """Those that suit the network best, point by point."""
        return self.sums[0] / (self.sums[1] + TINY) if self.balanced else self.learned

    @property
    def coefficients(self) -> Float[Tensor, " terms"]:
        """Those in the loss: each is the value that it is `held` at, unless that is NaN."""
        return torch.where(self.held.isnan(), self.own_coefficients, self.held)

    @property
    def defect_weight(self) -> Float[Tensor, ""]:
        """What a mean squared defect costs beside a mean squared misfit."""
        misfit, defect, size = self.running
        if not self.balanced:
            strouhal = self.equation.strouhal
            step = self.equation.time_step / strouhal if strouhal else STEADY_STEP
            return torch.full_like(size, step**2)
        weight = BALANCE * misfit / (defect + TINY) * size
        return weight.clamp(self.least_weight, DEFECT_WEIGHT[1]) / size

    def residual(self, fields: Tensor, rows: Tensor) -> Float[Tensor, "n fields"]:
        """Return the data in `rows` less the network's `fields` there."""
        # Unlike `index_select`, this adds up its gradient in a fixed order on a GPU too.
        offsets = nn.functional.embedding(self.gauge[rows], self.offsets[:, None])
        return self.values[rows] - fields - nn.functional.pad(offsets, (fields.shape[1] - 1, 0))

    def forward(self, rows: Int[Tensor, " m"], places: Int[Tensor, " n"]) -> Float[Tensor, ""]:
        """Return the loss on a batch of data and collocation points; update the running means."""
        fields, state, balance = evaluate(
            self.network, self.equation, self.points[rows], self.collocation[places]
        )
        misfits = (self.weights[rows] * self.residual(fields, rows).square()).sum(1)
        coefficients = self.coefficients
        force = self.equation.force(state, coefficients)
        defects = ((balance.force - force) / self.spread).square().sum(1)
        trust: Tensor | float = 1.0
        if self.balanced:
            misfits = misfits * robust_weight(misfits.detach(), self.running[0])
            trust = robust_weight(defects.detach(), self.running[1])
        misfit, defect = misfits.mean(), (trust * defects).mean()
        loss = misfit + self.ramp * self.defect_weight * defect
        if self.balanced:
            # Gradients keep their size as the fit improves, which the optimiser's memory assumes.
            loss = loss / (self.running[0] + TINY)
        with torch.no_grad():
            a, c, g, f = (part / self.spread for part in (*balance, force))
            size = 1 + (trust * (a * a + c * c + g * g + f * f).sum(1)).mean()
            self.running.lerp_(torch.stack([misfit, defect, size]), MEMORY)
            for j, term in enumerate(self.equation.terms):
                alone = term.force(state)
                others = (force - coefficients[j] * alone) / self.spread
                alone = alone / self.spread
                along = (trust * ((a + c + g - others) * alone).sum(1)).mean()
                norm = (trust * alone.square().sum(1)).mean()
                self.sums[:, j].lerp_(torch.stack([along, norm]), MEMORY)
        return loss

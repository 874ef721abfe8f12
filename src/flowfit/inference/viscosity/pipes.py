"""Whether a plane could be the mid-plane of a pipe, which fits at twice the true viscosity."""

import torch

from flowfit.pinn.ensemble import Ensemble
from flowfit.pinn.weak_form.estimate import Estimate

POINTS = 4096
STRAIGHT = 0.05
"""A flow is straight if its cross-stream velocity is below this fraction of its speed's spread."""
DEVELOPED = 0.1
"""In a bent pipe the speed changes along the stream by less than this fraction of its gradient."""
PRESSURE_DRIVEN = 0.7
"""In a pipe the pressure supplies at least this share of ν. In a round vortex it supplies none."""


@torch.no_grad()
def is_parallel(ensemble: Ensemble, found: Estimate) -> bool:
    """Judge the fitted flow, which unlike the data has no outliers."""
    if ensemble.problem.dimensions == 3:
        return False
    states = [
        n.state(torch.tensor(ensemble.problem.collocation[:POINTS])) for n in ensemble.networks()
    ]
    velocity, gradient, *_ = (
        torch.stack(part).mean(0).double() for part in zip(*states, strict=True)
    )
    across, along = (velocity @ torch.linalg.eigh(velocity.T @ velocity)[1]).T
    straight = (STRAIGHT * along.std()) ** 2 + (1.5 * found.scatter) ** 2
    if across.square().mean() <= straight < along.square().mean():
        return True
    direction = torch.nn.functional.normalize(velocity)
    speed_gradient = torch.einsum("inj,nj->ni", gradient, direction)
    streamwise = (speed_gradient * direction).sum(1)
    developed = streamwise.abs().mean() < DEVELOPED * speed_gradient.norm(dim=1).mean()
    return bool(developed) and found.pressure_share > PRESSURE_DRIVEN

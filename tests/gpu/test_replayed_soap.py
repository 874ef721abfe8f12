import pytest
import torch
from pytorch_optimizer import SOAP

from flowfit.runtime.device import best_device
from flowfit.runtime.soap import ReplayedSoap

SHAPES = [(5, 5), (4, 4, 2), (3,), (3, 9)]


def descend(kinds, precondition_1d):
    """Return weights after 25 steps of each of `kinds`, each going on from the last one's state."""
    torch.manual_seed(0)
    weights = [torch.zeros(shape, device=best_device(), requires_grad=True) for shape in SHAPES]
    for weight in weights:
        weight.grad = torch.zeros_like(weight)
    state = None
    for kind in kinds:
        optimiser = kind(
            weights, weight_decay=0.0, max_precondition_dim=8, precondition_1d=precondition_1d
        )
        if state:
            optimiser.load_state_dict(state)
        for step in range(25):
            optimiser.param_groups[0]["lr"] = 0.01 * (1 + step % 3)
            for weight in weights:
                weight.grad.normal_()
            optimiser.step()
        state = optimiser.state_dict()
    return torch.cat([weight.detach().flatten() for weight in weights])


@pytest.mark.parametrize("precondition_1d", [True, False])
@pytest.mark.parametrize("kinds", [(ReplayedSoap, SOAP), (SOAP, ReplayedSoap)])
def test_it_takes_the_librarys_steps_and_shares_its_state(kinds, precondition_1d):
    expected = descend((SOAP, SOAP), precondition_1d)
    torch.testing.assert_close(descend(kinds, precondition_1d), expected, atol=1e-4, rtol=1e-3)

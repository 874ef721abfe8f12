"""A CUDA card, or else the CPU made to keep the rules of CUDA graphs."""

from contextlib import nullcontext
from unittest.mock import Mock

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from flowfit.pinn.derivatives.activation import activate_with_tensors
from flowfit.runtime import replay


class Graph(TorchDispatchMode):
    """Runs the recorded operations again on the same memory, and none of the Python around them."""

    def __init__(self):
        super().__init__()
        self.operations, self.just_recorded = [], True

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert torch.Tag.data_dependent_output not in operation.tags, f"{operation} reads back"
        assert torch.Tag.dynamic_output_shape not in operation.tags or "index" in str(operation)
        call = tree_map_only(torch.Tensor, torch.detach, (args, kwargs or {}))
        result = operation(*args, **kwargs or {})
        if not (operation.is_view or torch.Tag.inplace_view in operation.tags):
            memory = tree_map_only(torch.Tensor, torch.detach, result)
            self.operations.append((operation, call, memory))
        return result

    def replay(self):
        if self.just_recorded:  # Unlike a card's, this recording has done the work.
            self.just_recorded = False
            return
        for operation, (args, kwargs), memory in self.operations:
            results = tree_leaves(operation(*args, **kwargs))
            for old, new in zip(tree_leaves(memory), results, strict=True):
                if isinstance(old, torch.Tensor):
                    old.copy_(new)


@pytest.fixture
def card(monkeypatch):
    monkeypatch.setattr(replay, "_graphs", replay._Graphs())
    if torch.cuda.is_available():
        return torch.device("cuda")
    monkeypatch.setattr("flowfit.runtime.replay.KINDS", ("cpu",))
    monkeypatch.setattr("flowfit.runtime.replay._recording_stream", Mock())
    monkeypatch.setattr("flowfit.pinn.network.activate", activate_with_tensors)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Graph)
    monkeypatch.setattr(torch.cuda, "graph", lambda graph, **_: graph)
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    monkeypatch.setattr(torch.cuda, "current_stream", Mock())
    return torch.device("cpu")

"""A graph that cannot be recorded, or that computes something else, does not spoil a training."""

import pytest
import torch

from flowfit.runtime.replay import TRIAL_STEPS, replayed, try_replays


def descend(device, drift=0.0):
    """Return the losses of a training. Its Python changes with `drift`, which a graph misses."""
    weight, calls = torch.ones((), device=device), []

    def step(noise):
        calls.append(1)
        return weight.mul_(0.9 + drift * len(calls)).add_(noise).clone()

    step = replayed(step, device)
    return [step(torch.rand((), device=device)).item() for _ in range(TRIAL_STEPS)]


@pytest.fixture
def seeded(card):
    return lambda drift=0.0: (torch.manual_seed(0), descend(card, drift))[1]


def test_a_trial_that_agrees_keeps_the_graphs_and_the_random_numbers(card, caplog):
    torch.manual_seed(0)
    expected = descend(card)
    torch.manual_seed(0)
    try_replays(lambda: descend(card), card, "key")
    assert (descend(card), caplog.text) == (expected, "")


def test_a_replay_that_differs_is_given_up(card, seeded, caplog):
    wrong = seeded(0.1)
    try_replays(lambda: descend(card, 0.1), card, "key")
    assert "without CUDA graphs: the first replayed steps differ" in caplog.text
    torch.manual_seed(0)
    weight, right = 1.0, []
    for step in range(1, TRIAL_STEPS + 1):
        right.append(weight := weight * (0.9 + 0.1 * step) + torch.rand((), device=card).item())
    assert seeded(0.1) == pytest.approx(right, rel=1e-5) != wrong


def test_a_recording_that_fails_is_given_up(seeded, monkeypatch, caplog):
    def fail(*_, **__):
        raise RuntimeError("out of memory")

    expected = seeded()
    monkeypatch.setattr(torch.cuda, "graph", fail)
    assert seeded() == expected
    assert "without CUDA graphs: recording one failed (out of memory)" in caplog.text

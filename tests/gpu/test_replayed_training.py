"""Training whose steps are replayed as graphs."""

from dataclasses import replace

import pytest
import torch

from flowfit import gpu_check
from flowfit.pinn.settings import PAPER, PinnSettings
from flowfit.pinn.training import train
from flowfit.pinn.trial import trial
from flowfit.surrogates.cases.encoding import fit_encoding
from flowfit.surrogates.fluidgan.game import Game
from flowfit.surrogates.fluidgan.pool import Pool
from flowfit.surrogates.fluidgan.trial import made_up_cases
from flowfit.surrogates.settings import DiscriminatorSettings, FluidGanSettings, GeneratorSettings

NETWORKS = [PinnSettings(layers=2, batch=64), replace(PAPER, layers=2, width=32, batch=64)]
SMALL = FluidGanSettings(batch=32, generator=GeneratorSettings(core=32, blocks=1))
GAMES = [
    SMALL,
    replace(SMALL, discriminator=DiscriminatorSettings(weight=0)),
    FluidGanSettings(
        batch=1,
        optimiser="adam",
        learning_rate=2e-4,
        normalise=True,
        bfloat16=False,
        generator=GeneratorSettings(widths=(8, 8, 8, 8), blocks=0, dropout=0.5),
        discriminator=DiscriminatorSettings(every=1, share=1, mismatches=False),
    ),
]


@pytest.fixture
def stop_replaying(monkeypatch):
    return lambda: monkeypatch.setattr("flowfit.runtime.replay.REHEARSALS", float("inf"))


@pytest.mark.parametrize("settings", NETWORKS)
@pytest.mark.parametrize("dimensions", [2, 3])
def test_a_replayed_fit_repeats_the_plain_one_exactly(dimensions, settings, card, stop_replaying):
    training = trial(dimensions, settings)
    _, replayed = train(training, None, range(45), card)
    stop_replaying()
    assert train(training, None, range(45), card)[1] == replayed


@pytest.mark.parametrize("settings", GAMES)
def test_a_replayed_game_repeats_the_plain_one_exactly(settings, card, stop_replaying):
    cases = made_up_cases()
    pool = Pool(cases, fit_encoding(cases), card)

    def play():
        torch.manual_seed(0)
        game = Game(cases.layout, settings, card)
        for number in range(85):
            game.step(pool.draw(settings.batch), number)
        return game.losses.tolist()

    replayed = play()
    stop_replaying()
    assert play() == replayed


@pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no CUDA card.")
@pytest.mark.parametrize("settings", NETWORKS)
@pytest.mark.parametrize(("first", "second"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_fit_goes_on_on_another_device(settings, first, second):
    training = trial(2, settings)

    def losses(device):
        snapshot, _ = train(training, None, range(35), torch.device(first))
        return train(training, snapshot, range(35, 43), torch.device(device))[1]

    assert gpu_check.disagreement(losses(first), losses(second)) < gpu_check.TOLERANCE

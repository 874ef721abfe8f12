from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch

from flowfit.examples.cavity_cases import cavity_layout, simulate_cavities
from flowfit.fields.errors import FlowfitError
from flowfit.runtime.context import Runtime
from flowfit.surrogates.cases.encoding import fit_encoding
from flowfit.surrogates.fluidgan.game import Game
from flowfit.surrogates.fluidgan.networks import Discriminator, Generator
from flowfit.surrogates.fluidgan.pool import Pool
from flowfit.surrogates.fluidgan.training import train
from flowfit.surrogates.fluidgan.trial import trial_steps
from flowfit.surrogates.settings import DiscriminatorSettings, FluidGanSettings, GeneratorSettings

PAPER = FluidGanSettings(
    batch=1,
    optimiser="adam",
    normalise=True,
    generator=GeneratorSettings(widths=(64, 128, 256, 512), blocks=0, dropout=0.5),
    discriminator=DiscriminatorSettings(widths=(64, 128), every=1, share=1, mismatches=False),
)


class Killed(Exception):
    pass


def kill_at(count):
    def progress(task, done, total, **curves):
        if done >= count:
            raise Killed

    return progress


def weights(networks):
    return torch.cat([p.detach().flatten() for network in networks for p in network.parameters()])


@pytest.fixture
def eager_checkpoints(monkeypatch):
    monkeypatch.setattr("flowfit.runtime.checkpoint.SAVE_INTERVAL", -1)


@pytest.fixture
def trained(cavities):
    def run(settings, **options):
        encoding = fit_encoding(cavities.training)
        model = train(cavities.training, cavities.validation, encoding, settings, **options)
        return weights([model.generator, model.discriminator])

    return run


def test_the_papers_generator_has_its_size():
    assert weights([Generator(cavity_layout(), PAPER)]).numel() == pytest.approx(6.2e6, rel=0.01)


@pytest.mark.parametrize("shape", [(4, 4), (16, 16), (9, 37), (50, 23)])
@pytest.mark.parametrize("blocks", [0, 1])
def test_the_networks_take_any_grid(shape, blocks):
    layout = replace(cavity_layout(), y=np.arange(shape[0]), x=np.arange(shape[1]))
    generator = GeneratorSettings(widths=(4, 4, 4), core=8, blocks=blocks)
    settings = FluidGanSettings(normalise=True, generator=generator)
    inputs, clock = torch.randn(1, 4, *shape), torch.rand(1)
    fields = Generator(layout, settings)(inputs, clock)
    assert fields.shape == inputs.shape
    assert Discriminator(layout, settings)(inputs, clock, fields).isfinite().all()


@pytest.mark.parametrize("optimiser", ["soap", "adam"])
def test_a_step_reads_nothing_back_from_the_device(cavities, tiny, optimiser, monkeypatch):
    """Tensors on `meta` hold no values, so reading one, or mixing in the CPU's, raises."""
    monkeypatch.setattr("torch.optim.Adam", partial(_unfused, torch.optim.Adam))
    device, cases = torch.device("meta"), cavities.training
    game = Game(cases.layout, replace(tiny, optimiser=optimiser), device)
    pool = Pool(cases, fit_encoding(cases), device)
    for number in range(2):
        game.step(pool.draw(8), number)
    assert game.losses.device == device


def _unfused(kind, *args, **options):
    return kind(*args, **options | {"fused": False})


@pytest.mark.parametrize("streamed", [False, True])
def test_killed_training_resumes_to_the_same_weights(
    trained, tiny, tmp_path, eager_checkpoints, monkeypatch, streamed
):
    monkeypatch.setattr("flowfit.surrogates.fluidgan.training.ROUND", 7)
    settings = replace(tiny, steps=35)
    if streamed:
        monkeypatch.setattr(
            "flowfit.surrogates.fluidgan.training.Pool", partial(Pool, capacity=300_000)
        )
        monkeypatch.setattr("flowfit.surrogates.fluidgan.training.SAMPLES_PER_POOL", 250)
    with pytest.raises(Killed):
        trained(settings, runtime=Runtime(kill_at(21), checkpoints=tmp_path))
    seen = []
    runtime = Runtime(lambda task, done, total, **_: seen.append(done), checkpoints=tmp_path)
    assert torch.equal(trained(settings, runtime=runtime), trained(settings))
    assert seen == [28, 35]


def test_other_settings_never_meet_a_checkpoint(trained, tiny, tmp_path):
    runtime, short = Runtime(checkpoints=tmp_path), replace(tiny, steps=3)
    first = trained(short, runtime=runtime)
    assert torch.equal(first, trained(short, runtime=runtime))
    assert not torch.equal(first, trained(replace(short, learning_rate=1e-3), runtime=runtime))
    assert not torch.equal(first, trained(short, runtime=runtime, seed=1))


def test_the_adversary_moves_the_generator(cavities, tiny):
    def generator(**changes):
        settings = replace(tiny, steps=6, discriminator=replace(tiny.discriminator, **changes))
        return weights(
            [train(cavities.training, None, fit_encoding(cavities.training), settings).generator]
        )

    assert not torch.equal(generator(), generator(learning_rate=0.1))
    assert torch.equal(generator(weight=0), generator(weight=0, learning_rate=0.1))


def test_divergence_is_a_clear_error(trained, tiny):
    with pytest.raises(FlowfitError, match=r"diverged.*fluidgan\.learning_rate"):
        trained(replace(tiny, optimiser="adam", learning_rate=1, anneal=False, steps=20))


def test_killed_generation_resumes_to_the_same_cases(cavities, tiny, tmp_path, eager_checkpoints):
    with pytest.raises(Killed):
        simulate_cavities(tmp_path, tiny, runtime=Runtime(kill_at(10)))
    seen = []
    with ThreadPoolExecutor(2) as executor:
        runtime = Runtime(lambda task, done, total: seen.append(done), executor, 2)
        resumed = simulate_cavities(tmp_path, tiny, runtime=runtime)
    assert seen[0] == 12
    for ours, theirs in zip(resumed.training, cavities.training, strict=True):
        np.testing.assert_array_equal(ours.fields, theirs.fields)


def test_no_test_case_lies_on_the_papers_grid_or_among_the_training_cases(cavities):
    training = np.array([case.conditions for case in cavities.training])
    for case in cavities.test:
        assert (case.conditions % 0.5).all()
        assert not np.isin(np.abs(case.conditions), np.abs(training)).any()


def test_the_device_trial_learns():
    losses, seconds = trial_steps(torch.device("cpu"), 4)
    assert len(losses) == 4 and losses[-1] < losses[0] and seconds > 0


@pytest.mark.parametrize("wrong", [{"steps": 0}, {"grid": (32,)}, {"learning_rate": float("nan")}])
def test_a_wrong_setting_is_named(wrong):
    with pytest.raises(FlowfitError, match=rf"fluidgan\.{next(iter(wrong))}"):
        FluidGanSettings(**wrong)

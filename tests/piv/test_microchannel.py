"""The duct's series, and the viscosity that follows from one plane of it."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks.channels import profile, view
from flowfit.examples import microchannel
from flowfit.fields.errors import FlowfitError
from flowfit.fields.recording import Recording
from flowfit.fields.results import Verdict
from flowfit.fields.samples import make_samples
from flowfit.fields.units import Uncertain
from flowfit.fields.velocity import to_samples
from flowfit.flows.duct import Duct
from flowfit.inference.channel.measure import channel_viscosity
from flowfit.inference.channel.settings import ChannelSettings
from flowfit.piv.measure import measure_velocity
from flowfit.reports.viscosity.channel_figure import channel_figure

VISCOSITY = 2.3e-3
CHANNEL = ChannelSettings(400e-6, 1e-3, 380.0, focal_height=20e-6, offset=300e-6)


def plane(offset=300e-6, angle=0.7, side=100e-6, noise=0.0, seed=0, change=lambda u, a, c: u):
    """Samples of the exact flow. `change` takes the velocity and the place along and across."""
    x, y = np.meshgrid(*2 * [np.linspace(0, side, 30)])
    place = (x + 1j * y - side / 2 * (1 + 1j)) * np.exp(-1j * angle)
    speed = 380 / VISCOSITY * Duct(1e-3, 400e-6).speed(offset + place.imag, 20e-6)
    scatter = np.random.default_rng(seed).normal(0, noise * speed.mean(), (2, *x.shape))
    u = change(speed + 0j, place.real / side, place.imag / side) * np.exp(1j * angle)
    return make_samples(x=x, y=y, u=u.real + scatter[0], v=u.imag + scatter[1])


@pytest.mark.parametrize("duct", [Duct(2.5, 1), Duct(1, 1), Duct(0.3, 1)])
def test_the_series_solves_poissons_equation(duct):
    y, z, h = 0.3 * duct.width, 0.2, 1e-3
    around = duct.speed([y + h, y - h, y, y], [z, z, z + h, z - h])
    assert (around.sum() - 4 * duct.speed(y, z)) / h**2 == pytest.approx(-1, abs=1e-3)
    walls = duct.speed([duct.width / 2 - 1e-9, 0, 0], [0.5, 1e-9, 1 - 1e-9])
    assert walls == pytest.approx(0, abs=1e-5)
    middles = (np.arange(100) + 0.5) / 100
    rate = duct.speed((middles[:, None] - 0.5) * duct.width, middles).mean() * duct.width
    assert rate == pytest.approx(duct.flow_rate(), rel=1e-3)


@pytest.mark.parametrize("offset", [300e-6, -300e-6, 0.0, 470e-6])
@pytest.mark.parametrize("angle", [0, 0.7, -2.5])
def test_exact_vectors_give_the_viscosity_on_either_side_and_at_any_angle(offset, angle):
    answer = channel_viscosity(plane(offset, angle), replace(CHANNEL, offset=abs(offset)), 1100.0)
    assert answer.dynamic_viscosity == pytest.approx(VISCOSITY, rel=1e-4)
    assert answer.kinematic_viscosity == pytest.approx(VISCOSITY / 1100, rel=1e-4)


def test_the_interval_holds_the_truth_under_noise_and_wild_vectors():
    held = 0
    for seed in range(20):
        samples = plane(noise=0.1, seed=seed)
        samples["u"].values[::50] *= -2
        low, high = channel_viscosity(samples, CHANNEL).dynamic_interval
        held += low < VISCOSITY < high
        assert high / low < 1.04
    assert held >= 18


def test_sensitivities_predict_a_changed_calibration():
    answer = channel_viscosity(plane(), CHANNEL)
    assert answer.kinematic_viscosity is None
    for name, value in vars(CHANNEL).items():
        other = channel_viscosity(plane(), replace(CHANNEL, **{name: value * 1.005}))
        moved = (other.dynamic_viscosity / answer.dynamic_viscosity - 1) / 0.005
        assert moved == pytest.approx(answer.sensitivity[f"channel.{name}"], abs=0.02)
    larger = channel_viscosity(plane() * 1.005, CHANNEL).dynamic_viscosity
    moved = (larger / answer.dynamic_viscosity - 1) / 0.005
    assert moved == pytest.approx(answer.sensitivity["pixel_size"], abs=0.02)


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (plane(change=lambda u, a, c: u * 1j * (a + 1j * c)), "not parallel"),
        (plane(change=lambda u, a, c: u * np.exp(0.3j * a)), "not parallel"),
        (plane(change=lambda u, a, c: u * (1 + 0.2 * a)), "along the stream"),
        (plane(change=lambda u, a, c: u * (1 - 0.6 * c**2)), "off the profile"),
        (plane(offset=100e-6, noise=0.01), "not of channel.offset"),
        (plane(offset=0, side=600e-6), "does not lie in that channel"),
        (plane(change=lambda u, a, c: 0 * u), "does not move"),
        (plane().isel(point=slice(10)), "too few"),
        (plane().assign(z=plane()["x"]), "3D"),
        (plane() * 1e4, "does not lie in that channel"),
    ],
)
def test_another_flow_gets_no_number(samples, reason):
    answer = channel_viscosity(samples, CHANNEL, 1000.0)
    assert answer.verdict != Verdict.IDENTIFIED
    assert answer.dynamic_viscosity is answer.kinematic_viscosity is answer.interval is None
    assert reason in answer.reason
    assert len(channel_figure(samples, CHANNEL).axes) == 2


@pytest.mark.parametrize("density", [1000.0, None])
def test_a_turbulent_reynolds_number_gets_no_number(density):
    answer = channel_viscosity(plane(), replace(CHANNEL, pressure_gradient=0.01), density)
    assert "Reynolds" in answer.reason
    assert answer.dynamic_viscosity is None


@pytest.mark.parametrize(("index", "density"), [(0.5, 1000.0), (0.85, None), (1.0, None)])
def test_a_view_across_a_deep_slit_gives_a_power_laws_curve(index, density):
    """μ = K γ̇^(n−1) between walls at ±h gives u = n/(n+1) (G/K)^(1/n) (h^(1+1/n) − |y|^(1+1/n))."""
    slit = ChannelSettings(8e-3, 400e-6, 400.0, focal_height=4e-3, offset=0.0)
    x, y = np.meshgrid(*2 * [np.linspace(-195e-6, 195e-6, 48)])
    power = 1 + 1 / index
    u = (400 / 0.02) ** (1 / index) / power * (200e-6**power - abs(y) ** power)
    noise = 0.01 * u.mean() * np.random.default_rng(0).normal(size=(2, *u.shape))
    answer = channel_viscosity(make_samples(x=x, y=y, u=u + noise[0], v=noise[1]), slit, density)
    assert answer.verdict is (Verdict.IDENTIFIED if index == 1 else Verdict.NON_NEWTONIAN)
    if curve := answer.flow_curve:
        truth = 0.02 * np.array(curve["shear_rate"]) ** (index - 1) / (density or 1)
        assert curve["kinematic_viscosity" if density else "dynamic_viscosity"] == pytest.approx(
            truth, rel=0.03
        )
        assert np.all((curve["low"] < truth) & (truth < curve["high"]))
        assert curve["power_law"]["index"] == pytest.approx(index, abs=0.02)


WIDE_VIEW = ChannelSettings(400e-6, 1e-3, 4000.0, focal_height=200e-6, offset=0.0)


def wall_to_wall(viscosity):
    return view(profile(WIDE_VIEW, viscosity, 41), 0.0, 970e-6, 0.01, 0)


def test_a_thinning_fluids_vectors_give_its_curve_through_the_command(flowfit, tmp_path):
    def law(rate):
        return 0.02 * (1 + (0.2 * rate) ** 2) ** -0.25

    wall_to_wall(law).to_pandas().to_csv(tmp_path / "chip.csv", index=False)
    settings = ",".join(f"{name}={value}" for name, value in WIDE_VIEW.by_name.items())
    outcome = flowfit("--pipeline=viscosity", f"--params=source={tmp_path / 'chip.csv'},{settings}")
    (results,) = (outcome.data / "08_reporting").iterdir()
    answer = json.loads((results / "viscosity.json").read_text("utf-8"))
    assert (answer["verdict"], answer["dynamic_viscosity"]) == ("non_newtonian", None)
    curve = pd.read_csv(results / "flow_curve.csv")
    truth = law(curve["shear_rate"])
    assert list(curve["dynamic_viscosity"]) == pytest.approx(list(truth), rel=0.05)
    assert truth.between(curve["low"], curve["high"]).all()


@pytest.mark.parametrize(
    ("wrong", "verdict"),
    [
        ({"width": 1.02e-3}, Verdict.IDENTIFIED),
        ({"width": 0.98e-3}, Verdict.IDENTIFIED),
        ({"offset": 10e-6}, Verdict.IDENTIFIED),
        ({"depth": 420e-6}, Verdict.POOR_FIT),
        ({"depth": Uncertain(420e-6, 0.05)}, Verdict.IDENTIFIED),
    ],
)
def test_a_channel_that_is_a_little_off_its_drawing_does_not_pass_for_thinning(wrong, verdict):
    samples = wall_to_wall(lambda rate: np.full_like(rate, 0.01))
    answer = channel_viscosity(samples, replace(WIDE_VIEW, **wrong))
    assert answer.verdict is verdict, answer.reason
    if verdict is Verdict.IDENTIFIED:
        assert answer.dynamic_interval[0] < 0.01 < answer.dynamic_interval[1]
    else:
        assert "channel.depth" in answer.reason


def test_the_figure_lays_the_profile_through_the_vectors():
    view = channel_figure(plane(offset=-300e-6), CHANNEL).axes[1]
    vectors, curve = view.lines[0].get_xydata(), view.lines[-1].get_xydata()
    assert vectors[:, 0].mean() == pytest.approx(300)
    assert vectors[:, 1] == pytest.approx(
        np.interp(vectors[:, 0], *curve[curve[:, 0].argsort()].T), rel=1e-3
    )
    assert (view.get_xlabel(), view.get_ylabel()) == ("From the axis [µm]", "Speed [µm/s]")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"depth": None}, "needs channel.depth"),
        ({"focal_height": 20.0}, "between the floor"),
        ({"offset": 600e-6}, "outside a channel"),
        ({"pressure_gradient": 0.0}, "drives no flow"),
    ],
)
def test_an_impossible_channel_is_named(change, cause):
    with pytest.raises(FlowfitError, match=cause):
        replace(CHANNEL, **change)


def test_the_replicas_images_give_its_viscosity():
    frames = microchannel.frames(seed=3, count=32)
    recording = Recording(frames, "consecutive", microchannel.DT, microchannel.PIXEL_SIZE)
    answer = channel_viscosity(to_samples(measure_velocity(recording)), microchannel.CHANNEL)
    assert answer.dynamic_viscosity == pytest.approx(microchannel.VISCOSITY, rel=0.02)

"""Vectors against the flows that the images were rendered from."""

import subprocess
import sys

import numpy as np
import pytest

from benchmarks.prescribed import Eddies, Jet, Linear
from flowfit.fields.recording import Recording
from flowfit.flows.particles import Camera, render_pairs, render_sequence, spots
from flowfit.piv.grid import Grid
from flowfit.piv.kernels import correlate
from flowfit.piv.kernels.quadratic import fit_quadratics
from flowfit.piv.measure import measure_velocity
from flowfit.piv.statistics import mean_flow, vorticity


def test_a_spot_has_its_place_and_its_light():
    image = spots((20, 30), *np.array([[7.3], [5.6], [3.0], [0.5]]))
    rows, columns = np.indices(image.shape)
    assert np.average(columns, weights=image) == pytest.approx(7.3, abs=1e-3)
    assert np.average(19 - rows, weights=image) == pytest.approx(5.6, abs=1e-3)
    assert image.sum() == pytest.approx(0.5 * np.pi * 3**2 / 8, rel=1e-3)


def test_seeding_stays_even_as_tracers_flow_through():
    frames = render_sequence(Linear(9, 4), Camera(background=0), 0, 1, 40)
    assert frames[-5:, :, :40].mean() == pytest.approx(frames[0].mean(), rel=0.1)


def test_axes_units_and_times_follow_the_convention(errors, rms):
    pixel, dt = 41e-6, 5e-3
    flow = Linear(0.02, -0.011, shear=9, spin=5)
    frames = render_pairs(flow, Camera((200, 301), pixel), [0, 0], dt)
    velocity = measure_velocity(Recording(frames, "pairs", dt, pixel, field_interval=0.1))
    assert [velocity[name].attrs["units"] for name in "txyu"] == ["s", "m", "m", "m/s"]
    assert (np.diff(velocity["x"]) > 0).all()
    assert (np.diff(velocity["y"]) > 0).all()
    assert velocity["t"].values == pytest.approx([0.0025, 0.1025])
    assert velocity.attrs["window"] == pytest.approx(32 * pixel)
    # Half a pixel's slip of the grid would show as 0.01 px.
    shifts = errors(velocity, flow) * dt / pixel
    assert np.abs(shifts.mean(axis=(1, 2, 3))).max() < 0.003
    assert rms(shifts) < 0.015


@pytest.mark.parametrize(
    ("sequencing", "dt", "times", "unit"),
    [
        ("pairs", 2.0, [0, 1], "field"),
        ("consecutive", None, [0.5, 1.5, 2.5], "frame"),
        ("consecutive", 2.0, [1, 3, 5], "s"),
    ],
)
def test_times_claim_only_what_is_known(sequencing, dt, times, unit):
    frames = render_sequence(Linear(2, 1), Camera((64, 64)), 0, 1, 4)
    t = measure_velocity(Recording(frames, sequencing, dt))["t"]
    assert (t.values.tolist(), t.attrs["units"]) == (times, unit)


@pytest.mark.parametrize("fraction", [0, 0.125, 0.25, 0.5, 0.75])
def test_no_fraction_of_a_pixel_is_favoured(fraction, render, measure, errors):
    flow = Linear(3 + fraction, -fraction)
    error = errors(measure(render(flow, diameter=2.2)), flow)
    assert np.abs(error.mean(axis=(1, 2, 3))).max() < 0.004


def test_the_fit_returns_any_quadratic_exactly():
    grid = Grid((96, 128), 16)

    def field(parts):
        y, x = np.meshgrid(grid.centres(0, parts), grid.centres(1, parts), indexing="ij")
        return np.array([1 + 0.1 * x - 1e-3 * x * y, 2e-3 * y * y - 1e-3 * x * x])

    x, y = field(2)
    jxx, jxy, jyy = information = np.random.default_rng(0).uniform(0, 1, (3, *x.shape))
    information[::2] += 1
    vectors, _ = fit_quadratics(information, np.array([jxx * x + jxy * y, jxy * x + jyy * y]))
    assert vectors == pytest.approx(field(1), abs=1e-8)


def test_a_wave_keeps_its_amplitude(render, measure):
    class Wave:
        def velocity(self, t, x, y):
            return 2 * np.sin(2 * np.pi * y / 128), 0 * x

    velocity = measure(render(Wave(), 2), smallest_window=32)
    wave = 2 * np.sin(2 * np.pi * velocity["y"] / 128)
    assert velocity["u"].notnull().all()
    # The plain mean over a window would keep 90%.
    assert float((velocity["u"] * wave).mean() / (wave**2).mean()) == pytest.approx(1, abs=0.012)


def test_edges_are_as_good_as_the_interior(flow, render, measure, errors, rms):
    error = errors(measure(render(flow, 3)), flow)
    ring = np.ones(error.shape[2:], bool)
    ring[1:-1, 1:-1] = False
    assert np.isfinite(error).all()
    assert rms(error[..., ring]) < 1.35 * rms(error[..., ~ring])


def test_the_window_shrinks_only_where_flow_and_seeding_support_it(render, measure, errors, rms):
    fine = Eddies(24, 200, rms=1.2)
    frames = render(fine, density=0.1)
    chosen, fixed = measure(frames), measure(frames, smallest_window=32)
    assert (chosen.attrs["window"], fixed.attrs["window"]) == (12, 32)
    assert rms(errors(chosen, fine)) < 0.3 * rms(errors(fixed, fine))
    assert measure(render(fine, density=0.008)).attrs["window"] > 12
    assert measure(render(Eddies(300, 900, rms=2), density=0.1)).attrs["window"] == 32


def test_finest_goes_as_far_as_the_seeding_allows(flow, render, measure):
    assert measure(render(flow), finest=True).attrs["window"] == 16
    assert measure(render(flow, density=0.006), finest=True).attrs["window"] > 16


def test_a_narrow_jet_keeps_its_crest(render, measure, errors, rms):
    jet = Jet(6, half_width=14, centre=(128, 128))
    error = errors(measure(render(jet)), jet)
    assert np.isfinite(error).mean() > 0.97
    assert rms(error) < 0.08


@pytest.mark.parametrize("noise", [0.008, 0.05])
@pytest.mark.parametrize("shortest", [40, 300])
def test_the_uncertainty_covers_two_errors_in_three(noise, shortest, render, measure, errors):
    flow = Eddies(shortest, 600, rms=2, seed=5)
    velocity = measure(render(flow, 2, noise=noise))
    error = errors(velocity, flow)
    assert 0.6 < np.mean((np.abs(error) < velocity["uncertainty"].values)[np.isfinite(error)]) < 0.8


@pytest.mark.parametrize(
    ("passes", "side", "correlated"),
    [
        ((96, 64, 48, 32, 32), 256, [96, 64, 48, 32, 32]),
        ((64, 16), 128, [64, 16]),
        ((40,), 128, [40]),
        ((128, 64, 32), 256, [128, 64, 32]),
        ((128, 64, 32), 100, [64, 32]),
        ((128, 64, 32), 32, [32]),
    ],
)
def test_openpiv_correlates_each_listed_pass_that_fits(
    passes, side, correlated, flow, render, measure, errors, rms, monkeypatch
):
    calls, original = [], correlate.fft_correlate_images

    def spy(a, b, **options):
        planes = original(a, b, **options)
        calls.append((a.shape[-1], planes.dtype, options["backend"]))
        return planes

    monkeypatch.setattr(correlate, "fft_correlate_images", spy)
    velocity = measure(render(flow, shape=(side, side)), passes=passes, smallest_window=passes[-1])
    sides = [window // correlate.stride_of(Grid((side, side), window)) for window in correlated]
    assert calls[-len(sides) :] == [(one, np.float32, "scipy") for one in sides]
    assert np.diff(velocity["x"]) == pytest.approx(passes[-1] / 2)
    assert rms(errors(velocity, flow)) < 0.04


def test_a_region_of_interest_keeps_the_images_coordinates(flow, render, measure, errors, rms):
    velocity = measure(render(flow), roi=(31, 17, 150, 101))
    assert 31 < velocity["x"].min() < velocity["x"].max() < 181
    assert 255 - 118 < velocity["y"].min() < velocity["y"].max() < 255 - 17
    assert rms(errors(velocity, flow)) < 0.015


def test_statistics_are_those_of_the_valid_vectors(render, measure):
    frames = np.concatenate([render(Linear(u, 1, spin=0.01), seed=u) for u in (1, 2, 3)])
    velocity = measure(frames)
    assert vorticity(velocity).values == pytest.approx(0.02, abs=0.006)
    velocity["u"][0, 0, 0] = velocity["v"][0, 0, 0] = np.nan
    mean = mean_flow(velocity)
    assert mean["u"].values == pytest.approx(velocity["u"].mean("t").values, abs=1e-5)
    assert mean["u_rms"].values == pytest.approx(velocity["u"].std("t", ddof=1).values, abs=1e-5)
    assert mean["valid"][0, 0] == pytest.approx(2 / 3)
    assert mean["vorticity"].attrs["units"] == "1/frame"


def test_openpiv_does_not_silence_the_users_warnings():
    script = (
        "import warnings, numpy as np\n"
        "from flowfit import Recording, measure_velocity\n"
        "measure_velocity(Recording(np.random.rand(2, 64, 64), 'pairs'))\n"
        "warnings.warn('heard')"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert "heard" in done.stderr

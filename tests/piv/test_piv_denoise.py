"""Denoising lowers the error, and loses nothing that the windows found."""

from dataclasses import dataclass

import numpy as np
import pytest

from benchmarks.prescribed import Eddies, Jet, Linear
from flowfit.formats.images.recording import open_recording
from flowfit.formats.listing import list_source
from flowfit.piv.kernels import wiener
from flowfit.piv.kernels.spectrum import Waves


@dataclass(frozen=True)
class Spot:
    """One small vortex, or source, in a shear flow."""

    x: float
    is_source: bool = False

    def velocity(self, t, x, y):
        place = (x - self.x + 1j * (y - 140)) / 10
        own = place * np.exp(-(abs(place) ** 2) / 2) * (1 if self.is_source else 1j)
        return 3 + 0.01 * y + own.real, 1 + own.imag


def test_the_solution_is_that_of_the_dense_equations(monkeypatch):
    monkeypatch.setattr(wiener, "ITERATIONS", 60)
    rng, waves = np.random.default_rng(0), Waves.of((8, 6), 2)
    box = waves.taper.shape
    measured = rng.normal(0, 3, (2, *box)).astype("f4")
    ratio = waves.signal_to_noise(measured, np.ones((8, 6), bool))
    weight = rng.uniform(0, 0.5, (3, *box)).astype("f4")
    weight[::2] += 0.5

    def weighed(field):
        return weight[:2] * field[0] + weight[1:] * field[1]

    units = np.eye(measured.size, dtype="f4").reshape(-1, *measured.shape)
    prior = waves.matrices(1 / ratio)
    matrix = [(weighed(unit) + wiener._filtered(unit, prior)).ravel() for unit in units]
    exact = np.linalg.solve(matrix, weighed(measured).ravel())
    for start in (0 * measured, measured):
        found = wiener.most_probable(start, weight, weighed(measured - start), waves, ratio)
        assert found.ravel() == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize(
    ("flow", "most"),
    [
        (Linear(3, 1, shear=0.02, spin=0.01), 0.6),
        (Eddies(14, 300, rms=1.2, seed=3), 0.5),
        (Eddies(14, 300, rms=1.2, seed=3, tilt=1), 0.8),
        (Jet(5, 12, (128, 128), 0.4), 0.8),
        (Spot(120), 1),
        (Spot(120, is_source=True), 1),
        (Spot(25), 1.05),
    ],
)
def test_it_lowers_the_error_and_knows_the_rest(flow, most, render, measure, errors, rms):
    frames = render(flow, density=0.06, noise=0.015)
    denoised, raw = measure(frames), measure(frames, denoise=False)
    error, before = errors(denoised, flow), errors(raw, flow)
    assert rms(error) < most * rms(before)
    assert np.nanmax(np.abs(error)) < 1.2 * np.nanmax(np.abs(before))
    covered = (np.abs(error) < denoised["uncertainty"].values)[np.isfinite(error)]
    assert 0.55 < covered.mean() < 0.87
    assert (denoised.attrs["denoised"], raw.attrs["denoised"]) == (1, 0)


def test_calm_fluid_gets_no_noise_from_the_eddies_beside_it(render, measure, errors, rms):
    class Half:
        def velocity(self, t, x, y):
            return 2 + np.array(Eddies(16, 200, 1).velocity(t, x, y)) / (1 + np.exp(y / 8 - 12))

    frames = render(Half(), density=0.06, noise=0.015)
    denoised, raw = (measure(frames, denoise=on).sel(y=slice(180, None)) for on in (True, False))
    assert rms(errors(denoised, Half())) < 0.5 * rms(errors(raw, Half()))


def test_a_real_wake_changes_more_smoothly_in_time(shared_data, measure):
    frames = open_recording(list_source(shared_data / "piv" / "karman"), "consecutive").frames
    denoised, raw = (measure(frames, "consecutive", denoise=on)["u"] for on in (True, False))
    assert abs(denoised.diff("t", 2)).median() < 0.7 * abs(raw.diff("t", 2)).median()


def test_vectors_for_a_viscosity_keep_their_windows_smoothing(flow, render, measure):
    frames = render(flow, shape=(128, 128))
    assert measure(frames, finest=True).identical(measure(frames, finest=True, denoise=False))


def test_a_steep_flow_reaches_the_window_that_resolves_it(render, measure, errors, rms):
    flow = Eddies(28, 500, rms=3.5)
    velocity = measure(render(flow, density=0.06))
    assert velocity["u"].notnull().mean() > 0.97
    assert rms(errors(velocity, flow)) < 0.1

"""Diffusion from rendered beads, and from steps whose statistics are exact."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage, signal

import flowfit
from flowfit.fields.results import Verdict
from flowfit.flows.beads import BeadScene, render_beads
from flowfit.flows.particles import spots
from flowfit.imaging.blur import blurred
from flowfit.imaging.view import View
from flowfit.inference.brownian.diffusion import fit_diffusion
from flowfit.inference.brownian.settings import stokes_einstein, wall_mobility
from flowfit.inference.brownian.spectra import spectra_of
from flowfit.inference.brownian.tracking.optics import Optics

BEAD, KELVIN, WATER, PIXEL = 1e-6, 293.0, 1e-3, 2e-7
SMALL = BeadScene(shape=(256, 256), beads=60, diameter=5)


def measure(scene, count=150, frames=None, sequencing="consecutive", height=None, **options):
    """The clock is set so that beads with the scene's steps are in water."""
    dt = ((scene.step or 1) * PIXEL) ** 2 / (2 * stokes_einstein(WATER, BEAD, KELVIN))
    frames = render_beads(scene, count, seed=5) if frames is None else frames
    recording = flowfit.Recording(frames, sequencing, dt, PIXEL)
    beads = flowfit.BeadSettings(BEAD, height)
    return flowfit.brownian_viscosity(recording, beads, KELVIN, **options)


@pytest.fixture(scope="module")
def film():
    return render_beads(SMALL, 150, seed=5)


def test_stokes_einstein_and_faxen_give_the_textbook_values():
    assert stokes_einstein(1.002e-3, 1e-6, 293.15) == pytest.approx(0.4286e-12, rel=1e-3)
    assert wall_mobility(1e-6, (20e-6,)) == pytest.approx(1 - 9 / 16 / 40, abs=1e-5)
    assert wall_mobility(1e-6, (20e-6, 20e-6)) == pytest.approx(1 - 9 / 8 / 40, abs=1e-3)


def test_the_blur_is_scipys():
    image = np.random.default_rng(0).random((40, 57), np.float32)
    expected = ndimage.gaussian_filter(image, 2, mode="nearest", truncate=3.5)
    np.testing.assert_allclose(blurred(image, 2), expected, atol=1e-5)


@pytest.mark.parametrize(("diameter", "scale"), [(3, 0.9), (8, 1.4), (20, 3.6)])
def test_a_spot_is_found_to_a_fortieth_of_a_pixel(diameter, scale):
    for x in 60 + np.linspace(0, 1, 9):
        image = spots((128, 128), *np.array([[x], [57.3], [diameter], [1.0]])).astype("f4")
        (found,) = Optics(View.of([image], None), scale=scale, threshold=0.02).spots(image)
        assert (found["x"], found["y"]) == pytest.approx((x, 127 - 57.3), abs=0.025)


@pytest.mark.parametrize(("noise", "looks"), [(0, 1), (1, 1), (0, 8), (0.5, 8)])
def test_neither_noise_nor_blur_nor_a_wandering_speed_biases_the_fit(noise, looks):
    rng, tracks, length = np.random.default_rng(1), 6000, 21
    kicks = rng.normal(0, looks**-0.5, (2, tracks, length * looks))
    x, y = kicks.cumsum(2).reshape(2, tracks, length, looks).mean(3)
    x += (rng.normal(0, 5, (tracks, 1)) + rng.normal(0, 0.1, x.shape).cumsum(1)).cumsum(1)
    place = x + 1j * y + noise * (rng.normal(size=x.shape) + 1j * rng.normal(size=x.shape))
    steps, usable = np.diff(place, append=0).ravel(), np.arange(x.size) % length < length - 1
    track = np.arange(x.size) // length
    fit = fit_diffusion(spectra_of(steps, usable, track, np.ones(x.size)), tracks)
    assert fit.error < 0.012
    assert fit.variance == pytest.approx(1, abs=3.5 * fit.error)
    assert fit.bend(1.0) == pytest.approx(noise**2 - (1 - looks**-2) / 6, abs=0.02)


@pytest.mark.parametrize(
    "changes",
    [
        {"dark": True, "jpeg": 75, "step": 0.25, "exposure": 1.0},
        {"stuck": 0.4, "beads": 100, "speeds": (0.3, 0.3), "shake": 0.3, "step": 0.4},
        {"clumps": 0.35, "beads": 100, "size_spread": 0.05},
        {"speeds": (3, 20), "angle": 2.2, "layers": 0.1, "exposure": 0.3, "stuck": 0.1},
        {"step": 4.0, "beads": 50},
    ],
    ids=["dark", "stuck", "clumps", "shear", "crowded"],
)
def test_the_viscosity_of_water(changes):
    answer = measure(replace(SMALL, **changes), 200).viscosity
    low, high = answer.dynamic_interval
    assert high - low < 0.16 * WATER
    assert answer.dynamic_viscosity == pytest.approx(WATER, abs=0.8 * (high - low))


def test_the_answer_ignores_sign_gain_mirror_and_repeated_frames(film):
    plain = measure(SMALL, frames=film).viscosity.dynamic_viscosity
    mirrored = 1000 - 3.0 * film[:, ::-1, ::-1]
    repeated = film[np.sort([*range(150), *range(0, 150, 5)])]
    for frames, tolerance in ((mirrored, 0.01), (repeated, 0.06)):
        found = measure(SMALL, frames=frames).viscosity.dynamic_viscosity
        assert found == pytest.approx(plain, rel=tolerance)


def test_lost_frames_do_not_pass_for_a_thinner_fluid():
    film = render_beads(replace(SMALL, beads=150), 150, seed=5)
    whole, cut = (measure(SMALL, frames=f).viscosity for f in (film, film[np.arange(150) % 8 > 0]))
    assert cut.dynamic_viscosity == pytest.approx(whole.dynamic_viscosity, rel=0.05)


def test_hot_pixels_are_no_stuck_beads():
    scene = replace(SMALL, step=0.3)
    film = render_beads(scene, 150, seed=5).astype(np.uint16)
    clean = measure(scene, frames=film).viscosity.dynamic_viscosity
    film[:, *np.random.default_rng(0).integers(256, size=(2, 100))] = 4095
    assert measure(scene, frames=film).viscosity.dynamic_viscosity == pytest.approx(clean, rel=0.02)


def test_averaged_frames_leave_only_the_longer_lags():
    film = render_beads(replace(SMALL, beads=120, step=0.5), 200, seed=5)
    averaged = signal.lfilter([0.7], [1, -0.3], film, axis=0)[5:]
    found = measure(replace(SMALL, step=0.5), frames=averaged)
    assert found.steps.lags.edge < 1
    assert found.viscosity.dynamic_viscosity == pytest.approx(WATER, rel=0.1)


def test_a_power_law_gel_gets_no_number():
    rng, count = np.random.default_rng(0), 200
    power = np.sin(np.pi * np.fft.rfftfreq(2 * count)) ** 0.2  # The displacement grows as lag^0.8.
    steps = np.fft.irfft(np.fft.rfft(rng.normal(size=(2, 80, 2 * count))) * power**0.5)[..., :count]
    x, y = (rng.uniform(0, 256, (2, 80, 1)) + steps.cumsum(2)).transpose(0, 2, 1).copy()
    film = [spots(SMALL.shape, *at, np.full(80, 5.0), np.ones(80)) for at in zip(x, y, strict=True)]
    assert (
        "gel" in measure(SMALL, frames=film + rng.normal(0, 0.02, np.shape(film))).viscosity.reason
    )


def test_a_wall_and_a_density(film):
    free = measure(SMALL, frames=film).viscosity
    near = measure(SMALL, frames=film, height=5e-6, density=1000.0).viscosity
    assert free.kinematic_viscosity is None
    assert any("far from any wall" in line for line in free.assumptions)
    assert near.dynamic_viscosity / free.dynamic_viscosity == pytest.approx(1 - 9 / 160, abs=2e-4)
    assert near.kinematic_viscosity == pytest.approx(near.dynamic_viscosity / 1000)
    assert near.diffusivity == free.diffusivity


def test_masked_beads_do_not_count(film):
    frames, mask = film.copy(), np.zeros(SMALL.shape, bool)
    frames[:, :90], mask[:100] = render_beads(replace(SMALL, step=0.5), 150)[:, :90], True
    walks = measure(SMALL, frames=frames, mask=mask).walks
    assert walks.tracks.spots["y"].min() > 100


@pytest.mark.parametrize(
    ("changes", "verdict", "words"),
    [
        ({"step": 0}, Verdict.NOT_IDENTIFIABLE, "do not diffuse"),
        ({"step": 0, "speeds": (2, 8)}, Verdict.NOT_IDENTIFIABLE, "do not diffuse"),
        ({"swim": 1.0}, Verdict.POOR_FIT, "swim"),
        ({"tether": 0.3}, Verdict.POOR_FIT, "gel"),
        ({"beads": 2}, Verdict.NOT_IDENTIFIABLE, "Too few"),
        ({"beads": 0}, Verdict.NOT_IDENTIFIABLE, "Too few"),
        ({"beads": 2000, "step": 0.5}, Verdict.NOT_IDENTIFIABLE, "ilute"),
        ({"step": 20, "beads": 120}, Verdict.NOT_IDENTIFIABLE, "crowded"),
    ],
)
def test_what_cannot_be_told_gets_no_number(changes, verdict, words):
    answer = measure(replace(SMALL, **changes), 100).viscosity
    assert (answer.verdict, answer.dynamic_viscosity, answer.diffusivity) == (verdict, None, None)
    assert words in answer.reason


def test_pairs_get_no_number_whether_declared_or_not(film):
    assert "three frames" in measure(SMALL, frames=film, sequencing="pairs").viscosity.reason
    uneven = film[np.sort([*range(0, 149, 3), *range(1, 150, 3)])]
    assert "pairs" in measure(SMALL, frames=uneven).viscosity.reason


@pytest.mark.parametrize("count", [3, 5])
@pytest.mark.parametrize("grey", [0, 255, None])
def test_a_blank_or_very_short_film_gets_no_number(film, count, grey):
    frames = film[:count] if grey is None else np.full_like(film[:count], grey)
    assert measure(SMALL, frames=frames).viscosity.dynamic_viscosity is None

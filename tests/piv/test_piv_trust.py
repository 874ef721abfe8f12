"""Poor images give flags or a named cause, never a plausible number."""

import re

import numpy as np
import pytest
from scipy import ndimage

from benchmarks.prescribed import Jet, Linear
from flowfit.fields.errors import FlowfitError
from flowfit.fields.recording import Recording
from flowfit.fields.velocity import Flag
from flowfit.flows.particles import Camera, render_sequence
from flowfit.piv.settings import PivSettings


@pytest.mark.parametrize("settings", [{}, {"passes": (64, 16)}, {"ensemble": True}])
def test_noise_is_rejected(settings, measure):
    velocity = measure(np.random.default_rng(0).integers(0, 256, (4, 256, 256)), **settings)
    assert velocity["u"].isnull().mean() >= 0.99
    assert "hardly correlate" in velocity.attrs["advice"]


@pytest.mark.parametrize("density", [0.003, 0.04])
def test_unrelated_tracers_are_rejected(density, flow, render, measure):
    assert measure(render(flow, 4, density=density)[::2])["u"].isnull().mean() >= 0.99


@pytest.mark.parametrize("value", [0, 200, np.nan])
def test_blank_frames_have_no_tracers(value, measure):
    velocity = measure(np.full((4, 64, 64), value))
    assert (velocity["flag"] == Flag.NO_TRACERS).all()
    assert velocity["u"].isnull().all()


@pytest.mark.parametrize("pairs", [1, 3])
@pytest.mark.parametrize(("level", "noise"), [(0, 0), (300, 30), (4095, 0)])
def test_a_wall_is_flagged_and_spares_the_flow_beside_it(
    level, noise, pairs, flow, render, measure, errors, rms
):
    frames = render(flow, pairs).astype(float)
    frames[..., 150:] = np.random.default_rng(0).normal(level, noise, frames[..., 150:].shape)
    velocity = measure(frames)
    assert velocity["u"].sel(x=slice(155, None)).isnull().all()
    assert velocity["u"].sel(x=slice(None, 135)).notnull().all()
    assert rms(errors(velocity.sel(x=slice(None, 120)), flow)) < 0.02
    assert rms(errors(velocity, flow)) < 0.08
    for name in ("u", "v", "uncertainty"):
        assert (velocity[name].isnull() == (velocity["flag"] != Flag.VALID)).all()


@pytest.mark.parametrize("kind", ["wall", "banner", "clock"])
def test_a_texture_that_both_frames_share_exactly_is_no_fluid(
    kind, flow, render, measure, errors, rms
):
    frames = render(flow)
    texture = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 1, (60, 256)), 1)
    frames[:, :60] = 1500 + 1000 * texture if kind == "wall" else 4095 * (texture > 0.3)
    if kind == "clock":
        frames[:, :4] = frames[:, 56:60] = 0
        frames[1, 4:56, ::9] = 4095
    velocity = measure(frames)
    assert (velocity["flag"].sel(y=slice(255 - 59, None)) == Flag.MASKED).all()
    assert velocity["u"].sel(y=slice(None, 255 - 80)).notnull().all()
    assert rms(errors(velocity, flow)) < 0.03
    assert "frames are copies" in velocity.attrs["notes"]


@pytest.mark.parametrize(("grain", "contrast"), [(1, 1000), (2.5, 3000)])
@pytest.mark.parametrize("dark", [False, True])
def test_a_texture_under_noise_is_no_fluid(
    grain, contrast, dark, flow, render, measure, errors, rms
):
    rng = np.random.default_rng(0)
    frames = render(flow).astype(float)
    texture = ndimage.gaussian_filter(rng.normal(0, contrast, (90, 256)), grain)
    frames[:, :90] = texture + rng.normal(1000, 30, (2, 90, 256))
    velocity = measure(4095 - frames if dark else frames)
    assert velocity["u"].sel(y=slice(255 - 85, None)).isnull().all()
    assert velocity["u"].sel(y=slice(None, 255 - 110)).notnull().all()
    assert rms(errors(velocity, flow)) < 0.05
    assert "as at a wall" in velocity.attrs["notes"]


@pytest.mark.parametrize("noise", [0, 0.008])
@pytest.mark.parametrize("flow", [Linear(), Jet(3, 12, (128, 128))])
def test_fluid_at_rest_is_still_fluid(flow, noise, render, measure):
    far = measure(render(flow, noise=noise, out_of_plane=0))["u"].sel(y=slice(None, 40))
    assert far.values == pytest.approx(0, abs=0.1)


class Boundary:
    """Along x: a `profile` of the height above y = 90, and rest below."""

    def __init__(self, profile):
        self.profile = profile

    def velocity(self, t, x, y):
        return self.profile(np.maximum(y - 90, 0)), 0 * x


@pytest.mark.parametrize("camera", [{}, {"density": 0.2, "diameter": 4.5}], ids=["spots", "cells"])
@pytest.mark.parametrize("profile", [lambda y: 3.0 * (y > 0), lambda y: 0.04 * y, lambda y: y / 10])
def test_a_wall_that_looks_like_the_tracers_is_no_fluid(
    profile, camera, render, measure, errors, rms
):
    flow = Boundary(profile)
    frames = render(flow, out_of_plane=0, **camera)
    velocity = measure(frames)
    assert velocity["u"].sel(y=slice(None, 75)).isnull().all()
    assert velocity["u"].sel(y=slice(115, None)).notnull().all()
    assert rms(errors(velocity.sel(y=slice(100, None)), flow)) < 0.08
    assert "piv.background=false keeps it" in velocity.attrs["notes"]
    kept = measure(frames, background=False)["u"].sel(y=slice(None, 60))
    assert kept.values == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("half_width", [10, 16, 30])
def test_crowded_tracers_at_rest_beside_a_jet_are_fluid(half_width, render, measure):
    frames = render(Jet(4, half_width, (128, 200)), density=0.01, diameter=4.5)
    frames[:, 160:] = render(Linear(), density=0.2, diameter=4.5, out_of_plane=0)[:, 160:]
    assert measure(frames)["u"].sel(y=slice(None, 70)).values == pytest.approx(0, abs=0.1)


def test_slow_crowded_tracers_beside_sparse_fast_ones_are_no_wall(render, measure):
    frames = render(Linear(5), density=0.005, diameter=4.5)
    frames[:, :128] = render(Linear(0.2), density=0.2, diameter=4.5, out_of_plane=0)[:, :128]
    slow = measure(frames)["u"].sel(y=slice(170, None))
    assert slow.values == pytest.approx(0.2, abs=0.1)


@pytest.mark.parametrize("flow", [Linear(3, 1), Jet(4, 20, (128, 128))])
def test_the_ground_between_sparse_tracers_without_noise_is_no_wall(flow, render, measure):
    velocity = measure(render(flow, density=0.003, diameter=2, noise=0, out_of_plane=0))
    assert "Masked" not in velocity.attrs["notes"]
    assert velocity["u"].notnull().mean() > 0.9


def test_a_mask_hides_what_is_under_it(flow, render, measure, errors, rms):
    rows, columns = np.indices((256, 256))
    mask = (np.hypot(rows - 80, columns - 150) < 40) | (np.hypot(rows - 208, columns - 48) < 3)
    frames = render(flow)
    frames[:, mask] = render(Linear(-5, 5))[:, mask]
    velocity = measure(frames, mask=mask)
    for x, y in ((150, 255 - 80), (48, 255 - 208)):
        assert velocity["flag"].sel(x=x, y=y, method="nearest") == Flag.MASKED
    assert velocity["u"].notnull().mean() > 0.8
    assert rms(errors(velocity, flow)) < 0.02


@pytest.mark.parametrize(
    ("sequencing", "count"), [("pairs", 4), ("pairs", 24), ("consecutive", 12)]
)
def test_a_and_b_each_lose_their_own_background(sequencing, count, flow, measure, errors, rms):
    frames = render_sequence(flow, Camera((128, 128)), 0, 1, count).astype(float)
    textures = ndimage.gaussian_filter(
        np.random.default_rng(0).normal(0, 2e3, (2, 128, 128)), (0, 1, 1)
    )
    frames[::2] += textures[0]
    frames[1::2] += 1.3 * textures[0] + 0.5 * textures[1]
    assert rms(errors(measure(frames, sequencing), flow)) < 0.03
    assert not rms(errors(measure(frames, sequencing, background=False), flow)) < 0.3


@pytest.mark.parametrize(("speed", "count"), [(0, 4), (0.05, 4), (0.2, 8), (0.2, 30), (0.02, 120)])
def test_slow_tracers_are_not_taken_for_background(speed, count, measure):
    frames = render_sequence(Linear(speed), Camera((128, 128)), 0, 1, count)
    assert float(measure(frames, "consecutive")["u"].mean()) == pytest.approx(speed, abs=0.005)


def test_tracers_that_never_move_give_no_number_and_the_way_out(measure):
    frames = render_sequence(Linear(), Camera((96, 96), out_of_plane=0), 0, 1, 12)
    velocity = measure(frames, "consecutive")
    assert velocity["u"].isnull().all()
    assert "piv.background=false keeps them" in velocity.attrs["advice"]
    kept = measure(frames, "consecutive", background=False)
    assert kept["u"].values == pytest.approx(0, abs=0.05)


def test_copies_of_one_pair_are_not_taken_for_background(flow, render, measure, errors, rms):
    error = errors(measure(np.tile(render(flow, shape=(96, 96)), (6, 1, 1))), flow)
    assert np.isfinite(error).all()
    assert rms(error) < 0.02


@pytest.mark.parametrize(
    "change",
    [
        lambda frames: 4095 - frames,
        lambda frames: frames * np.array([1, 1.6])[:, None, None],
        lambda frames: frames * 1e-7,
        lambda frames: frames + 60000,
    ],
    ids=["dark tracers", "brighter B", "tiny floats", "large offset"],
)
def test_brightness_does_not_matter(change, flow, render, measure):
    frames = render(flow, shape=(128, 128))
    assert measure(change(frames))["u"].values == pytest.approx(
        measure(frames)["u"].values, abs=1e-3
    )


@pytest.mark.parametrize("settings", [{"clahe": True}, {"high_pass": 41}, {"background": False}])
def test_each_preparation_keeps_the_flow(settings, flow, render, measure, errors, rms):
    assert rms(errors(measure(render(flow, shape=(128, 128)), **settings), flow)) < 0.02


def test_shifts_up_to_almost_half_the_first_window_are_found(render, measure, errors, rms):
    flow = Linear(45, -12)
    velocity = measure(render(flow, shape=(384, 384)))
    assert set(np.unique(velocity["flag"])) == {Flag.VALID, Flag.MASKED}
    assert rms(errors(velocity, flow)) < 0.02


def test_a_shift_too_large_is_named_with_its_cure(render, measure):
    frames = render(Linear(90, 5), shape=(384, 384))
    with pytest.raises(FlowfitError, match=r"about 90 px are too large.*passes=256 128 64 32"):
        measure(frames)
    assert float(measure(frames, passes=(256, 128, 64, 32))["u"].median()) == pytest.approx(
        90, 1e-3
    )


def test_wrong_sequencing_is_named(flow, render, measure):
    pairs = render(flow, 4, shape=(128, 128))
    sequence = render_sequence(Linear(2, 1), Camera((256, 128)), 0, 1, 14)
    cases = [
        (pairs, "consecutive", "Use sequencing=pairs"),
        (pairs[1:-1], "pairs", "begin at the second frame"),
        (pairs.reshape(4, 256, 128), "pairs", "Use sequencing=stacked"),
        (sequence[:4].reshape(8, 128, 128), "stacked", "each image correlates with the next"),
        (sequence[[0, 1, 4, 5, 8, 9, 12, 13]], "consecutive", "not evenly spaced"),
    ]
    for frames, sequencing, cause in cases:
        with pytest.raises(FlowfitError, match=cause):
            measure(frames, sequencing)


def test_one_dark_frame_costs_only_its_own_pairs(flow, measure):
    frames = render_sequence(flow, Camera((128, 128)), 0, 1, 12)
    frames[5] = 0
    valid = measure(frames, "consecutive")["u"].notnull().mean(["x", "y"]).values
    assert (valid > 0.95).tolist() == [k not in (4, 5) for k in range(11)]


def test_sparse_pairs_become_an_ensemble_unasked(flow, render, measure, errors, rms):
    frames = render(flow, 40, shape=(160, 160), density=0.0007, noise=0.02)
    velocity = measure(frames)
    assert (velocity.attrs["ensemble"], velocity.sizes["t"]) == (1, 1)
    assert "ensemble correlation was chosen" in velocity.attrs["notes"]
    assert velocity["u"].notnull().mean() > 0.97
    assert rms(errors(velocity, flow)) < 0.06
    assert measure(frames, ensemble=False, max_pairs=5).sizes["t"] == 5


def test_larger_windows_are_advised_where_they_help(flow, render, measure):
    frames = render(flow, noise=0.18, density=0.01)
    velocity = measure(frames)
    [passes] = re.findall(r"Larger windows.*piv.passes=([\d ]+)", velocity.attrs["advice"])
    larger = measure(frames, passes=tuple(map(int, passes.split())))
    assert velocity["u"].notnull().mean() < 0.5
    assert larger["u"].notnull().mean() > 0.85
    frames = render(flow)
    frames[..., 90:] = 0
    assert "Larger windows" not in measure(frames).attrs["advice"]


def test_a_shadow_is_no_reason_for_an_ensemble(flow, render, measure):
    frames = render(flow, 6, shape=(128, 256))
    frames[..., 90:] = 0
    assert measure(frames).sizes["t"] == 6


@pytest.mark.parametrize(
    ("flow", "camera", "advice"),
    [
        (Linear(0.3), {}, "Lengthen dt"),
        (Linear(3), {"diameter": 1.0}, "Defocus"),
        (Linear(3), {"noise": 0.2}, "more light"),
    ],
)
def test_a_poor_recording_gets_advice(flow, camera, advice, render, measure):
    assert advice in measure(render(flow, **camera)).attrs["advice"]
    assert measure(render(Linear(3))).attrs["advice"] == ""


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"passes": ()}, "0 windows"),
        ({"passes": (32, 64)}, "largest window first"),
        ({"passes": (30,)}, "multiples of 4"),
        ({"smallest_window": 4}, "smallest_window=4"),
        ({"roi": (1, 2, 3)}, "not a rectangle"),
        ({"max_pairs": 0}, "max_pairs=0"),
        ({"high_pass": 1}, "high_pass=1"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(FlowfitError, match=cause):
        PivSettings(**settings)


def test_frames_that_do_not_suit_the_settings_are_named(measure):
    frames = np.zeros((2, 64, 64))
    for options, cause in [
        ({"roi": (40, 0, 40, 40)}, "reaches outside"),
        ({"roi": (0, 0, 10, 40)}, "at least 32"),
        ({"passes": (128,)}, "does not fit"),
        ({"mask": np.ones((64, 64), bool)}, "whole view"),
        ({"mask": np.ones((8, 8), bool)}, "mask has the shape"),
    ]:
        with pytest.raises(FlowfitError, match=cause):
            measure(frames, **options)
    with pytest.raises(FlowfitError, match="one size"):
        measure([frames[0], frames[0, :50]])
    with pytest.raises(FlowfitError, match="even number"):
        Recording(np.zeros((3, 64, 64)), "pairs")
    with pytest.raises(FlowfitError, match="over the limit"):
        measure([np.zeros((1024, 1024), np.uint8)] * 300_000, background=False)

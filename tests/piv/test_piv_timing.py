"""Frames that were lost or written twice give no wrong speed, and a pulse no wrong time."""

import numpy as np
import pytest

from flowfit.fields.errors import FlowfitError
from flowfit.fields.recording import Recording
from flowfit.flows.particles import Camera, render_sequence
from flowfit.formats.images.recording import open_recording
from flowfit.formats.listing import list_source
from flowfit.piv.diagnostics.timing import check_timing
from flowfit.piv.measure import measure_velocity
from flowfit.piv.settings import PivSettings


@pytest.fixture
def frames(flow):
    return render_sequence(flow, Camera((96, 96)), 0, 1, 12)


def lossy(frames):
    return frames + np.random.default_rng(0).normal(0, 5, frames.shape)


def valid_times(velocity):
    return velocity.dropna("t", how="all", subset=["u"])["t"].values.tolist()


@pytest.mark.parametrize("stored", [np.asarray, lossy])
def test_a_repeated_frame_is_no_fluid_at_rest(stored, frames, flow, measure, errors, rms):
    frames[8] = frames[7]
    velocity = measure(stored(frames), "consecutive")
    assert valid_times(velocity) == [k + 0.5 for k in range(11) if k not in (7, 8)]
    assert rms(errors(velocity, flow)) < 0.03
    assert "from frame 9 on" in velocity.attrs["advice"]
    assert "of the vectors are valid" not in velocity.attrs["advice"]


def test_an_extra_copy_of_a_frame_takes_no_time(frames, measure):
    velocity = measure(np.insert(frames, 5, frames[5], axis=0), "consecutive")
    assert valid_times(velocity) == [k + 0.5 for k in range(11) if k != 5]
    assert (np.diff(velocity["t"]) > 0).all()


def test_a_jump_is_asked_about_and_each_answer_holds(frames, flow, measure, errors, rms):
    frames = np.delete(frames, 4, axis=0)
    with pytest.raises(FlowfitError, match=r"Frames 4 and 5 move 2 times.*piv.jumps=camera"):
        measure(frames, "consecutive")
    lost = measure(frames, "consecutive", jumps="camera")
    assert valid_times(lost) == [k + 0.5 for k in range(11) if k not in (3, 4)]
    assert rms(errors(lost, flow)) < 0.03
    assert "after frame 4" in lost.attrs["advice"]
    pulse = measure(frames, "consecutive", jumps="flow")
    assert valid_times(pulse) == [k + 0.5 for k in range(10)]
    assert float(pulse["u"][3].mean() / pulse["u"][2].mean()) == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize(
    ("shifts", "rejected", "delay"),
    [
        ([1, 2, 1, -1, -2, -1, 1, 2, 1], [], 0),
        ([0.9, -0.9, -2.4, -3, -2.5, -1, 0.8], [], 0),
        ([2.9, 1.5, 0.6, 1.1, 2.5, 3.4, 2.9], [], 0),
        ([3.4, 1.7, 1.3, 1.2, 1.2, 1.2, 1.2], [], 0),
        ([2, 1, 0, -1, -2], [], 0),
        ([2.7, 2, 1.1, 0.3, 0, 0.3, 1.1, 2, 2.7], [], 0),
        ([0, 0, 0, 2, 2, 2], [], 0),
        ([1, 1, 1, 2, 2, 2], [], 0),
        ([1, 2, 1], [1], 1),
        ([6, 3, 3, 3, 3, 3, 9], [0, 6], 0),
        ([3, 3, 3, 6, 3, 6, 3, 3, 3], [3, 5], 2),
        ([3, 3, 3, 6, 6, 3, 3, 3], [3, 4], 2),
        ([2.6, 2.7, 2.8, 5.9, 3.1, 3.2, 3.3], [3], 1),
        ([1.5, 1.8, 2.2, 2.6 + 3.1, 3.7, 4.4, 5.3], [3], 1),
        ([2, 2, 2, 0.01, 2, 2, 2], [3], -1),
    ],
)
def test_only_a_whole_multiple_of_a_smooth_flow_is_a_jump(shifts, rejected, delay):
    right = np.multiply.outer(shifts, np.ones((2, 2)))
    recording = Recording(np.arange(len(shifts) + 1).reshape(-1, 1, 1), "consecutive")
    timing = check_timing({"right": right, "down": 0 * right}, recording, "camera")
    assert np.flatnonzero(timing.rejected).tolist() == rejected
    assert timing.places[-1] == len(shifts) - 1 + delay


def test_frames_stored_several_times_are_no_fluid_at_rest(frames, measure):
    twice, thrice = (frames[:5].repeat(times, axis=0) for times in (2, 3))
    for stored in (twice, lossy(twice)):
        with pytest.raises(FlowfitError, match="Every second frame only repeats"):
            measure(stored, "consecutive")
    assert measure(thrice, "consecutive")["u"].isnull().all()
    with pytest.raises(FlowfitError, match="at its own rate"):
        measure(lossy(thrice), "consecutive")


@pytest.mark.parametrize(("count", "pairs"), [(9, 3), (9, 2), (4, None)])
def test_a_repeated_first_frame_costs_only_its_own_pairs(count, pairs, frames, measure):
    velocity = measure(frames[[0, *range(count - 1)]], "consecutive", max_pairs=pairs)
    assert valid_times(velocity) == [2.5][: velocity.sizes["t"] - 2]


@pytest.mark.parametrize(
    ("name", "pairs", "rejected"),
    [("repeated_frame_lossy.mp4", None, [5, 6]), ("repeated_first_frame", 3, [0, 1])],
)
def test_recorded_repeats_are_flagged(name, pairs, rejected, shared_data):
    files = list_source(shared_data / "faults" / "images" / name)
    recording = open_recording(files, "consecutive")
    velocity = measure_velocity(
        Recording(recording.frames, "consecutive"), PivSettings(max_pairs=pairs)
    )
    speed = np.hypot(velocity["u"], velocity["v"]).mean(["x", "y"]).values
    assert np.flatnonzero(np.isnan(speed)).tolist() == rejected
    assert np.delete(speed, rejected) == pytest.approx(2.12, abs=0.04)

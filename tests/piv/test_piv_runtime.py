"""Workers and checkpoints change no result, and stale work is never taken up."""

from dataclasses import replace

import pytest
import xarray as xr
from loky import ProcessPoolExecutor

from flowfit.fields.recording import Recording
from flowfit.piv.measure import measure_velocity
from flowfit.piv.passes import pairs as sweep
from flowfit.piv.settings import PivSettings
from flowfit.runtime.context import Runtime

MODES = [PivSettings(), PivSettings(ensemble=True)]


@pytest.fixture
def recording(flow, render, monkeypatch):
    monkeypatch.setattr(sweep, "CHUNK_PIXELS", 2 * 96**2)
    return Recording(render(flow, 6, shape=(96, 96)), "pairs")


@pytest.fixture
def chunks(monkeypatch):
    """Grows by one for each chunk that is worked on."""
    seen, original = [], sweep._pairs
    monkeypatch.setattr(sweep, "_pairs", lambda *given: seen.append(1) or original(*given))
    return seen


def test_workers_give_the_same_vectors(recording):
    with ProcessPoolExecutor(1) as executor:
        for settings in MODES:
            apart = measure_velocity(recording, settings, Runtime(executor=executor))
            xr.testing.assert_identical(apart, measure_velocity(recording, settings))


@pytest.mark.parametrize("settings", MODES)
def test_an_interrupted_run_goes_on(settings, recording, chunks, tmp_path):
    whole, needed = measure_velocity(recording, settings), len(chunks)

    def interrupt(task, done, total):
        if len(chunks) >= needed + 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        measure_velocity(recording, settings, Runtime(interrupt, checkpoints=tmp_path))
    resumed = measure_velocity(recording, settings, Runtime(checkpoints=tmp_path))
    assert len(chunks) == 2 * needed
    xr.testing.assert_identical(resumed, whole)


def test_an_ensemble_is_two_tasks_that_each_end_once(recording):
    ended = []
    runtime = Runtime(lambda task, done, total: done == total and ended.append(task))
    measure_velocity(recording, PivSettings(ensemble=True), runtime)
    assert ended == ["Ensemble search", "Ensemble refinement"]


def test_a_checkpoint_that_was_cut_off_is_done_again(recording, tmp_path):
    runtime = Runtime(checkpoints=tmp_path)
    whole = measure_velocity(recording, runtime=runtime)
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:100])
    xr.testing.assert_identical(measure_velocity(recording, runtime=runtime), whole)


def test_work_is_reused_only_for_the_same_frames_and_settings(recording, chunks, tmp_path):
    runtime = Runtime(checkpoints=tmp_path)
    first = measure_velocity(recording, runtime=runtime)
    slower = measure_velocity(replace(recording, dt=2.0), runtime=runtime)
    assert len(chunks) == 3
    assert slower["u"].values == pytest.approx(first["u"].values / 2)

    measure_velocity(recording, PivSettings(high_pass=21), runtime)
    assert len(chunks) == 6
    backward = measure_velocity(replace(recording, frames=recording.frames[::-1]), runtime=runtime)
    assert float(backward["u"].mean()) == pytest.approx(-float(first["u"].mean()), abs=0.01)


def test_an_answer_on_jumps_needs_no_new_correlation(recording, chunks, tmp_path):
    for jumps in (None, "camera"):
        measure_velocity(recording, PivSettings(jumps=jumps), Runtime(checkpoints=tmp_path))
    assert len(chunks) == 3

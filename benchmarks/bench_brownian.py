"""`brownian` beside trackpy, and on a long recording: python -m benchmarks.bench_brownian [row]"""

import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import tifffile
import trackpy

import flowfit
from benchmarks.bead_scenes import BEAD, TEMPERATURE, Rendered, rendered
from benchmarks.command import FLOWFIT, measure
from benchmarks.table import Row, run
from benchmarks.validate_brownian import FIRST_SEED, REAL, measured, scored
from flowfit.flows.beads import BeadScene, bead_frames
from flowfit.inference.brownian.settings import stokes_einstein

LAGS = (2, 4, 10, 100)
"""The peer fits its line up to each of these lags, and gets the one that is best over the set."""


def walkthrough(frames: np.ndarray) -> float:
    """Return D in µm²/s of the real recording, by the recipe and the numbers of trackpy's docs."""
    spots = trackpy.batch(frames, 11, minmass=20, invert=True, processes=1)
    tracks = trackpy.filter_stubs(trackpy.link(spots, 5, memory=3), 25)
    tracks = tracks[(tracks["mass"] > 50) & (tracks["size"] < 2.6) & (tracks["ecc"] < 0.3)]
    tracks = trackpy.subtract_drift(tracks.copy(), trackpy.compute_drift(tracks))
    squares = trackpy.emsd(tracks.reset_index(drop=True), 1 / 2.85, 24)
    return float(trackpy.utils.fit_powerlaw(squares, plot=False)["A"].iloc[0] / 4)


def tuned_trackpy(one: Rendered) -> list[float]:
    """Return a viscosity for each of `LAGS`. The peer is told the beads' size, their steps and the
    true flow, which is more than a user can tune by eye."""
    scene, frames = one.scene, one.recording.frames
    blur = scene.exposure * max(scene.speeds[1], 2.5 * scene.step)
    window = 2 * round(max(1.2 * scene.diameter, 0.7 * np.hypot(scene.diameter, blur), 5) / 2) + 1
    options = {"invert": scene.dark, "characterize": False}
    masses = trackpy.locate(frames[0], window, **options)["mass"].nlargest(scene.beads)
    spots = trackpy.batch(frames, window, minmass=masses.median() / 3, processes=1, **options)
    # Along and across the stream, in which the flow is a function of one coordinate.
    rows, columns = scene.shape
    centred = spots["x"] - (columns - 1) / 2 + 1j * ((rows - 1) / 2 - spots["y"])
    turned = centred.to_numpy() * np.exp(-1j * scene.angle)
    spots["x"], spots["y"] = turned.real, turned.imag
    width = rows * abs(np.cos(scene.angle)) + columns * abs(np.sin(scene.angle))
    slow, fast = scene.speeds

    @trackpy.predict.predictor
    def carried(frame, particle):
        speed = slow + (fast - slow) * (particle.pos[0] / width + 0.5)
        return particle.pos + np.array([0, speed * (frame - particle.t)])

    reach = max(4 * scene.step + scene.layers * fast, 1.5)
    linked = trackpy.link(
        spots,
        reach,
        predictor=carried if fast else None,
        adaptive_stop=reach / 4,
        adaptive_step=0.9,
    )
    tracks = trackpy.filter_stubs(linked, 5).reset_index(drop=True)
    steps = tracks.sort_values("frame").groupby("particle")["y"].diff()
    moving = steps.pow(2).groupby(tracks["particle"]).transform("mean") > 0.1 * scene.step**2
    table = trackpy.emsd(tracks[moving], 1, 1, max_lagtime=max(LAGS), detail=True)
    squares: pd.Series = (table["<y^2>"] if fast else table["msd"] / 2).dropna()
    slopes = [np.polyfit(squares.index[:lag], squares.iloc[:lag], 1)[0] for lag in LAGS]
    unit = one.recording.pixel_size**2 / (2 * one.recording.dt)
    return [stokes_einstein(slope * unit, BEAD, TEMPERATURE) for slope in slopes]


def timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def beside_trackpy(count: int = 40) -> Iterator[Row]:
    """On the recordings that `validate_brownian` scores, in CPU seconds of one core."""
    ours, theirs, seconds = [], [], []
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        one = rendered(seed)
        if seed == FIRST_SEED:  # Both compile.
            measured(one.recording), tuned_trackpy(rendered(seed, 12))
        (answer, our_time), (peer, its_time) = (
            timed(measured, one.recording),
            timed(tuned_trackpy, one),
        )
        ours.append(scored(answer, one.viscosity)[0])
        theirs.append(np.divide(peer, one.viscosity) - 1)
        seconds.append((our_time, its_time))
    answered = np.isfinite(ours)
    errors = np.array(theirs)[answered]
    our_error, their_errors = (
        np.sqrt(np.mean(e**2, 0)) for e in (np.array(ours)[answered], errors)
    )
    best = int(their_errors.argmin())
    ratio = f"{our_error:.1%} beside {their_errors[best]:.1%}: {our_error / their_errors[best]:.2f}"
    yield f"RMS error over {answered.sum()} of {count}, peer to lag {LAGS[best]}", ratio, "0.5"
    typical = f"{np.nanmedian(np.abs(ours)):.1%} beside {np.median(abs(errors[:, best])):.1%}"
    yield "Median error", typical, ""
    our_rate, its_rate = count * len(one.recording.frames) / np.sum(seconds, 0)
    yield "Frames a second", f"{our_rate:.0f} beside {its_rate:.0f}: {our_rate / its_rate:.1f}", "3"


def real() -> Iterator[Row]:
    if not REAL.exists():
        yield "trackpy's bulk_water", f"Not at {REAL}", ""
        return
    frames = tifffile.imread(REAL)
    measured(flowfit.Recording(frames[:20], "consecutive", 1 / 24, 1e-6 / 2.85))
    answer, our_time = timed(
        measured, flowfit.Recording(frames, "consecutive", 1 / 24, 1e-6 / 2.85)
    )
    peer, its_time = timed(walkthrough, frames)
    yield "D of bulk_water, µm²/s", f"{answer.diffusivity * 1e12:.3f} beside {peer:.3f}", "10%"
    yield "Its CPU seconds", f"{our_time:.1f} beside {its_time:.1f}: {its_time / our_time:.1f}", "3"


def long_recording() -> Iterator[Row]:
    """The whole command, on TIFF stacks of 1024²."""
    scene = BeadScene(shape=(1024, 1024), beads=600)
    given = "dt=40 ms,pixel_size=0.2 um,beads.diameter=1 um,temperature=20 degC"
    with tempfile.TemporaryDirectory() as name:
        for count in (300, 3000):
            film = Path(name, f"film{count}.tif")
            frames = bead_frames(scene, count, FIRST_SEED)
            tifffile.imwrite(film, frames, shape=(count, *scene.shape), dtype="u1", bigtiff=True)
            command = [*FLOWFIT, "--pipeline=brownian", f"--params=source={film},{given}"]
            done = measure(command, Path(name, "project"))
            each = f"{done}, {done.seconds / count * 1e3:.0f} ms a frame"
            yield f"{count:,} frames of 1024²", each, "2 GB, and no more time a frame"


if __name__ == "__main__":
    trackpy.quiet()
    warnings.simplefilter("ignore")
    run({"trackpy": beside_trackpy, "real": real, "long": long_recording})

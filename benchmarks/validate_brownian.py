"""Diffusing beads to a viscosity: python -m benchmarks.validate_brownian [row ...]"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import flowfit
from benchmarks.bead_scenes import BEAD, TEMPERATURE, rendered
from benchmarks.table import Row, run
from flowfit.examples import microchannel
from flowfit.fields.results import Viscosity
from flowfit.flows.beads import BeadScene, render_beads

REAL = Path(__file__).parents[2] / "shared" / "data" / "beads" / "bulk_water.tif"
FIRST_SEED = 3000
"""Nothing was tuned on seeds from here on."""

NO_ANSWER = {
    "Tracers that do not diffuse, at rest": BeadScene(step=0),
    "Tracers that do not diffuse, in a shear": BeadScene(step=0, speeds=(2, 10), exposure=0.3),
    "Swimmers": BeadScene(swim=1.0),
    "Slow swimmers": BeadScene(swim=0.3),
    "A stiff gel": BeadScene(tether=0.5),
    "A soft gel": BeadScene(tether=0.1),
    "Three beads": BeadScene(beads=3),
    "No beads": BeadScene(beads=0),
    "Steps as long as the beads' spacing": BeadScene(step=20, beads=200),
}


def measured(recording: flowfit.Recording, temperature: float = TEMPERATURE) -> Viscosity:
    return flowfit.brownian_viscosity(recording, flowfit.BeadSettings(BEAD), temperature).viscosity


def scored(answer: Viscosity, truth: float) -> tuple[float, float]:
    """Return the relative error and half-width, or NaN where there is no answer."""
    if answer.dynamic_viscosity is None:
        return np.nan, np.nan
    return answer.dynamic_viscosity / truth - 1, np.ptp(answer.dynamic_interval) / 2 / truth


def rms(errors: np.ndarray) -> str:
    return f"{np.sqrt(np.nanmean(errors**2)):.2%} RMS, mean {np.nanmean(errors):+.2%}"


def real() -> Iterator[Row]:
    if not REAL.exists():
        yield "trackpy's bulk_water", f"Not at {REAL}", ""
        return
    recording = flowfit.open_recording([REAL], "consecutive", 1 / 24, 1e-6 / 2.85)
    answer = measured(recording, flowfit.Uncertain(295.15, 3 / 295.15))
    low, high = np.multiply(answer.dynamic_interval, 1e3)
    found = f"D = {answer.diffusivity * 1e12:.3f} µm²/s; {answer.dynamic_viscosity * 1e3:.3f} mPa·s"
    yield "trackpy's bulk_water", f"{found}, {low:.3f} to {high:.3f}", "D within 10% of trackpy's"


def replica(frames: int, seeds: int, confocal: bool, target: str) -> Iterator[Row]:
    scores = []
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        images = microchannel.frames(seed, frames, confocal=confocal)
        calibration = microchannel.DT, microchannel.PIXEL_SIZE
        recording = flowfit.Recording(images, "consecutive", *calibration)
        scores.append(scored(measured(recording, microchannel.TEMPERATURE), microchannel.VISCOSITY))
    errors, widths = np.transpose(scores)
    name = f"The replica{' at 2% by weight' * confocal}, {frames:,} frames, {seeds} seeds"
    held = f"{np.sum(abs(errors) <= widths)} intervals of ±{np.nanmedian(widths):.1%} hold"
    yield name, f"{rms(errors)}; {held}", target


def range_of_recordings(first: int = FIRST_SEED, count: int = 40) -> Iterator[Row]:
    scores = []
    for seed in range(first, first + count):
        one = rendered(seed)
        answer, scene = measured(one.recording), one.scene
        scores.append(score := scored(answer, one.viscosity))
        name = (
            f"{scene.beads} beads of {scene.diameter:.0f} px, steps of {scene.step:.1f}, flow of "
            f"{scene.speeds[1]:.0f}, exposure {scene.exposure}, JPEG {scene.jpeg}"
        )
        yield name, f"{score[0]:+.1%} ± {score[1]:.1%}" if score[1] > 0 else answer.reason, ""
    errors, widths = np.transpose(scores)
    yield "Answered", f"{np.isfinite(errors).sum()} of {count}; {rms(errors)}", ""
    yield "Within 3% or the interval", str(np.sum(abs(errors) <= np.maximum(widths, 0.03))), "All"
    yield "Intervals that hold the truth", str(np.sum(abs(errors) <= widths)), "36 of 40"
    yield "Median half-width", f"{np.nanmedian(widths):.1%}", "4%"


def refusals(seeds: int = 3) -> Iterator[Row]:
    for name, scene in NO_ANSWER.items():
        films = (render_beads(scene, 200, FIRST_SEED + seed) for seed in range(seeds))
        recordings = [flowfit.Recording(film, "consecutive", 0.04, 5e-8) for film in films]
        yield name, ", ".join(measured(recording).verdict for recording in recordings), "No number"
    yield "Pairs", measured(replace(recordings[0], sequencing="pairs")).verdict, "No number"


if __name__ == "__main__":
    run(
        {
            "real": real,
            "replica": partial(replica, 300, 16, False, "2%"),
            "replica_full": partial(replica, 3000, 4, False, "1%"),
            "confocal": partial(replica, 300, 6, True, "3%"),
            "rendered": range_of_recordings,
            "refusals": refusals,
        }
    )

"""A recording of diffusing beads to the fluid's viscosity."""

import math
from dataclasses import dataclass, replace

from scipy import special

from flowfit.fields.recording import Recording
from flowfit.fields.results import TWO_SIDED_95, Verdict, Viscosity
from flowfit.imaging.image import Where
from flowfit.imaging.view import View
from flowfit.inference.brownian.settings import (
    BeadExperiment,
    BeadSettings,
    stokes_einstein,
)
from flowfit.inference.brownian.tracking.linking import learn_motion, link
from flowfit.inference.brownian.tracking.locating import Sightings, around_paths, locate
from flowfit.inference.brownian.tracking.optics import survey
from flowfit.inference.brownian.verdict import NoDiffusionError, Steps, judge_steps
from flowfit.inference.brownian.walks import FEWEST_STEPS, Walks, free_walks
from flowfit.inference.calibration import calibrated
from flowfit.runtime.context import IN_PROCESS, Runtime

LEAST_CONTRAST = 7.0
"""Spots that stand less far above the noise are too faint, or the peaks of a crowd's texture."""
WIDEST = 0.25
"""An interval whose relative half-width is above this is no answer."""
THINNEST = 1e-4
"""Pa·s. No liquid that beads are put in is thinner than this."""
OVERLAYS = "If the frames hold a time stamp, a scale bar or a wall, leave it out with piv.roi."
PAIRS = (
    "Pairs of frames cannot tell diffusion from the noise in a bead's location: that takes three "
    "frames in a row. Record a continuous video."
)


@dataclass(frozen=True)
class BeadMeasurement:
    """The verdict with any numbers and, as far as they got, the `walks` and their `steps`."""

    viscosity: Viscosity
    experiment: BeadExperiment
    walks: Walks | None = None
    steps: Steps | None = None


def brownian_viscosity(
    recording: Recording,
    beads: BeadSettings,
    temperature: float,
    *,
    density: float | None = None,
    exposure: float | None = None,
    roi: tuple[int, ...] | None = None,
    mask: Where | None = None,
    runtime: Runtime = IN_PROCESS,
) -> BeadMeasurement:
    """Track the beads of a calibrated `recording`, and return the viscosity or why there is none.

    `temperature` is in kelvin. `roi` is the left, top, width and height of the view in pixels, and
    `mask` is true where there is no fluid.
    """
    calibration = recording.dt, recording.pixel_size, density, exposure
    experiment = BeadExperiment(beads, temperature, *calibration)
    return conclude(experiment, track(find_beads(recording, roi, mask, runtime)), recording)


def find_beads(
    recording: Recording, roi: tuple[int, ...] | None, mask: Where | None, runtime: Runtime
) -> Sightings | None:
    """Return the spots of each frame; None where no three frames follow one another."""
    frames = recording.frames
    if not _is_video(recording):
        return None
    view = View.of(frames, roi)
    optics = around_paths(survey(frames, view, view.masked(mask)), frames)
    return locate(recording, optics, runtime)


def track(sightings: Sightings | None) -> Walks | None:
    """Return the random walks of the single, free beads, or None if there are too few."""
    if sightings is None or len(sightings.spots) < FEWEST_STEPS:
        return None
    if sightings.optics.contrast < LEAST_CONTRAST:
        return None
    motion = learn_motion(sightings.spots, sightings.optics.view.size)
    walks = free_walks(link(sightings.spots, motion), motion)
    return walks and replace(walks, contrast=sightings.optics.contrast)


def conclude(
    experiment: BeadExperiment, walks: Walks | None, recording: Recording
) -> BeadMeasurement:
    """Return the measurement, with its assumptions and the calibration's part in its interval."""
    steps, exposure = None, experiment.exposure
    try:
        if not _is_video(recording):
            raise NoDiffusionError(PAIRS)
        steps = judge_steps(walks, exposure and min(exposure / experiment.calibration["dt"], 1))
        answer = _viscosity(experiment, steps)
    except NoDiffusionError as refusal:
        answer = refusal.answer
        if _is_video(recording):
            answer = replace(answer, reason=f"{answer.reason} {OVERLAYS}")
    answer = replace(answer, assumptions=_assumptions(experiment))
    return BeadMeasurement(calibrated(answer, experiment.calibration), experiment, walks, steps)


def _is_video(recording: Recording) -> bool:
    return recording.sequencing == "consecutive" and len(recording.frames) > 2


def _viscosity(experiment: BeadExperiment, steps: Steps) -> Viscosity:
    given, mobility = experiment.calibration, experiment.mobility()
    diffusivity = steps.variance * given["pixel_size"] ** 2 / (2 * given["dt"])
    value = stokes_einstein(diffusivity / mobility, given["beads.diameter"], given["temperature"])
    # Student's factor, since the errors are themselves estimated from the beads.
    student = float(special.stdtrit(steps.beads - 1, 0.975)) / TWO_SIDED_95
    parts = {name: float(student * error) for name, error in steps.errors.items()}
    margin = TWO_SIDED_95 * math.hypot(*parts.values())
    if margin > WIDEST:
        raise NoDiffusionError(
            f"The steps fix the diffusivity to no better than {margin:.0%}, mostly because of "
            f"{max(parts, key=lambda name: parts[name])}. Record more frames of more beads, with "
            "more light and a shorter exposure."
        )
    if value < THINNEST:
        raise NoDiffusionError(
            "The tracers move faster than beads of this size could diffuse in any liquid. Check "
            "dt, pixel_size and beads.diameter, and that the tracers do not swim.",
            Verdict.POOR_FIT,
        )
    wall = math.log(experiment.mobility(1.001) / mobility) / math.log(1.001)
    sensitivity = {"pixel_size": -2.0, "dt": 1.0, "temperature": 1.0, "beads.diameter": -1 - wall}
    low, high = value * (1 - margin), value * (1 + margin)
    density = experiment.density
    return Viscosity(
        Verdict.IDENTIFIED,
        "The beads' mean squared displacement grows linearly with the lag, so Stokes and "
        "Einstein's relation gives the dynamic viscosity.",
        kinematic_viscosity=value / density if density else None,
        interval=(low / density, high / density) if density else None,
        dynamic_viscosity=value,
        dynamic_interval=(low, high),
        sensitivity=sensitivity | ({"beads.height": wall} if wall else {}),
        method="brownian",
        parts=parts,
        diffusivity=diffusivity,
    )


def _assumptions(experiment: BeadExperiment) -> tuple[str, ...]:
    wall = "The beads are far from any wall, since beads.height is not given."
    if height := experiment.beads.height:
        wall = (
            f"The beads are {height * 1e6:.3g} µm from a wall, which slows them by "
            f"{1 - experiment.mobility():.1%}; that is corrected for."
        )
    return (
        "The beads are passive spheres of the given mean diameter, and any flow is steady.",
        "They are dilute: each 1% of volume that they fill raises the result by about 2%.",
        wall,
    )

"""The steps from a video of beads to a viscosity."""

from dataclasses import asdict, replace
from functools import reduce
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy as np

from flowfit.datasets.source import Source
from flowfit.fields.recording import Recording
from flowfit.fields.results import Verdict
from flowfit.imaging.view import View
from flowfit.inference.brownian.settings import BeadExperiment, BeadSettings
from flowfit.piv.settings import PivSettings
from flowfit.project.config.setup import Setup
from flowfit.project.run import current_run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from flowfit.inference.brownian.measure import BeadMeasurement
    from flowfit.inference.brownian.summary import BeadSummary
    from flowfit.inference.brownian.tracking.locating import Sightings
    from flowfit.inference.brownian.walks import Walks

Nothing = tuple[()]
"""What a step hands on where it found nothing, or was not asked for. Kedro stores no None."""

TEST_FRAMES = 40
"""`--env test` cuts a built-in example to this many frames, but never a user's recording."""


def open_video(source: Source | None, setup: Setup) -> Recording:
    """Return the user's recording, whose frames are consecutive unless it says otherwise."""
    from flowfit.formats.images.recording import open_recording

    run = current_run()
    if source is None:
        example = _example(setup)
        count = TEST_FRAMES if run.env == "test" else example.FRAMES
        frames, notes = example.frames(setup.seed, count), f"Rendered {count} frames of beads."
        if any((setup.dt, setup.pixel_size, setup.temperature, setup.beads.diameter)):
            notes += "\nNo source is given, so the example's own calibration holds."
        recording = Recording(frames, "consecutive", example.DT, example.PIXEL_SIZE, notes=notes)
    else:
        given = setup.sequencing, setup.dt, setup.pixel_size, None, setup.nd2, setup.frame_order
        recording = open_recording(source.files, *given, unless_paired="consecutive")
    for note in recording.notes.splitlines():
        run.say(note)
    return recording


def describe_sample(recording: Recording, setup: Setup) -> BeadExperiment:
    """Return what is known of the beads and the fluid, having asked for what is missing."""
    if setup.source is None:
        example = _example(setup)
        known = {"beads": BeadSettings(example.BEAD), "temperature": example.TEMPERATURE}
        setup = replace(setup, **known, density=example.DENSITY, exposure=None)
    return _experiment(recording, setup)


def describe_tracers(recording: Recording, setup: Setup) -> BeadExperiment | Nothing:
    """Return the same where the tracers' diameter is given, and else nothing."""
    return () if setup.beads.diameter is None else _experiment(recording, setup)


def locate_beads(
    recording: Recording, experiment: BeadExperiment | Nothing, settings: PivSettings
) -> "Sightings | Nothing":
    """Return the spots of each frame, within `piv.roi` and outside all of `piv.mask`."""
    if not experiment:
        return ()
    from flowfit.formats.images.masks import read_masks
    from flowfit.inference.brownian.measure import find_beads

    shape, mask = recording.frames[0].shape, None
    if settings.mask:
        masks = read_masks(settings.mask, shape)
        mask = masks if isinstance(masks, np.ndarray) else reduce(np.logical_or, masks)
    return find_beads(recording, settings.roi, mask, current_run().runtime) or ()


def link_tracks(sightings: "Sightings | Nothing") -> "Walks | Nothing":
    """Return the random walks of the single, free beads."""
    if not sightings:
        return ()
    from flowfit.inference.brownian.measure import track

    return track(sightings) or ()


def fit_diffusion(
    recording: Recording, experiment: BeadExperiment | Nothing, walks: "Walks | Nothing"
) -> "tuple[BeadMeasurement, BeadSummary] | tuple[Nothing, Nothing]":
    """Return the viscosity or the reason for none, with all behind it and in short."""
    if not experiment:
        return (), ()
    from flowfit.inference.brownian.measure import conclude
    from flowfit.inference.brownian.summary import summarise

    measurement = conclude(experiment, walks or None, recording)
    return measurement, summarise(measurement, recording)


def draw_beads(
    recording: Recording, measurement: "BeadMeasurement | Nothing", settings: PivSettings
) -> dict[str, "Figure"]:
    """Return the report's figures."""
    if not measurement:
        return {}
    from flowfit.reports.brownian.figures import bead_figures

    frames = recording.frames
    return bead_figures(View.of(frames, settings.roi).read(frames, 0), measurement)


def report_beads(
    beads: "BeadSummary", figures: dict[str, bytes], setup: Setup
) -> tuple[dict[str, Any], str]:
    """Return `viscosity.json` and the page, and give the run its answer."""
    from flowfit.reports.brownian.page import bead_page
    from flowfit.reports.viscosity.answer import answer_sentence

    run, viscosity, inputs = current_run(), beads.viscosity, {}
    run.answer(answer_sentence(viscosity))
    if viscosity.verdict is not Verdict.IDENTIFIED:
        run.answer(viscosity.reason)
    if setup.source is None:
        truth = f"μ = {_example(setup).VISCOSITY:.3e} Pa·s"
        inputs["True viscosity, which the fit is not told"] = truth
        run.answer(f"The example was simulated with {truth}.")
    page = bead_page(beads, figures, run.provenance(inputs, without=["piv"]))
    return asdict(viscosity) | {"notes": list(beads.notes)}, page


def _example(setup: Setup) -> ModuleType:
    from flowfit.examples import diffusing_beads, microchannel

    return microchannel if setup.example == "microchannel" else diffusing_beads


def _experiment(recording: Recording, setup: Setup) -> BeadExperiment:
    beads, channel = setup.beads, setup.channel
    if beads.height is None and channel.given:
        beads = replace(beads, height=channel.focal_height)
    calibration = recording.dt, recording.pixel_size, setup.density, setup.exposure
    experiment = BeadExperiment(beads, setup.temperature, *calibration, channel.depth)
    current_run().used(experiment.calibration)
    return experiment

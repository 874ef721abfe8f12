"""The steps from images to velocity fields."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import xarray as xr

from flowfit.datasets.source import Source
from flowfit.fields.errors import FlowfitError
from flowfit.fields.recording import Recording
from flowfit.piv.settings import PivSettings
from flowfit.piv.statistics import mean_flow
from flowfit.project.config.setup import Setup
from flowfit.project.run import current_run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CALIBRATION = {"dt": "dt=5 ms", "pixel_size": "pixel_size=41 um"}
TEST_FRAMES = 8
"""`--env test` cuts a built-in example to this many frames, but never a user's recording."""


def open_images(source: Source | None, setup: Setup, settings: PivSettings) -> Recording:
    """Return the user's recording with their calibration, or a built-in one with its own."""
    from flowfit.formats.images.recording import open_recording

    if source is None:
        recording = _built_in(setup, settings)
    else:
        calibration = setup.dt, setup.pixel_size, setup.field_interval
        recording = open_recording(
            source.files, setup.sequencing, *calibration, setup.nd2, setup.frame_order
        )
    stated = ("sequencing", "dt", "pixel_size", "field_interval")
    current_run().used({name: getattr(recording, name) for name in stated})
    for note in recording.notes.splitlines():
        current_run().say(note)
    return recording


def adapt_to_viscosity(recording: Recording, setup: Setup, settings: PivSettings) -> PivSettings:
    """Ask for the calibration, and return settings whose windows smooth the flow least.

    A channel's profile is smooth, and is better served by larger windows. Neither is denoised
    unasked, since the interval allows for a window's smoothing, and a fit averages noise away.
    """
    if missing := [name for name in CALIBRATION if getattr(recording, name) is None]:
        raise FlowfitError(
            f"A viscosity needs {' and '.join(missing)}, which the images do not state. Give "
            f"{','.join(CALIBRATION[name] for name in missing)} with your own values, or use "
            "--pipeline=piv for vectors in pixels."
        )
    in_channel = setup.channel.given or (setup.source is None and setup.example == "microchannel")
    finest = not in_channel if settings.finest is None else settings.finest
    return replace(settings, finest=finest, denoise=bool(settings.denoise))


def correlate(recording: Recording, setup: Setup, settings: PivSettings) -> xr.Dataset:
    """Return the validated, calibrated vectors of each pair, or of their ensemble."""
    from flowfit.formats.images.masks import read_masks
    from flowfit.piv.measure import measure_velocity

    run = current_run()
    run.used({"piv.finest": bool(settings.finest), "piv.denoise": settings.denoised})
    shape = np.shape(recording.frames[0])
    mask = read_masks(settings.mask, shape, setup.frame_order) if settings.mask else None
    velocity = measure_velocity(recording, settings, run.runtime, mask)
    notes = velocity.attrs["notes"].removeprefix(recording.notes).strip()
    for text in (notes.replace("\n", " "), *velocity.attrs["advice"].splitlines()):
        run.say(text)
    return velocity


def average(velocity: xr.Dataset) -> tuple[xr.Dataset, pd.DataFrame]:
    """Return the mean flow and its fluctuations, and the mean u and v as a table."""
    mean = mean_flow(velocity)
    table = mean[["u", "v"]].to_dataframe(["y", "x"]).reset_index()[["x", "y", "u", "v"]]
    table = table.astype("float32")  # As the vectors are; more digits would only be round-off.
    return mean, table.rename(columns=lambda name: f"{name} [{mean[name].attrs['units']}]")


def draw(recording: Recording, velocity: xr.Dataset, mean: xr.Dataset) -> dict[str, "Figure"]:
    """Return the report's figures."""
    from flowfit.reports.piv.figures import piv_figures

    return piv_figures(np.asarray(recording.frames[0]), velocity, mean)


def report(velocity: xr.Dataset, figures: dict[str, bytes]) -> str:
    """Return the page, and give the run its answer."""
    from flowfit.reports.piv.page import piv_page, summarise

    run = current_run()
    summary = summarise(velocity)
    run.log({"piv": summary.numbers})
    run.answer(summary.sentence)
    return piv_page(velocity, summary, figures, run.provenance(without=["pinn", "fluidgan"]))


def _built_in(setup: Setup, settings: PivSettings) -> Recording:
    from flowfit.examples import decaying_water, microchannel

    example = microchannel if setup.example == "microchannel" else decaying_water
    most = TEST_FRAMES if current_run().env == "test" else example.FRAMES
    count = min(most, (settings.max_pairs or most) + 1)
    frames = example.frames(setup.seed, count)
    notes = (
        f"Rendered {count} frames of the example {setup.example}, with "
        f"dt={example.DT * 1e3:g} ms and pixel_size={example.PIXEL_SIZE * 1e6:g} um."
    )
    if any((setup.dt, setup.pixel_size, setup.sequencing, setup.field_interval)):
        notes += "\nNo source is given, so the example's own calibration and sequencing hold."
    return Recording(frames, "consecutive", example.DT, example.PIXEL_SIZE, notes=notes)

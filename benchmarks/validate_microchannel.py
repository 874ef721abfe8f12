"""Microchannel images to a dynamic viscosity: python -m benchmarks.validate_microchannel"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.table import Row, run
from flowfit.examples import microchannel
from flowfit.fields.recording import Recording
from flowfit.fields.results import Viscosity
from flowfit.fields.velocity import to_samples
from flowfit.inference.channel.measure import channel_viscosity
from flowfit.piv.measure import measure_velocity

VIEWS = {811: (24, 250e-6), 812: (-115, 340e-6), 813: (170, 120e-6)}
"""For each seed: the flow's direction in degrees, and the view's distance from the axis."""


def measure(seed: int) -> Viscosity:
    """Return the answer from the replica's images. The truth is `microchannel.VISCOSITY`."""
    degrees, offset = VIEWS[seed]
    channel = replace(microchannel.CHANNEL, offset=offset)
    frames = microchannel.frames(seed, channel=channel, angle=np.radians(degrees))
    recording = Recording(frames, "consecutive", microchannel.DT, microchannel.PIXEL_SIZE)
    return channel_viscosity(to_samples(measure_velocity(recording)), channel, microchannel.DENSITY)


def images() -> Iterator[Row]:
    errors = []
    for seed, (degrees, offset) in VIEWS.items():
        answer = measure(seed)
        view = f"Flow at {degrees}°, {offset * 1e6:.0f} µm off the axis"
        if answer.dynamic_viscosity is None or answer.dynamic_interval is None:
            errors.append(np.nan)
            yield view, answer.reason, ""
            continue
        errors.append(answer.dynamic_viscosity / microchannel.VISCOSITY - 1)
        low, high = np.array(answer.dynamic_interval) / microchannel.VISCOSITY - 1
        yield view, f"{errors[-1]:+.2%}, interval {low:+.1%} to {high:+.1%}", "The interval holds 0"
    yield "RMS error in μ", f"{np.sqrt(np.mean(np.square(errors))):.2%}", "2%"


if __name__ == "__main__":
    run({"images": images})

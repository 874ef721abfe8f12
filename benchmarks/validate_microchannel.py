"""A microchannel's images to a viscosity: python -m benchmarks.validate_microchannel [row ...]"""

from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from benchmarks.channels import profile
from benchmarks.table import Row, run
from flowfit.examples import microchannel
from flowfit.fields.recording import Recording
from flowfit.fields.results import Viscosity
from flowfit.fields.velocity import to_samples
from flowfit.flows.particles import Camera, render_pairs
from flowfit.inference.channel.measure import channel_viscosity
from flowfit.inference.channel.settings import ChannelSettings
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


def curves() -> Iterator[Row]:
    """Eight pairs of a channel of 1 × 0.4 mm, from wall to wall, with Carreau fluids in it."""
    camera = Camera((384, 384), 1e-3 / 384, origin=(0.0, -191.5e-3 / 384))
    for seed, (index, height) in enumerate(
        [(1, 2e-4), (0.4, 2e-4), (0.7, 2e-4), (0.55, 6e-5)], 820
    ):
        channel = ChannelSettings(4e-4, 1e-3, 3000.0, focal_height=height, offset=0.0)

        def law(rate: np.ndarray, index: float = index) -> np.ndarray:
            return 0.02 * (1 + (0.3 * rate) ** 2) ** ((index - 1) / 2)

        speed = profile(channel, law)
        flow = SimpleNamespace(velocity=lambda t, x, y, speed=speed: (speed(y), 0 * y))
        dt = 6 * camera.pixel_size / float(speed(0.0))
        frames = render_pairs(flow, camera, np.arange(8.0), dt, seed)
        vectors = measure_velocity(Recording(frames, "pairs", dt, camera.pixel_size))
        answer = channel_viscosity(to_samples(vectors), channel)
        result = f"{answer.verdict}: {answer.reason}"
        if curve := answer.flow_curve:
            rates = np.array(curve["shear_rate"])
            errors = abs(curve["dynamic_viscosity"] / law(rates) - 1)
            held = np.mean((curve["low"] < law(rates)) & (law(rates) < curve["high"]))
            result = (
                f"From {rates[0]:.2g} to {rates[-1]:.0f} 1/s, off by {np.median(errors):.1%} "
                f"in the median and {errors.max():.1%} at most; the band holds at {held:.0%}"
            )
        elif answer.dynamic_interval:
            low, high = np.array(answer.dynamic_interval) / 0.02 - 1
            result = (
                f"{answer.dynamic_viscosity / 0.02 - 1:+.2%}, interval {low:+.1%} to {high:+.1%}"
            )
        yield f"Index {index}, {height * 1e6:.0f} µm above the floor", result, "The band holds"


if __name__ == "__main__":
    run({"images": images, "curves": curves})

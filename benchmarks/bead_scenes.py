"""Rendered recordings of beads, drawn at random over the range that `brownian` is made for."""

from dataclasses import dataclass

import numpy as np

from flowfit.fields.recording import Recording
from flowfit.flows.beads import BeadScene, render_beads
from flowfit.inference.brownian.settings import stokes_einstein

FRAMES = 300
BEAD, TEMPERATURE = 1e-6, 296.0


@dataclass(frozen=True)
class Rendered:
    scene: BeadScene
    recording: Recording
    viscosity: float


def rendered(seed: int, frames: int = FRAMES) -> Rendered:
    """Half of the seeds are at rest, and half in a shear. A tenth of the beads are stuck."""
    rng = np.random.default_rng([seed, 7])

    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    fastest = rng.uniform(5, 30) if seed % 2 else 0.0
    scene = BeadScene(
        shape=(512, 512),
        beads=round(between(50, 200)),
        diameter=between(3, 15),
        step=between(0.2, 8),
        size_spread=0.05,
        speeds=(fastest * rng.uniform(0, 0.8), fastest),
        angle=rng.uniform(0, 2 * np.pi) if fastest else 0.0,
        layers=0.05,
        exposure=rng.choice([0.05, 0.3, 0.6, 1.0]),
        stuck=0.1,
        dark=rng.random() < 0.5,
        noise=between(1.5, 4),
        jpeg=rng.choice([None, 90, 75]),
    )
    viscosity, pixel = between(1e-3, 30e-3), BEAD / scene.diameter
    dt = (scene.step * pixel) ** 2 / (2 * stokes_einstein(viscosity, BEAD, TEMPERATURE))
    images = render_beads(scene, frames, seed)
    return Rendered(scene, Recording(images, "consecutive", dt, pixel), viscosity)

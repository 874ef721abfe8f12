"""The built-in example of `brownian`: a bright-field video of 1 µm beads in water."""

import math

import numpy as np

from flowfit.flows.beads import BeadScene, render_beads
from flowfit.inference.brownian.settings import stokes_einstein

VISCOSITY = 1.002e-3
"""Water's at 20 °C, in Pa·s. It makes the images and judges the answer; no fit is told it."""
DENSITY = 998.2
TEMPERATURE = 293.15
BEAD = 1e-6
DT = 0.04
PIXEL_SIZE = 0.2e-6
FRAMES = 300


def frames(seed: int, count: int = FRAMES) -> np.ndarray:
    """Return `count` frames. The sample drifts, and some beads are stuck, clumped or defocused."""
    scene = BeadScene(
        shape=(424, 640),
        beads=180,
        step=math.sqrt(2 * stokes_einstein(VISCOSITY, BEAD, TEMPERATURE) * DT) / PIXEL_SIZE,
        size_spread=0.03,
        speeds=(0.1, 0.1),
        angle=0.5,
        defocus=1.0,
        exposure=0.5,
        stuck=0.05,
        clumps=0.03,
        dark=True,
    )
    return render_beads(scene, count, seed)

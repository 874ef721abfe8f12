"""A replica of the paper's micro-PIV experiment, with a pressure drop to make it decisive.

Water with 1 µm beads runs through a channel of 1 × 0.4 mm at 40 µl/min. The microscope looks at
a plane 20 µm above the floor, off the axis, with the channel oblique in the image. It lights the
whole depth: beads above and below that plane are seen too, blurred and at their own speeds.
"""

import numpy as np
from scipy import constants, ndimage

from flowfit.flows.duct import Duct
from flowfit.flows.flow import Array
from flowfit.flows.particles import Frames, expose, spots
from flowfit.inference.channel.settings import ChannelSettings

VISCOSITY = 1.0e-3
"""Pa·s: the paper's 0.01 poise. Only the evaluation may read it."""
DENSITY = 998.0
TEMPERATURE = 293.0
DUCT = Duct(width=1e-3, depth=0.4e-3)
FLOW_RATE = 40e-9 / 60
PIXEL_SIZE = 0.1083e-6
DT = 5e-3
CHANNEL = ChannelSettings(
    depth=DUCT.depth,
    width=DUCT.width,
    pressure_gradient=VISCOSITY * FLOW_RATE / DUCT.flow_rate(),
    focal_height=20e-6,
    offset=250e-6,
)
ANGLE = np.radians(24)
FRAMES = 200
SIDE = 512
"""Pixels. The paper's 3,000 frames would only narrow the interval."""

BEAD = 1e-6
BEADS_PER_VOLUME = 3e15
"""The seeding is 0.16% by volume: in focus, one bead to ten windows of 32 px."""
PAPER_SEEDING = 3.63e16
"""Beads per m³ at the paper's 2% by weight of polystyrene."""
SLICE = 0.8e-6
"""The standard deviation of a confocal microscope's sensitivity about its focal plane."""
IN_FOCUS = 1.3e-6
"""Diameter of a bead's image: the bead, widened by diffraction."""
DEFOCUS = 1.24
"""Growth of that diameter with the distance from the focal plane, at an aperture of 0.7."""
SLAB = 6e-6
"""Distance from the focal plane beyond which beads merge into the glare."""
PEAK, GLARE, FLICKER, NOISE = 0.35, 0.2, 0.02, 0.01
"""Over full scale, but for the lamp's flicker, which is relative."""
DIRT = 25
"""Beads stuck to the glass, which show faintly and never move."""


def frames(
    seed: int = 0,
    count: int = FRAMES,
    channel: ChannelSettings = CHANNEL,
    angle: float = ANGLE,
    confocal: bool = False,
) -> Frames:
    """Return `count` consecutive frames of the replica, seen where `channel` says.

    `confocal` takes the paper's own seeding, of which its microscope shows only a thin slice.
    """
    rng = np.random.default_rng(seed)
    depth, width, _, focus, offset = channel.values()
    duct = Duct(width, depth)
    drive = FLOW_RATE / duct.flow_rate()
    diffusivity = constants.k * TEMPERATURE / (3 * np.pi * VISCOSITY * BEAD)
    # Along the stream, across it and up: a box about the view, which beads leave and enter.
    reach = SIDE * PIXEL_SIZE / np.sqrt(2) + DEFOCUS * SLAB
    box = np.array([reach, reach, SLAB])[:, None]
    seeding = PAPER_SEEDING if confocal else BEADS_PER_VOLUME
    beads = box * rng.uniform(-1, 1, (3, round(seeding * 8 * box.prod())))
    still = _glare(rng)
    images = np.empty((count, SIDE, SIDE), np.uint16)
    for frame in images:
        lamp = 1 + FLICKER * rng.standard_normal()
        frame[:] = expose(lamp * (still + _image(beads, angle, confocal)), NOISE, rng)
        walk = np.sqrt(2 * diffusivity * DT) * rng.standard_normal(beads.shape)
        _, across, up = beads + walk / 2
        beads += walk
        beads[0] += DT * drive * duct.speed(offset + across, focus + up)
        gone = beads[0] > reach
        beads[:, gone] = _entering(int(gone.sum()), box, duct, channel, drive, rng)
        beads[1:] = (beads[1:] + box[1:]) % (2 * box[1:]) - box[1:]
    return images


def _entering(
    count: int,
    box: Array,
    duct: Duct,
    channel: ChannelSettings,
    drive: float,
    rng: np.random.Generator,
) -> Array:
    """Return new beads just inside the inlet. Faster layers bring more, as they take more away."""
    *_, focus, offset = channel.values()
    beads = box * rng.uniform(-1, 1, (3, 8 * count + 1))
    shift = DT * drive * duct.speed(offset + beads[1], focus + beads[2])
    beads[0] = shift * rng.random(shift.size) - box[0]
    return beads[:, rng.choice(shift.size, count, replace=False, p=shift / shift.sum())]


def _image(beads: Array, angle: float, confocal: bool) -> Array:
    along, across, up = beads[:, abs(beads[2]) < 4 * SLICE] if confocal else beads
    place = (along + 1j * across) * np.exp(1j * angle) / PIXEL_SIZE + (SIDE - 1) / 2 * (1 + 1j)
    diameter = np.hypot(IN_FOCUS, DEFOCUS * up)
    peak = PEAK * (IN_FOCUS / diameter) ** 2  # The same light, spread wider.
    if confocal:
        peak *= np.exp(-0.5 * (up / SLICE) ** 2)
    return spots((SIDE, SIDE), place.real.copy(), place.imag.copy(), diameter / PIXEL_SIZE, peak)


def _glare(rng: np.random.Generator) -> Array:
    mottle = ndimage.gaussian_filter(rng.standard_normal((SIDE, SIDE)), SIDE / 25, mode="wrap")
    x, y = rng.uniform(0, SIDE, (2, DIRT))
    dirt = spots((SIDE, SIDE), x, y, rng.uniform(10, 30, DIRT), PEAK * rng.uniform(0.1, 0.6, DIRT))
    return np.asarray(GLARE * (1 + 0.2 * mottle / mottle.std()) + dirt)

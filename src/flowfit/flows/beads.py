"""Microscope images of beads that diffuse, with the faults of a real recording."""

import io
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flowfit.flows.flow import Array
from flowfit.flows.particles import spots

PEAK = 110.0
"""Grey levels between a single bead in focus and the background, of 255."""
FINEST_BLUR = 6
"""A moving bead is drawn at least this many times during an exposure."""
CLUMP_DIFFUSIVITY = {2: 0.72, 3: 0.61}
"""The diffusivity of so many beads that touch, over that of one."""


@dataclass(frozen=True)
class BeadScene:
    """What the camera sees, in pixels and frames.

    `step` is √(2D) of a bead of the nominal size, and `diameter` the e⁻² diameter of its image.
    The flow runs at `angle`, and its speed goes from `speeds[0]` to `speeds[1]` across the view;
    beads at other heights differ from that by up to the share `layers`, and are up to `defocus`
    times wider. `exposure` is a share of the frame time. `stuck` and `clumps` are shares of the
    beads. `shake` is the stage's jitter. Beads that `swim` do so at that speed, and a gel pulls
    each back by the share `tether` of its excursion in each frame.
    """

    shape: tuple[int, int] = (384, 384)
    beads: int = 60
    diameter: float = 7.0
    step: float = 1.0
    size_spread: float = 0.0
    speeds: tuple[float, float] = (0.0, 0.0)
    angle: float = 0.0
    layers: float = 0.0
    defocus: float = 0.0
    exposure: float = 0.0
    stuck: float = 0.0
    clumps: float = 0.0
    dark: bool = False
    noise: float = 3.0
    jpeg: int | None = None
    shake: float = 0.0
    swim: float = 0.0
    tether: float = 0.0


def render_beads(scene: BeadScene, count: int, seed: int = 0) -> NDArray[np.uint8]:
    """Return `count` consecutive frames."""
    return np.stack(list(bead_frames(scene, count, seed)))


def bead_frames(scene: BeadScene, count: int, seed: int = 0) -> Iterator[NDArray[np.uint8]]:
    """Yield the same one at a time."""
    rng = np.random.default_rng(seed)
    sample = _Sample(scene, rng)
    travel = scene.exposure * (max(map(abs, scene.speeds)) + 2 * scene.step)
    looks = max(FINEST_BLUR, math.ceil(4 * travel / scene.diameter)) if scene.exposure else 1
    down, across = (np.linspace(-1, 1, size, dtype=np.float32) for size in scene.shape)
    ground = (190 if scene.dark else 30) * (1.05 - 0.1 * down[:, None] ** 2 - 0.05 * across)
    for _ in range(count):
        seen = []
        for _ in range(looks):
            seen.append(sample.seen())
            sample.move(scene.exposure / looks)
        sample.move(1 - scene.exposure)
        x, y, diameter, peak = np.hstack(seen)
        right, up = scene.shake * rng.standard_normal(2)
        light = spots(scene.shape, x + right, y + up, diameter, peak / looks)
        grey = ground * np.exp(-light / ground) if scene.dark else ground + light
        grey += scene.noise * rng.standard_normal(scene.shape, np.float32)
        frame = np.rint(grey.clip(0, 255)).astype(np.uint8)
        yield _compressed(frame, scene.jpeg) if scene.jpeg else frame


class _Sample:
    """Beads in a square about the view, as complex numbers along and across the flow."""

    def __init__(self, scene: BeadScene, rng: np.random.Generator) -> None:
        self.scene, self.rng = scene, rng
        rows, columns = scene.shape
        cos, sin = abs(math.cos(scene.angle)), abs(math.sin(scene.angle))
        self.width = rows * cos + columns * sin
        self.side = max(self.width, rows * sin + columns * cos) + 4 * scene.diameter
        count = round(scene.beads * self.side**2 / (rows * columns))
        self.place = self.side * (rng.random(count) - 0.5 + 1j * (rng.random(count) - 0.5))
        self.home = self.place.copy()
        self.size = 1 + scene.size_spread * rng.standard_normal(count)
        self.height = rng.uniform(-1, 1, count)
        self.free = rng.random(count) >= scene.stuck
        self.members = np.where(rng.random(count) < scene.clumps, rng.integers(2, 4, count), 1)
        slowing = np.array([CLUMP_DIFFUSIVITY.get(members, 1.0) for members in self.members])
        self.step = scene.step * np.sqrt(slowing / self.size)
        self.heading = rng.uniform(0, 2 * np.pi, count)

    def move(self, time: float) -> None:
        scene, (right, up, turn) = self.scene, self.rng.standard_normal((3, len(self.place)))
        walk = self.step * math.sqrt(time) * (right + 1j * up)
        slow, fast = scene.speeds
        across = (self.place + walk / 2).imag / self.width + 0.5
        flow = (slow + (fast - slow) * across) * (1 + scene.layers * self.height)
        self.heading += 0.3 * math.sqrt(time) * turn
        driven = flow + scene.swim * np.exp(1j * self.heading)
        driven -= scene.tether * (self.place - self.home)
        self.place += self.free * (walk + time * driven)
        turns = self.side * np.round(self.place / self.side)
        self.place -= turns
        self.home -= turns

    def seen(self) -> Array:
        """Return rows of x, y, diameter and peak, with a column for each member of a clump."""
        scene = self.scene
        owner = np.repeat(np.arange(len(self.place)), self.members)
        members, size = self.members[owner], self.size[owner]
        around = self.heading[owner] + 2 * np.pi * np.arange(len(owner)) / members
        arm = 0.35 * scene.diameter * (members > 1) * np.exp(1j * around)
        centre = complex(scene.shape[1] - 1, scene.shape[0] - 1) / 2
        place = (self.place[owner] + arm) * np.exp(1j * scene.angle) + centre
        wider = np.hypot(1, scene.defocus * self.height[owner])
        peak = PEAK * size / wider**2
        return np.array([place.real, place.imag, scene.diameter * size * wider, peak])


def _compressed(frame: NDArray[np.uint8], quality: int) -> NDArray[np.uint8]:
    from PIL import Image  # The numerical core runs without it.

    Image.fromarray(frame).save(file := io.BytesIO(), "JPEG", quality=quality)
    return np.asarray(Image.open(file))

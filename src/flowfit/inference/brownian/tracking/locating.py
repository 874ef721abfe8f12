"""The spots of all frames: in chunks, on the workers, resumably."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from flowfit.fields.recording import Frames, Recording
from flowfit.imaging.spots import SPOT, Spots
from flowfit.imaging.view import frames_for
from flowfit.inference.brownian.tracking.linking import learn_motion
from flowfit.inference.brownian.tracking.optics import Optics, widened
from flowfit.runtime.checkpoint import fingerprint
from flowfit.runtime.context import Runtime

TRIAL_FRAMES = 24
"""The size of the steps is first taken from this many frames."""
BLURRED = 0.1
"""A bead's path during the exposure may fall into pieces if the median spot is this stretched."""
PATH_SCALE = 0.8
"""The band-pass is then widened, but not beyond this share of a step."""
WIDENINGS, WIDENING = 5, 1.5
"""It is widened up to so many times, each by at most this factor."""
CHUNK_PIXELS = 2**25
"""The pixels in a chunk of frames: a fraction of a second's work."""
FEWEST_SHARED = 8
"""Fewer chunks than this are over before the workers would have started."""
ENOUGH_SPOTS = 3_000_000
"""Later frames are left unread: these give a viscosity to 0.1%, and more would only fill memory."""


@dataclass(frozen=True)
class Sightings:
    """The `spots` of the first `frames` of a recording, frame by frame."""

    spots: Spots
    frames: int
    optics: Optics


def around_paths(optics: Optics, frames: Frames) -> Optics:
    """Return `optics` widened, if beads are blurred, until a bead's whole path is one spot."""
    for _ in range(WIDENINGS):
        trial = spots_of(optics, (frames, range(min(TRIAL_FRAMES, len(frames)))))
        if len(trial) < TRIAL_FRAMES or np.median(abs(trial["stretch"])) < BLURRED:
            break
        step = learn_motion(trial, optics.view.size).across
        scale = min(PATH_SCALE * step, WIDENING * optics.scale)
        if scale < 1.1 * optics.scale:
            break
        optics = widened(optics, scale, frames)
    return optics


def locate(recording: Recording, optics: Optics, runtime: Runtime) -> Sightings:
    """Return the spots of a recording."""
    frames, count = recording.frames, len(recording.frames)
    size = math.ceil(CHUNK_PIXELS / math.prod(optics.view.size))
    chunks = [range(start, min(start + size, count)) for start in range(0, count, size)]
    if len(chunks) < FEWEST_SHARED:
        runtime = replace(runtime, executor=None, checkpoints=None)
    key = runtime.checkpoints and fingerprint(recording.identity or frames, optics)
    kept = {chunk: runtime.checkpoint("beads", key, chunk) for chunk in chunks}
    work = partial(_numbers_of, optics)
    found: list[Spots] = []
    runtime.progress("Finding beads", 0, count)
    for chunk, numbers in runtime.map_resumably(work, kept, lambda c: (frames_for(frames, c), c)):
        found.append(numbers.view(SPOT))
        enough = sum(map(len, found)) >= ENOUGH_SPOTS
        runtime.progress("Finding beads", count if enough else chunk.stop, count)
        if enough:
            break
    return Sightings(np.concatenate(found), chunk.stop, optics)


def spots_of(optics: Optics, work: tuple[Any, Sequence[int]]) -> Spots:
    """Return the spots of some frames, given as all frames by their index, and the indices."""
    frames, indices = work
    found = []
    for index in indices:
        found.append(spots := optics.spots(optics.view.read(frames, index)))
        spots["frame"] = index
    return np.concatenate(found)


def _numbers_of(optics: Optics, work: tuple[Any, Sequence[int]]) -> np.ndarray:
    """A checkpoint keeps plain numbers, and no records."""
    return spots_of(optics, work).view(np.float32)

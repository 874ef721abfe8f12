"""The bias of the tracking, measured on simulated spots that move and crowd as the real ones do.

Beads with long steps are the likeliest to leave the view, to merge with a neighbour, or to be
taken for one. All three lower the diffusivity, by an amount that only a known answer can show.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from flowfit.imaging.spots import MERGING, SPOT, Spots, axes
from flowfit.inference.brownian.diffusion import Diffusion, fit_diffusion
from flowfit.inference.brownian.spectra import Spectra, spectra_of
from flowfit.inference.brownian.tracking.advection import Points, in_space_and_time, uniform
from flowfit.inference.brownian.tracking.linking import link
from flowfit.inference.brownian.walks import Walks, free_walks

FRAMES = (8, 60)
"""The fewest and the most frames of a simulated recording. Several such make up a twin."""
SPOTS = (30_000, 300_000)
"""The fewest and the most spots of a twin. Between them it has as many as the real recording."""
SMALL_BIAS = 0.03
"""A larger bias than this is measured again, with the steps that the first twin has corrected."""
CHANCE = 0.25
"""The standard error of a twin's bias, as a share of that of its own diffusivity."""


@dataclass(frozen=True)
class TrackingBias:
    """Tracking finds `ratio` times the true diffusivity, with a relative standard `error`.

    `lost` is the share of the twin's spots from which no step counts.
    """

    ratio: float
    error: float
    lost: float


def tracking_bias(walks: Walks, fit: Diffusion, edge: float) -> TrackingBias | None:
    """Return the bias of `fit`, to the bands up to `edge`; None if the twin cannot be tracked."""
    bias = _measured(walks, fit, edge, fit.variance)
    if bias is None or bias.ratio > 1 - SMALL_BIAS:
        return bias
    return _measured(walks, fit, edge, fit.variance / bias.ratio)


def _measured(walks: Walks, fit: Diffusion, edge: float, variance: float) -> TrackingBias | None:
    spots, true = _twin(walks, fit, variance)
    flow = uniform(walks.motion.advection.size, walks.speed * walks.motion.axis)
    motion = replace(walks.motion, advection=flow)
    if (tracked := free_walks(link(spots, motion), motion)) is None:
        return None
    found, exact = (
        fit_diffusion(spectra.only(spectra.edge <= edge), int(spectra.track.max()) + 1)
        for spectra in (tracked.spectra, true)
    )
    ratio = max(found.variance / exact.variance, 0.25)
    return TrackingBias(ratio, CHANCE * found.error / exact.variance, tracked.lost)


def _twin(walks: Walks, fit: Diffusion, variance: float) -> tuple[Spots, Spectra]:
    """Return the spots of beads whose 2Dτ is `variance`, and the spectra of their true steps."""
    rng, real, motion = np.random.default_rng(0), walks.tracks.spots, walks.motion
    rows, columns = motion.advection.size
    speed = walks.speed
    reach = MERGING * np.array(axes(real[walks.used]))
    if speed < reach[0] / 4:  # Only a flow lines the spots' long axes up.
        reach[:] = np.sqrt(reach.prod())
    seen = walks.density
    density = seen * math.exp(min(seen * np.pi * reach.prod() / 2, 0.5))  # Before any have merged.
    margin = speed + 8 * math.sqrt(variance) + 2 * reach[0]
    width, height = columns + margin, rows + margin
    beads, wanted = max(round(density * width * height), 2), np.clip(len(real), *SPOTS)
    length = int(np.clip(wanted / beads, *FRAMES))
    recordings = math.ceil(wanted / (beads * length))

    bend = float(fit.bend(float(walks.spectra.dimness.mean()))) / fit.variance
    steps = _correlated_steps(rng, (recordings, length, beads), variance, bend)
    spread = math.sqrt(max(motion.along**2 - motion.across**2, 0))
    carried = speed + spread * rng.standard_normal((recordings, 1, beads))
    right, down = rng.random((2, recordings, 1, beads))
    path = width * right + 1j * height * down + np.cumsum((steps + carried) * motion.axis, axis=1)
    place = path.real % width + 1j * (path.imag % height)
    frame = np.arange(recordings * (length + 1)).reshape(recordings, -1)[:, :length].repeat(beads)
    spots = _merged(place.ravel(), frame, motion.axis, reach)
    rims = np.min([spots["x"], spots["y"], columns - spots["x"], rows - spots["y"]], axis=0)

    # Only the steps that start in the view, so that both fits have most of their chance in common.
    counted = (place.real < columns) & (place.imag < rows)
    counted[:, -1] = False
    true = np.roll(steps, -1, 1).swapaxes(1, 2).ravel()
    counted = counted.swapaxes(1, 2).ravel()
    track = np.arange(len(true)) // length
    return spots[rims > reach[1] / 2], spectra_of(true, counted, track, np.ones(len(true)))


def _correlated_steps(
    rng: np.random.Generator, shape: tuple[int, ...], variance: float, bend: float
) -> Points:
    """Return steps along axis 1 whose spectrum is variance · (1 + bend · 4 sin²(θ/2))."""
    fastest = math.sqrt(max(1 + 4 * bend, 0.2))
    kicks = math.sqrt(variance) * (rng.standard_normal(shape) + 1j * rng.standard_normal(shape))
    steps = (1 + fastest) / 2 * kicks + (1 - fastest) / 2 * np.roll(kicks, 1, axis=1)
    return np.asarray(steps, complex)


def _merged(place: Points, frame: NDArray, axis: complex, reach: NDArray) -> Spots:
    """Return the spots that a camera would tell apart, ordered by their frame."""
    turned = place / axis
    scaled = in_space_and_time(turned.real / reach[0] + 1j * turned.imag / reach[1], frame)
    pairs = KDTree(scaled, balanced_tree=False).query_pairs(1, output_type="ndarray")
    graph = sparse.coo_array((np.ones(len(pairs), bool), pairs.T), (len(place),) * 2)
    count, group = connected_components(graph, directed=False)
    spots, members = np.zeros(count, SPOT), np.bincount(group)
    spots["frame"][group] = frame
    spots["x"], spots["y"] = (np.bincount(group, at) / members for at in (place.real, place.imag))
    spots["peak"], spots["size"], spots["light"], spots["stretch"] = 1, 1, 1, members > 1
    return spots

"""Two halves of the data that each cover the flow, and whose noise is independent.

Overlapping PIV windows share their noise e, and so would the squares of a chequerboard. A *twin* z
is other noise with the same covariance. Added to one half and taken from the other, it leaves
⟨(e + z)(e − z)⟩ = 0 between them, and hardly changes their mean.
"""

import numpy as np
from scipy.ndimage import uniform_filter

from flowfit.fields.geometry.grid import Array, Grid

TWIN = "{}_twin"
"""The name under which a mean of fields brings the twin of a component's noise."""
ORDER = 8
"""A difference in time of this order leaves the noise, and little of a flow that fields resolve."""
FEWEST_FIELDS = 5
WAVES = 2.0
"""A twin is modulated by at most this many waves across the view: far longer than its noise."""
SHARED = 0.06
"""Neighbours share their noise if its signs correlate by more than this. Signs ignore outliers."""
MOSTLY_FLOW = 0.3
"""A flow on a coarse grid can seem to have up to this share of the divergence that noise has."""
FAINTEST = 3e-4
"""Below this fraction of the velocity's spread, differences are a solver's and no noise."""


def chequered(grid: Grid | None, place: np.ndarray, field: np.ndarray, seed: int) -> np.ndarray:
    """Return 0 or 1 for each point: by turns along each axis of a grid, and else at random."""
    if grid is not None:
        colour = (np.sum(grid.index, 0)[place] + field) % 2
        if abs(colour.mean() - 0.5) < 0.1:  # Staggered rows are all of one colour.
            return np.asarray(colour)
    return np.random.default_rng(seed).permutation(len(place)) % 2


def noise_twin(
    grid: Grid, place: np.ndarray, field: np.ndarray, times: Array, velocity: Array, seed: int
) -> Array:
    """Return a twin of the velocity's noise, or zeros unless neighbours are seen to share that."""
    if len(times) < FEWEST_FIELDS:
        return np.zeros_like(velocity)
    nodes = tuple(index[place] for index in grid.index)
    noise = _differences(_on_grid(grid, place, field, velocity), times)
    # Each field takes the nearest difference, times a long wave of its own. Without that the
    # fields' twins would be alike.
    nearest = (field - (len(times) - len(noise)) // 2).clip(0, len(noise) - 1)
    turns = np.random.default_rng(seed).uniform(-WAVES, WAVES, (len(nodes) + 1, len(times)))
    across = [index / len(line) for index, line in zip(nodes, grid.lines, strict=True)]
    phase = 2 * np.pi * sum(n[field] * x for n, x in zip(turns, [1, *across], strict=True))
    gain = np.sqrt(2 * _shared_noise(noise, grid)) * np.cos(phase)
    return np.asarray(np.nan_to_num(noise[nearest, *nodes]) * gain[:, None])


def shared_twin(grid: Grid, place: np.ndarray, twin: Array) -> Array:
    """Return the `twin` that came with a mean field, or zeros unless neighbours share it."""
    noise = _on_grid(grid, place, np.zeros_like(place), twin)
    return np.asarray(twin * np.sqrt(_shared_noise(noise, grid)))


def _on_grid(grid: Grid, place: np.ndarray, field: np.ndarray, vectors: Array) -> Array:
    """Return the `vectors` on (t, x, y[, z], component), and NaN where there is none."""
    fields = np.full((field.max() + 1, *grid.shape[::-1], vectors.shape[1]), np.nan, np.float32)
    fields[field, *(index[place] for index in grid.index)] = vectors
    return fields


def _differences(fields: Array, times: Array) -> Array:
    """Return the highest divided differences in time, scaled to keep white noise's variance."""
    order, space = min(ORDER, len(times) - 2), tuple(range(1, fields.ndim - 1))
    impulses = np.eye(order + 1)[np.arange(len(times)) % (order + 1)]
    for n in range(1, order + 1):
        spans = times[n:] - times[:-n]
        spans = (spans / spans.mean()).astype(np.float32)
        fields, impulses = ((np.diff(a, axis=0).T / spans).T for a in (fields, impulses))
        if n == 2:  # By now little of the flow is left, and neighbours can stand in for a gap.
            known = np.isfinite(fields)
            sums, counts = (
                uniform_filter(a, 3, np.float32, axes=space) for a in (np.nan_to_num(fields), known)
            )
            fields = np.where(known, fields, sums / np.where(counts > 0.3, counts, np.nan))
    return np.asarray((fields.T / np.linalg.norm(impulses, axis=1).astype(np.float32)).T)


def _shared_noise(differences: Array, grid: Grid) -> float:
    """Return the share of their variance that is noise, or 0 if neighbours have none in common.

    The rest is a flow that changes too fast for the fields. Unlike noise, that has no divergence.
    """
    slopes = np.stack(
        [np.gradient(differences[..., k], line, axis=k + 1) for k, line in enumerate(grid.lines)]
    )
    slopes = slopes[:, np.isfinite(slopes).all(0)]
    signs = np.sign(np.nan_to_num(differences))
    alike = np.mean([np.mean(signs * np.roll(signs, 1, k + 1)) for k in range(len(slopes))])
    if not slopes.any() or alike < SHARED * np.mean(signs**2):
        return 0.0
    share = min(float(np.sum(slopes.sum(0) ** 2) / np.sum(slopes**2)), 1.0)
    return share if share > MOSTLY_FLOW and np.nanstd(differences) > FAINTEST else 0.0

"""What a report shows of the beads: small, in SI, and the same size for any recording."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from flowfit.fields.recording import Recording
from flowfit.fields.results import Viscosity
from flowfit.inference.brownian.diffusion import fit_diffusion, mobilities
from flowfit.inference.brownian.measure import BeadMeasurement
from flowfit.inference.brownian.spectra import Array, runs_of
from flowfit.inference.brownian.walks import Walks

LONGEST_LAG = 30
"""The mean squared displacement is taken up to this many frames."""
FEWEST_PAIRS = 200
"""A lag with fewer displacements than this is left out."""
MOST_STEPS = 300_000
"""The curve and the histogram are taken from at most about this many steps."""


@dataclass(frozen=True)
class BeadSummary:
    """The answer, the `counts` behind it by their captions, and `notes` on the recording."""

    viscosity: Viscosity
    counts: dict[str, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def summarise(measurement: BeadMeasurement, recording: Recording) -> BeadSummary:
    """Return the summary of a measurement."""
    walks, steps, counts = measurement.walks, measurement.steps, {}
    if walks is not None:
        spots = walks.tracks.spots
        frames = int(spots["frame"].max()) + 1
        counts = {
            "Frames used": f"{frames:,} of {len(recording.frames):,}",
            "Spots in a frame": f"{len(spots) / frames:,.0f}",
            "Steps that count": f"{walks.used.sum():,}",
            "Left out as too faint": f"{np.mean(~walks.clear):.1%}",
            "Left out as clumps or overlaps": f"{walks.clumped.mean():.1%}",
            "Left out as stuck or too slow": f"{walks.slow.mean():.1%}",
            "Left out as too fast": f"{walks.fast.mean():.1%}",
            "Flow or drift, median": f"{walks.speed:.2f} px a frame",
        }
    if steps is not None and (diffusivity := measurement.viscosity.diffusivity):
        counts |= {
            "Brownian step, √(2D·dt)": f"{steps.variance**0.5:.2f} px",
            "Diffusivity": f"{diffusivity * 1e12:.4g} µm²/s",
            "Lags that count": f"from {round(1 / steps.lags.edge)} frames"
            if steps.lags.edge < 1
            else "all",
            "Correction for tracking": f"{1 / steps.bias.ratio - 1:+.1%}",
            "Spread between beads": f"{steps.spread:.0%}",
        }
    return BeadSummary(measurement.viscosity, counts, tuple(recording.notes.splitlines()))


def squared_displacements(walks: Walks) -> tuple[NDArray[np.intp], Array]:
    """Return lags in frames, and the mean squared displacement across the stream in px²."""
    every = walks.used.sum() // MOST_STEPS + 1
    sums, counts = np.zeros((2, LONGEST_LAG + 1))
    for run in runs_of(walks.used):
        path = np.pad(np.cumsum(walks.steps.imag[run[::every]], axis=1), ((0, 0), (1, 0)))
        for lag in range(1, min(path.shape[1], LONGEST_LAG + 1)):
            squares = (path[:, lag:] - path[:, :-lag]) ** 2
            sums[lag] += squares.sum()
            counts[lag] += squares.size
    lags = np.flatnonzero(counts >= min(FEWEST_PAIRS, counts[1]))
    return lags, sums[lags] / counts[lags]


def bead_mobilities(walks: Walks) -> tuple[Array, Array]:
    """Return each counted track's diffusivity over the mean, and the number of squares in it."""
    ratio, count = mobilities(walks.spectra, fit_diffusion(walks.spectra, walks.count))
    return ratio[count > 0], count[count > 0]

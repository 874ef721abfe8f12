"""The bodies of single fields, followed through the record, with the force on each."""

import numpy as np
import xarray as xr

from flowfit.inference.pressure.solver.calculus import Line, derivative_matrix
from flowfit.inference.pressure.solver.spectrum import learn_spectrum, waves

STILL = 0.05
"""A hole whose centre strays less than this share of its size is at rest, and its rim flickers."""
BRIEF = 10
"""A hole that is enclosed in fewer fields than this, and not in all, is a patch of bad vectors."""
PATH = 64
"""Fields of a body's path that are smoothed together."""


def force_table(rows: Line, times: Line, space: list[str], density: float) -> xr.Dataset:
    """Return `t`, `body`, its centre, `force_x` … and their uncertainties, on the dimension `row`.

    `rows` are those of `Solved.bodies`.
    """
    d = len(space)
    tracks = [rows[track] for track in _follow(rows, d) if len(track) >= min(BRIEF, len(times))]
    tracks.sort(key=lambda track: -track[:, 1].mean())
    parts = [np.empty((0, 2 + 3 * d))]
    for number, track in enumerate(tracks, 1):
        t, volume = track[:, 0], np.median(track[:, 1])
        centre, force, sigma = np.split(track[:, 2:], 3, axis=1)
        if len(t) >= BRIEF and np.ptp(centre, axis=0).max() > STILL * volume ** (1 / d):
            jolt, doubt = np.transpose([_acceleration(t, path) for path in centre.T], (1, 2, 0))
            force, sigma = force + volume * jolt, np.hypot(sigma, volume * doubt)
        columns = centre, density * force, density * sigma
        parts.append(np.column_stack([t, np.full(len(t), number), *(c[:, ::-1] for c in columns)]))
    axes, unit = space[::-1], "N/m" if d == 2 else "N"
    units = {"t": "s", "body": "1"} | dict.fromkeys(axes, "m")
    units |= {f"force_{axis}{end}": unit for end in ("", "_uncertainty") for axis in axes}
    table = xr.Dataset(
        {
            name: ("row", column, {"units": unit})
            for (name, unit), column in zip(units.items(), np.vstack(parts).T, strict=True)
        }
    )
    return table.assign(body=table["body"].astype(int))


def _follow(rows: Line, d: int) -> list[list[int]]:
    """Return the rows of each body: a hole continues the track that ended nearest, if near."""
    tracks: list[list[int]] = []
    for number, row in enumerate(rows):
        ends = rows[[track[-1] for track in tracks]]
        apart = np.linalg.norm(ends[:, 2 : 2 + d] - row[2 : 2 + d], axis=1)
        alike = (ends[:, 0] < row[0]) & (np.abs(np.log(ends[:, 1] / row[1])) < 1)
        apart = np.where(alike, apart, np.inf)
        if (apart < row[1] ** (1 / d)).any():
            tracks[apart.argmin()].append(number)
        else:
            tracks.append([number])
    return tracks


def _acceleration(t: Line, path: Line) -> tuple[Line, Line]:
    """Return d²/dt² of a path that the grid makes jerky, and its standard deviation."""
    result = np.empty((2, len(t)))
    for first in range(0, len(t), PATH // 2):
        start = max(min(first - PATH // 4, len(t) - PATH), 0)
        span = slice(start, start + PATH)
        amplitudes = waves(len(t[span])) @ (path[span] - path[span].mean())
        noise = np.mean(amplitudes[len(amplitudes) // 2 :] ** 2) + 1e-12 * np.mean(amplitudes**2)
        spectrum = learn_spectrum((amplitudes**2 / (noise + 1e-300)).astype(np.float32))
        rate = derivative_matrix(t[span]).astype(float)
        shapes = rate @ rate @ spectrum.rows[0].T
        value = shapes @ (spectrum.gain * amplitudes[: len(spectrum.gain)])
        both = np.array([value, np.sqrt(shapes**2 @ spectrum.gain * noise)])
        result[:, first : first + PATH // 2] = both[:, first - start : first - start + PATH // 2]
    return result[0], result[1]

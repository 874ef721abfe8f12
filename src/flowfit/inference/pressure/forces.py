"""The holes of single fields, followed through the record: which are bodies, and their forces."""

import numpy as np
import xarray as xr

from flowfit.inference.pressure.motion import acceleration
from flowfit.inference.pressure.settings import MOSTLY_ERROR
from flowfit.inference.pressure.solver.calculus import Line
from flowfit.inference.pressure.solver.loops import Sightings

STILL = 0.05
"""A hole whose centre strays less than this share of its size is at rest, and its rim flickers."""
BRIEF = 10
"""A hole that is enclosed in fewer fields than this, and not in all, is a patch of bad vectors."""
OPEN = 0.75
"""Fluid passes through a hole if it crosses the rim at this share of its speed there."""
FELT = 3.0
"""A hole that fluid passes through is still a body, such as a thin one, if its force is this many
sigmas."""
MOST_NAMED = 3


def force_table(seen: Sightings, fields: int, space: list[str], density: float) -> xr.Dataset:
    """Return `t`, `body`, its centre, `force_x` … and their uncertainties, on the dimension `row`.

    The attribute `remarks` tells, a line each, of holes that are no body, and doubtful forces.
    """
    axes, unit = space[::-1], "N/m" if len(space) == 2 else "N"
    tracks = [seen[track] for track in _follow(seen) if len(track) >= min(BRIEF, fields)]
    tracks.sort(key=lambda track: -track["volume"].mean())
    parts, gaps, remarks = [np.empty((0, 2 + 3 * len(axes)))], [], []
    for track in tracks:
        t, centre, force, sigma = (track[name] for name in ("t", "centre", "force", "sigma"))
        moves = _moves(track)
        if _is_open(track, np.gradient(centre, t, axis=0) if moves else 0.0):
            place = zip(axes, centre.mean(0)[::-1].round(9) + 0, strict=True)
            gaps.append(", ".join(f"{axis} = {value:.3g} m" for axis, value in place))
            continue
        if moves:
            jolt, doubt = acceleration(t, centre)
            volume, margin = np.median(track["volume"]), np.median(track["margin"])
            force = force + volume * jolt
            sigma = np.sqrt(sigma**2 + (volume * doubt) ** 2 + (margin * jolt) ** 2)
        if (pieces := np.median(track["pieces"])) > 1:
            remarks.append(
                f"Body {len(parts)} is {pieces:.0f} holes with too little fluid between them to "
                "tell them apart, and its force is their sum."
            )
        if np.linalg.norm(sigma) > MOSTLY_ERROR * np.linalg.norm(force):
            remedy = " Its path needs more fields, or piv.mask with a mask for each frame." * moves
            remarks.append(f"The force on body {len(parts)} is mostly uncertainty.{remedy}")
        columns = (column[:, ::-1] for column in (centre, density * force, density * sigma))
        parts.append(np.column_stack([t, np.full(len(t), len(parts)), *columns]))
    if gaps:
        more = f"; and {len(gaps) - MOST_NAMED} more" * (len(gaps) > MOST_NAMED)
        remarks.append(
            "A hole that the fluid passes through without a force is a shadow or a reflection, "
            f"and no body: {'; '.join(gaps[:MOST_NAMED])}{more}."
        )
    units = {"t": "s", "body": "1"} | dict.fromkeys(axes, "m")
    units |= {f"force_{axis}{end}": unit for end in ("", "_uncertainty") for axis in axes}
    table = xr.Dataset(
        {
            name: ("row", column, {"units": unit})
            for (name, unit), column in zip(units.items(), np.vstack(parts).T, strict=True)
        },
        attrs={"remarks": "\n".join(remarks)},
    )
    return table.assign(body=table["body"].astype(int))


def _follow(seen: Sightings) -> list[list[int]]:
    """Return the records of each body: a hole continues the track that ended nearest, if near."""
    tracks: list[list[int]] = []
    for number, hole in enumerate(seen):
        ends = seen[[track[-1] for track in tracks]]
        apart = np.linalg.norm(ends["centre"] - hole["centre"], axis=1)
        alike = (ends["t"] < hole["t"]) & (np.abs(np.log(ends["volume"] / hole["volume"])) < 1)
        apart = np.where(alike, apart, np.inf)
        if (apart < hole["volume"] ** (1 / len(hole["centre"]))).any():
            tracks[apart.argmin()].append(number)
        else:
            tracks.append([number])
    return tracks


def _moves(track: Sightings) -> bool:
    """Tell whether the centre strays. Where a mask gives it, it does not flicker."""
    size = np.median(track["volume"]) ** (1 / track["centre"].shape[1])
    least = size * (STILL if track["margin"].any() else 1e-6)
    return len(track) > 3 and bool(np.ptp(track["centre"], axis=0).max() > least)


def _is_open(track: Sightings, drift: Line | float) -> bool:
    """Tell whether the fluid passes through a hole that moves by `drift`, and feels no force."""
    across, along = (np.linalg.norm(track[name] - drift) for name in ("across", "along"))
    felt = np.linalg.norm(track["force"]) > FELT * np.linalg.norm(track["sigma"])
    return bool(across > OPEN * along and not felt)

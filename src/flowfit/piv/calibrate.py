"""From shifts in image axes to the velocity of `fields.velocity`: x right, y up, with units."""

import numpy as np
import xarray as xr

from flowfit.fields.recording import Recording
from flowfit.fields.velocity import UNKNOWN_TIME, Flag
from flowfit.piv.grid import Grid
from flowfit.piv.passes.pairs import Fields
from flowfit.piv.prepare import Preparation


def calibrated(
    fields: Fields,
    grid: Grid,
    preparation: Preparation,
    recording: Recording,
    pairs: int,
    places: np.ndarray,
) -> xr.Dataset:
    """Return the velocity of `fields`, whose arrays it takes over, from so many `pairs`.

    `places` are those of single pairs in time, counted in pairs.
    """
    pixel, length = (recording.pixel_size, "m") if recording.pixel_size else (1.0, "px")
    dt, duration = (recording.dt, "s") if recording.dt else (1.0, "frame")
    dimensions, speed = ("t", "y", "x"), {"units": f"{length}/{duration}"}
    for values in fields.values():
        for field in values:  # In place: a flipped view would be copied whole to be saved.
            field[:] = field[::-1]
    variables: dict[str, tuple[object, ...]] = {}
    for name, source in {"u": "right", "v": "down", "uncertainty": "uncertainty"}.items():
        fields[source] *= (-1 if source == "down" else 1) * pixel / dt
        variables[name] = (dimensions, fields[source], speed)
    meanings = {
        "units": "1",
        "flag_values": np.array(list(Flag), np.uint8),
        "flag_meanings": " ".join(flag.name.lower() for flag in Flag),
    }
    variables["flag"] = (dimensions, fields["flag"], meanings)
    if "solid" in fields:
        variables["solid"] = (dimensions, fields["solid"], {"units": "1"})

    rows, columns = grid.reported
    x = preparation.columns.start + grid.centres(1)[columns]
    y = preparation.shape[0] - 1 - (preparation.rows.start + grid.centres(0)[rows])[::-1]
    is_mean = len(fields["flag"]) < pairs
    places = np.array([(pairs - 1) / 2]) if is_mean else places
    times, unit = _times(recording, places, pairs)
    coordinates = {
        "t": ("t", times, {"units": unit}),
        "y": ("y", y * pixel, {"units": length}),
        "x": ("x", x * pixel, {"units": length}),
    }
    centre = (np.array(preparation.shape[::-1]) - 1) / 2 * pixel
    attributes = {"window": grid.window * pixel, "pixel": pixel, "pair_time": dt}
    attributes |= {"view_centre": centre}
    return xr.Dataset(variables, coordinates, attributes)


def _times(recording: Recording, places: np.ndarray, pairs: int) -> tuple[np.ndarray, str]:
    """Return the middle of the pairs at these `places`, from the first frame on, and the unit."""
    dt, interval = recording.dt, recording.field_interval
    if recording.sequencing == "consecutive" or pairs == 1:
        interval = interval or dt
        if interval is None:
            return places + 0.5, "frame"
    if interval is None:
        return places.astype(float), UNKNOWN_TIME
    return (dt or 0) / 2 + interval * places.astype(float), "s"

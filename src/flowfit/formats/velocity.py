"""flowfit's own velocity field (see `fields.velocity`) in SI, and as samples for a fit."""

import numpy as np
import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.fields.samples import UNITS, summarised
from flowfit.fields.velocity import UNKNOWN_TIME, Flag, to_samples
from flowfit.formats.series import with_interval
from flowfit.formats.settings import DEFAULTS, ReadSettings, calibration, correction

VERSION = 1
"""The newest `format_version` of velocity.nc that can be read."""


def velocity_samples(velocity: xr.Dataset, settings: ReadSettings = DEFAULTS) -> xr.Dataset:
    """Return the valid vectors of a velocity field as samples (see `fields.samples`)."""
    samples = to_samples(velocity_in_si(velocity, settings)).astype(float)
    names = [name for name in UNITS if name in samples]
    return summarised(samples[names if np.ptp(samples["t"].values) else names[1:]])


def velocity_in_si(velocity: xr.Dataset, settings: ReadSettings = DEFAULTS) -> xr.Dataset:
    """Return a velocity field in SI, with `masked` in place of its flags.

    A setting overrules the calibration that the field was given.
    """
    name, attrs = "The velocity field", velocity.attrs
    if (version := int(attrs.get("format_version", VERSION))) > VERSION:
        raise FlowfitError(f"{name} has the newer format version {version}. Update flowfit.")
    notes = str(attrs.get("notes", "")).splitlines()
    if missing := int(velocity["u"].isnull().sum()):
        notes.append(f"{missing:,} of {velocity['u'].size:,} vectors are rejected or masked.")
    if missing == velocity["u"].size:
        raise FlowfitError(f"{name} holds no valid vector: all are rejected or masked.")
    length, _, duration = velocity["u"].attrs["units"].partition("/")
    stated = {
        "pixel_size": attrs.get("pixel") if length == "m" else None,
        "dt": attrs.get("pair_time") if duration == "s" else None,
    }
    metres, seconds = (
        (correction if in_si else calibration)(setting, settings, stated, notes)
        for setting, in_si in (("pixel_size", length == "m"), ("dt", duration == "s"))
    )
    sequencing = attrs.get("sequencing", settings.sequencing)
    interval = settings.field_interval or (settings.dt if sequencing == "consecutive" else None)
    t, unit = velocity["t"].values, velocity["t"].attrs["units"]
    if unit == UNKNOWN_TIME:
        t, unit = (t * interval, "s") if interval else (t, unit)
    else:
        t, unit = with_interval(t * seconds if unit == "frame" else t, interval, notes), "s"
    speed = metres / seconds
    return xr.Dataset(
        {
            n: (v.dims, v.values if speed == 1 else v.values * speed, {"units": "m/s"})
            for n, v in velocity.items()
            if n in ("u", "v", "uncertainty")
        }
        | {"masked": (velocity["flag"].dims, velocity["flag"].values == Flag.MASKED)}
        | {n: (v.dims, v.values) for n, v in velocity.items() if n == "solid"},
        {
            "t": ("t", t, {"units": unit}),
            **{axis: (axis, velocity[axis].values * metres, {"units": "m"}) for axis in "yx"},
        },
        {key: attrs[key] * metres for key in ("window", "view_centre") if key in attrs}
        | {key: attrs[key] for key in ("ensemble", "sequencing", "denoised") if key in attrs}
        | {"notes": "\n".join(notes)},
    )

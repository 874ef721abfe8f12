"""The mean flow, its fluctuations, and vorticity."""

import numpy as np
import xarray as xr

from flowfit.fields.recording import spread
from flowfit.fields.velocity import Flag

BLOCK = 64
"""Average this many fields at a time, so that a long recording is never copied whole."""
SAMPLED = 50
"""This many fields stand for a recording in histograms, medians and advice."""
LEAST_VALID = 0.25
"""A mean needs this share of the fields: a vector that is seldom valid may be so only when slow."""


def mean_flow(velocity: xr.Dataset) -> xr.Dataset:
    """Return statistics over time on (y, x), of the valid vectors.

    `u` and `v` are the means and `vorticity` is theirs. `u_rms`, `v_rms` and `uv` are the standard
    deviations and the covariance of the fluctuations, noise included. `valid` is the share of the
    fields that have a vector.
    """
    total = np.zeros((6, velocity.sizes["y"], velocity.sizes["x"]))
    for first in range(0, velocity.sizes["t"], BLOCK):
        block = velocity.isel(t=slice(first, first + BLOCK))
        u, v = (block[name].transpose("t", "y", "x").values.astype(float) for name in "uv")
        for sums, term in zip(total, (np.isfinite(u), u, v, u * u, v * v, u * v), strict=True):
            sums += np.nansum(term, axis=0)
    share = total[0] / velocity.sizes["t"]
    count = np.where(share >= LEAST_VALID, total[0], np.nan)
    u, v, uu, vv, uv = total[1:] / count
    unbiased = count / np.where(count > 1, count - 1, np.nan)
    speed = velocity["u"].attrs["units"]
    values = {
        "u": (u, speed),
        "v": (v, speed),
        "u_rms": (np.sqrt(np.maximum(uu - u * u, 0) * unbiased), speed),
        "v_rms": (np.sqrt(np.maximum(vv - v * v, 0) * unbiased), speed),
        "uv": ((uv - u * v) * unbiased, "/".join(f"{part}^2" for part in speed.split("/"))),
        "valid": (share, "1"),
    }
    mean = xr.Dataset(
        {name: (("y", "x"), array, {"units": unit}) for name, (array, unit) in values.items()},
        {"y": velocity["y"], "x": velocity["x"]},
    )
    return mean.assign(vorticity=vorticity(mean))


def history(velocity: xr.Dataset) -> xr.Dataset:
    """Return each field's mean `speed`, median `uncertainty` and count of each of the `flags`."""
    count = velocity.sizes["t"]
    speed, uncertainty = np.full((2, count), np.nan)
    flags = np.zeros((count, len(Flag)), int)
    for first in range(0, count, BLOCK):
        block = velocity[["u", "v", "uncertainty", "flag"]].isel(t=slice(first, first + BLOCK))
        fields = zip(*(values.values for values in block.data_vars.values()), strict=True)
        for k, (u, v, sigma, flag) in enumerate(fields, first):
            flags[k] = np.bincount(flag.ravel(), minlength=len(Flag))
            if (valid := flag == Flag.VALID).any():
                speed[k], uncertainty[k] = np.hypot(u, v)[valid].mean(), np.median(sigma[valid])
    unit = velocity["u"].attrs
    curves = {"speed": ("t", speed, unit), "uncertainty": ("t", uncertainty, unit)}
    return xr.Dataset(curves | {"flags": (("t", "flag"), flags)}, {"t": velocity["t"]})


def sampled_shifts(velocity: xr.Dataset) -> xr.Dataset:
    """Return `u`, `v` and `uncertainty` of some fields from all over the recording, in pixels."""
    sample = velocity[["u", "v", "uncertainty"]].isel(t=spread(range(velocity.sizes["t"]), SAMPLED))
    return sample.astype(float) * float(velocity.attrs["pair_time"] / velocity.attrs["pixel"])


def vorticity(velocity: xr.Dataset) -> xr.DataArray:
    """Return ∂v/∂x − ∂u/∂y, positive anticlockwise, by central differences; NaN beside a gap."""
    if min(velocity.sizes["x"], velocity.sizes["y"]) < 2:
        curl = xr.full_like(velocity["u"], np.nan)
    else:
        curl = velocity["v"].differentiate("x") - velocity["u"].differentiate("y")
    curl = curl.where(velocity["u"].notnull()).rename("vorticity")
    curl.attrs = {"units": "1/" + velocity["u"].attrs["units"].partition("/")[2]}
    return curl

"""The figure that a microchannel's viscosity rests on."""

from contextlib import suppress

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from flowfit.inference.channel.checks import RefusalError, check_parallel, inside_walls
from flowfit.inference.channel.profile import (
    STRIPS,
    duct_shape,
    fit_profile,
    parts,
    sided,
    streamwise,
)
from flowfit.inference.channel.settings import ChannelSettings
from flowfit.reports.prefixes import prefixed
from flowfit.reports.style import COLOURS, panels

CAPTION = (
    "The measured speed, and a Newtonian fluid's exact profile at the focal height. "
    "Only the profile's scale is fitted: it is the pressure gradient over the dynamic viscosity."
)
MOST_SHOWN = 3000
CURVE_POINTS = 200


def channel_figure(samples: xr.Dataset, settings: ChannelSettings) -> Figure:
    """Return the speed across the channel and across the view, whatever the verdict."""
    stream = streamwise(samples)
    channel = sided(stream, settings.values())
    with suppress(RefusalError):  # Then all vectors are shown, to see what is wrong.
        check_parallel(stream)
        stream = inside_walls(stream, channel, float(samples.attrs.get("window", 0)))
    drive = fit_profile(stream, channel).drive
    length, length_unit = prefixed(channel.width / 2, "m")
    speed, speed_unit = prefixed(stream.speed.mean(), "m/s")

    def from_axis(across: np.ndarray) -> np.ndarray:
        return np.asarray(np.copysign(length, channel.offset) * (channel.offset + across))

    figure, [[whole, view]] = panels(1, 2, aspect=0.9)
    few = slice(None, None, -(-stream.speed.size // MOST_SHOWN))
    strips = parts(stream.across, STRIPS)
    middles, means = (stream.means(values, strips) for values in (stream.across, stream.speed))
    walls = np.array([-0.5, 0.5]) * channel.width - channel.offset
    seen = stream.across.min(), stream.across.max()
    for axes, ends, title in ((whole, walls, "From wall to wall"), (view, seen, "In view")):
        across = np.linspace(ends[0], ends[1], CURVE_POINTS)
        axes.plot(from_axis(stream.across[few]), speed * stream.speed[few], ".", c="0.75", ms=2)
        axes.plot(from_axis(middles), speed * means, "o", color=COLOURS[0], ms=4)
        axes.plot(from_axis(across), speed * drive * duct_shape(channel, across), c=COLOURS[1])
        axes.set(xlabel=f"From the axis [{length_unit}]", ylabel=f"Speed [{speed_unit}]")
        axes.set_title(title, fontsize=10.5)
    names = ["Vectors", "Means of strips", "Newtonian profile"]
    whole.legend(names, loc="lower center", frameon=False, fontsize=8.5)
    return figure

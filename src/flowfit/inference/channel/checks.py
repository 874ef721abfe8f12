"""Whether measured vectors are the flow of the channel that the settings describe."""

import numpy as np
from numpy.typing import NDArray
from scipy import stats

from flowfit.fields.results import Verdict
from flowfit.inference.channel.profile import STRIPS, Profile, Stream, fit_profile, parts, pattern
from flowfit.inference.channel.settings import Channel

TOLERANCE = 0.02
"""A flow is refused if it departs from the duct's by more than this fraction of its speed."""
CHANCE = 2.5
"""A departure counts only if it is this many times as large as noise alone would make it."""
ALIGNED = 0.9
"""In a parallel flow the mean vector is at least this fraction of the vectors' mean length."""
SEGMENTS = 6
"""The view is cut into this many parts along the stream, to see whether the flow changes."""
MOVING = 0.2
"""A vector above this fraction of the top speed is moving fluid, and not noise on a wall."""
ASTRAY = 0.02
"""At most this share of the moving vectors may lie beyond a wall."""
WILD, WILD_DEVIATIONS, MOST_WILD = 0.1, 5.0, 0.1
"""A vector is dropped if it is off by both 10% of the speed and 5 times the median error,
unless that would drop 10% of them."""
OFFSETS = 81
"""This many places across the channel are tried, to check the offset that was given."""
SURE = 0.999
"""The given offset is refused only if the profile contradicts it with this confidence."""
WIDEST = 0.2
"""An interval of a larger relative half-width than this is no answer."""


class RefusalError(Exception):
    """These data give no viscosity."""

    def __init__(self, reason: str, verdict: Verdict = Verdict.POOR_FIT) -> None:
        super().__init__(reason)
        self.reason, self.verdict = reason, verdict


def check_parallel(stream: Stream) -> None:
    """Refuse a flow that is at rest, turns, or changes along its own direction."""
    length = np.hypot(stream.speed, stream.sideways)
    if not length.any():
        raise RefusalError("The fluid does not move. Check the pump.", Verdict.NOT_IDENTIFIABLE)
    speed = np.average(stream.speed, weights=stream.weight)
    aligned = speed / np.average(length, weights=stream.weight)
    way_out = "Image a straight part of the channel, far from its inlet, bends and obstacles."
    if aligned < ALIGNED:
        raise RefusalError(
            f"The flow is not parallel: its mean is only {aligned:.0%} of its mean speed. {way_out}"
        )
    blocks = _blocks(stream)
    a, c = stream.means(stream.along, blocks), stream.means(stream.across, blocks)
    turning, chance = pattern(
        stream.means(stream.sideways, blocks), [a**0, a, c, a * a, a * c, c * c]
    )
    if turning > max(TOLERANCE * speed, CHANCE * chance):
        raise RefusalError(
            f"The flow is not parallel: it crosses its mean direction at {turning / speed:.1%} "
            f"of its speed. {way_out}"
        )


def inside_walls(stream: Stream, channel: Channel, window: float) -> Stream:
    """Return the vectors to fit: not those whose `window` touches a wall, nor a few wild ones."""
    beyond = np.abs(channel.offset + stream.across) - channel.width / 2
    moving = stream.speed > MOVING * np.quantile(stream.speed, 0.95)
    inside = beyond < -window
    if np.mean(beyond[moving] > window) > ASTRAY or not inside.any():
        raise RefusalError(
            f"Fluid moves up to {max(beyond[moving].max(), 0) * 1e6:,.0f} µm beyond the wall that "
            "channel.width and channel.offset describe: the view does not lie in that channel. "
            "Check these and pixel_size."
        )
    stream = stream.only(inside)
    error = np.hypot(stream.speed - fit_profile(stream, channel).speed, stream.sideways)
    tame = error < max(WILD * stream.speed.mean(), WILD_DEVIATIONS * np.median(error))
    return stream.only(tame) if np.mean(~tame) < MOST_WILD else stream


def check_profile(
    stream: Stream, profile: Profile, channel: Channel, strips: NDArray[np.intp]
) -> None:
    """Refuse a flow that the fitted `profile` does not describe."""
    _check_offset(stream, profile, channel, strips)
    check_pattern(stream, profile, strips)


def off_profile(stream: Stream, profile: Profile, strips: NDArray[np.intp]) -> tuple[float, float]:
    """Return the RMS of a smooth departure across the stream, and what chance would give."""
    c, residual = (stream.means(v, strips) for v in (stream.across, stream.speed - profile.speed))
    return pattern(residual, [c**k for k in range(5 if c.size > 8 else 3)])


def _misfit(stream: Stream, profile: Profile, strips: NDArray[np.intp]) -> float:
    return float(np.sum(stream.means(stream.speed - profile.speed, strips) ** 2))


def _best_offset(
    stream: Stream, channel: Channel, strips: NDArray[np.intp]
) -> tuple[Profile, float]:
    offsets = np.linspace(-0.5, 0.5, OFFSETS + 2)[1:-1] * channel.width
    fits = ((fit_profile(stream, channel._replace(offset=at)), at) for at in offsets.tolist())
    return min(fits, key=lambda fit: _misfit(stream, fit[0], strips))


def check_pattern(stream: Stream, profile: Profile, strips: NDArray[np.intp]) -> None:
    """Refuse a departure from the `profile`, across the stream or along it."""
    speed = np.average(stream.speed, weights=stream.weight)
    residual = stream.speed - profile.speed
    wrong, chance = off_profile(stream, profile, strips)
    if wrong > max(TOLERANCE * speed, CHANCE * chance):
        raise RefusalError(
            f"Across the view the speed is {wrong / speed:.1%} off the profile of a rectangular "
            "channel of this size. Check channel.width, channel.depth, channel.offset and "
            "pixel_size; the fluid may not be Newtonian."
        )
    blocks = _blocks(stream)
    a, c = stream.means(stream.along, blocks), stream.means(stream.across, blocks)
    lengthwise = stream.means(residual - stream.means(residual, strips)[strips], blocks)
    change, chance = pattern(lengthwise, [a**0, a, a * a, a * c])
    if change > max(TOLERANCE * speed, CHANCE * chance):
        raise RefusalError(
            f"The speed changes by {change / speed:.1%} along the stream, so the flow is not fully "
            "developed or the image plane is tilted. Level the stage, and image far from the inlet."
        )


def _check_offset(
    stream: Stream, given: Profile, channel: Channel, strips: NDArray[np.intp]
) -> None:
    """Refuse an offset that the profile's slope contradicts: a narrow view hides that otherwise."""
    best, offset = _best_offset(stream, channel, strips)
    freedom, least = strips.max() - 1, _misfit(stream, best, strips)
    gain = (_misfit(stream, given, strips) - least) * freedom
    change = abs(given.drive / best.drive - 1)
    if gain > stats.f.ppf(SURE, 1, freedom) * least and change > TOLERANCE:
        raise RefusalError(
            f"The profile has the slope of a view {abs(offset) * 1e6:,.0f} µm from the axis, not "
            f"of channel.offset={abs(channel.offset) * 1e6:,.0f} um, which changes the viscosity "
            f"by {change:.0%}. Check channel.offset, channel.width and channel.depth, and that "
            "the stage is level. The fluid may also not be Newtonian."
        )


def _blocks(stream: Stream) -> NDArray[np.intp]:
    code = parts(stream.across, STRIPS) * SEGMENTS + parts(stream.along, SEGMENTS)
    return np.unique(code, return_inverse=True)[1]

"""Why a profile departs from the Newtonian one: the walls are elsewhere, or the fluid thins."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from flowfit.inference.channel.checks import (
    CHANCE,
    WIDEST,
    RefusalError,
    check_pattern,
    off_profile,
)
from flowfit.inference.channel.curve import BandedProfile, Explanation
from flowfit.inference.channel.profile import Stream, fit_profile
from flowfit.inference.channel.settings import Channel

FAINTEST = 0.004
"""A departure is looked into if it exceeds this fraction of the speed."""
USUAL = 0.02
"""A length without a stated uncertainty is checked as if known to this share of its side."""
BETTER = 9.0
"""One explanation beats another if its χ² is lower by this much: three standard errors."""
FEWEST_RATES = 5


def explain_departure(
    stream: Stream,
    channel: Channel,
    strips: NDArray[np.intp],
    window: float,
    stated: Mapping[str, float],
) -> Explanation | None:
    """Return a flow curve, or a Newtonian fluid between other walls, or None if there is no need.

    The side walls may always move a little, since the profile shows where they are. The depth and
    the focal height move only by their `stated` errors.
    """
    profile = fit_profile(stream, channel)
    wrong, chance = off_profile(stream, profile, strips)
    if wrong < max(FAINTEST * np.average(stream.speed, weights=stream.weight), CHANCE * chance):
        return None
    banded = BandedProfile(stream, channel, window)
    if not banded.is_telling:
        return None
    given = dict.fromkeys(("width", "offset"), USUAL * channel.width) | dict(stated)
    given = {name: error for name, error in given.items() if error}
    plain, curved = (banded.explained(given, newtonian=choice) for choice in (True, False))
    best = plain if plain.misfit < curved.misfit + BETTER else curved
    check_pattern(stream, replace(profile, speed=best.speed), strips)
    if best is plain:
        return plain
    unstated = dict.fromkeys({"depth", "focal_height"} - set(stated), USUAL * channel.depth)
    other = banded.explained(given | dict(sorted(unstated.items())), newtonian=True)
    if other.misfit < curved.misfit + BETTER:
        raise RefusalError(
            "The profile is not that of a Newtonian fluid in this channel. Either the fluid "
            f"{'thins' if curved.viscosity[-1] < curved.viscosity[0] else 'thickens'} with shear, "
            f"or the channel is {other.channel.depth * 1e6:,.0f} µm deep, with the image plane at "
            f"{other.channel.focal_height * 1e6:,.0f} µm. Measure both, and give channel.depth and "
            "channel.focal_height with their uncertainties, as in 0.4 mm ± 0.5%."
        )
    usable = curved.margin < WIDEST
    if usable.sum() < FEWEST_RATES or np.any(np.diff(curved.rates[usable]) <= 0):
        raise RefusalError(
            "The profile is not that of a Newtonian fluid in this channel, and is too uncertain to "
            "give a flow curve. Check channel.width and channel.depth, and record more frames."
        )
    return curved

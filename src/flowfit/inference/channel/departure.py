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
from flowfit.inference.channel.profile import Profile, Stream, fit_profile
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

    Lengths move by their `stated` errors. Where the usual tolerances of the others would explain
    the profile as well as a curve does, the data are refused until those are stated too.
    """
    profile = fit_profile(stream, channel)
    wrong, chance = off_profile(stream, profile, strips)
    if wrong < max(FAINTEST * np.average(stream.speed, weights=stream.weight), CHANCE * chance):
        return None
    banded = BandedProfile(stream, channel, window)
    if not banded.is_telling:
        return None
    given = {name: error for name, error in stated.items() if error}
    walls = {name: USUAL * channel.width for name in ("width", "offset") if name not in stated}
    heights = {
        name: USUAL * channel.depth for name in ("depth", "focal_height") if name not in stated
    }
    fixed, shifted = (banded.explained(given | more, newtonian=False) for more in ({}, walls))
    curved = shifted if shifted.misfit < fixed.misfit - BETTER else fixed
    plain, moved, other = (
        banded.explained(given | more, newtonian=True) for more in ({}, walls, walls | heights)
    )
    if plain.misfit < min(curved.misfit, moved.misfit) + BETTER:
        return _checked(plain, stream, profile, strips)
    if moved.misfit < min(fixed.misfit - BETTER, shifted.misfit + BETTER):
        return _checked(moved, stream, profile, strips)
    _checked(curved, stream, profile, strips)
    if other.misfit < curved.misfit + BETTER:
        raise RefusalError(
            "The profile is not that of a Newtonian fluid in this channel. Either the fluid "
            f"{'thins' if curved.viscosity[-1] < curved.viscosity[0] else 'thickens'} with shear, "
            f"or the channel is {other.channel.width * 1e6:,.0f} µm wide and "
            f"{other.channel.depth * 1e6:,.0f} µm deep. Give channel.width, channel.depth and "
            "channel.focal_height with their uncertainties, as in 0.4 mm ± 0.5%."
        )
    usable = curved.margin < WIDEST
    if usable.sum() < FEWEST_RATES or np.any(np.diff(curved.rates[usable]) <= 0):
        raise RefusalError(
            "The profile is not that of a Newtonian fluid in this channel, and is too uncertain to "
            "give a flow curve. Check channel.width and channel.depth, and record more frames."
        )
    return curved


def _checked(
    explanation: Explanation, stream: Stream, profile: Profile, strips: NDArray[np.intp]
) -> Explanation:
    check_pattern(stream, replace(profile, speed=explanation.speed), strips)
    return explanation

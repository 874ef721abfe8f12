"""Dynamic viscosity from one plane of a rectangular channel and its measured pressure drop.

    u(y) = (G/μ) · f(y, focal height)

where f is the exact series of `flows.duct`. It supplies the curvature across the depth, which the
image plane cannot see. 1/μ is then a least-squares slope, and needs no network.
"""

from dataclasses import replace

import numpy as np
import xarray as xr
from scipy import stats

from flowfit.fields.results import TWO_SIDED_95, Verdict, Viscosity
from flowfit.flows.duct import Duct
from flowfit.inference.calibration import calibrated
from flowfit.inference.channel.checks import (
    WIDEST,
    RefusalError,
    check_parallel,
    check_profile,
    inside_walls,
)
from flowfit.inference.channel.curve import Explanation
from flowfit.inference.channel.departure import explain_departure
from flowfit.inference.channel.profile import (
    STRIPS,
    Profile,
    Stream,
    fit_profile,
    parts,
    scatter,
    sided,
    streamwise,
)
from flowfit.inference.channel.settings import Channel, ChannelSettings
from flowfit.inference.rheology import with_laws

FEWEST_VECTORS = 30
FEWEST_STRIPS = 6
"""The view must span this many strips along the stream, each at least one PIV window wide."""
PERIODS = 8
"""A recording is cut into this many periods, whose scatter measures the pump's unsteadiness."""
PIV_BIAS = 0.005
"""Relative error of a mean speed that no averaging removes, as from the depth of field."""
LAMINAR = 2000
"""A channel's flow is laminar up to this Reynolds number, on the hydraulic diameter."""
WATER = 1000.0
"""This density, in kg/m³, stands in for a missing one in the Reynolds number and nowhere else."""
NUDGE = -1e-4
"""Sensitivities come from this relative change of a setting. It is downward, since the image plane
may lie just under the ceiling."""
ACROSS, OVER_TIME, BIAS = "scatter across the stream", "scatter over time", "bias of the PIV"
WALLS = "place of the walls"
ASSUMPTIONS = (
    "Laminar, fully developed flow in a rigid rectangular channel, without slip.",
    "The fluid is Newtonian, unless the view spans enough of the profile to show otherwise.",
    "The pressure gradient is the channel's alone, without the tubing, the inlet or gravity.",
    "The focal height is the one in the fluid: the stage's travel, corrected for refraction.",
)


def channel_viscosity(
    samples: xr.Dataset, channel: ChannelSettings, density: float | None = None
) -> Viscosity:
    """Return the viscosity that `samples` of the image plane imply, or why they imply none.

    The sensitivities are those of the dynamic viscosity. The kinematic one needs `density`.
    """
    answer = profile_viscosity(samples, channel, density)
    return calibrated(answer, {"density": density} | channel.by_name)


def profile_viscosity(
    samples: xr.Dataset, channel: ChannelSettings, density: float | None
) -> Viscosity:
    """Return the same, with the calibration taken as exact."""
    try:
        return _measure(samples, channel, density)
    except RefusalError as refusal:
        return Viscosity(refusal.verdict, refusal.reason, assumptions=ASSUMPTIONS, method="channel")


def _measure(samples: xr.Dataset, settings: ChannelSettings, density: float | None) -> Viscosity:
    if "z" in samples:
        raise RefusalError(
            "The channel model takes the vectors of one image plane, and these data are 3D. "
            "Leave out channel.* to fit them with their own pressure."
        )
    _check_enough(samples.sizes["point"], STRIPS)
    window = float(samples.attrs.get("window", 0))
    stream = streamwise(samples)
    check_parallel(stream)
    channel = sided(stream, settings.values())
    stream = inside_walls(stream, channel, window)
    strips = min(STRIPS, int(np.ptp(stream.across) / window)) if window else STRIPS
    groups = parts(stream.across, max(strips, 1))
    _check_enough(stream.speed.size, int(groups.max()) + 1)
    profile = fit_profile(stream, channel)
    other = explain_departure(stream, channel, groups, window, settings.stated_errors)
    if other is not None and np.ptp(other.viscosity):
        _check_laminar(profile.drive, other.viscosity.min() / (density or WATER), channel)
        return _flow_curve(other, density, _sensitivity(stream, profile, channel))

    viscosity, errors = abs(channel.pressure_gradient) / profile.drive, {BIAS: PIV_BIAS}
    if other is None:
        check_profile(stream, profile, channel, groups)
    else:
        errors[WALLS] = abs(float(other.viscosity[0]) / viscosity - 1)
    for source, blocks in ((ACROSS, groups), (OVER_TIME, parts(stream.t, PERIODS))):
        if blocks.max():  # Widened as Student's t widens an interval.
            errors[source] = float(
                stats.t.ppf(0.975, blocks.max()) / TWO_SIDED_95 * scatter(stream, profile, blocks)
            )
    margin = TWO_SIDED_95 * float(np.linalg.norm(list(errors.values())))
    if margin > WIDEST:
        raise RefusalError(
            f"The speed is known to no better than {margin:.0%}. Record more frames, or steady "
            "the pump.",
            Verdict.NOT_IDENTIFIABLE,
        )
    _check_laminar(profile.drive, viscosity / (density or WATER), channel)
    low, high = viscosity / (1 + margin), viscosity / (1 - margin)
    answer = Viscosity(
        Verdict.IDENTIFIED,
        "The flow is parallel and has the profile of the rectangular channel, so the measured "
        "pressure drop determines the dynamic viscosity.",
        dynamic_viscosity=viscosity,
        dynamic_interval=(low, high),
        assumptions=ASSUMPTIONS,
        sensitivity=_sensitivity(stream, profile, channel),
        method="channel",
        parts=errors,
    )
    if density is None:
        return answer
    return replace(
        answer, kinematic_viscosity=viscosity / density, interval=(low / density, high / density)
    )


def _flow_curve(
    curve: Explanation, density: float | None, sensitivity: dict[str, float]
) -> Viscosity:
    """The curve is of the kinematic viscosity where there is a density, and else of the dynamic."""
    margin = np.hypot(curve.margin, TWO_SIDED_95 * PIV_BIAS)
    name, values = (
        "kinematic_viscosity" if density else "dynamic_viscosity",
        curve.viscosity / (density or 1),
    )
    columns = {
        "shear_rate": curve.rates,
        name: values,
        "low": values / (1 + margin),
        "high": values * (1 + margin),
    }
    kept = {key: column[curve.margin < WIDEST].tolist() for key, column in columns.items()}
    return Viscosity(
        Verdict.NON_NEWTONIAN,
        "The profile is not that of a Newtonian fluid in this channel, but that of one which "
        f"{'thins' if values[-1] < values[0] else 'thickens'} with shear. This rests on "
        "channel.depth: an error of 10% in it bends the profile much as an index of 0.7 does.",
        assumptions=ASSUMPTIONS,
        sensitivity=sensitivity,
        method="channel",
        parts={
            ACROSS: float(np.median(curve.margin[curve.margin < WIDEST])) / TWO_SIDED_95,
            BIAS: PIV_BIAS,
        },
        flow_curve=with_laws(kept, name),
    )


def _check_enough(vectors: int, strips: int) -> None:
    if vectors < FEWEST_VECTORS or strips < FEWEST_STRIPS:
        raise RefusalError(
            f"{vectors} vectors are too few, or span too few streamlines, to test the channel's "
            f"profile. Measure at least {FEWEST_VECTORS}, over {FEWEST_STRIPS} windows across "
            "the flow.",
            Verdict.NOT_IDENTIFIABLE,
        )


def _check_laminar(drive: float, kinematic: float, channel: Channel) -> None:
    depth, width = channel.depth, channel.width
    reynolds = 2 * drive * Duct(width, depth).flow_rate() / ((width + depth) * kinematic)
    if reynolds > LAMINAR:
        raise RefusalError(
            f"The fit implies a Reynolds number of {reynolds:,.0f}, where flow in a channel is no "
            "longer laminar. Check the calibration and the density, or lower the flow rate."
        )


def _sensitivity(stream: Stream, profile: Profile, channel: Channel) -> dict[str, float]:
    """Return d ln μ / d ln (each calibration value), by fitting again."""
    refits = {"pixel_size": fit_profile(stream.scaled(1 + NUDGE), channel)}
    for name in ("focal_height", "depth", "width", "offset"):
        nudged = channel._replace(**{name: getattr(channel, name) * (1 + NUDGE)})
        refits[f"channel.{name}"] = fit_profile(stream, nudged)
    result = {name: (profile.drive / refit.drive - 1) / NUDGE for name, refit in refits.items()}
    return {"dt": 1.0, "channel.pressure_gradient": 1.0} | result

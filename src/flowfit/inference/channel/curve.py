"""A flow curve from a channel's profile, where the view spans a range of stress.

The pressure gradient G fixes the stress τ almost alone. So μ is taken as a function of it,

    ∇·(μ ∇u) = −G,    log μ = a₀ + a₁x + a₂x²,    x = log τ, centred,

and a few fixed-point steps solve the cross-section. The aₖ are fitted to the measured profile.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, stats
from scipy.interpolate import RegularGridInterpolator
from scipy.optimize import least_squares
from scipy.sparse.linalg import spsolve

from flowfit.flows.flow import Array
from flowfit.inference.channel.profile import Stream, duct_shape, parts
from flowfit.inference.channel.settings import Channel

CELLS = 28
"""A quarter of the cross-section has this many cells along each side, crowded at the walls."""
STEPS = 6
BANDS = 24
"""The profile is averaged in at most this many bands along the stream."""
LOWEST_STRESS = 0.03
"""Below this fraction of the wall's mean stress μ is constant: no profile feels it there."""
FINEST = 0.002
"""No band's mean speed is known better than this fraction of the mean speed."""
NARROWEST = 2.0
"""A curve needs stresses in view that differ by at least this factor."""


@dataclass(frozen=True)
class ChannelCurve:
    """The dynamic `viscosity` at shear `rates`, the relative half-width of its 95% band, and the
    fitted `speed` at the places `across`."""

    rates: Array
    viscosity: Array
    margin: Array
    across: Array
    speed: Array


class _Section:
    """Finite volumes on a quarter of the duct, from its axis to the walls, for G = 1."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.wall_stress = channel.width * channel.depth / (2 * (channel.width + channel.depth))
        edges = np.sin(np.linspace(0, np.pi / 2, CELLS + 1))
        self.lines, slopes, sizes = [], [], []
        for half in (channel.width / 2, channel.depth / 2):
            line = half * np.r_[(edges[1:] + edges[:-1]) / 2, 1]
            steps = sparse.eye_array(CELLS, k=1) - sparse.eye_array(CELLS)
            self.lines.append(line)
            slopes.append(sparse.diags_array(1 / np.diff(line)) @ steps)
            sizes.append(half * np.diff(edges))
        same = sparse.eye_array(CELLS)
        self.slopes = sparse.kron(slopes[0], same), sparse.kron(same, slopes[1])
        self.areas = np.outer(*sizes).ravel()
        gaps = [np.diff(line) for line in self.lines]
        self.faces = np.outer(gaps[0], sizes[1]).ravel(), np.outer(sizes[0], gaps[1]).ravel()

    def solve(self, shape: Array, across: Array) -> tuple[Array, Array]:
        """Return the speed and the stress in the image plane, for log μ = a₁x + a₂x²."""
        viscosity = np.ones((CELLS, CELLS))
        for _ in range(STEPS if shape.any() else 1):
            padded = np.pad(viscosity, (0, 1), "edge")
            on_faces = [
                np.sqrt(viscosity * beside).ravel() for beside in (padded[1:, :-1], padded[:-1, 1:])
            ]
            sides = list(zip(self.slopes, self.faces, on_faces, strict=True))
            along_y, along_z = (d.T * (area * mu) @ d for d, area, mu in sides)
            speed = spsolve((along_y + along_z).tocsc(), self.areas)
            y, z = (np.pad((mu * (d @ speed)).reshape(CELLS, -1), (1, 0)) for d, _, mu in sides)
            stress = np.hypot(y[1:, 1:] + y[:-1, 1:], z[1:, 1:] + z[1:, :-1]) / 2
            viscosity = np.exp(self.powers(stress)[..., 1:] @ shape)
        height = abs(self.channel.focal_height - self.channel.depth / 2)
        places = np.column_stack([abs(self.channel.offset + across), np.full(len(across), height)])
        fields = np.pad(speed.reshape(CELLS, -1), (0, 1)), np.pad(stress, (0, 1), "edge")
        speed, stress = (
            RegularGridInterpolator(self.lines, field, bounds_error=False, fill_value=None)(places)
            for field in fields
        )
        return speed, stress

    def powers(self, stress: Array) -> Array:
        """Return 1, x and x² along a last axis."""
        x = np.log(2 * np.maximum(stress / self.wall_stress, LOWEST_STRESS))
        return np.asarray(x[..., None] ** np.arange(3))


def fit_curve(stream: Stream, channel: Channel, window: float) -> ChannelCurve | None:
    """Return the curve, unless the view holds too few bands or too narrow a range of stress."""
    bands = parts(
        stream.across, max(min(BANDS, int(np.ptp(stream.across) / window) if window else BANDS), 1)
    )
    section, flat = _Section(channel), np.zeros(2)
    across = np.linspace(stream.across.min(), stream.across.max(), 200)
    newtonian, stress = section.solve(flat, across)
    low, high = np.quantile(stress, [0.1, 0.95])
    if bands.max() < 7 or high < NARROWEST * low:
        return None
    # The exact series takes out the cells' own error.
    exact = abs(channel.pressure_gradient) * duct_shape(channel, across) / newtonian
    measured = stream.means(stream.speed, bands)

    def speed(a: Array) -> Array:
        return np.asarray(exact * section.solve(a[1:], across)[0] * np.exp(-a[0]))

    def residual(a: Array) -> Array:
        return (
            stream.means(np.interp(stream.across, across, speed(a)), bands) - measured
        ) / measured.mean()

    start = [np.log(speed(np.zeros(3)).mean() / measured.mean()), 0.0, 0.0]
    best = least_squares(
        residual, start, bounds=([-np.inf, -6, -1.5], [np.inf, 0.9, 1.5]), max_nfev=20
    )
    freedom = len(measured) - 3
    variance = 2 * best.cost / freedom + FINEST**2
    stress = np.geomspace(low, high, 25)
    powers = section.powers(stress)
    spread = np.einsum("ni,ij,nj->n", powers, np.linalg.pinv(best.jac.T @ best.jac), powers)
    viscosity = np.exp(powers @ best.x)
    # The band is at a given rate, where a change of μ at a given stress counts for less or more.
    margin = stats.t.ppf(0.975, freedom) * np.sqrt(variance * spread)
    rates = abs(channel.pressure_gradient) * stress / viscosity
    margin *= np.gradient(np.log(stress), np.log(rates)).clip(0.3)
    return ChannelCurve(rates, viscosity, margin, across, speed(best.x))

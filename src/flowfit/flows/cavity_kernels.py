"""Time steps of incompressible flow and heat transport in the unit square, on a staggered grid.

Each field is a flattened (n + 2)² array whose outer ring holds ghost values. Pressure and
temperature lie at the cells' centres, `u[j, i]` on the east face of cell (j, i) and `v[j, i]` on
its north face. The loops run straight through the ghost columns, which the walls then overwrite:
one long loop over shifted views is what the compiler vectorises. Walls are in the order top,
bottom, left, right.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float32]

# Typed, since one double in a loop would halve its vector width.
QUARTER, HALF, TWO, FOUR = np.float32(0.25), np.float32(0.5), np.float32(2), np.float32(4)

kernel = njit(cache=True, fastmath={"contract", "reassoc", "nsz"}, nogil=True)


@kernel
def _momentum_rates(u: Floats, v: Floats, du: Floats, dv: Floats, n: int, viscosity: float) -> None:
    """Write -∇·(u u) + ν ∇²u, by central differences."""
    s = n + 2
    advect, diffuse = QUARTER * np.float32(n), np.float32(viscosity * n * n)
    uc, ue, uw, un, us, unw = u[s + 1 :], u[s + 2 :], u[s:], u[2 * s + 1 :], u[1:], u[2 * s :]
    vc, ve, vw, vn, vs, vse = v[s + 1 :], v[s + 2 :], v[s:], v[2 * s + 1 :], v[1:], v[2:]
    out = du[s + 1 :]
    for k in range(n * s - 2):
        east, west = uc[k] + ue[k], uc[k] + uw[k]
        north, south = (uc[k] + un[k]) * (vc[k] + ve[k]), (uc[k] + us[k]) * (vs[k] + vse[k])
        laplacian = ue[k] + uw[k] + un[k] + us[k] - FOUR * uc[k]
        out[k] = diffuse * laplacian - advect * (east * east - west * west + north - south)
    out = dv[s + 1 :]
    for k in range(n * s - 2):
        north, south = vc[k] + vn[k], vc[k] + vs[k]
        east, west = (vc[k] + ve[k]) * (uc[k] + un[k]), (vc[k] + vw[k]) * (uw[k] + unw[k])
        laplacian = ve[k] + vw[k] + vn[k] + vs[k] - FOUR * vc[k]
        out[k] = diffuse * laplacian - advect * (north * north - south * south + east - west)


@kernel
def _heat_rate(
    heat: Floats, u: Floats, v: Floats, rate: Floats, n: int, diffusivity: float
) -> None:
    """Write -u·∇T + α ∇²T, in the form that equals -∇·(u T) + α ∇²T where ∇·u = 0."""
    s = n + 2
    advect, diffuse = HALF * np.float32(n), np.float32(diffusivity * n * n)
    c, e, w, no, so = heat[s + 1 :], heat[s + 2 :], heat[s:], heat[2 * s + 1 :], heat[1:]
    ue, uw, vn, vs, out = u[s + 1 :], u[s:], v[s + 1 :], v[1:], rate[s + 1 :]
    for k in range(n * s - 2):
        out[k] = (
            (diffuse - advect * ue[k]) * (e[k] - c[k])
            + (diffuse + advect * uw[k]) * (w[k] - c[k])
            + (diffuse - advect * vn[k]) * (no[k] - c[k])
            + (diffuse + advect * vs[k]) * (so[k] - c[k])
        )


@kernel
def _adams_bashforth(field: Floats, rate: Floats, previous: Floats, dt: float, first: bool) -> None:
    """Add Δt (3 f - f_previous) / 2; the first step, which has no history, adds Δt f."""
    now, before = np.float32(dt if first else 1.5 * dt), np.float32(0 if first else 0.5 * dt)
    for k in range(field.size):
        field[k] += now * rate[k] - before * previous[k]


@kernel
def _close_walls(u: Floats, v: Floats, n: int) -> None:
    s = n + 2
    for k in range(s):
        u[k * s] = u[k * s + n] = u[k * s + n + 1] = 0
        v[k] = v[n * s + k] = v[(n + 1) * s + k] = 0


@kernel
def slide_walls(u: Floats, v: Floats, speeds: Floats, n: int) -> None:
    """Set the ghost values so that the velocity on each wall is the wall's own."""
    s = n + 2
    for k in range(1, n):
        u[(n + 1) * s + k] = TWO * speeds[0] - u[n * s + k]
        u[k] = TWO * speeds[1] - u[s + k]
        v[k * s] = TWO * speeds[2] - v[k * s + 1]
        v[k * s + n + 1] = TWO * speeds[3] - v[k * s + n]


@kernel
def heat_walls(heat: Floats, temperatures: Floats, n: int) -> None:
    """Set the ghost values so that each wall has its temperature, or no flux where that is NaN."""
    s = n + 2
    walls = (((n + 1) * s, -s, 1), (0, s, 1), (0, 1, s), (n + 1, -1, s))
    for wall in range(4):
        start, inward, along = walls[wall]
        insulated = np.isnan(temperatures[wall])
        level = np.float32(0) if insulated else TWO * temperatures[wall]
        sign = np.float32(1 if insulated else -1)
        for k in range(s):
            ghost = start + k * along
            heat[np.uint64(ghost)] = level + sign * heat[np.uint64(ghost + inward)]


@kernel
def _project(
    u: Floats, v: Floats, p: Floats, poisson: tuple[Floats, Floats, Floats], dt: float
) -> None:
    """Solve ∇²p = ∇·u / Δt, by cosines along x and elimination along y, and subtract Δt ∇p."""
    analyse, pivots, synthesise = poisson
    s, n = analyse.shape
    source = p[s : (n + 1) * s]
    ue, uw, vn, vs, scale = u[s:], u[s - 1 :], v[s:], v, np.float32(1 / (n * dt))
    for k in range(n * s):
        source[k] = scale * (ue[k] - uw[k] + vn[k] - vs[k])
    modes = np.dot(source.reshape(n, s), analyse)
    modes[0] *= pivots[0]
    for j in range(1, n):
        row, below, pivot = modes[j], modes[j - 1], pivots[j]
        for k in range(n):
            row[k] = (row[k] - below[k]) * pivot[k]
    for j in range(n - 2, -1, -1):
        row, above, pivot = modes[j], modes[j + 1], pivots[j]
        for k in range(n):
            row[k] -= pivot[k] * above[k]
    np.dot(modes, synthesise, source.reshape(n, s))
    east, north, step = p[s + 1 :], p[2 * s :], np.float32(dt * n)
    for k in range(n * s):
        ue[k] -= step * (east[k] - source[k])
    for k in range(n * s):
        vn[k] -= step * (north[k] - source[k])


def poisson_factors(n: int) -> tuple[Floats, Floats, Floats]:
    """Return the cosine transform, the elimination's reciprocal pivots and the inverse."""
    k = np.arange(n)
    cosines = np.zeros((n + 2, n))
    cosines[1:-1] = np.cos(np.pi * np.outer(k + 0.5, k) / n) * np.sqrt(np.where(k, 2, 1) / n)
    diagonal = np.tile(2 * np.cos(np.pi * k / n) - 4, (n, 1))
    diagonal[[0, -1]] += 1
    diagonal[-1, 0] -= 1  # The constant mode is free; this pins it.
    pivots = np.zeros((n, n))
    for j in range(n):
        pivots[j] = 1 / (diagonal[j] - (pivots[j - 1] if j else 0))
    return (
        cosines.astype(np.float32),
        pivots.astype(np.float32),
        np.ascontiguousarray(cosines.T, np.float32),
    )


@kernel
def advance(
    state: Floats,
    rates: Floats,
    walls: Floats,
    poisson: tuple[Floats, Floats, Floats],
    properties: tuple[float, float, float],
    dt: float,
    steps: tuple[int, int],
    frozen: bool,
) -> None:
    """Take `state` (u, v, p, then each temperature) from the first of `steps` to the second.

    `rates` holds the two latest time derivatives of `state`; `walls` the speeds, then each
    temperature; `properties` is (ν, α, gβ). A `frozen` flow only carries the heat.
    """
    viscosity, diffusivity, buoyancy = properties
    u, v, p, n = state[0], state[1], state[2], poisson[1].shape[0]
    for step in range(steps[0], steps[1]):
        rate, previous = rates[step % 2], rates[1 - step % 2]
        if not frozen:
            _momentum_rates(u, v, rate[0], rate[1], n, viscosity)
        if buoyancy:
            lift, below, above = rate[1], state[3], state[3, n + 2 :]
            for k in range(above.size):
                lift[k] += HALF * np.float32(buoyancy) * (below[k] + above[k])
        for c in range(3, len(state)):
            _heat_rate(state[c], u, v, rate[c], n, diffusivity)
            _adams_bashforth(state[c], rate[c], previous[c], dt, step == 0)
            heat_walls(state[c], walls[c - 2], n)
        if not frozen:
            _adams_bashforth(u, rate[0], previous[0], dt, step == 0)
            _adams_bashforth(v, rate[1], previous[1], dt, step == 0)
            _close_walls(u, v, n)
            _project(u, v, p, poisson, dt)
            _close_walls(u, v, n)
            slide_walls(u, v, walls[0], n)

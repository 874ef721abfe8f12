"""What a lab would do instead: filter, difference and integrate by least squares; or SPICY."""

from collections.abc import Iterator
from copy import deepcopy

import numpy as np
from scipy import fft, signal

from benchmarks.cylinder_case import CENTRE, HEIGHT, RADIUS
from benchmarks.pressure_cases import Case, error
from flowfit.inference.pressure.solver.calculus import along

WINDOWS = (5, 7, 9, 11, 13, 15, 19, 25)


def least_squares(case: Case) -> float:
    """Return the error with the cubic filter in space and time that is best given the truth."""
    errors: dict[tuple[int, int], float] = {}

    def tried(windows: tuple[int, int]) -> float:
        if windows not in errors:
            errors[windows] = error(_pressure(case, *(WINDOWS[i] for i in windows)), case.p)
        return errors[windows]

    here = (1, 2)
    while True:
        near = [(here[0] + i, here[1] + j) for i, j in ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))]
        near = [w for w in near if 0 <= min(w) <= max(w) < 8 and WINDOWS[w[1]] <= len(case.t)]
        if (best := min(near, key=tried)) == here:
            return errors[here]
        here = best


def _pressure(case: Case, in_space: int, in_time: int) -> np.ndarray:
    """Filter by Savitzky and Golay's cubics, take fourth-order differences, and integrate."""
    d = len(case.lines)

    def cubic(values: np.ndarray, axis: int, window: int, order: int = 0) -> np.ndarray:
        step = np.diff([*case.lines, case.t][-1 - axis][:2])[0]
        matrix = signal.savgol_filter(np.eye(values.shape[axis]), window, 3, order, step, axis=0)
        return along(matrix.astype(np.float32), values, axis)

    u = case.velocity
    for axis in range(-d, 0):
        u = cubic(u, axis, in_space)
    u = cubic(u, -1 - d, in_time)
    gradient = -cubic(u, -1 - d, 5, 1)
    for i in range(d):
        slope = cubic(u, -1 - i, 5, 1)
        gradient += case.viscosity * cubic(slope, -1 - i, 5, 1) - u[i] * slope
    sources, stiffness = np.zeros_like(case.p), np.zeros(case.p.shape[1:])
    for i, line in enumerate(case.lines):
        along_x = np.moveaxis(gradient[i], -1 - i, -1)
        rises = (along_x[..., 1:] + along_x[..., :-1]) / 2 * (line[1] - line[0])
        sources -= np.moveaxis(np.diff(rises, prepend=0, append=0), -1, -1 - i)
        stiffness += (2 - 2 * np.cos(np.pi * np.arange(len(line)) / len(line))).reshape(
            -1, *[1] * i
        )
    stiffness.flat[0] = np.inf
    axes = tuple(range(-d, 0))
    return fft.idctn(fft.dctn(sources, axes=axes) / stiffness, axes=axes)


def spicy(
    places: np.ndarray, velocity: np.ndarray, outlet: np.ndarray, viscosity: float
) -> Iterator[np.ndarray]:
    """Yield SPICY's pressure with its own tutorial's settings for this flow, then less damped.

    It is told the exact velocity at the inlet and on all walls, and `outlet`: rows of x, y and the
    true pressure.
    """
    from shapely import box
    from spicy_vki import Spicy

    count, length = 100, outlet[0].max()
    along_x, along_y = np.linspace(0, length, count)[1:], np.linspace(0, HEIGHT, count // 2)[1:-1]
    angle = np.linspace(0, 2 * np.pi, count, endpoint=False)
    sides = [
        (0, along_y, -1, 0),
        (along_x, 0, 0, -1),
        (along_x, HEIGHT, 0, 1),
        (
            CENTRE + RADIUS * np.cos(angle),
            CENTRE + RADIUS * np.sin(angle),
            -np.cos(angle),
            -np.sin(angle),
        ),
    ]
    x, y, *normals = np.hstack([np.array(np.broadcast_arrays(*side), float) for side in sides])
    inflow = (x == 0) * 6 * y * (HEIGHT - y) / HEIGHT**2
    points, areas = list(places), [box(0.1, 0.1, 0.3, 0.3), box(0, 0, 0.5, 0.45), None, None]

    flow = Spicy(list(velocity), points, verbose=0)
    flow.collocation([3, 6, 50, 200], Areas=areas, r_mM=[0.015, 0.3], eps_l=0.87)
    flow.vector_constraints(
        DIR=[x, y, inflow, 0 * x], DIV=[np.r_[x, outlet[0]], np.r_[y, outlet[1]]]
    )
    flow.Assembly_Regression(alpha_div=1.0)
    flow.Solve(K_cond=1e12)

    slope = flow.get_pressure_neumann([x, y], normals, 1.0, viscosity)
    poisson = Spicy([flow.get_source_term(points, 1.0)], points, model="scalar", verbose=0)
    poisson.collocation([3, 10, 50, 200, 1000], Areas=[*areas, None], r_mM=[0.015, 0.5], eps_l=0.87)
    poisson.scalar_constraints(DIR=list(outlet), NEU=[x, y, *normals, slope])
    poisson.Assembly_Poisson()
    for condition in (1e7, 1e9, 1e11, 1e13):
        solved = deepcopy(poisson)
        solved.Solve(K_cond=condition)
        yield np.ravel(solved.get_sol(points))

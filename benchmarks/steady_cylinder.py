"""The steady flow of `cylinder_case` by Taylor and Hood's finite elements (the package scikit-fem).

Finite volumes leave jumps of 0.6% in the pressure at a mesh's seams, and the errors to be judged
are smaller. At Re 20 the drag coefficient should be Schäfer and Turek's 5.58.
"""

import numpy as np
from scipy.spatial import Delaunay

from benchmarks.cylinder_case import CENTRE, HEIGHT, RADIUS

LENGTH, CELL, SIDES = 1.6, 0.0125, 160


def solve(viscosity: float) -> dict[str, np.ndarray]:
    """Return the nodes' places, their u, v and p, and the force per span, for one time."""
    import skfem
    from skfem.helpers import ddot, div, dot, grad, mul

    mesh = skfem.MeshTri(*_mesh())
    velocity = skfem.Basis(mesh, skfem.ElementVector(skfem.ElementTriP2()))
    pressure = velocity.with_element(skfem.ElementTriP1())
    sources = skfem.BilinearForm(lambda u, q, _: -div(u) * q).assemble(velocity, pressure)
    momentum = skfem.BilinearForm(
        lambda u, v, w: viscosity * ddot(grad(u), grad(v)) + dot(mul(grad(u), w.carrier), v)
    )
    fixed = velocity.get_dofs(mesh.facets_satisfying(lambda x: x[0] < LENGTH - 1e-9, True)).all()
    (x, y), count = velocity.doflocs[:, ::2], velocity.N
    state = np.zeros(count + pressure.N)
    state[:count:2] = (x == 0) * 6 * y * (HEIGHT - y) / HEIGHT**2
    for _ in range(12):
        stiffness = momentum.assemble(velocity, carrier=velocity.interpolate(state[:count]))
        matrix = skfem.bmat([[stiffness, sources.T], [sources, None]], "csr")
        state = skfem.solve(*skfem.condense(matrix, 0 * state, state, D=fixed))
    wall = np.hypot(x - CENTRE, y - CENTRE) < RADIUS + 1e-9
    force = -(matrix @ state)[:count].reshape(-1, 2)[wall].sum(0)
    p = np.r_[state[count:], state[count:][mesh.facets].mean(0)]
    fields = np.array([[state[:count:2], state[1:count:2], p]])
    return {"places": np.column_stack([x, y]), "fields": fields, "forces": force[None]}


def _mesh() -> tuple[np.ndarray, np.ndarray]:
    """Return rings round the cylinder, set into an even grid, and their triangles."""
    lines = (np.linspace(0, side, round(side / CELL) + 1) for side in (LENGTH, HEIGHT))
    grid = np.ravel(np.add.outer(next(lines), 1j * next(lines))) - CENTRE * (1 + 1j)
    radii = RADIUS * np.exp(2 * np.pi / SIDES * np.arange(32))
    rings = np.outer(radii, np.exp(2j * np.pi * np.arange(SIDES) / SIDES)).ravel()
    points = np.r_[grid[np.abs(grid) > radii[-1] + CELL / 2], rings]
    triangles = Delaunay(np.column_stack([points.real, points.imag])).simplices
    triangles = triangles[np.abs(points[triangles]).max(1) > RADIUS * 1.001]
    return (np.array([points.real, points.imag]) + CENTRE).round(12), triangles.T.copy()

"""Three kinds of sweep, each brought to one reference mesh.

Cases that share their points need nothing. Where the points move with the parameters, row k is
still cell k. Cases that were meshed afresh are read off at the reference's points, after the
reference has been morphed to their shape.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from flowfit.fields.cases import Values
from flowfit.fields.geometry.cells import Geometry, Outline, same_points
from flowfit.fields.geometry.morph import carry, match
from flowfit.fields.geometry.transfer import least_squares
from flowfit.surrogates.basis.reduced import Axes, fit_reduced
from flowfit.surrogates.cells.cases import Solution
from flowfit.surrogates.cells.placement import Morph, Motion, Placement, outline_of

EXPLAINED = 0.1
"""The parameters explain a motion if they predict it, for a left-out case, to this share of it."""

STILL = {True: 0.2, False: 1.5}
"""An outline that moves by less than this many of its own steps is the same one. One that is not
exact, but was traced along bare points, is ragged."""

RAGGED = 3.0
"""A mode of a ragged outline is noise unless it is this many times the median one."""

SHAPE_MODES, SHAPE_LEFT = 8, 0.03
"""Shapes are described by at most this many modes: enough to leave this share of their motion."""


@dataclass(frozen=True)
class Shared:
    """See `CellCases`. `shapes` is (case, shape parameter), and `note` says what was found."""

    placement: Placement
    solutions: list[Solution]
    fields: list[tuple[Values, ...]]
    carried: list[Values | None]
    shapes: Values
    note: str


def share_points(solutions: list[Solution], conditions: Values) -> Shared:
    """Return the cases' fields on one reference mesh."""
    first = solutions[0].geometry
    count = f"{len(first.points):,} points in {len(first.axes)}D"

    def as_they_are(placement: Placement, solutions: list[Solution], note: str) -> Shared:
        fields, none = [one.fields for one in solutions], np.zeros((len(solutions), 0))
        return Shared(placement, solutions, fields, [None] * len(solutions), none, note)

    ordered = [_in_order_of(first, one) for one in solutions]
    if all(one.geometry is first for one in ordered) and _same_solids(ordered):
        return as_they_are(Placement(first), ordered, f"The cases share their {count}.")
    points = [one.geometry.points for one in solutions]
    moving = {one.shape for one in points} == {first.points.shape} and _same_solids(solutions)
    motion = _motion(points, conditions)[0] if moving else None
    meshes = [one.geometry.mesh for one in solutions]
    if motion and not (first.mesh and len(first.axes) == 2 and _one_shape(solutions)):
        nodes = None
        if first.mesh and all(mesh and mesh.key == first.mesh.key for mesh in meshes):
            nodes = _motion([mesh.nodes for mesh in meshes if mesh], conditions, np.inf)[0]
        note = f"The cases share {count}, which move with the parameters."
        return as_they_are(Placement(first, motion, nodes), solutions, note)
    return _meshed_afresh([_fluid_only(one) for one in solutions], conditions)


def _in_order_of(first: Geometry, solution: Solution) -> Solution:
    """Return `solution` on the very geometry `first`, if it has those points in any order."""
    points = solution.geometry.points
    if same_points(first.points, points):
        return replace(solution, geometry=first)
    if points.shape == first.points.shape and np.allclose(first.points.std(0), points.std(0)):
        rows = KDTree(points).query(first.points)[1]
        if same_points(first.points, points[rows]):
            return replace(
                solution, geometry=first, fields=tuple(f[:, rows] for f in solution.fields)
            )
    return solution


def _fluid(solution: Solution) -> np.ndarray:
    return np.any([np.isfinite(field).any(axis=0) for field in solution.fields], axis=0)


def _same_solids(solutions: list[Solution]) -> bool:
    first = _fluid(solutions[0])
    return all(np.array_equal(first, _fluid(one)) for one in solutions[1:])


def _fluid_only(solution: Solution) -> Solution:
    """Return `solution` without the rows that hold no value at all."""
    if (fluid := _fluid(solution)).all():
        return solution
    geometry = Geometry(solution.geometry.points[fluid], solution.geometry.axes)
    return replace(solution, geometry=geometry, fields=tuple(f[:, fluid] for f in solution.fields))


def _motion(
    points: list[Values], conditions: Values, allowed: float = EXPLAINED
) -> tuple[Motion | None, float]:
    """Return the motion of `points` if the parameters explain it, and its largest error."""
    axes = Axes.of(conditions)
    if not axes.columns.size or len(points) < 3:
        return None, np.inf
    reduced = fit_reduced(axes(conditions), [one.ravel() for one in points], positive=False)
    weights = reduced.process.held_out().of_cases
    errors = np.array(
        [np.abs(reduced.mixed(w) - p.ravel()).max() for w, p in zip(weights, points, strict=True)]
    )
    reach = max(np.abs(one.ravel() - reduced.mean).max() for one in points)
    explained = np.median(errors) <= allowed * reach
    return Motion(axes, reduced, points[0].shape[1]) if explained else None, float(errors.max())


def _matched(reference: Outline, outlines: dict[str, Outline]) -> tuple[Values, Values, Values]:
    """Return the controls, where each case has them, and the outline's step at each."""
    pairs = [match(reference, outline, name) for name, outline in outlines.items()]
    steps = KDTree(reference.nodes).query(pairs[0][0], [3])[0][:, 0]
    return pairs[0][0], np.array([moved for _, moved in pairs]), steps


def _is_still(controls: Values, moved: Values, steps: Values, exact: bool) -> bool:
    distances = np.linalg.norm(moved - controls, axis=2) / steps
    return bool(np.quantile(distances, 1 if exact else 0.95, axis=1).max() < STILL[exact])


def _one_shape(solutions: list[Solution]) -> bool:
    outlines = {one.name: outline_of(one.geometry) for one in solutions}
    return _is_still(*_matched(outlines[solutions[0].name], outlines), exact=True)


def _meshed_afresh(solutions: list[Solution], conditions: Values) -> Shared:
    outlines = {one.name: outline_of(one.geometry) for one in solutions}
    exact = all(outline.exact for outline in outlines.values())
    controls, moved, steps = _matched(outlines[solutions[0].name], outlines)
    shapes = np.zeros((len(solutions), 0))
    if _is_still(controls, moved, steps, exact):
        chosen = max(solutions, key=lambda one: len(one.geometry.points))
        placement, carried = Placement(chosen.geometry), [chosen.geometry.points] * len(solutions)
        note = f"The cases have one shape on different meshes, and are learned on {chosen.name}'s."
    else:
        chosen = solutions[np.square(moved - moved.mean(axis=0)).sum(axis=(1, 2)).argmin()]
        controls, moved, steps = _matched(outlines[chosen.name], outlines)
        morph = _morph(outlines[chosen.name], controls, moved, conditions, float(np.median(steps)))
        if not exact:
            moved = np.array([morph.expected(*own) for own in zip(conditions, moved, strict=True)])
        placement = Placement(chosen.geometry, morph=morph)
        carried = [carry(controls, own, chosen.geometry.points) for own in moved]
        shapes = np.array([morph.amounts(own) for own in moved])
        note = f"The cases differ in shape and mesh, and are morphed to {chosen.name}'s."
        if not morph.motion:
            note += f" The parameters do not settle the shape: {len(morph.modes)} modes do."
    fields = [
        tuple(map(least_squares(one.geometry.points, points), one.fields))
        for one, points in zip(solutions, carried, strict=True)
    ]
    return Shared(placement, solutions, fields, list(carried), shapes, note)


def _morph(
    outline: Outline, controls: Values, moved: Values, conditions: Values, step: float
) -> Morph:
    reach = np.abs(moved - moved.mean(axis=0)).max()
    ragged = 0 if outline.exact else STILL[False] * step
    motion, error = _motion(list(moved), conditions, EXPLAINED + ragged / reach)
    shifts = (moved - controls).reshape(len(moved), -1)
    if motion:
        return Morph(outline, controls, motion, shifts[:0], 2 * error + step)
    _, sizes, modes = np.linalg.svd(shifts, full_matrices=False)
    left = np.sqrt(np.cumsum(sizes[::-1] ** 2)[::-1])
    needed = (left > SHAPE_LEFT * left[0]) & (outline.exact | (sizes > RAGGED * np.median(sizes)))
    modes = modes[: np.clip(needed.sum(), 1, min(SHAPE_MODES, 1 + len(moved) // 4))]
    error = np.abs(shifts - shifts @ modes.T @ modes).max()
    return Morph(outline, controls, None, modes, 3 * error + step)

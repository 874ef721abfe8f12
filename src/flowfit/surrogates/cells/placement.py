"""From the reference mesh, on which the models answer, to the points of a question."""

from dataclasses import dataclass, replace

import numpy as np

from flowfit.fields.cases import Values
from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.cells import Geometry, Outline, same_points
from flowfit.fields.geometry.transfer import Transfer, least_squares
from flowfit.surrogates.basis.reduced import Axes, Reduced

SAME_MESH = 0.01
"""A question's points are the stretched reference's if each is within this share of its size."""


def outline_of(geometry: Geometry) -> Outline:
    """Return the boundary of the mesh. Bare points give their rim in 2D, and their box in 3D."""
    from scipy.spatial import ConvexHull  # Here, so that a prediction does not wait for them.

    from flowfit.fields.geometry.mesh import Mesh
    from flowfit.formats.sweeps.meshes import mesh_outline

    points = geometry.points
    if geometry.mesh is not None:
        return mesh_outline(geometry)
    if points.shape[1] == 2:
        return Mesh(points, "an export").rim()
    box = points.min(axis=0) + np.array(list(np.ndindex(2, 2, 2))) * np.ptp(points, axis=0)
    return Outline(box, ConvexHull(box).simplices.astype(np.intp), exact=False)


@dataclass(frozen=True, eq=False)
class Motion:
    """Points whose coordinates follow from the parameters, as further fields."""

    axes: Axes
    coordinates: Reduced
    dimensions: int

    def __call__(self, conditions: Values) -> Values:
        return self.coordinates(self.axes(conditions[None])).reshape(-1, self.dimensions)


@dataclass(frozen=True, eq=False)
class Morph:
    """`controls` lie on the reference's `outline`, and go to the same places on another's.

    Either their `motion` follows from the parameters, to within `tolerance` metres; or the amounts
    of its `modes` are further parameters.
    """

    outline: Outline
    controls: Values
    motion: Motion | None
    modes: Values
    tolerance: float

    def moved(self, geometry: Geometry, name: str) -> Values:
        """Return where the controls lie on the outline of `geometry`."""
        from flowfit.fields.geometry.morph import match

        return match(self.outline, outline_of(geometry), name)[1]

    def amounts(self, moved: Values) -> Values:
        """Return the parameters that describe a shape."""
        return self.modes @ (moved - self.controls).ravel() / len(moved) ** 0.5

    def expected(self, conditions: Values, moved: Values) -> Values:
        """Return the controls as the parameters or the modes have them, which is never ragged."""
        if self.motion:
            return self.motion(conditions)
        mixed = self.amounts(moved) @ self.modes * len(moved) ** 0.5
        return self.controls + mixed.reshape(moved.shape)

    def checked(self, conditions: Values, geometry: Geometry, name: str) -> Values:
        """Return the controls for a question, whose shape must be one that the cases explain."""
        if self.motion and geometry.mesh is None:
            return self.motion(conditions)  # Bare points may be a few probes, with no outline.
        moved = self.moved(geometry, name)
        expected = self.expected(conditions, moved)
        like = "the shape that its parameters describe" if self.motion else "any mix of the cases'"
        if (gap := np.linalg.norm(moved - expected, axis=1).max()) > self.tolerance:
            raise FlowfitError(
                f"The outline of {name} lies up to {gap:.3g} m from {like}, and at most "
                f"{self.tolerance:.3g} m is usual. Check that the file belongs to this question."
            )
        return moved if geometry.mesh and self.outline.exact else expected


@dataclass(frozen=True, eq=False)
class Placement:
    """The cases share the `reference`'s points, which may move; or each needs the `morph`."""

    reference: Geometry
    points: Motion | None = None
    nodes: Motion | None = None
    morph: Morph | None = None

    @property
    def fixed(self) -> bool:
        """Whether all cases have one shape."""
        return self.points is None and self.morph is None

    @property
    def shape_parameters(self) -> tuple[str, ...]:
        """The names of the parameters that are read off a question's mesh."""
        return tuple(f"shape_{k + 1}" for k in range(len(self.morph.modes) if self.morph else 0))

    def __call__(
        self, conditions: Values, asked: Geometry | None, name: str
    ) -> tuple[Geometry, Transfer | None]:
        """Return where the answer lies, and the way there unless it is the reference's own rows."""
        own = self.reference
        if self.points:
            mesh = own.mesh and self.nodes and replace(own.mesh, nodes=self.nodes(conditions))
            own = Geometry(self.points(conditions), own.axes, mesh or None)
        if asked is None:
            return own, None
        points = self.carried(conditions, asked, name)
        alike = self.points and points.shape == asked.points.shape
        alike = alike and np.abs(points - asked.points).max() < SAME_MESH * np.ptp(points, 0).min()
        if alike or same_points(points, asked.points):
            return asked, None
        way = least_squares(points, asked.points, anywhere=bool(self.morph and asked.mesh))
        if np.isnan(way.weights[:, 0]).mean() > 0.5:
            raise FlowfitError(
                f"Most points of {name} lie outside the cases' domain. Check their unit of length."
            )
        return asked, way

    def carried(self, conditions: Values, asked: Geometry, name: str) -> Values:
        """Return the reference's points in the shape of a question."""
        if self.morph is None:
            return self.points(conditions) if self.points else self.reference.points
        from flowfit.fields.geometry.morph import carry

        moved = self.morph.checked(conditions, asked, name)
        return carry(self.morph.controls, moved, self.reference.points)

"""Named arrays whose axes have no names, as in HDF5 and MATLAB files, to columns."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.formats.columns.names import POSITIONS, SCALARS, VELOCITIES, Roles, key, recognise
from flowfit.formats.export import Column, Export, Values, split_unit
from flowfit.formats.faults import listed

Axes = dict[str, tuple[int, ...]]
"""For each coordinate, the axes of the fields along which it runs."""

VECTORS = {family[0][:-1] for family in POSITIONS + VELOCITIES if family[0].endswith("0")}
CLEARLY_SMALLER = 0.3
"""Swapped axes leave a divergence as large as the gradients; the right ones, a small part."""


def to_exports(
    name: str,
    program: str,
    arrays: Mapping[str, tuple[Values, str]],
    mapping: Mapping[str, str | int],
    order: str,
) -> list[Export]:
    """Lay coordinates and fields over each other. `order` is the usual one of the axes."""
    export = Export(name, program, tuple(_components(arrays)), kind="table")
    roles = recognise(replace(export, columns=tuple(map(_undecided, export.columns))), mapping)
    by_name = {column.name: column for column in export.columns}
    roles = {role: by_name[column.name] for role, column in roles.items()}
    if not {"x", "y"} <= roles.keys():
        return [export]
    shape = (roles.get("u") or max(export.columns, key=lambda c: c.values.size)).values.shape
    roles |= _without_repeats(roles)
    layouts = sorted(_layouts(roles, shape), key=lambda axes: _disorder(axes, order))
    if not layouts:
        shapes = (f"{column.name} {column.values.shape}" for column in roles.values())
        raise FlowfitError(
            f"In {name} the shapes do not fit together: {listed(shapes)}. Save the coordinates "
            "as one vector for each axis, or in the shape of the fields."
        )
    axes, notes = _choose(layouts, roles, shape)
    placed = {roles[role].name: _spread(roles[role].values, axes[role], shape) for role in axes}
    space = tuple(sorted({axis for role in "xyz" for axis in axes.get(role, ())}))
    for column in export.columns:
        if column.values.shape == shape:
            placed.setdefault(column.name, column.values)
        elif column.values.shape == tuple(shape[axis] for axis in space):  # A fixed mask.
            placed.setdefault(column.name, _spread(column.values, space, shape))
        elif any(column is roles.get(role) for role in "vwp"):
            raise FlowfitError(
                f"In {name}, {column.name} has the shape {column.values.shape} and the other "
                f"fields {shape}. Save all fields at the same points."
            )
    # An axis that no coordinate runs along counts fields whose times are not stated.
    free = set(range(len(shape))).difference(*axes.values())
    fields = [
        {label: np.take(values, index, axis) for label, values in placed.items()}
        for axis in free
        for index in range(shape[axis])
    ]
    return [
        replace(
            export,
            columns=tuple(replace(by_name[n], values=a.ravel()) for n, a in field.items()),
            notes=notes,
        )
        for field in fields or [placed]
    ]


def _undecided(column: Column) -> Column:
    """T is a time if it is a vector. Its values cannot tell before the arrays are laid out."""
    if column.name in ("T", "T_star") and not column.unit:
        return replace(column, unit="s" if column.values.ndim < 2 else "K")
    return column


def _components(arrays: Mapping[str, tuple[Values, str]]) -> Iterator[Column]:
    """Yield the arrays; a position or a velocity that is one array, component by component."""
    short = {path: path.rpartition("/")[2] for path in arrays}
    uses = Counter(short.values())
    keys = {path: key(name).removesuffix("star") for path, name in short.items()}
    times = [arrays[path][0].size for path in arrays if keys[path] in SCALARS["t"]]
    for path, (values, unit) in arrays.items():
        name, own_unit = split_unit(short[path]) if uses[short[path]] == 1 else (path, "")
        values = np.squeeze(values)
        partner = {"x": "y", "u": "v", "v": "u"}.get(keys[path])
        axes = [axis for axis, size in enumerate(values.shape) if size in (2, 3)]
        if keys[path] in VECTORS and partner not in keys.values() and axes and values.ndim > 1:
            last = values.ndim - 1
            axis = min(axes, key=lambda axis: (values.shape[axis] in times, axis != last))
            for index, part in enumerate(np.moveaxis(values, axis, 0)):
                yield Column(f"{name}:{index}", unit or own_unit, part)
        else:
            yield Column(name, unit or own_unit, values)


def _without_repeats(roles: Roles) -> Roles:
    """Return positions that are stored again for each field as one copy."""
    positions = {role: roles[role] for role in "xyz" if role in roles}
    if len({c.values.shape for c in positions.values()}) > 1 or roles["x"].values.ndim < 3:
        return {}
    for axis in range(roles["x"].values.ndim):
        if not any(np.ptp(column.values, axis).any() for column in positions.values()):
            return {r: replace(c, values=c.values.take(0, axis)) for r, c in positions.items()}
    return {}


def _layouts(roles: Roles, shape: tuple[int, ...]) -> Iterator[Axes]:
    """Yield each way in which the coordinates' sizes fit the fields'."""
    coordinates = [role for role in "xyzt" if role in roles]
    choices = [
        [
            axes
            for axes in itertools.combinations(range(len(shape)), roles[role].values.ndim)
            if tuple(shape[axis] for axis in axes) == roles[role].values.shape
        ]
        for role in coordinates
    ]
    for choice in itertools.product(*choices):
        free = set(range(len(shape))).difference(*choice)
        if len(free) <= ("t" not in roles):
            yield dict(zip(coordinates, choice, strict=True))


def _disorder(axes: Axes, order: str) -> tuple[int, int]:
    """Rank a layout: coordinates on axes of their own first, then in the usual order."""
    firsts = [axes[role][0] for role in order if axes.get(role)]
    swaps = sum(a > b for a, b in itertools.combinations(firsts, 2))
    return -len(set(axes.values())), swaps


def _spread(values: Values, axes: tuple[int, ...], shape: tuple[int, ...]) -> Values:
    sizes = [size if axis in axes else 1 for axis, size in enumerate(shape)]
    return np.broadcast_to(values.reshape(sizes), shape)


def _choose(
    layouts: list[Axes], roles: Roles, shape: tuple[int, ...]
) -> tuple[Axes, tuple[str, ...]]:
    """Where sizes are equal, take the usual order unless another alone conserves mass."""
    rivals = [axes for axes in layouts if len(set(axes.values())) == len(set(layouts[0].values()))]
    if len(rivals) == 1:
        return rivals[0], ()
    divergences = [_divergence(axes, roles, shape) for axes in rivals]
    best = int(np.argmin(divergences))
    axes = rivals[best if divergences[best] < CLEARLY_SMALLER * divergences[0] - 1e-3 else 0]
    order = ", ".join(sorted((role for role in axes if axes[role]), key=axes.__getitem__))
    return axes, (f"The arrays' axes are equally long; they were read in the order {order}.",)


def _divergence(axes: Axes, roles: Roles, shape: tuple[int, ...]) -> float:
    """Return ‖∇·u‖ over the size of its terms, or 1 where that cannot be had."""
    terms = []
    for position, component in zip("xyz", "uvw", strict=True):
        if len(axes.get(position, ())) == 1 and component in roles:
            if roles[component].values.shape != shape:
                return 1.0
            values, x = roles[component].values, roles[position].values
            with np.errstate(all="ignore"):
                terms.append(
                    np.gradient(values.astype(float), x.astype(float), axis=axes[position][0])
                )
    size = np.nansum(np.abs(terms))
    return float(np.nansum(np.abs(sum(terms))) / size) if len(terms) > 1 and size > 0 else 1.0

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


def to_exports(
    blank: Export,
    arrays: Mapping[str, tuple[Values, str]],
    mapping: Mapping[str, str | int],
    order: str | None,
) -> list[Export]:
    """Fill `blank` with coordinates and fields, laid over each other. `order` names the axes."""
    export = replace(blank, columns=tuple(_components(arrays)))
    roles = recognise(export, mapping)
    if not {"x", "y"} <= roles.keys():
        return [export]
    shape = (roles.get("u") or max(export.columns, key=lambda c: c.values.size)).values.shape
    roles |= _without_repeats(roles)
    axes = _layout(export.name, roles, shape, order)
    placed = {
        roles[role].name: replace(roles[role], values=_spread(roles[role].values, along, shape))
        for role, along in axes.items()
    }
    if time := roles.get("t"):  # In lower case it is not taken for a temperature, once laid out.
        placed[time.name] = replace(placed[time.name], name=time.name.lower())
    space = tuple(sorted({axis for role in "xyz" for axis in axes.get(role, ())}))
    for column in export.columns:
        if column.values.shape == shape:
            placed.setdefault(column.name, column)
        elif column.values.shape == tuple(shape[axis] for axis in space):  # A fixed mask.
            values = _spread(column.values, space, shape)
            placed.setdefault(column.name, replace(column, values=values))
        elif column.name in (roles[role].name for role in roles.keys() & {*"vwp"}):
            raise FlowfitError(
                f"In {export.name}, {column.name} has the shape {column.values.shape} and the "
                f"other fields {shape}. Save all fields at the same points."
            )
    return by_field(export, list(placed.values()), set(range(len(shape))) - set(space))


def by_field(blank: Export, columns: list[Column], axes: set[int]) -> list[Export]:
    """Return an export for each index along `axes`. What does not vary there is held once."""
    shape, count = columns[0].values.shape, len(axes)
    arrays = [np.moveaxis(column.values, sorted(axes), range(count)) for column in columns]
    fixed = {i: a[(0,) * count].ravel() for i, a in enumerate(arrays) if not any(a.strides[:count])}
    return [
        replace(
            blank,
            columns=tuple(
                replace(column, values=fixed[i] if i in fixed else arrays[i][index].reshape(-1))
                for i, column in enumerate(columns)
            ),
        )
        for index in np.ndindex(*(shape[axis] for axis in sorted(axes)))
    ]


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


def _layout(name: str, roles: Roles, shape: tuple[int, ...], order: str | None) -> Axes:
    """Return the one way in which the coordinates' sizes, and `order`, fit the fields'."""
    layouts = list(_layouts(roles, shape))
    if not layouts:
        shapes = (f"{column.name} {column.values.shape}" for column in roles.values())
        raise FlowfitError(
            f"In {name} the shapes do not fit together: {listed(shapes)}. Save the coordinates "
            "as one vector for each axis, or in the shape of the fields."
        )
    most = max(len(set(axes.values())) for axes in layouts)  # Coordinates on axes of their own.
    layouts = [axes for axes in layouts if len(set(axes.values())) == most]
    if len(layouts) > 1:
        layouts = [axes for axes in layouts if _is_in_order(axes, len(shape), order or "")]
    if len(layouts) != 1:
        raise FlowfitError(
            f"In {name} the fields have the shape {shape}, whose equal lengths leave open which "
            "axis is which. Set axes to their order: axes=tyx for u[t, y, x], axes=yxt for "
            "MATLAB's meshgrid, or axes=xyt for its ndgrid."
        )
    return layouts[0]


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


def _is_in_order(axes: Axes, dimensions: int, order: str) -> bool:
    """An axis that no coordinate runs along counts fields whose times are not stated."""
    axes = {"t": tuple(set(range(dimensions)).difference(*axes.values()))} | axes
    firsts = [axis for role in order for axis in axes.get(role, ())[:1]]
    return firsts == sorted(firsts)


def _spread(values: Values, axes: tuple[int, ...], shape: tuple[int, ...]) -> Values:
    sizes = [size if axis in axes else 1 for axis, size in enumerate(shape)]
    return np.broadcast_to(values.reshape(sizes), shape)

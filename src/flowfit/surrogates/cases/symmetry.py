"""Declared symmetries of the problem, as signed permutations of a sample's values.

The networks see every sample turned to one standard orientation, and the answer is turned back.
So the square's eight symmetries leave them an eighth as much to learn, and hold exactly.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from flowfit.fields.cases import Layout, Values
from flowfit.fields.errors import FlowfitError

Permutations = NDArray[np.int64]
"""(symmetry, value): the image's value k is sign(table[k]) × the original's |table[k]| - 1."""

VECTOR = ("u", "v")

COMPASS_TRIALS = 32


def symmetry_table(layout: Layout, channels: Sequence[str]) -> Permutations:
    """Return the group that the layout's symmetries generate, the identity first.

    Channels named u and v turn as a vector; all others are scalars.
    """
    rows, columns = layout.shape[-2:]
    square = rows == columns and np.isclose(np.ptp(layout.x), np.ptp(layout.y))
    if "diagonal" in layout.symmetries and not (square and ("u" in channels) == ("v" in channels)):
        raise FlowfitError(
            "fluidgan.symmetries holds diagonal, which needs a square grid, and v wherever there "
            f"is u. These cases have {columns} × {rows} nodes and {', '.join(channels)}."
        )
    declared = set(layout.symmetries)
    if "diagonal" in declared and len(declared) > 1:
        declared |= {"mirror_x", "mirror_y"}
    names = np.reshape(channels, (-1, *[1] * len(layout.shape)))
    images = [1 + np.arange(len(channels) * np.prod(layout.shape)).reshape(-1, *layout.shape)]
    if "mirror_x" in declared:
        images += [image[..., ::-1] * np.where(names == "u", -1, 1) for image in images]
    if "mirror_y" in declared:
        images += [image[..., ::-1, :] * np.where(names == "v", -1, 1) for image in images]
    if "diagonal" in declared:
        swapped = [channels.index({"u": "v", "v": "u"}.get(name, name)) for name in channels]
        images += [image[swapped].mT for image in images]
    return np.stack(images).reshape(len(images), -1).astype(np.int64)


def turn(values: Values, table: Permutations) -> Values:
    """Return the image of each row of `values` under the matching row of `table`."""
    starts = values.shape[1] * np.arange(len(values))[:, None] - 1
    return values.take(np.abs(table) + starts) * np.sign(table).astype(np.int8)


def inverse(table: Permutations) -> Permutations:
    """Return the table that undoes each row of `table`."""
    undo = np.empty_like(table)
    np.put_along_axis(undo, np.abs(table) - 1, np.sign(table) * (1 + np.arange(table.shape[1])), 1)
    return undo


def find_compass(inputs: Values, layout: Layout) -> Values:
    """Return W, (value, symmetry): a sample's standard orientation is the argmax of inputs @ W.

    It reads the velocity alone where that varies, so that cases of one flow share an orientation.
    Of some random directions, it takes the one that tells the orientations apart best.
    """
    undo = inverse(symmetry_table(layout, layout.inputs))
    if len(undo) == 1:
        return np.zeros((inputs.shape[1], 1), np.float32)
    read = np.repeat(np.isin(layout.inputs, VECTOR), np.prod(layout.shape))
    read |= not inputs[:, read].any()
    trials = []
    for direction in np.random.default_rng(0).normal(size=(COMPASS_TRIALS, len(read))) * read:
        compass = turn(np.tile(direction, (len(undo), 1)), undo).T
        trials.append(compass / ((inputs @ compass).std() or 1))
    margins = [np.diff(np.sort(inputs @ compass)[:, -2:]).mean() for compass in trials]
    return trials[np.argmax(margins)].astype(np.float32)

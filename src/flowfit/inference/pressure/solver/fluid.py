"""Which nodes are fluid, and which of those belong together.

A gap that comes and goes is fluid, and is filled. One that lasts through all the fields, at rest
or moving, is a solid or lies outside the view.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from flowfit.inference.pressure.solver.calculus import Field, Mask

SELDOM = 0.1
"""A node that has a vector in less than this share of the fields counts as having none."""
LASTING = 5
"""Fields for which a moving body must cover a node, unless a mask says that it is a body."""
WIDE, WIDE_LASTING = 7, 10
"""A gap that holds a block so many nodes wide from each field to the next, for so many fields, is
not filled either: it is a body that is fast or only passes through, or too large to guess."""
MOVING = 0.05
"""A lasting gap moves if more than this share of it lies outside the fixed and masked solids."""
THIN_WALL = 30
"""Nodes in a row of gaps too thin to hold a block of three by three, from which it is a wall."""
RIDDLED = 0.15
"""Where a larger share of the nodes are lone gaps, they form such rows by chance."""
SMALLEST_REGION = 5
"""Nodes along each side of the smallest block of fluid in which a pressure is sought."""


def _cores(mask: Mask, sizes: tuple[int, ...]) -> Mask:
    """Return the union of all blocks of these `sizes` that fit inside `mask`."""
    fits = ndimage.minimum_filter(mask, sizes, mode="constant")
    return ndimage.maximum_filter(fits, sizes, mode="constant")


def _beside(dimensions: int) -> Mask:
    """Return the structure that joins nodes along the space axes, and not in time."""
    structure = np.zeros((3,) * dimensions, bool)
    structure[1] = ndimage.generate_binary_structure(dimensions - 1, 1)
    return structure


def zero_filled(velocity: Field) -> Mask:
    """Mark blocks of vectors that are exactly zero, as many programs write a solid."""
    zero = (velocity == 0).min(0)
    return _cores(zero, (1, *[3] * len(velocity))) if zero.any() else zero


def find_fluid(absent: Mask, masked: Mask) -> Mask:
    """Return the fluid, from the nodes without a vector and those that the file calls solid."""
    if not absent.any():
        return ~absent
    block, beside = (3,) * (absent.ndim - 1), _beside(absent.ndim)
    never = (absent.mean(0) > 1 - SELDOM)[None]
    fixed = _cores(never, (1, *block))
    thin = never & ~fixed
    if thin.mean() < RIDDLED:
        labels = ndimage.label(never, np.ones_like(beside))[0]
        fixed |= never & ((np.bincount(labels.ravel()) >= THIN_WALL)[labels])
    solid = masked | ndimage.binary_dilation(fixed, beside, 2, mask=never)
    in_time = np.ones((3, *[1] * len(block)), bool)
    slow, wide = (LASTING, *block), (2, *[WIDE] * len(block))
    for sizes, fields in ((slow, len(absent)), (wide, min(WIDE_LASTING, len(absent)))):
        labels = ndimage.label(_cores(absent, sizes))[0]
        for label, (times, *_) in enumerate(ndimage.find_objects(labels), 1):
            if times.stop - times.start < fields:
                continue
            if 1 - solid[body := labels == label].mean() > MOVING:
                # It is narrower where it enters the view, and overlaps less where it is fastest.
                body = ndimage.binary_dilation(body, in_time, LASTING, mask=absent)
                solid |= ndimage.binary_dilation(body, beside, WIDE, mask=absent)
    labels = ndimage.label(~solid, beside)[0]
    large = labels[_cores(~solid, (1, *(SMALLEST_REGION,) * len(block)))]
    return (np.bincount(large, minlength=labels.max() + 1) > 0)[labels]


class Regions:
    """The parts of each field that no fluid joins. `numbers` count from 1 for a field's largest."""

    def __init__(self, fluid: Mask) -> None:
        self.fluid = fluid
        self.labels = ndimage.label(fluid, _beside(fluid.ndim))[0]
        self.sizes = np.maximum(np.bincount(self.labels.ravel()), 1)

    @property
    def numbers(self) -> NDArray[np.int8]:
        numbers = np.zeros(self.labels.shape, np.int8)
        for field, labels in zip(numbers, self.labels, strict=True):
            present = np.flatnonzero(np.bincount(labels.ravel())[1:]) + 1
            rank = np.zeros(len(self.sizes), int)
            rank[present[np.argsort(-self.sizes[present])]] = np.arange(len(present)) + 1
            field[:] = np.minimum(rank, 127)[labels]
        return numbers

    def mean(self, values: Field) -> Field:
        """Return at each node the mean over its region."""
        means = np.bincount(self.labels.ravel(), values.ravel()) / self.sizes
        return means.astype(np.float32)[self.labels]

    def level(self, values: Field) -> Field:
        """Return `values` less each region's mean, and 0 outside the fluid."""
        return (values - self.mean(values)) * self.fluid

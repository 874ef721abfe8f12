"""From spots to tracks: the likeliest match of each two frames, about the flow's prediction."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from flowfit.imaging.spots import MERGING, Spots, axes, places
from flowfit.inference.brownian.tracking.advection import (
    Advection,
    Points,
    fit_advection,
    in_space_and_time,
    search_advection,
)

GATE = 4.0
"""No link is longer than this many standard deviations of the steps."""
CANDIDATES = 5
"""Each spot may go to one of this many nearest ones."""
BATCH = 3000
"""Frames are matched in batches of about this many spots."""
TRIAL_SPOTS = 12_000
"""The flow and the size of the steps are learned from the first so many spots."""
ROUNDS = 4
"""They are refined, and the spots linked again, this many times."""
FEWEST_LINKS = 10
DIRECTED = 0.5
"""A flow has a local direction where it moves a bead this many deviations of the steps."""


@dataclass(frozen=True)
class Drift:
    """The flow, and the steps' standard deviations about it, `along` and `across` the stream.

    `axis` is the direction that stands for the stream's wherever that is too slow to have one.
    """

    advection: Advection
    along: float
    across: float
    axis: complex = 1

    def at(self, place: Points) -> tuple[Points, Points]:
        """Return the flow's displacement, and the factor that turns a step to along + i·across."""
        flow = self.advection(place)
        direction = np.where(abs(flow) > DIRECTED * self.across, flow, np.complex64(self.axis))
        direction *= np.where((direction * np.conj(self.axis)).real < 0, -1, 1)
        return flow, direction.conj() / abs(direction)


@dataclass(frozen=True)
class Tracks:
    """`spots` ordered by their `track`, and within each by their frame."""

    spots: Spots
    track: NDArray[np.int32]


def learn_motion(spots: Spots, size: tuple[int, int]) -> Drift:
    """Return the motion that the first frames show."""
    last = spots["frame"][min(TRIAL_SPOTS, len(spots) - 1)]
    spots = spots[spots["frame"] <= max(last, spots["frame"][0] + 2)]
    place = places(spots)
    # No other spot lies this near, so a gate of that width costs nothing, and cuts no tail.
    least = MERGING / 2 * axes(spots)[1] / GATE
    advection, miss = search_advection(spots, size)
    motion = Drift(advection, *[max(1.5 * miss, least)] * 2)
    for _ in range(ROUNDS):
        start, end = _links(spots, motion)
        if len(start) < FEWEST_LINKS:
            break
        step = place[end] - place[start]
        flow, turn = motion.at(place[start])
        near = _cost(motion, (step - flow) * turn) < (GATE - 1) ** 2
        advection = fit_advection(size, place[start][near], step[near])
        axis = np.exp(0.5j * np.angle(np.sum(advection(place) ** 2)))
        motion = replace(motion, advection=advection, axis=complex(axis))
        flow, turn = motion.at(place[start])
        left = (step - flow) * turn
        # Four fifths of a normal distribution lie within 1.28 deviations.
        along, across = np.quantile(np.abs([left.real, left.imag]), 0.8, axis=1) / 1.28
        motion = replace(motion, along=max(along, across, least), across=max(across, least))
    return motion


def link(spots: Spots, motion: Drift) -> Tracks:
    """Return the tracks of `spots`, which are ordered by their frame."""
    start, end = _links(spots, motion)
    graph = sparse.coo_array((np.ones(len(start), bool), (start, end)), (len(spots),) * 2)
    track = connected_components(graph, directed=False)[1]
    order = np.argsort(track, kind="stable")
    return Tracks(spots[order], track[order])


def _cost(motion: Drift, turned: Points) -> NDArray[np.floating]:
    return (turned.real / motion.along) ** 2 + (turned.imag / motion.across) ** 2


def _links(spots: Spots, motion: Drift) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return the spots at which links start, and those at which they end."""
    frame = np.ascontiguousarray(spots["frame"])
    bounds = np.unique([*np.searchsorted(frame, frame[::BATCH]), len(frame)])
    links = [np.empty((2, 0), np.intp)]
    for first, last in pairwise(bounds):
        batch = spots[first : np.searchsorted(frame, frame[last - 1] + 1, "right")]
        links.append(first + _matched(batch, last - first, motion))
    start, end = np.concatenate(links, axis=1)
    return start, end


def _matched(spots: Spots, count: int, motion: Drift) -> NDArray[np.intp]:
    """Return the links from the first `count` spots that have the least cost in all."""
    place = places(spots)
    flow, turn = motion.at(place[:count])
    expected = place[:count] + flow
    tree = KDTree(in_space_and_time(place, spots["frame"] - 1), balanced_tree=False)
    wanted = in_space_and_time(expected, spots["frame"][:count])
    near = tree.query(wanted, CANDIDATES, distance_upper_bound=GATE * motion.along)[1]
    start, rank = np.nonzero(near < len(spots))
    end = near[start, rank]
    cost = _cost(motion, (place[end] - expected[start]) * turn[start])
    # Each spot may also end its track, at the cost of the longest link. A cost of 0 would be none.
    own = np.arange(count)
    costs = 1 + np.concatenate([cost, np.full(count, GATE**2)])
    edges = np.concatenate([start, own]), np.concatenate([end, len(spots) + own])
    matrix = sparse.csr_array((np.round(1000 * costs), edges), (count, len(spots) + count))
    links = np.array(min_weight_full_bipartite_matching(matrix))
    return links[:, links[1] < len(spots)]

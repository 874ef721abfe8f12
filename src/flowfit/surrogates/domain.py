"""The conditions that a surrogate was trained on, and the refusal of all others."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flowfit.fields.cases import PLACES, Cases, Layout, Parameter, Values
from flowfit.fields.errors import FlowfitError
from flowfit.surrogates.cases.encoding import Clock, Encoding
from flowfit.surrogates.cases.ties import Tie, find_ties

OVERRIDE = "set fluidgan.extrapolate=true (in Python, extrapolate=True)"
WAY_OUT = f"Ask within it, or {OVERRIDE}."

SURVEYED_VALUES = 4_000_000
MOST_SURVEYED = 1000

MOST_COORDINATES = 32

NEGLIGIBLE = 1e-4
"""Inputs that vary by less than this share of their largest variation vary only by round-off."""

ROUND_OFF = 1e-6
"""A question may pass a range's end by this share of it, as one typed with fewer digits does."""

OFF_SPAN = 0.1
"""A question's inputs may differ from any mix of training inputs by this share of their spread."""

GAPS = 3.0
"""A question may lie this many of the widest gaps between training cases from the nearest."""


@dataclass(frozen=True, eq=False)
class Domain:
    """The training inputs, as points whose coordinates are a few independent input nodes.

    `span` rebuilds all inputs from the coordinates, and is empty where the cases are too varied
    for that. `ranges` is (lowest and highest, channel, place), for inputs without parameters.
    `durations` holds each point's first and last time, where the cases cover different times.
    """

    nodes: NDArray[np.intp]
    origin: Values
    extent: Values
    span: Values
    points: Values
    gap: Values
    ranges: Values
    durations: Values | None = None
    ties: tuple[Tie, ...] = ()

    def locate(self, inputs: Values) -> Values:
        """Return the coordinates of scaled inputs: 0 to 1 over the training cases."""
        return (inputs[:, self.nodes] - self.origin) / self.extent

    def check(self, encoding: Encoding, conditions: Values, times: Values) -> None:
        """Raise an error for the first question that the training cases do not cover."""
        layout, clock = encoding.layout, encoding.clock
        ranges = [(p.name, p.low, p.high, p.unit) for p in layout.parameters]
        columns = list(conditions.T) if ranges else []
        if not layout.parameters:
            extremes = _extremes(encoding.lay_out(conditions), layout)
            for channel, place in np.ndindex(self.ranges.shape[1:]):
                name = f"{layout.inputs[channel]} ({list(PLACES)[place]})"
                low, high = self.ranges[:, channel, place]
                ranges += 2 * [(name, low, high, "")]
                columns += list(extremes[:, :, channel, place].T)
        if not layout.steady:
            ranges, columns = [*ranges, ("t", clock.start, clock.end, "")], [*columns, times]
        _check_ranges(ranges, np.array(columns, float))
        for parameter, values in zip(layout.parameters, columns, strict=False):
            if parameter.two_valued:
                _check_ends(parameter, values)
        for tie in self.ties:
            _check_tie(tie, layout, conditions)
        size = max(1, SURVEYED_VALUES // max(len(encoding.inputs.mean), len(self.points)))
        for start in range(0, len(conditions), size):
            rows = slice(start, start + size)
            self._check_combinations(encoding.encode(conditions[rows]), times[rows], start)

    def _check_combinations(self, inputs: Values, times: Values, start: int) -> None:
        where = self.locate(inputs)
        if self.span.size:
            strange = np.abs(where @ self.span[1:] + self.span[0] - inputs).max(axis=1) > OFF_SPAN
            _refuse(strange, start, "varies conditions in a way that no training case does")
        squares = np.square(self.points).sum(axis=1) - 2 * where @ self.points.T
        distance = squares.min(axis=1) + np.square(where).sum(axis=1)
        _refuse(
            distance > (GAPS * self.gap) ** 2, start, "combines conditions far from every case's"
        )
        if self.durations is not None:
            first, last = self.durations[squares.argmin(axis=1)].T
            unseen = (times < first) | (times > last)
            _refuse(unseen, start, "has a time that the nearest training case does not reach")


def _slack(ends: Values) -> Values:
    return ROUND_OFF * np.where(ends == 0, ends[1] - ends[0], np.abs(ends))


def _check_ranges(ranges: list[tuple[str, float, float, str]], columns: Values) -> None:
    ends = np.array([bounds[1:3] for bounds in ranges]).T[..., None]
    slack = _slack(ends)
    outside = (columns < ends[0] - slack[0]) | (columns > ends[1] + slack[1])
    if outside.any():
        question, column = np.argwhere(outside.T)[0]
        name, lowest, highest, unit = ranges[column]
        raise FlowfitError(
            f"Question {question + 1} has {name} = {columns[column, question]:.7g}, but the "
            f"surrogate was trained on the range {lowest:.7g} to {highest:.7g} {unit}".rstrip()
            + f". {WAY_OUT}"
        )


def _check_ends(parameter: Parameter, values: Values) -> None:
    ends = np.array([parameter.low, parameter.high])
    between = (np.abs(values[:, None] - ends) > _slack(ends)).all(axis=1)
    if between.any():
        raise FlowfitError(
            f"Question {between.argmax() + 1} has {parameter.name} = {values[between][0]:.7g}, but "
            f"the cases have only {ends[0]:.7g} and {ends[1]:.7g}, so the error between is "
            f"unknown. Simulate a third value, or {OVERRIDE}."
        )


def _check_tie(tie: Tie, layout: Layout, conditions: Values) -> None:
    if (broken := tie.is_broken(conditions)).any():
        row, name = int(broken.argmax()), layout.parameters[tie.column].name
        raise FlowfitError(
            f"Question {row + 1} has {name} = {conditions[row, tie.column]:.7g}, but in every case "
            f"{name} follows from the other parameters, which here give {tie(conditions)[row]:.4g}."
            f" So it lies outside the range that the surrogate was trained on. {WAY_OUT}"
        )


def _refuse(outside: NDArray[np.bool_], start: int, fault: str) -> None:
    if outside.any():
        raise FlowfitError(
            f"Question {start + outside.argmax() + 1} {fault}, so it lies outside the range that "
            f"the surrogate was trained on, although each value is within its own. {WAY_OUT}"
        )


def _extremes(inputs: Values, layout: Layout) -> Values:
    """Return (sample, lowest and highest, channel, place)."""
    channels = inputs.reshape(len(inputs), -1, *layout.shape)
    parts = [channels[nodes].reshape(*channels.shape[:2], -1) for nodes in PLACES.values()]
    return np.array([(part.min(-1), part.max(-1)) for part in parts]).transpose(2, 1, 3, 0)


def fit_domain(cases: Cases, encoding: Encoding) -> Domain:
    """Return the domain that the training `cases` cover."""
    # Here, so that a prediction does not wait for them.
    from scipy.linalg import qr
    from scipy.sparse.csgraph import minimum_spanning_tree
    from scipy.spatial.distance import cdist

    room = min(MOST_SURVEYED, SURVEYED_VALUES // len(encoding.inputs.mean))
    surveyed = cases.at_most(max(2 * MOST_COORDINATES + 2, room))
    conditions = np.stack([surveyed.read(k, slice(1)).conditions for k in range(len(surveyed))])
    laid_out = encoding.lay_out(conditions)
    inputs = encoding.inputs.apply(laid_out).astype(float)
    varying = np.flatnonzero(np.ptp(inputs, axis=0))
    if not varying.size:
        raise FlowfitError(
            f"All {len(cases)} training cases have the same conditions, so there is nothing to "
            "learn. Give cases whose parameters or input channels differ."
        )
    centred = inputs[:, varying] - inputs[:, varying].mean(axis=0)
    triangle, order = qr(centred, mode="r", pivoting=True)
    rank = int((np.abs(triangle.diagonal()) > NEGLIGIBLE * abs(triangle[0, 0])).sum())
    nodes = varying[order[: min(rank, MOST_COORDINATES)]]
    origin, extent = inputs[:, nodes].min(axis=0), np.ptp(inputs[:, nodes], axis=0)
    points = (inputs[:, nodes] - origin) / extent
    span = np.empty((0, 0))
    if rank <= min(MOST_COORDINATES, len(inputs) - 2):
        span = np.linalg.lstsq(np.insert(points, 0, 1, axis=1), inputs)[0]
    gap = minimum_spanning_tree(cdist(points, points)).max()
    extremes = _extremes(laid_out, cases.layout)
    low, high = extremes[:, 0].min(axis=0), extremes[:, 1].max(axis=0)
    # n random cases stop about 1/n short of each end of the range that they were drawn from.
    reach = (high - low) * min(0.05, 8 / len(inputs))
    ranges = np.array([low - reach, high + reach])
    durations = _durations(surveyed, encoding.clock)
    ties = find_ties(conditions) if cases.layout.parameters else ()
    return Domain(nodes, origin, extent, span, points, np.array(gap), ranges, durations, ties)


def _durations(cases: Cases, clock: Clock) -> Values | None:
    """Return each case's first and last time, unless all come within two frames of the clock's."""
    videos = [cases.times(position) for position in range(len(cases))]
    ends = np.array([times[[0, -1]] for times in videos])
    gaps = np.array([[np.diff(times).max(initial=0)] for times in videos])
    if (np.abs(ends - [clock.start, clock.end]) <= 2 * gaps).all():
        return None
    return ends + gaps * [-0.5, 0.5]

"""The built-in cases: videos of the unit cavity, whose four walls slide and hold a temperature."""

from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from flowfit.fields.cases import Case, Cases, Layout, Parameter, Values
from flowfit.fields.errors import FlowfitError
from flowfit.flows.cavity import TICK, Cavity, simulate
from flowfit.runtime.checkpoint import fingerprint
from flowfit.runtime.context import IN_PROCESS, Runtime
from flowfit.surrogates.cases.encoding import Clock
from flowfit.surrogates.cases.splits import MOST_VALIDATION_CASES, Split
from flowfit.surrogates.cases.store import fill_store
from flowfit.surrogates.settings import FluidGanSettings

WALLS = ("top", "bottom", "left", "right")
NODES = 16
FASTEST, HOTTEST, DURATION = 2.0, 20.0, 60.0
SPEED_STEP, TEMPERATURE_STEP = 0.5, 5.0
"""The paper's grid of conditions has these steps, in m/s and in K."""

TEST_FRAMES = 120
"""A test video has this many evenly spaced frames. Each starts on another tick, to test all 600."""

OVERSHOOT = 0.02
"""Training draws pass each end of a range by this share and are clipped, so that it is learned."""

CONTESTED_EVERY = 4
"""One training flow in this many is drawn near the cavity's bifurcation: see `_contested`."""

CASE_SECONDS = 0.03
"""Simulating one case takes about this many seconds on 2 cores."""

REDRAWS = 3
"""A flow at the bifurcation may never settle. It is then drawn again, up to this many times."""

CORNER_EVERY = 8
"""One training flow in this many has walls at rest or at full speed: see `_corner`."""

CORNER_FRAMES = 24

ROLES = ("training", "validation", "test", "corner")

DESCRIPTION = (
    "These are the built-in cases: a square cavity of 1 m, filled with a fluid of ν = α = 0.01 "
    "m²/s, that starts from rest at 0 °C. Each of its four walls slides at up to 2 m/s, which is "
    "Re 200, and is held at 0 to 20 °C. flowfit's own solver made them, on 16 × 16 nodes."
)

_UNIT_WALLS = (
    (1.0, 0.0, 0.0, 0.0),
    (0.0, 1.0, 0.0, 0.0),
    (0.0, 0.0, 1.0, 0.0),
    (0.0, 0.0, 0.0, 1.0),
)


def cavity_layout(steady: bool = False) -> Layout:
    """Return the built-in problem. Its pressure channel is all zero, as in the paper."""
    speeds = [
        Parameter(f"{wall}_speed", -FASTEST, FASTEST, channel, (wall,), "m/s", default=0.0)
        for wall, channel in zip(WALLS, "uuvv", strict=True)
    ]
    temperatures = [
        Parameter(f"{wall}_temperature", 0.0, HOTTEST, "T", (wall,), "degC", default=0.0)
        for wall in WALLS
    ]
    names, nodes = ("u", "v", "p", "T"), np.linspace(0, 1, NODES)
    defined = np.ones((len(names), NODES, NODES), bool)
    units = ("m/s", "m/s", "Pa", "degC")
    return Layout(names, units, names, nodes, nodes, defined, steady, (*speeds, *temperatures))


def solve_case(conditions: Values, times: Values, superposed: bool = False) -> Case:
    """Return the cavity under four speeds and four temperatures. An infinite time is steady.

    T is linear in the walls' temperatures, so the four responses to them give any other set.
    """
    speeds, temperatures = (tuple(part) for part in conditions.reshape(2, 4).tolist())
    cavity = Cavity(speeds, _UNIT_WALLS if superposed else (temperatures,))
    frames, responses = simulate(cavity, times.tolist(), NODES), None
    if superposed:
        responses = frames[:, 3:]
        heat = np.tensordot(np.array(temperatures, np.float32), responses, (0, 1))
        frames = np.concatenate([frames[:, :3], heat[:, None]], axis=1)
    return Case(conditions, np.nan_to_num(times, posinf=0), frames, responses)


@dataclass(frozen=True)
class _Recipe:
    """How each case of a set is drawn. Case k is the same however many there are."""

    role: str
    seed: int
    steady: bool
    augment: bool
    frames: int

    def __call__(self, index: int) -> Case:
        random = np.random.default_rng([self.seed, ROLES.index(self.role), index])
        for _ in range(REDRAWS):
            with suppress(FlowfitError):
                return self._draw(random, index)
        return self._draw(random, index)

    def _draw(self, random: np.random.Generator, index: int) -> Case:
        low, high = np.repeat([[-FASTEST, 0], [FASTEST, HOTTEST]], 4, axis=1)
        if self.role == "corner":
            speeds = _contested(random) if index // 2 % CONTESTED_EVERY == 0 else _corner(random)
            if index // 2 % (2 * CONTESTED_EVERY) == 0:  # An exact tie, which stays symmetric.
                speeds = np.sign(speeds) * np.abs(speeds).max()
            conditions = np.r_[speeds, HOTTEST * random.integers(2, size=4)]
        elif self.role != "training":
            conditions = np.asarray(random.uniform(low, high))
        elif self.augment:
            conditions = low + (high - low) * _to_the_ends(random.random(8))
            if index % CONTESTED_EVERY == 0:
                conditions[:4] = _contested(random)
            elif index % CORNER_EVERY == 1:
                conditions[:4] = _corner(random)
        else:
            step = np.repeat([SPEED_STEP, TEMPERATURE_STEP], 4)
            conditions = low + step * random.integers(np.rint((high - low) / step) + 1)
        return solve_case(conditions, self._times(random), self.augment)

    def _times(self, random: np.random.Generator) -> Values:
        if self.steady:
            return np.array([np.inf])
        if not self.augment:
            ticks = round(DURATION / TICK)
            count = min(self.frames, ticks)
            stride = ticks // count
            return TICK * (stride * np.arange(count) + random.integers(stride + 1))
        strata = (np.arange(self.frames) + random.random(self.frames)) / self.frames
        times = Clock(0, DURATION, logarithmic=True).times_at(_to_the_ends(strata))
        step, least = Cavity().time_step, np.arange(self.frames)
        return step * (np.maximum.accumulate(np.rint(times / step) - least) + least)


def _contested(random: np.random.Generator) -> Values:
    """Return speeds at which the four walls drive four rival vortices, about evenly matched.

    One opposite pair then merges, and which one flips with a small change of speed. Uniform
    draws would leave this thin region, where most of the error is, nearly empty.
    """
    while True:
        speeds = random.uniform(0.4, 1.05 * FASTEST, 4).clip(max=FASTEST)
        balance = speeds[:2].sum() - speeds[2:].sum()
        # The flip sharpens with speed, and slow walls have none.
        if abs(balance) < random.exponential(0.25) and speeds.sum() > random.uniform(3.5, 6):
            return speeds * [1, -1, -1, 1]


def _corner(random: np.random.Generator) -> Values:
    """Return speeds of which most are zero or at an end, as users often ask and chance never.

    A third are all slow: the heat answers most sharply to a wall that has just begun to stir it.
    """
    still = random.random(4) < random.choice([0.0, 0.5, 0.8])
    speeds = np.where(random.random(4) < 0.7, FASTEST, random.uniform(0, FASTEST, 4))
    speeds = np.where(still, 0.0, speeds * random.choice([-1, 1], 4))
    return speeds * random.uniform(0, 0.5, 4) if random.random() < 1 / 3 else speeds


def _to_the_ends(shares: Values) -> Values:
    return np.clip(shares * (1 + 2 * OVERSHOOT) - OVERSHOOT, 0, 1)


def cost(settings: FluidGanSettings) -> tuple[float, float]:
    """Return the hours on 2 cores and the gigabytes that the cases take."""
    channels = 8 if settings.augment else 4
    frames = (1, 1) if settings.steady else (settings.frames, TEST_FRAMES)
    values = settings.cases * frames[0] * channels + 1.25 * settings.test_cases * frames[1] * 4
    seconds = (settings.cases + settings.test_cases) * CASE_SECONDS
    return seconds / 3600, values * NODES**2 * 4 / 1e9


def simulate_cavities(
    folder: str | Path,
    settings: FluidGanSettings | None = None,
    seed: int = 0,
    runtime: Runtime = IN_PROCESS,
) -> Split:
    """Return training, validation and test cases, kept in `folder` and made unless they are there.

    The test cases are uniform over the ranges, so none has a twin among the training cases.
    """
    settings = settings or FluidGanSettings()
    layout, parts = cavity_layout(settings.steady), []
    held_out = _Recipe("test", seed, settings.steady, False, TEST_FRAMES)
    recipes = {
        _Recipe(
            "training", seed, settings.steady, settings.augment, settings.frames
        ): settings.cases,
        replace(held_out, role="validation"): min(
            MOST_VALIDATION_CASES, 1 + settings.test_cases // 4
        ),
        held_out: settings.test_cases,
        _Recipe("corner", seed, settings.steady, True, CORNER_FRAMES): min(
            2 * MOST_VALIDATION_CASES, 2 + settings.test_cases // 2
        ),
    }
    if settings.augment:
        linear = tuple(f"{wall}_temperature" for wall in WALLS)
        layout = replace(layout, symmetries=("mirror_x", "mirror_y", "diagonal"), superposed=linear)
    for recipe, count in recipes.items():
        key = fingerprint(recipe, count)
        path = Path(folder).absolute() / f"cavity-{recipe.role}-{key}.h5"
        for old in path.parent.glob(f"cavity-{recipe.role}-*"):
            if old.stem != path.stem:
                old.unlink()
        store = fill_store(path, recipe, count, runtime, f"Simulating {recipe.role} cases")
        own = layout if recipe.role == "training" else replace(layout, superposed=())
        parts.append(Cases(own, store, np.arange(count), key))
    training, validation, test, corners = parts
    halves = corners.take(slice(0, None, 2)), corners.take(slice(1, None, 2))
    return Split(training, validation, test, halves)

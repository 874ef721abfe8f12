"""Rendered recordings, and their error against the flow that made them."""

import numpy as np
import pytest

from benchmarks.prescribed import Linear
from flowfit.fields.recording import Recording
from flowfit.flows.particles import Camera, render_pairs
from flowfit.piv.measure import measure_velocity
from flowfit.piv.settings import PivSettings


@pytest.fixture(scope="session")
def flow():
    """With no symmetry, so that a flipped axis or a shifted grid shows."""
    return Linear(3.3, -1.7, shear=0.03, spin=0.02)


@pytest.fixture(scope="session")
def render():
    def pairs(flow, count=1, seed=0, **camera):
        return render_pairs(flow, Camera(**camera), [0] * count, 1, seed)

    return pairs


@pytest.fixture(scope="session")
def measure():
    def velocity(frames, sequencing="pairs", mask=None, **settings):
        return measure_velocity(Recording(frames, sequencing), PivSettings(**settings), mask=mask)

    return velocity


@pytest.fixture(scope="session")
def errors():
    def of(velocity, flow):
        u, v = flow.velocity(0, *np.meshgrid(velocity["x"], velocity["y"]))
        return np.array([velocity["u"] - u, velocity["v"] - v])

    return of


@pytest.fixture(scope="session")
def rms():
    return lambda values: float(np.sqrt(np.nanmean(np.square(values))))

"""Small problems with exact answers, and networks that learn them in a second."""

import numpy as np
import pytest
import xarray as xr

from flowfit.examples.cavity_cases import simulate_cavities
from flowfit.surrogates.fit import fit_surrogate
from flowfit.surrogates.settings import DiscriminatorSettings, FluidGanSettings, GeneratorSettings


@pytest.fixture(autouse=True)
def few_refits(monkeypatch):
    """These refits only sharpen a claim, and would take a third of the tests' time."""
    monkeypatch.setattr("flowfit.surrogates.basis.outputs.FOLDS", 3)
    monkeypatch.setattr("flowfit.surrogates.basis.tuning.RETUNED", 3)


@pytest.fixture(scope="session")
def tiny():
    return FluidGanSettings(
        cases=12,
        test_cases=3,
        frames=8,
        steps=60,
        batch=16,
        generator=GeneratorSettings(widths=(8,), core=24, blocks=1),
        discriminator=DiscriminatorSettings(widths=(8,)),
    )


@pytest.fixture(scope="session")
def cavities(tmp_path_factory, tiny):
    return simulate_cavities(tmp_path_factory.mktemp("cavities"), tiny)


@pytest.fixture(scope="session")
def cavity_fit(cavities, tiny):
    return fit_surrogate(cavities, tiny)


@pytest.fixture(scope="session")
def plate():
    """Return a function that gives a heated plate's export at any points."""

    def export(x, y, load, decay):
        x, y = np.ravel(x), np.ravel(y)
        heat = 293.15 + load * np.exp(-decay * x) * np.sin(np.pi * y)
        columns = {"x": x, "y": y, "T": heat, "q": load * (1 + x * y)}
        return xr.Dataset({name: ("point", values) for name, values in columns.items()})

    return export

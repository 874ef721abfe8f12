"""Time and memory of the whole command: python -m benchmarks.bench_pressure [row ...]

`thorough_long` writes 1.6 GB, and takes several minutes.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import xarray as xr

from benchmarks import pressure_cases as cases
from benchmarks.command import FLOWFIT, measure
from benchmarks.table import Row, run
from flowfit.flows.turbulence import decaying_flow
from flowfit.flows.vectors import vector_fields

VISCOSITY = 0.005
FIELDS_AT_A_TIME = 100


def _command(fields: int, nodes: int, target: str) -> Row:
    """Run `pressure` on 2D turbulence with 3% noise, in a NetCDF file."""
    t, lines = 0.5 + 0.01 * np.arange(fields), (np.linspace(0, 6, nodes),) * 2
    flow = decaying_flow(VISCOSITY, t[-1], 900, wavenumber=3.5)
    stretches = np.array_split(t, -(-fields // FIELDS_AT_A_TIME))
    parts = [
        cases.on_lines(flow, s, lines).noisy(0.03, i).velocity for i, s in enumerate(stretches)
    ]
    with tempfile.TemporaryDirectory() as name:
        source = Path(name, "vectors.nc")
        vector_fields(t, lines, np.concatenate(parts, 1)).to_netcdf(source, engine="h5netcdf")
        del parts
        given = f"--params=source={source},assumed_viscosity={VISCOSITY},density=1"
        result = measure([*FLOWFIT, "--pipeline=pressure", given], Path(name, "project"))
        with xr.open_dataset(
            Path(name, "project/data/07_model_output/vectors/pressure.nc")
        ) as file:
            some = file["p"][:: fields // 20]
            error = cases.error(some.values, cases.on_lines(flow, some["t"].values, lines).p)
    each = result.seconds / (fields * nodes**2) * 1e6
    found = f"{result}, {each:.1f} µs a vector; error {error:.1%}"
    return f"{fields:,} fields of {nodes}²", found, target


def short() -> Iterator[Row]:
    yield _command(100, 128, "30 s")


def wide() -> Iterator[Row]:
    yield _command(100, 256, "no more time a vector")


def thorough_long() -> Iterator[Row]:
    yield _command(1000, 256, "3 GB, and no more time a vector")


if __name__ == "__main__":
    run({row.__name__: row for row in (short, wide, thorough_long)})

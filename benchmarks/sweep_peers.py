"""The sweeps of validate_sweeps.py, and the errors of scipy and EZyRB on them."""

import os
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy.interpolate import RBFInterpolator

import flowfit
from benchmarks import foam_sweeps

ROOT = Path(__file__).parents[1]
FOLDER = Path(os.environ.get("SWEEPS", ROOT / "data" / "01_raw" / "sweeps"))
KERNELS = ("thin_plate_spline", "cubic", "quintic", "gaussian", "multiquadric")

BRIEF = flowfit.FluidGanSettings(steps=6)
"""The generator gets no share of these sweeps, so the rows on accuracy skip its trial."""


@dataclass
class Part:
    table: pd.DataFrame
    exports: list[xr.Dataset]

    def values(self, field: str) -> np.ndarray:
        return np.array([export[field].values for export in self.exports], float)

    def fit(self, settings=BRIEF):
        cases = flowfit.cases_from_sweep(self.exports, self.table, settings)
        return flowfit.fit_surrogate(cases, settings)


def folder_of(name: str) -> Path:
    if name in foam_sweeps.SWEEPS:
        return foam_sweeps.make(FOLDER, name)
    if not (FOLDER / name).exists():
        with tarfile.open(ROOT.parent / "shared" / "data" / "sweeps" / f"{name}.tar.xz") as archive:
            archive.extractall(FOLDER, filter="data")
    return FOLDER / name


def read(folder: Path) -> Part:
    cases = flowfit.read_sweep(flowfit.list_source(folder)).cases
    return Part(pd.DataFrame([case.parameters for case in cases]), [case.data for case in cases])


def drawn(table: pd.DataFrame, count: int, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return `count` random rows, and up to 40 others within their ranges."""
    order = np.random.default_rng(seed).permutation(len(table))
    known, others = table.iloc[order[:count]], table.iloc[order[count:]]
    return known, others[((others >= known.min()) & (others <= known.max())).all(axis=1)][:40]


def smithers(name: str, count: int, seed: int = 7) -> tuple[Part, Part]:
    folder = Path(find_spec("smithers").origin).parent / "dataset" / "datasets" / name
    table = pd.DataFrame(np.load(folder / "params.npy")).add_prefix("mu")
    snapshots, names = np.load(folder / "snapshots.npy"), "T" if name == "graetz" else "uvp"
    points = np.load(folder / "coords.npy")[None].repeat(len(table), axis=0)
    if name == "graetz":
        points = np.load(folder / "points.npy").swapaxes(1, 2)
    known, inside = drawn(table, count, seed)

    def export(row: int) -> xr.Dataset:
        columns = [*points[row], *np.split(snapshots[row], len(names))]
        return xr.Dataset({n: ("point", c) for n, c in zip("xy" + names, columns, strict=True)})

    return tuple(Part(rows, [export(row) for row in rows.index]) for rows in (known, inside))


def sweeps() -> Iterator[tuple[str, Part, Part]]:
    for name in ("cyl", "stepgeo", "step3d", "turbulent", "spinning", "viscous"):
        yield name, read(folder_of(name) / "train"), read(folder_of(name) / "test")
    for name, count in (("graetz", 30), ("navier_stokes", 20), ("navier_stokes", 400)):
        yield name, *smithers(name, count)


def draws() -> Iterator[tuple[str, Part, Part]]:
    """Yield random parts of the sweeps, whose gaps and corners the other cases then test."""
    for name in ("stepgeo", "turbulent", "spinning", "viscous"):
        parts = [read(folder_of(name) / part) for part in ("train", "test")]
        table = pd.concat([part.table for part in parts], ignore_index=True)
        exports = parts[0].exports + parts[1].exports
        for seed, count in enumerate((12, 14, 16), start=100):
            halves = drawn(table, count, seed)
            yield name, *(Part(rows, [exports[row] for row in rows.index]) for rows in halves)
    for name in ("graetz", "navier_stokes"):
        for seed, count in enumerate((12, 12, 20, 20), start=100):
            yield name, *smithers(name, count, seed)


def relative(predicted, truth) -> float:
    return float(np.sqrt(np.square(np.asarray(predicted) - truth).mean()) / np.std(truth))


def best_kernel(train: Part, test: Part, field: str) -> float:
    """Return scipy's least error over its kernels, in the parameters and in their logarithms."""
    errors, positive = [], train.table.min() > 0
    for scale in (
        lambda table: table,
        lambda table: np.log(table.abs()).where(positive, table, axis=1),
    ):
        known, asked = scale(train.table), scale(test.table)
        known, asked = ((one - known.min()) / (known.max() - known.min()) for one in (known, asked))
        for kernel in KERNELS:
            fit = RBFInterpolator(known, train.values(field), kernel=kernel, epsilon=1)
            errors.append(relative(fit(asked), test.values(field)))
    return min(errors)


def ezyrb_error(train: Part, test: Part, field: str) -> float:
    """Its POD keeps every mode, and its RBF gets the parameters scaled from 0 to 1."""
    from ezyrb import POD, RBF, Database, ReducedOrderModel

    low, span = train.table.min(), train.table.max() - train.table.min()
    database = Database(((train.table - low) / span).values, train.values(field))
    model = ReducedOrderModel(database, POD("svd"), RBF()).fit()
    return relative(model.predict(((test.table - low) / span).values), test.values(field))

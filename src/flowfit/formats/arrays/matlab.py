"""MATLAB workspaces of any version, with the variables at the top or in structs."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy.io

from flowfit.formats.arrays import hdf5
from flowfit.formats.arrays.axes import to_exports
from flowfit.formats.export import Export, Values
from flowfit.formats.limits import check_points
from flowfit.formats.vendors import pivlab


def read(path: Path, mapping: Mapping[str, str | int], order: str | None) -> list[Export]:
    """Return the file's fields. `order` names the axes, as MATLAB counts them."""
    variables = _version_73(path) if h5py.is_hdf5(path) else _version_5(path)
    if pivlab.holds_results(variables):
        return pivlab.read_workspace(path, variables)
    flat = dict(_flat(variables, ""))
    remarks = "\n".join(f"{name}: {text}" for name, text in flat.items() if isinstance(text, str))
    arrays = {name: (a, "") for name, v in flat.items() if (a := _stacked(v)).dtype.kind in "fiubc"}
    blank = Export(path.name, "MATLAB", (), kind="table", remarks=remarks)
    return to_exports(blank, arrays, mapping, order)


def _version_5(path: Path) -> dict[str, Any]:
    sizes = [math.prod(shape) for _, shape, _ in scipy.io.whosmat(str(path))]
    check_points(path.name, max(sizes, default=0) // 3, sum(sizes))
    variables = scipy.io.loadmat(str(path), simplify_cells=True)
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def _version_73(path: Path) -> dict[str, Any]:
    with h5py.File(path, "r") as file:
        names = [name for name in hdf5.datasets(path, file) if not name.startswith("#")]
        return {name: _load(file, file[name]) for name in names}


def _load(file: h5py.File, dataset: Any) -> Any:
    """HDF5 holds MATLAB's axes in reverse, its cells as references and its text as numbers."""
    if not isinstance(dataset, h5py.Dataset) or dataset.attrs.get("MATLAB_empty"):
        return np.empty(0)
    values = np.asarray(dataset[()]).T
    if h5py.check_ref_dtype(dataset.dtype):
        return [_load(file, file[reference]) for reference in values.ravel()]
    if dataset.attrs.get("MATLAB_class") == b"char":
        return "".join(map(chr, values.ravel()))
    return values


def _flat(variables: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    """Yield the variables that hold anything, and the fields of structs as `struct/field`."""
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}/")
        elif getattr(value, "size", 1):
            yield prefix + name, value


def _stacked(value: Any) -> Values:
    """Return a variable as an array, with the cells of a cell array, one for each time, last."""
    if not isinstance(value, list) and (np.asarray(value).dtype != object or not np.ndim(value)):
        return np.asarray(value)
    alike = len({np.shape(cell) for cell in value}) == 1
    return np.stack(list(value), axis=-1) if alike else np.empty(0, object)

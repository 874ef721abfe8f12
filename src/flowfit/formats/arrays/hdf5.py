"""HDF5: datasets named as columns are, at any depth, or in one group for each time."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr
from natsort import natsorted

from flowfit.formats.arrays.axes import to_exports
from flowfit.formats.columns.names import SCALARS
from flowfit.formats.export import Export, Values, clean_unit
from flowfit.formats.limits import check_points

Arrays = dict[str, tuple[Values, str]]

PACKING = ("scale_factor", "add_offset", "_FillValue", "missing_value")
"""The attributes by which a dataset packs its numbers and marks missing ones, as in NetCDF."""


def datasets(path: Path, file: h5py.File) -> dict[str, h5py.Dataset]:
    """Return all datasets by their paths, unless they are too large to read."""
    found: dict[str, h5py.Dataset] = {}
    file.visititems(
        lambda n, item: found.update({n: item}) if isinstance(item, h5py.Dataset) else None
    )
    sizes = [dataset.size or 0 for dataset in found.values()]
    check_points(path.name, max(sizes, default=0) // 3, sum(sizes))  # Up to three components.
    return found


def read(path: Path, mapping: Mapping[str, str | int], order: str | None) -> list[Export]:
    """Return the file's fields. `order` names the axes, if the datasets do not."""
    with h5py.File(path, "r") as file:
        groups: dict[str, Arrays] = {}
        found = datasets(path, file)
        order = order or "".join(map(_letter, max(found.values(), key=lambda d: d.size or 0).dims))
        remarks = "\n".join(f"{key}: {value}" for key, value in file.attrs.items())
        for name, dataset in found.items():
            groups.setdefault(name.rpartition("/")[0], {}).update(_arrays(name, dataset))
        for name, arrays in groups.items():
            stated = [key for key in SCALARS["t"] if key in file[name or "/"].attrs]
            if stated and not any(label.rpartition("/")[2] in SCALARS["t"] for label in arrays):
                time = np.asarray(file[name or "/"].attrs[stated[0]])
                if time.dtype.kind in "fiu":
                    arrays[f"{name}/t".lstrip("/")] = (time, "")
    steps = natsorted(
        name for name in groups if f"{name}/t" in groups[name] or f"{name}/time" in groups[name]
    )
    steps = steps if len(steps) > 1 else []
    shared = {
        k: v for name, arrays in groups.items() if name not in steps for k, v in arrays.items()
    }
    parts = [{k.rpartition("/")[2]: v for k, v in groups[step].items()} for step in steps]
    blank = Export(path.name, "HDF5", (), kind="table", remarks=remarks)
    return [e for part in parts or [{}] for e in to_exports(blank, shared | part, mapping, order)]


def _letter(dimension: Any) -> str:
    """Return the first letter of an axis's label, or of the name of its dimension scale."""
    names = [dimension.label, *(scale.name.rpartition("/")[2] for scale in dimension.values())]
    return "".join(names)[:1].lower()


def _arrays(name: str, dataset: Any) -> Arrays:
    """Return a numeric dataset, or the numeric members of a table."""
    if dataset.dtype.names:
        members = [m for m in dataset.dtype.names if dataset.dtype[m].kind in "fiubc"]
        return {f"{name}/{member}": (dataset[member], "") for member in members}
    if dataset.dtype.kind not in "fiubc" or not dataset.size:
        return {}
    units = [dataset.attrs[key] for key in dataset.attrs if key.lower() in ("units", "unit")]
    values = np.asarray(dataset[()])
    if packing := {key: np.ravel(dataset.attrs[key])[0] for key in PACKING if key in dataset.attrs}:
        packed = xr.Dataset({"a": ("n", values.ravel(), packing)})
        values = xr.decode_cf(packed)["a"].values.reshape(values.shape)
    return {name: (values, clean_unit(np.ravel(units)[0]) if units else "")}

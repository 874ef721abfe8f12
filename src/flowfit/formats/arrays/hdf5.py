"""HDF5: datasets named as columns are, at any depth, or in one group for each time."""

from collections.abc import Iterable, Mapping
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
        found = datasets(path, file)
        order = order or "".join(map(_letter, max(found.values(), key=lambda d: d.size or 0).dims))
        groups: dict[str, Arrays] = {}
        for dataset in found.values():
            groups.setdefault(dataset.parent.name, _time(dataset.parent)).update(_arrays(dataset))
        texts = [f"{n}: {d[()]}" for n, d in found.items() if h5py.check_string_dtype(d.dtype)]
        texts.append(remarks([file, *(file[name] for name in groups), *found.values()]))
    timed = natsorted(g for g in groups if {f"{g}/t", f"{g}/time"} & groups[g].keys())
    steps = timed * (len(timed) > 1)
    parts = [{k.rpartition("/")[2]: v for k, v in groups.pop(step).items()} for step in steps]
    shared = {
        name.lstrip("/"): array for arrays in groups.values() for name, array in arrays.items()
    }
    blank = Export(path.name, "HDF5", (), kind="table", remarks="\n".join(texts))
    return [e for part in parts or [{}] for e in to_exports(blank, shared | part, mapping, order)]


def remarks(holders: Iterable[Any]) -> str:
    """Return the attributes of a file, its groups and its arrays, each once, a line for each."""
    lines = (f"{key}: {value}" for holder in holders for key, value in holder.attrs.items())
    return "\n".join(dict.fromkeys(lines)).replace("b'", "")


def _time(group: Any) -> Arrays:
    """Return the time that a group has as an attribute, unless it has one as a dataset too."""
    for name in SCALARS["t"]:
        time = np.asarray(group.attrs.get(name, ""))
        if time.dtype.kind in "fiu" and not group.keys() & SCALARS["t"]:
            return {f"{group.name}/t": (time, "")}
    return {}


def _letter(dimension: Any) -> str:
    """Return the first letter of an axis's label, or of the name of its dimension scale."""
    names = [dimension.label, *(scale.name.rpartition("/")[2] for scale in dimension.values())]
    return "".join(names)[:1].lower()


def _arrays(dataset: Any) -> Arrays:
    """Return a numeric dataset, or the numeric members of a table."""
    if dataset.dtype.names:
        members = [m for m in dataset.dtype.names if dataset.dtype[m].kind in "fiubc"]
        return {f"{dataset.name}/{member}": (dataset[member], "") for member in members}
    if dataset.dtype.kind not in "fiubc" or not dataset.size:
        return {}
    units = [dataset.attrs[key] for key in dataset.attrs if key.lower() in ("units", "unit")]
    values = np.asarray(dataset[()])
    if packing := {key: np.ravel(dataset.attrs[key])[0] for key in PACKING if key in dataset.attrs}:
        packed = xr.Dataset({"a": ("n", values.ravel(), packing)})
        values = xr.decode_cf(packed)["a"].values.reshape(values.shape)
    return {dataset.name: (values, clean_unit(np.ravel(units)[0]) if units else "")}

"""Nested values in one safetensors file: the arrays, and the rest as JSON in its header.

No pickle is involved. A file can ask for nothing to be built but flowfit's own records.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import xarray as xr

from flowfit.runtime.files import atomic

FORMAT = "flowfit archive 1"

Arrays = dict[str, np.ndarray]
Classes = Mapping[str, Any] | None


class UnreadableArchive(ValueError):
    """The file is damaged, or was written by code whose records differ from today's."""


def write_archive(value: Any, path: Path, form: str = FORMAT) -> None:
    """Store any nest of dataclasses, enums, dicts, lists, tuples, paths, arrays, tensors, xarray.

    Any other class of flowfit takes part through a method `to_archive()`, which returns a dict
    of such values, and a class method `from_archive(**that)`.
    """
    from safetensors.numpy import save_file

    outline, arrays = pack(value)
    with atomic(path) as unfinished:
        unfinished.touch()
        mode = unfinished.stat().st_mode  # safetensors would let only the owner read its file.
        save_file(arrays, unfinished, {"format": form, "outline": json.dumps(outline)})
        unfinished.chmod(mode)
        _sort_header(unfinished)


def _sort_header(path: Path) -> None:
    """Give equal values equal files. safetensors writes its metadata in a random order."""
    with path.open("r+b") as file:
        size = int.from_bytes(file.read(8), "little")
        header = json.dumps(json.loads(file.read(size)), sort_keys=True, separators=(",", ":"))
        file.seek(8)
        file.write(header.encode().ljust(size))


def read_archive(path: Path, form: str = FORMAT, classes: Classes = None) -> Any:
    """Return what `write_archive` stored, with tensors on the CPU.

    `classes` says what to build for each class name, so that a file outlives a class's move.
    """
    found, outline, arrays = open_archive(path)
    if found != form:
        raise UnreadableArchive(f"its format is {found}, not {form}")
    try:
        return unpack(outline, arrays, classes)
    except (ImportError, AttributeError, KeyError, TypeError) as error:
        raise UnreadableArchive(f"another version wrote it ({error})") from error


def open_archive(path: Path) -> tuple[str, Any, Arrays]:
    """Return a file's format, outline and arrays."""
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(path, "np", backend="pread") as stored:  # Mapping it would double the peak.
            header, names = stored.metadata() or {}, stored.keys()
            arrays = {name: stored.get_tensor(name) for name in names}
        return header.get("format", "unknown"), json.loads(header.get("outline", "null")), arrays
    except (SafetensorError, ValueError) as error:
        raise UnreadableArchive(str(error)) from error


def _path(value: Any) -> Any:
    if not isinstance(value, Path):
        raise TypeError(f"A {type(value).__name__} needs to_archive and from_archive to be stored.")
    return {"path": str(value)}


def pack(value: Any, other: Callable[[Any], Any] = _path) -> tuple[Any, Arrays]:
    """Return the outline and the arrays of `value`. `other` describes paths and unknown types."""
    met: dict[int, tuple[str, np.ndarray]] = {}

    def inner(value: Any) -> Any:
        kind = type(value)
        if (members := _members(value)) is not None:
            packed = {name: inner(member) for name, member in members.items()}
            return {"part": f"{kind.__module__}:{kind.__name__}", "members": packed}
        match value:
            case np.generic():
                return value.item()
            case np.ndarray() if value.dtype.kind in "OU":
                return {"objects": inner(value.tolist()), "dtype": value.dtype.str}
            case np.ndarray() if np.isfortran(value):  # The order decides a product's last bits.
                return {"transposed": inner(value.T)}
            case np.ndarray():  # One that is met twice is stored once.
                return {"array": met.setdefault(id(value), (str(len(met)), value))[0]}
            case xr.Dataset() | xr.DataArray():
                return {kind.__name__: inner(value.to_dict(data="array"))}
            case dict():
                return {"items": list(map(inner, value.items()))}
            case list():
                return {"list": list(map(inner, value))}
            case tuple():
                return list(map(inner, value))
        if hasattr(value, "detach"):
            return {"tensor": inner(value.detach().cpu().numpy())}
        return value if value is None or kind in (bool, int, float, str) else other(value)

    outline = inner(value)
    arrays = {name: np.require(array, requirements="C") for name, array in met.values()}
    met.clear()  # `inner` refers to itself, and would hold the arrays until a search for cycles.
    return outline, arrays


def _members(value: Any) -> dict[str, Any] | None:
    """Return the arguments that build `value` again, if it is a record."""
    if hasattr(type(value), "to_archive"):
        return value.to_archive()
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value) if field.init}
    if isinstance(value, Enum):
        return {"value": value.value}
    return value._asdict() if hasattr(type(value), "_asdict") else None


def unpack(outline: Any, arrays: Arrays, classes: Classes = None) -> Any:
    """Return the value that a file's `outline`, or a part of it, describes."""
    inner = partial(unpack, arrays=arrays, classes=classes)
    match outline:
        case {"part": name, "members": members}:
            kind = classes[name.rpartition(":")[2]] if classes else _record_class(name)
            build: Any = getattr(kind, "from_archive", kind)
            return build(**{key: inner(member) for key, member in members.items()})
        case {"array": name}:
            return arrays[name]
        case {"transposed": array}:
            return inner(array).T
        case {"objects": items, "dtype": dtype}:
            return np.array(inner(items), dtype)
        case {"Dataset": content}:
            return xr.Dataset.from_dict(inner(content))
        case {"DataArray": content}:
            return xr.DataArray.from_dict(inner(content))
        case {"items": items}:
            return dict(map(inner, items))
        case {"mapping": plain}:  # How the format "flowfit surrogate 1" holds a dict.
            return plain
        case {"list": items}:
            return list(map(inner, items))
        case list():
            return tuple(map(inner, outline))
        case {"path": text}:
            return Path(text)
        case {"tensor": array}:
            import torch  # PIV keeps checkpoints too, and never needs it.

            return torch.from_numpy(inner(array))
    return outline


def _record_class(name: str) -> Any:
    kind = resolve_name(name) if name.startswith("flowfit.") else None
    if isinstance(kind, type) and kind.__module__.startswith("flowfit."):
        is_record = is_dataclass(kind) or issubclass(kind, Enum | tuple)
        if is_record or hasattr(kind, "from_archive"):
            return kind
    raise TypeError(f"{name} is no record of flowfit")

"""A surrogate as one safetensors file: its arrays, and the rest as JSON in the header."""

import json
from dataclasses import fields, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from flowfit.fields.cases import Layout, Parameter
from flowfit.fields.errors import FlowfitError
from flowfit.runtime.files import atomic
from flowfit.surrogates.basis.interpolation import Interpolation
from flowfit.surrogates.cases.encoding import Clock, Encoding, Scale
from flowfit.surrogates.cases.growth import Growth
from flowfit.surrogates.domain import Domain
from flowfit.surrogates.fluidgan.networks import Discriminator, Generator
from flowfit.surrogates.settings import DiscriminatorSettings, FluidGanSettings, GeneratorSettings
from flowfit.surrogates.surrogate import Surrogate

FORMAT = "flowfit surrogate 1"
FILE_NAME = "surrogate.safetensors"

_PARTS = {
    part.__name__: part
    for part in (
        *(Encoding, Layout, Parameter, Clock, Scale, Growth, Domain, Interpolation),
        *(FluidGanSettings, GeneratorSettings, DiscriminatorSettings),
    )
}
"""All that a file can ask to have built."""

_NETWORKS = {"generator": Generator, "discriminator": Discriminator}


def save_surrogate(surrogate: Surrogate, path: str | Path) -> None:
    """Write all that is needed to use `surrogate`."""
    from safetensors.numpy import save

    if not surrogate.shares.any():
        surrogate = replace(surrogate, interpolation=None)
    arrays: dict[str, np.ndarray] = {}
    outline = {}
    for name in (field.name for field in fields(surrogate)):
        part = getattr(surrogate, name)
        if name in _NETWORKS:
            arrays |= {f"{name}.{key}": value.numpy() for key, value in part.state_dict().items()}
        else:
            outline[name] = _pack(part, name, arrays)
    contiguous = {name: np.array(array, order="C") for name, array in arrays.items()}
    with atomic(Path(path)) as partial:
        partial.write_bytes(save(contiguous, {"format": FORMAT, "outline": json.dumps(outline)}))


def load_surrogate(path: str | Path) -> Surrogate:
    """Return the surrogate in a file, or in a study's folder such as data/06_models/demo."""
    from safetensors import SafetensorError, safe_open

    file = Path(path).expanduser()
    file = file / FILE_NAME if file.is_dir() else file
    try:
        with safe_open(file, "np") as stored:
            header, names = stored.metadata() or {}, stored.keys()
            if header.get("format") != FORMAT:
                raise ValueError(f"its format is {header.get('format')}, not {FORMAT}")
            arrays = {name: stored.get_tensor(name) for name in names}
        parts = {key: _unpack(part, arrays) for key, part in json.loads(header["outline"]).items()}
        for name, kind in _NETWORKS.items():
            with torch.random.fork_rng([]):
                network = kind(parts["encoding"].layout, parts["settings"])
            network.load_state_dict(
                {key: torch.from_numpy(arrays[f"{name}.{key}"]) for key in network.state_dict()}
            )
            parts[name] = network.eval()
        return Surrogate(**parts)
    except (OSError, SafetensorError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise FlowfitError(
            f"{file} cannot be read as a surrogate: {error}. Train one with --pipeline=fluidgan."
        ) from error


def _pack(part: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(part, np.ndarray):
        arrays[name] = part
        return {"array": name}
    if is_dataclass(part):
        members = {
            field.name: _pack(getattr(part, field.name), f"{name}.{field.name}", arrays)
            for field in fields(part)
        }
        return {"part": type(part).__name__, "members": members}
    if isinstance(part, tuple | list):
        return [_pack(item, f"{name}.{index}", arrays) for index, item in enumerate(part)]
    return {"mapping": part} if isinstance(part, dict) else part


def _unpack(outline: Any, arrays: dict[str, np.ndarray]) -> Any:
    match outline:
        case {"array": name}:
            return arrays[name]
        case {"part": kind, "members": members}:
            return _PARTS[kind](**{key: _unpack(item, arrays) for key, item in members.items()})
        case {"mapping": mapping}:
            return mapping
        case list():
            return tuple(_unpack(item, arrays) for item in outline)
    return outline

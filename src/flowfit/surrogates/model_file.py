"""A surrogate as one safetensors file, in today's format or in an earlier one."""

from pathlib import Path
from typing import Any

import torch

from flowfit.fields.cases import Layout, Parameter
from flowfit.fields.errors import FlowfitError
from flowfit.runtime.archive import Arrays, open_archive, unpack, write_archive
from flowfit.surrogates.basis.interpolation import Interpolation
from flowfit.surrogates.cases.encoding import Clock, Encoding, Scale
from flowfit.surrogates.cases.growth import Growth
from flowfit.surrogates.domain import Domain
from flowfit.surrogates.fluidgan.model import FluidGan
from flowfit.surrogates.settings import DiscriminatorSettings, FluidGanSettings, GeneratorSettings
from flowfit.surrogates.surrogate import Surrogate

FORMAT, FIRST_FORMAT = "flowfit surrogate 2", "flowfit surrogate 1"
FILE_NAME = "surrogate.safetensors"

CLASSES = {
    kind.__name__: kind
    for kind in (
        *(Surrogate, FluidGan, Interpolation, Domain),
        *(Encoding, Layout, Parameter, Clock, Scale, Growth),
        *(FluidGanSettings, GeneratorSettings, DiscriminatorSettings),
    )
}
"""All that a model file can ask to have built, by the names under which it is stored."""


def save_surrogate(surrogate: Surrogate, path: str | Path) -> None:
    """Write all that is needed to use `surrogate`."""
    write_archive(surrogate, Path(path), FORMAT)


def load_surrogate(path: str | Path) -> Surrogate:
    """Return the surrogate in a file, or in a study's folder such as data/06_models/demo."""
    file = Path(path).expanduser()
    file = file / FILE_NAME if file.is_dir() else file
    try:
        form, outline, arrays = open_archive(file)
        if form not in (FORMAT, FIRST_FORMAT):
            raise ValueError(f"its format is {form}, not {FORMAT}")
        return unpack(outline, arrays, CLASSES) if form == FORMAT else _migrate(outline, arrays)
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise FlowfitError(
            f"{file} cannot be read as a surrogate: {error}. Train one with --pipeline=fluidgan."
        ) from error


def _migrate(outline: dict[str, Any], arrays: Arrays) -> Surrogate:
    """Return a surrogate of the first format, which held its models' parts side by side."""
    classes = CLASSES | {"Interpolation": dict}
    parts = {name: unpack(part, arrays, classes) for name, part in outline.items()}
    weights = {
        network: {
            name.removeprefix(f"{network}."): torch.from_numpy(array)
            for name, array in arrays.items()
            if name.startswith(f"{network}.")
        }
        for network in ("generator", "discriminator")
    }
    encoding, domain, members = parts["encoding"], parts["domain"], parts["interpolation"]
    fluidgan = FluidGan.from_archive(encoding, parts["settings"], **weights)
    interpolation = Interpolation(encoding, domain, **members) if members else None
    return Surrogate(domain, fluidgan, interpolation, parts["shares"])

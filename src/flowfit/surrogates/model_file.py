"""A surrogate as one safetensors file, in today's format or in an earlier one."""

from pathlib import Path

from flowfit.fields.cases import Layout, Parameter
from flowfit.fields.errors import FlowfitError
from flowfit.fields.geometry.cells import Connectivity, Geometry, Outline
from flowfit.fields.geometry.transfer import Transfer
from flowfit.runtime.archive import open_archive, unpack, write_archive
from flowfit.surrogates import released
from flowfit.surrogates.basis.kernel import Kernel, Places
from flowfit.surrogates.basis.model import Basis
from flowfit.surrogates.basis.outputs import Output
from flowfit.surrogates.basis.process import Process, Solved
from flowfit.surrogates.basis.reduced import Axes, Reduced
from flowfit.surrogates.cases.encoding import Clock, Encoding, Scale
from flowfit.surrogates.cases.growth import Growth
from flowfit.surrogates.cases.ties import Tie
from flowfit.surrogates.cells.placement import Morph, Motion, Placement
from flowfit.surrogates.domain import Domain
from flowfit.surrogates.fluidgan.decoder import Decoder
from flowfit.surrogates.fluidgan.model import FluidGan
from flowfit.surrogates.models import Blend
from flowfit.surrogates.settings import DiscriminatorSettings, FluidGanSettings, GeneratorSettings
from flowfit.surrogates.surrogate import Surrogate
from flowfit.surrogates.uncertainty import Corners, Uncertainty

FORMAT = "flowfit surrogate 2"
FILE_NAME = "surrogate.safetensors"

CLASSES = {
    kind.__name__: kind
    for kind in (
        *(Surrogate, Blend, Domain, Uncertainty, Corners, released.Interpolation),
        *(Encoding, Layout, Parameter, Clock, Scale, Growth, Tie),
        *(FluidGan, Decoder, FluidGanSettings, GeneratorSettings, DiscriminatorSettings),
        *(Basis, Reduced, Process, Solved, Kernel, Places, Axes, Output),
        *(Placement, Motion, Morph, Geometry, Connectivity, Outline, Transfer),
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
        if form not in (FORMAT, released.FORMAT):
            raise ValueError(f"its format is {form}, not {FORMAT}")
        return (unpack if form == FORMAT else released.migrate)(outline, arrays, CLASSES)
    except (OSError, ValueError, KeyError, TypeError, RuntimeError) as error:
        raise FlowfitError(
            f"{file} cannot be read as a surrogate: {error}. Train one with --pipeline=fluidgan."
        ) from error

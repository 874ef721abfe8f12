"""A user's simulations, as exports or in HDF5, to the cases that a surrogate learns from."""

from collections.abc import Sequence
from pathlib import Path

from flowfit.fields.cases import Cases
from flowfit.formats.settings import DEFAULTS, ReadSettings
from flowfit.formats.sweeps.hdf5_cases import read_hdf5_cases
from flowfit.formats.sweeps.hdf5_channels import is_hdf5
from flowfit.formats.sweeps.sweep import Sweep, read_sweep
from flowfit.runtime.context import IN_PROCESS, Runtime
from flowfit.surrogates.cells.resampling import resample
from flowfit.surrogates.cells.sweeps import share_one_mesh
from flowfit.surrogates.settings import FluidGanSettings


def read_cases(
    files: Sequence[Path],
    settings: FluidGanSettings | None = None,
    reading: ReadSettings = DEFAULTS,
    scratch: Path | None = None,
    runtime: Runtime = IN_PROCESS,
) -> Cases:
    """Return the cases in a sweep of exports or in one HDF5 file. Their `notes` say what was read.

    A compressed HDF5 file is unpacked into the folder `scratch`, if there is one.
    """
    settings = settings or FluidGanSettings()
    read = read_simulations(files, settings, reading, scratch, runtime)
    return read if isinstance(read, Cases) else resample(share_one_mesh(read, settings), settings)


def read_simulations(
    files: Sequence[Path],
    settings: FluidGanSettings,
    reading: ReadSettings,
    scratch: Path | None,
    runtime: Runtime,
) -> Cases | Sweep:
    """Return the exports as they are, or the cases of an HDF5 file, which need no more work."""
    if len(files) == 1 and is_hdf5(files[0]):
        settings.refuse_export_settings("an HDF5 file")
        return read_hdf5_cases(files[0], scratch, runtime)
    return read_sweep(files, reading, settings.outputs, runtime)

"""A user's simulations, as exports or in HDF5, to the cases that a surrogate learns from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from flowfit.fields.cases import Cases
from flowfit.formats.settings import DEFAULTS, ReadSettings
from flowfit.formats.sweeps.hdf5_cases import read_hdf5_cases
from flowfit.formats.sweeps.hdf5_channels import is_hdf5
from flowfit.formats.sweeps.sweep import read_sweep
from flowfit.runtime.context import IN_PROCESS, Runtime
from flowfit.surrogates.cases.sweeps import cases_from_sweep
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
    if len(files) == 1 and is_hdf5(files[0]):
        settings.refuse_export_settings("an HDF5 file")
        return read_hdf5_cases(files[0], scratch, runtime)
    sweep = read_sweep(files, reading)
    cases = cases_from_sweep(
        [case.data for case in sweep.cases],
        {name: [case.parameters[name] for case in sweep.cases] for name in sweep.parameter_units},
        settings,
        sweep.parameter_units,
        [case.name for case in sweep.cases],
    )
    return replace(cases, notes=sweep.notes + cases.notes)

"""Learn from flow data: measurements to physics, and conditions to fields.

Each name below is imported when it is first used, so `import flowfit` loads no other library.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "FlowfitError": "fields.errors",
    "make_samples": "fields.samples",
    "Uncertain": "fields.units",
    "Runtime": "runtime.context",
    "open_executor": "runtime.executor",
    "list_source": "formats.listing",
    "open_recording": "formats.images.recording",
    "read_samples": "formats.samples",
    "read_gridded": "formats.samples",
    "velocity_samples": "formats.velocity",
    "ReadSettings": "formats.settings",
    "read_sweep": "formats.sweeps.sweep",
    "measure_velocity": "piv.measure",
    "Recording": "fields.recording",
    "PivSettings": "piv.settings",
    "mean_flow": "piv.statistics",
    "vorticity": "piv.statistics",
    "measure_viscosity": "inference.viscosity.measure",
    "PinnSettings": "pinn.settings",
    "channel_viscosity": "inference.channel.measure",
    "ChannelSettings": "inference.channel.settings",
    "brownian_viscosity": "inference.brownian.measure",
    "BeadSettings": "inference.brownian.settings",
    "measure_pressure": "inference.pressure.measure",
    "PressureSettings": "inference.pressure.settings",
    "cases_from_sweep": "surrogates.cells.sweeps",
    "read_cases": "surrogates.cases.reading",
    "fit_surrogate": "surrogates.fit",
    "FluidGanSettings": "surrogates.settings",
    "load_surrogate": "surrogates.model_file",
    "save_surrogate": "surrogates.model_file",
    "write_buoyant_sweep": "examples.buoyant_sweep",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'flowfit' has no attribute {name!r}")
    import_module("flowfit.runtime")  # It sets how OpenMP waits, which torch reads as it loads.
    return getattr(import_module(f"flowfit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)

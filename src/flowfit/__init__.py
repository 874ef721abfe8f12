"""Learn from flow data: measurements to physics, and conditions to fields.

Each name below is imported when it is first used, so `import flowfit` loads no other library.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "FlowfitError": "fields.errors",
    "make_samples": "fields.samples",
    "Runtime": "runtime.context",
    "open_executor": "runtime.executor",
    "list_source": "formats.listing",
    "open_recording": "formats.recording",
    "read_samples": "formats.samples",
    "velocity_samples": "formats.samples",
    "ReadSettings": "formats.settings",
    "read_sweep": "formats.sweep",
    "measure_velocity": "piv.measure",
    "Recording": "fields.recording",
    "PivSettings": "piv.settings",
    "mean_flow": "piv.statistics",
    "vorticity": "piv.statistics",
    "measure_viscosity": "pinn.measure",
    "PinnSettings": "pinn.settings",
    "channel_viscosity": "pinn.channel",
    "ChannelSettings": "pinn.channel_settings",
    "cases_from_sweep": "fluidgan.sweeps",
    "read_cases": "studies.user_cases",
    "fit_surrogate": "fluidgan.fit",
    "FluidGanSettings": "fluidgan.settings",
    "load_surrogate": "fluidgan.model_file",
    "save_surrogate": "fluidgan.model_file",
    "write_buoyant_sweep": "studies.buoyant_sweep",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'flowfit' has no attribute {name!r}")
    return getattr(import_module(f"flowfit.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)

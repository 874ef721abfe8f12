"""The project's pipelines, by name."""

from collections.abc import Iterator, Mapping
from importlib import import_module

from kedro.pipeline import Pipeline

_PIV_VISCOSITY = (
    "piv.create_for_viscosity",
    "brownian.create_beside_piv",
    "viscosity.create_from_velocity",
)

PARTS = {
    "__default__": (*_PIV_VISCOSITY, "fluidgan.create_pipeline"),
    "piv_viscosity": _PIV_VISCOSITY,
    "piv": ("piv.create_pipeline",),
    "viscosity": ("viscosity.create_pipeline",),
    "brownian": ("brownian.create_pipeline",),
    "pressure": ("pressure.create_pipeline",),
    "piv_pressure": ("pressure.create_from_images",),
    "fluidgan": ("fluidgan.create_pipeline",),
    "fluidgan_predict": ("fluidgan_predict.create_pipeline",),
    "viscosity_studies": ("viscosity_studies.create_pipeline",),
    "fluidgan_studies": ("fluidgan_studies.create_pipeline",),
}
"""Each pipeline as a sum of parts: a folder of `pipelines/`, and a function of its pipeline.py."""


class _OnDemand(Mapping[str, Pipeline]):
    """Imports a pipeline when it is asked for, so that a run waits for no other's libraries."""

    def __getitem__(self, name: str) -> Pipeline:
        parts = (part.split(".") for part in PARTS[name])
        return Pipeline(
            getattr(import_module(f"flowfit.pipelines.{folder}.pipeline"), function)()
            for folder, function in parts
        )

    def __iter__(self) -> Iterator[str]:
        return iter(PARTS)

    def __len__(self) -> int:
        return len(PARTS)


def register_pipelines() -> Mapping[str, Pipeline]:
    """Return the pipelines. A bare `kedro run` is piv_viscosity and fluidgan."""
    return _OnDemand()

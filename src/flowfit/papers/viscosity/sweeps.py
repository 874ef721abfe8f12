"""The temporal-consistency paper's studies: Δt against the slices, the noise and the points."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import xarray as xr

from flowfit.flows.sampling import sample_flow
from flowfit.flows.turbulence import decaying_flow
from flowfit.inference.viscosity.evidence import gather
from flowfit.inference.viscosity.regression import regress
from flowfit.papers.viscosity.settings import ViscosityStudySettings
from flowfit.pinn.ensemble import CURVES, advance, pieces_of, untrained
from flowfit.pinn.problem import pose
from flowfit.pinn.settings import LIMITS, PinnSettings
from flowfit.runtime.context import IN_PROCESS, Runtime

VISCOSITY = {2: 0.01, 3: 0.01018}
"""The kinematic viscosity of the paper's flows, by their number of dimensions."""
DURATION = 2.0
SLICES = 16
NOISE = 0.05
"""The duration, the slices and the noise of a study that does not vary them."""


def turbulence_samples(
    dimensions: int, slices: int, points: int, noise: float, seed: int
) -> xr.Dataset:
    """Return `points` random points of each of `slices` fields of a decaying turbulent flow."""
    wavenumber = 2.0 if dimensions == 2 else 1.0
    flow = decaying_flow(
        VISCOSITY[dimensions], DURATION, seed, dimensions=dimensions, wavenumber=wavenumber
    )
    position = np.random.default_rng([seed, 2]).uniform(0, 2 * np.pi, (slices, dimensions, points))
    return sample_flow(flow, np.linspace(0, DURATION, slices), position, noise, seed)


@dataclass(frozen=True)
class StudyCell:
    """One fit of a study, which is named after the quantity that it varies beside Δt."""

    study: str
    time_step: float
    points: int
    dimensions: int = 2
    slices: int = SLICES
    noise: float = 0.0

    @property
    def name(self) -> str:
        """What sets the cell apart."""
        return f"{self.dimensions}D {self.study}={getattr(self, self.study)} dt={self.time_step}"


def plan(settings: ViscosityStudySettings) -> list[StudyCell]:
    """Return the cells of the three studies."""
    most, steps = max(settings.points), settings.time_steps
    by_slices = [
        (d, n, step) for d in settings.dimensions for n in settings.slices for step in steps
    ]
    return [
        *(StudyCell("slices", step, most, dimensions=d, slices=n) for d, n, step in by_slices),
        *(
            StudyCell("noise", step, most, noise=noise)
            for noise in settings.noises
            for step in steps
        ),
        *(StudyCell("points", step, n, noise=NOISE) for n in settings.points for step in steps),
    ]


def cell_settings(
    cell: StudyCell, settings: ViscosityStudySettings, pinn: PinnSettings
) -> PinnSettings:
    """Return the network and training of `cell`."""
    pinn = replace(pinn, derive_pressure=False, train="always").sized(cell.dimensions)
    steps = int(np.clip(round(settings.effort * pinn.steps), *LIMITS["steps"]))
    return replace(pinn, steps=steps, scheme=settings.scheme, time_step=cell.time_step)


def run_cells(
    settings: ViscosityStudySettings, pinn: PinnSettings, seed: int, runtime: Runtime = IN_PROCESS
) -> Iterator[tuple[StudyCell, dict[str, Any]]]:
    """Yield each cell with its errors in ν, as fractions, and its training curves."""
    cells = plan(settings)
    checkpoint = runtime.checkpoint("viscosity_studies", settings, pinn, seed)
    results = checkpoint.load() or []
    work = [(cell, cell_settings(cell, settings, pinn)) for cell in cells[len(results) :]]
    fresh = runtime.map(partial(_fit, seed=seed), work)
    for number, cell in enumerate(cells):
        runtime.progress("Fitting the studies' cells", number, len(cells))
        if number == len(results):
            results.append(next(fresh))
            checkpoint.save(results)
        yield cell, results[number]
    runtime.progress("Fitting the studies' cells", len(cells), len(cells))


def _fit(work: tuple[StudyCell, PinnSettings], seed: int) -> dict[str, Any]:
    cell, settings = work
    samples = turbulence_samples(cell.dimensions, cell.slices, cell.points, cell.noise, seed)
    members = untrained([pose(samples, settings, seed)], settings, networks=1)
    (member,) = advance(members, settings.steps, IN_PROCESS, cell.name)
    evidence = gather(pieces_of([member]), IN_PROCESS, cell.name)
    weak_form = regress(evidence, 0, 0.0).parameters[0] if evidence.witnesses else np.nan
    _, *curves = np.transpose(member.curve)
    truth = VISCOSITY[cell.dimensions]
    errors = {
        "network_error": curves[0][-1] / 1e6 / truth - 1,
        "weak_form_error": weak_form / truth - 1,
    }
    return {"errors": errors, "curves": dict(zip(CURVES, curves, strict=True))}

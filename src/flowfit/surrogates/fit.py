"""From cases to a surrogate. Each step is a function, and a node of the pipeline `fluidgan`."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from flowfit.fields.cases import Cases, Values
from flowfit.runtime.checkpoint import fingerprint
from flowfit.runtime.context import IN_PROCESS, Runtime
from flowfit.surrogates.basis.fitting import FittedBasis, axes_and_places, fit_basis
from flowfit.surrogates.basis.misfits import find_misfits
from flowfit.surrogates.basis.outputs import fit_output
from flowfit.surrogates.cases.encoding import Encoding, fit_encoding
from flowfit.surrogates.cases.splits import MANY_CASES, Split, split_cases
from flowfit.surrogates.cells.cases import CellCases
from flowfit.surrogates.domain import fit_domain
from flowfit.surrogates.evaluation.errors import measure_errors
from flowfit.surrogates.evaluation.summary import describe_fit, summarise
from flowfit.surrogates.fluidgan.model import FluidGan
from flowfit.surrogates.fluidgan.schedule import train_in_full, try_briefly
from flowfit.surrogates.models import Contest, Fitted, Refitted, Shares, choose_shares
from flowfit.surrogates.settings import FluidGanSettings
from flowfit.surrogates.surrogate import Surrogate
from flowfit.surrogates.uncertainty import fit_uncertainty


@dataclass(frozen=True)
class Trained:
    """A surrogate, and the test of its models on cases that they never saw."""

    surrogate: Surrogate
    contest: Contest

    def errors(self, runtime: Runtime = IN_PROCESS) -> xr.Dataset:
        """Return the errors of each test sample."""
        return measure_errors(self.contest, self.surrogate, runtime)

    def accuracy(self) -> dict:
        """Return the errors that fluidgan.json holds."""
        return summarise(self.errors(), self.surrogate) | describe_fit(
            self.contest.split, self.surrogate
        )


def fit_surrogate(
    cases: Cases | Split,
    settings: FluidGanSettings | None = None,
    seed: int = 0,
    runtime: Runtime = IN_PROCESS,
) -> Trained:
    """Fit each model to `cases`, and blend them as far as held-out cases show that it helps."""
    settings = settings or FluidGanSettings()
    split = cases if isinstance(cases, Split) else split_cases(drop_misfits(cases), settings, seed)
    encoding = fit_encoding(split.training, settings.log_time)
    basis = fit_reduced_basis(split, encoding)
    trial = try_briefly(split, basis, settings, seed, runtime)
    generator = train_in_full(split, encoding, trial, settings, seed, runtime)
    shares = compare_models(split, generator, basis, settings)
    surrogate = assemble_surrogate(split, encoding, generator, basis, shares)
    return Trained(surrogate, Contest(by_name(generator, basis), shares, split))


def drop_misfits(cases: Cases) -> Cases:
    """Return a sweep of exports without the runs that do not fit with the others."""
    if not isinstance(cases, CellCases) or not (found := find_misfits(cases)):
        return cases
    misfits = cases.misfits | {
        cases.read(position).name: errors for position, errors in found.items()
    }
    return replace(cases, indices=np.delete(cases.indices, list(found)), misfits=misfits)


def fit_reduced_basis(split: Split, encoding: Encoding) -> FittedBasis:
    """Return the generator's rival. It can leave out any case for free, so it gets all exports."""
    return fit_basis(split.whole if split.training.in_memory else split.training, encoding)


def by_name(generator: Refitted, basis: FittedBasis) -> dict[str, Fitted]:
    """Return the models under their names in fluidgan.json."""
    return {"generator": generator, "interpolation": basis}


def compare_models(
    split: Split, generator: Refitted, basis: FittedBasis, settings: FluidGanSettings
) -> Shares:
    """Return each model's share of each field."""
    rivals, cases = by_name(generator, basis), split.training
    if generator.only_tried:
        del rivals["generator"]
    elif not settings.blend or (len(cases) > MANY_CASES and not cases.in_memory):
        del rivals["interpolation"]
    return choose_shares(rivals, split)


def assemble_surrogate(
    split: Split, encoding: Encoding, generator: Refitted, basis: FittedBasis, shares: Shares
) -> Surrogate:
    """Return the blend with its uncertainty, its range, its outputs and its way to the cells."""
    cases, contest = split.whole, Contest(by_name(generator, basis), shares, split)
    apart = "generator" in shares.final
    usual = split.validation if split.validation and apart else contest.tested
    fluidgan = generator.model
    assert isinstance(fluidgan, FluidGan)
    surrogate = Surrogate(
        encoding,
        fit_domain(cases if cases.in_memory else split.training, encoding),
        contest.blend,
        fluidgan,
        fit_uncertainty(
            contest, usual, split.corners[0] if split.corners else None, encoding.clock
        ),
        basis.model if basis.model.three_valued() else None,
        identity=fingerprint(cases.key, cases.indices, fluidgan, shares),
    )
    if not isinstance(cases, CellCases):
        return surrogate
    axes, places = axes_and_places(cases, encoding)
    hints = [field.process.terms[0].kernel for field in basis.model.fields[:1]]
    return replace(
        surrogate,
        placement=cases.placement,
        to_grid=cases.to_grid,
        floors=_floors(cases),
        resampling=cases.resampling,
        axes=axes,
        outputs=tuple(
            fit_output(name, unit, places, values[cases.indices], hints)
            for name, (unit, values) in cases.outputs.items()
        ),
    )


def _floors(cases: CellCases) -> Values:
    """Return half of each field's least value, or -∞ for one that is negative somewhere."""
    own = (cases.solutions[index].fields for index in cases.indices)
    least = np.min([[np.nanmin(field) for field in fields] for fields in own], axis=0)
    return np.where(least >= 0, least / 2, -np.inf)

"""From a recording to velocity fields."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import xarray as xr

from flowfit.fields.errors import FlowfitError
from flowfit.fields.recording import Frames, Recording, spread
from flowfit.fields.velocity import Flag
from flowfit.piv.calibrate import calibrated
from flowfit.piv.diagnostics.advice import advise
from flowfit.piv.diagnostics.diagnose import Readings
from flowfit.piv.diagnostics.timing import check_timing
from flowfit.piv.diagnostics.walls import still_walls
from flowfit.piv.grid import Grid
from flowfit.piv.passes.loop import MOST_STEPS, converge, search
from flowfit.piv.passes.pairs import Fields, Pairs, as_fields, reject
from flowfit.piv.passes.plan import make_plan, shrink
from flowfit.piv.prepare import Preparation, plan_preparation
from flowfit.piv.settings import PivSettings
from flowfit.runtime.checkpoint import fingerprint
from flowfit.runtime.context import IN_PROCESS, Runtime

MOST_VECTORS = 500e6
"""Refuse a larger result, as it is held in memory: 6.5 GB, or 30,000 pairs of 2048² px."""
ENSEMBLE_SEARCH = 256
"""An ensemble finds its predictor from this many pairs. All pairs enter its last pass."""
WALL = (
    "a pattern stands still and the flow beside it starts abruptly, as at a wall. "
    "If that is fluid at rest, piv.background=false keeps it"
)
DEFAULTS = PivSettings()


def measure_velocity(
    recording: Recording,
    settings: PivSettings = DEFAULTS,
    runtime: Runtime = IN_PROCESS,
    mask: Frames | None = None,
) -> xr.Dataset:
    """Return the velocity fields of `recording`, as `fields.velocity` describes them.

    `mask` is true on the pixels to leave out: one image, or one for each frame or each pair. The
    pipeline reads it from `settings.mask`.
    """
    if settings.mask is not None and mask is None:
        raise FlowfitError(f"piv.mask={settings.mask} has not been read. Pass the array as `mask`.")
    starts = recording.starts[: settings.max_pairs]
    preparation = plan_preparation(recording, settings, mask)
    count = 1 if settings.ensemble else len(starts)
    windows = _windows_that_fit(settings.passes, preparation.size, count)
    if preparation.polarity:  # No background has taken the walls away.
        walls = still_walls(Readings(recording, preparation, windows))
        preparation = preparation.hiding(walls, WALL)
    key = _key(recording, settings, mask) if runtime.checkpoints else ""
    sweep = Pairs(recording, preparation, runtime, key)

    store = runtime.checkpoint("piv-plan", key)
    plan = store.load() or make_plan(sweep, starts, windows, settings)
    store.save(plan)
    denoised = plan.last is not None and settings.denoised
    if plan.last is None:
        grid, fields = _ensemble(sweep, starts, windows, settings.smallest_window)
    else:
        grid = Grid(preparation.size, plan.last)
        fields = _single_pairs(sweep, starts, plan.windows, grid, denoised)

    advice = plan.advice + advise(fields, grid, preparation, plan.noise)
    timing = check_timing(fields, recording, settings.jumps)
    for pair in np.flatnonzero(timing.rejected):  # A body stays known as one.
        reject(fields, (pair, fields["flag"][pair] != Flag.MASKED), Flag.OUTLIER)
    notes = [
        *recording.notes.splitlines(),
        *_describe(preparation, plan.windows, grid, settings),
        *plan.notes,
    ]
    if denoised:
        notes.append("Each field was denoised by its own spectrum; piv.denoise=false skips that.")
    if len(starts) < len(recording.starts):
        notes.append(
            f"Only the first {len(starts):,} of {len(recording.starts):,} pairs were used."
        )
    if plan.last is None:
        notes.append(f"The one field is the ensemble correlation of {len(starts):,} pairs: a mean.")
    if preparation.moving is not None and plan.last is not None:
        rows, columns = (grid.centres(axis)[part] for axis, part in enumerate(grid.reported))
        nodes = rows + preparation.rows.start, columns + preparation.columns.start
        fields["solid"] = preparation.moving.shares(starts, *nodes, grid.step)
    velocity = calibrated(fields, grid, preparation, recording, len(starts), timing.places)
    return velocity.assign_attrs(
        pairs=len(starts),
        ensemble=int(plan.last is None),
        denoised=int(denoised),
        sequencing=recording.sequencing,
        notes="\n".join(notes),
        advice="\n".join(timing.advice + advice),
    )


def _windows_that_fit(passes: Sequence[int], view: tuple[int, int], fields: int) -> list[int]:
    windows = [window for window in passes if window <= min(view)]
    if not windows:
        raise FlowfitError(
            f"The smallest of piv.passes, {passes[-1]} px, does not fit the view of "
            f"{view[1]} × {view[0]} px. End the list with a smaller window."
        )
    if (vectors := fields * math.prod(Grid(view, windows[-1]).shape)) > MOST_VECTORS:
        raise FlowfitError(
            f"{fields:,} pairs would give {vectors:,} vectors, over the limit of "
            f"{MOST_VECTORS:,.0f}. Split the recording, or use piv.roi, piv.max_pairs, "
            "piv.ensemble=true or a larger last window."
        )
    return windows


def _key(recording: Recording, settings: PivSettings, mask: Frames | None) -> str:
    """Return a digest of all that the shifts in pixels depend on; the calibration is not part."""
    identity = recording.identity
    if identity is None:
        identity = [fingerprint(np.asarray(frame)) for frame in recording.frames]
    return fingerprint(identity, recording.sequencing, replace(settings, jumps=None), mask)


def _single_pairs(
    sweep: Pairs, starts: range, windows: list[int], grid: Grid, denoised: bool
) -> Fields:
    fields: Fields = {}
    done = 0
    for chunk in sweep.fields(starts, windows, grid.window, denoised):
        for name, values in chunk.items():
            if name not in fields:
                fields[name] = np.empty((len(starts), *values.shape[1:]), values.dtype)
            fields[name][done : done + len(values)] = values
        done += len(chunk["flag"])
    return fields


def _ensemble(
    sweep: Pairs, starts: range, windows: list[int], smallest: int
) -> tuple[Grid, Fields]:
    with sweep.ensemble(spread(starts, ENSEMBLE_SEARCH), "Ensemble search", len(windows)) as some:
        predictor = search(some, windows)
    with sweep.ensemble(starts, "Ensemble refinement", MOST_STEPS) as evidence:
        field = shrink([evidence], [converge(evidence, predictor, windows[-1])], smallest)
    grid, fields = field[0].displacement.grid, as_fields(field[0])
    if (hidden := sweep.preparation.hidden) is not None:
        reject(fields, hidden[grid.reported_pixels()][None], Flag.MASKED)
    return grid, fields


def _describe(
    preparation: Preparation, windows: list[int], grid: Grid, settings: PivSettings
) -> list[str]:
    notes = [f"The passes had windows of {', '.join(map(str, windows))} px."]
    if grid.window < windows[-1]:
        why = "to smooth the flow less" if settings.finest else "which lowered the uncertainty"
        notes.append(f"The last went on to {grid.window} px, {why}.")
    if preparation.background is not None:
        notes.append("A background that stands still was removed.")
    notes += preparation.notes
    if preparation.blur:
        notes.append(f"The filters were widened for tracers of {preparation.diameter:.0f} px.")
    return notes

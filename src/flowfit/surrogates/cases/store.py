"""Simulated cases in an HDF5 file: written as they arrive, and read back one at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from flowfit.fields.cases import Case, Frames, Values
from flowfit.runtime.checkpoint import Checkpoint
from flowfit.runtime.context import Runtime
from flowfit.runtime.files import require_room

FORMAT = "flowfit cases 1"

CASES_PER_TASK = 10
"""A worker simulates this many cases at a time, so that sending the task costs little beside it."""

_ARRAYS = ("conditions", "times", "fields", "responses")


@dataclass(frozen=True)
class Store:
    """A shelf of cases that all have the same number of frames."""

    path: Path

    @cached_property
    def _datasets(self) -> dict[str, Any]:
        import h5py

        return dict(h5py.File(self.path, "r", locking=False))

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return Store, (self.path,)

    def times(self, index: int) -> Values:
        return self._datasets["times"][index]

    def read(self, index: int, frames: Frames) -> Case:
        stored = self._datasets
        responses = stored["responses"][index, frames] if "responses" in stored else None
        fields = stored["fields"][index, frames]
        return Case(stored["conditions"][index], self.times(index)[frames], fields, responses)


def fill_store(
    path: Path, simulate: Callable[[int], Case], count: int, runtime: Runtime, task: str
) -> Store:
    """Return the store of cases 0 to `count` - 1, going on with one that a killed run left.

    The name of `path` must change with all that `simulate` depends on.
    """
    import h5py

    if path.exists():
        return Store(path)
    unfinished, progress = path.with_suffix(".unfinished"), Checkpoint(path.with_suffix(".done"))
    done = (progress.load() or 0) if unfinished.exists() else 0
    if not done:
        progress.save(0)
    tasks = [range(k, min(count, k + CASES_PER_TASK)) for k in range(done, count, CASES_PER_TASK)]
    # The datasets are contiguous, so after the first write a kill cannot damage the file's index.
    with h5py.File(unfinished, "r+" if done else "w", locking=False) as file:
        file.attrs["format"] = FORMAT
        for arrays in runtime.map(partial(_simulate_all, simulate), tasks):
            require_room(
                path.parent, (count - done) * sum(array[0].nbytes for array in arrays.values())
            )
            for name, array in arrays.items():
                shape = (count, *array.shape[1:])
                file.require_dataset(name, shape, array.dtype)[done : done + len(array)] = array
            done += len(arrays["times"])
            if progress.due():
                file.flush()
                progress.save(done)
            runtime.progress(task, done, count)
    unfinished.replace(path)
    path.with_suffix(".done").unlink()
    return Store(path)


def _simulate_all(simulate: Callable[[int], Case], indices: range) -> dict[str, Values]:
    cases = [simulate(index) for index in indices]
    return {
        name: np.stack([getattr(case, name) for case in cases])
        for name in _ARRAYS
        if getattr(cases[0], name) is not None
    }

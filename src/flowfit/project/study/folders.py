"""A study's place under data/, and who may write there."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from flowfit.datasets.source import Source
from flowfit.fields.errors import FlowfitError
from flowfit.runtime.files import PARTIAL, remove

WORKING_LAYERS = ("02_intermediate", "04_feature", "05_model_input")
"""These layers hold no results, only what nodes hand on, so no copy of their files is kept."""


@dataclass(frozen=True)
class Study:
    """The folders `data/<layer>/<name>/`."""

    data: Path
    name: str

    @property
    def scratch(self) -> Path:
        """The folder of its working files."""
        return self.data / "02_intermediate" / self.name

    @property
    def superseded(self) -> Path:
        """Where the results of the run before are kept."""
        return self.scratch / "superseded"

    def holds(self, path: Path) -> bool:
        """Say whether `path` lies in one of its folders."""
        return any(up.name == self.name and up.parent.parent == self.data for up in path.parents)

    def is_working_file(self, path: Path) -> bool:
        """Say whether `path` only serves later nodes."""
        return any(path.is_relative_to(self.data / layer) for layer in WORKING_LAYERS)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the study for one run. The system lets go of it however the process ends."""
        self.scratch.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.scratch / "run.lock").acquire(blocking=False)
        except Timeout:
            raise FlowfitError(
                f"The study {self.name} is being run by another process. "
                "Wait for it to end, or give this run its own name with study=..."
            ) from None
        with held:
            for folder in (layer / self.name for layer in self.data.glob("0*")):
                for leftover in list(folder.rglob(f"{PARTIAL}*")):
                    remove(leftover)
            yield


def check_apart(source: Source, written: Sequence[Path]) -> None:
    """Refuse a run that would write into its source, or replace it."""
    read = [path.resolve() for path in (source.path, *source.files)]
    for path in map(Path.resolve, written):
        if any(path.is_relative_to(given) or given.is_relative_to(path) for given in read):
            raise FlowfitError(
                f"This run would write {path}, and so into or over source={source.path}. Run it "
                "from another folder, name the files with a glob, or choose another study."
            )

"""A study's place under data/: who may write there, and what becomes of its earlier results."""

import hashlib
import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from flowfit.datasets.source import Source
from flowfit.fields.errors import FlowfitError
from flowfit.project.naming import study_of_result
from flowfit.runtime.files import PARTIAL, atomic, remove

ORIGINS = "origins.json"

WORKING_LAYERS = ("02_intermediate", "04_feature", "05_model_input")
"""These layers hold no results, only what nodes hand on, so MLflow gets no copy of them."""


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

    def check_free_for(self, source: Source | None, outputs: Sequence[Path]) -> None:
        """Refuse a name that was only derived, if the results under it are another source's."""
        if self._owns(source):
            return
        ours, origins = _identity(source), self._origins()
        foreign = {
            name: origin["source"]
            for name, origin in origins.items()
            if all(origin[key] != ours[key] for key in ours)
        }
        # A study that holds this source's model may hold the answers to some questions too.
        replaced = any(self.data / name in outputs for name in foreign)
        if foreign and (replaced or len(foreign) == len(origins)):
            raise FlowfitError(
                f"The study {self.name} already holds the results of {min(foreign.values())}. "
                f"Name this run with study=..., or give study={self.name} to replace them."
            )

    def record(self, output: Path, source: Source | None) -> None:
        """Note that `output` comes from `source`, or from the source of the study's velocity."""
        if not output.is_relative_to(self.data):
            return
        origins, origin = self._origins(), _identity(source)
        if self._owns(source):
            origin = origins.get(f"03_primary/{self.name}/velocity.nc", origin)
        origins[output.relative_to(self.data).as_posix()] = origin
        with atomic(self.scratch / ORIGINS) as partial:
            partial.write_text(json.dumps({"format_version": 1, "origins": origins}, indent=1))

    def set_aside(self, outputs: Sequence[Path]) -> bool:
        """Move earlier `outputs` to where none can pass for this run's. Say if there were any."""
        earlier = [path for path in outputs if path.exists()]
        for path in earlier:
            self.superseded.mkdir(exist_ok=True)
            aside = self.superseded / f"{path.name}.old"
            remove(aside)
            shutil.move(path, aside)
        return bool(earlier)

    def _origins(self) -> dict[str, dict[str, str]]:
        """Return the source of each result that still exists."""
        path = self.scratch / ORIGINS
        origins = json.loads(path.read_text())["origins"] if path.exists() else {}
        return {name: origin for name, origin in origins.items() if (self.data / name).exists()}

    def _owns(self, source: Source | None) -> bool:
        return (
            source is not None
            and study_of_result(source.path) == self.name
            and source.path.resolve().is_relative_to(self.data.resolve())
        )


def check_apart(source: Source, written: Sequence[Path]) -> None:
    """Refuse a run that would write into its source, or replace it."""
    read = [path.resolve() for path in (source.path, *source.files)]
    for path in map(Path.resolve, written):
        if any(path.is_relative_to(given) or given.is_relative_to(path) for given in read):
            raise FlowfitError(
                f"This run would write {path}, and so into or over source={source.path}. Run it "
                "from another folder, name the files with a glob, or choose another study."
            )


def _identity(source: Source | None) -> dict[str, str]:
    """A source is the same if it is named alike, or if another name lists the same files."""
    files = [str(path.resolve()) for path in source.files] if source else []
    return {
        "source": str(source.path) if source else "the built-in data",
        "files": hashlib.sha256(json.dumps(files).encode()).hexdigest(),
    }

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
        """Where earlier results wait until a run has replaced them."""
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
            for leftover in list(self.data.glob(f"0*/*/**/{PARTIAL}*")):
                if leftover.relative_to(self.data).parts[1] == self.name:
                    remove(leftover)
            yield

    def check_free_for(self, source: Source | None) -> None:
        """Refuse a name that was only derived, if the results under it are another source's."""
        record = self.scratch / "source.json"
        results = (layer / self.name for layer in self.data.glob("0[3-9]_*"))
        if not record.exists() or not any(any(folder.glob("*")) for folder in results):
            return
        holder, ours = json.loads(record.read_text("utf-8")), _identity(source)
        if self._owns(source) or any(holder[key] == ours[key] for key in ("source", "files")):
            return
        raise FlowfitError(
            f"The study {self.name} already holds the results of {holder['source']}. "
            f"Name this run with study=..., or give study={self.name} to replace them."
        )

    def record(self, source: Source | None) -> None:
        """Note that the study's results now come from `source`."""
        if not self._owns(source):
            with atomic(self.scratch / "source.json") as partial:
                partial.write_text(json.dumps(_identity(source)), "utf-8")

    def set_aside(self, outputs: Sequence[Path]) -> bool:
        """Move earlier `outputs` to where none can pass for this run's. Say if there were any."""
        earlier = [path for path in outputs if path.exists()]
        for path in earlier:
            self.superseded.mkdir(exist_ok=True)
            remove(self._aside(path))
            shutil.move(path, self._aside(path))
        return bool(earlier)

    def drop_superseded(self, outputs: Sequence[Path]) -> None:
        """Delete what `set_aside` kept of `outputs`, which a run has now replaced."""
        for path in outputs:
            remove(self._aside(path))

    def _aside(self, path: Path) -> Path:
        return self.superseded / f"{path.name}.old"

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


def _identity(source: Source | None) -> dict[str, object]:
    """A source is the same if it is named alike, or if another name lists the same files."""
    files = [str(path.resolve()) for path in source.files] if source else []
    return {
        "format_version": 1,
        "source": str(source.path) if source else "the built-in data",
        "files": hashlib.sha256(json.dumps(files).encode()).hexdigest(),
    }

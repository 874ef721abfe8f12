"""How one run's results take the place of a study's earlier ones, so that nothing is lost.

Nothing moves until the run first saves. Only files that flowfit wrote and nobody has edited
are then set aside, and a refusal puts them back.
"""

import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from flowfit.fields.errors import FlowfitError
from flowfit.project.study.folders import Study
from flowfit.project.study.origins import (
    Ledger,
    Origin,
    digest,
    files_of,
    key,
    ledger_path,
    write_ledger,
)
from flowfit.runtime.files import PARTIAL, free_name, remove


def displaced(
    ledger: Ledger, outputs: dict[str, Origin], read: Collection[str]
) -> dict[str, Origin]:
    """Return the earlier results that cannot stand beside new `outputs`, but for those `read`.

    Those are the ones it replaces, all that were made from them, and another source's measurement.
    """
    kept = {*read, *(above for name in read for above in ledger.origins[name].made_from)}
    measured = [origin for origin in outputs.values() if origin.measurement]

    def is_outdated(origin: Origin) -> bool:
        is_foreign = origin.measurement and any(not origin.shares_source(new) for new in measured)
        return is_foreign or not outputs.keys().isdisjoint(origin.made_from)

    return {
        name: origin
        for name, origin in ledger.origins.items()
        if name in outputs or (name not in kept and is_outdated(origin))
    }


class Replacement:
    """`outputs` are the results to come, and `earlier` those that make way for them."""

    def __init__(
        self, study: Study, ledger: Ledger, outputs: dict[str, Origin], earlier: dict[str, Origin]
    ) -> None:
        self._study, self._ledger, self.outputs, self.earlier = study, ledger, outputs, earlier
        self._bin = study.scratch / f"{PARTIAL}bin"
        self._moves: dict[str, list[tuple[Path, Path]]] = {}
        self._present: dict[str, set[Path]] = {}
        self._saved: list[str] = []

    def check(self) -> None:
        """Refuse to move or overwrite a file that is the user's. One in a folder just stays."""
        for name in sorted({*self.outputs, *self.earlier}):
            path, known = self._study.data / name, self.earlier.get(name, Origin()).contents
            if path.is_file() and (name not in known or known[name] not in (None, digest(path))):
                fact = (
                    "has changed since flowfit wrote it" if known else "was not written by flowfit"
                )
                raise FlowfitError(
                    f"{path} {fact}, and this run would outdate it. Move, rename or delete it, "
                    "or give this run another name with study=..."
                )

    def before_save(self, path: Path) -> None:
        """Make way, if this is the run's first result."""
        name = key(self._study, path)
        if not self._moves:
            self.check()
            self._moves[""] = []
            self._move("", ledger_path(self._study), self._bin / "ledger")
            write_ledger(self._study, self._ledger)
            for earlier in self.earlier:
                self._set_aside(earlier)
        self._present[name] = set(files_of(path))
        # If the run is killed before it can take the digest, the file is still known as flowfit's.
        self._ledger.origins[name] = replace(self.outputs[name], contents={name: None})
        write_ledger(self._study, self._ledger)

    def after_save(self, path: Path) -> list[Path]:
        """Record the result, and return the files of it that the run wrote."""
        name = key(self._study, path)
        new = [file for file in files_of(path) if file not in self._present[name]]
        contents = {key(self._study, file): digest(file) for file in new}
        self._ledger.origins[name] = replace(self.outputs[name], contents=dict(contents))
        if path.exists():
            self._saved.append(name)
        else:  # The dataset is optional, and this run has nothing for it.
            del self._ledger.origins[name]
        write_ledger(self._study, self._ledger)
        return new

    def finish(self) -> list[Path]:
        """Keep what was saved. Return the earlier results that nothing has taken the place of."""
        if not self._moves:
            return []
        unchanged = {
            name
            for name in self.earlier.keys() & self._saved
            if self.earlier[name].contents == self._ledger.origins[name].contents
        }
        gone = [name for name in self.earlier if name not in self._saved]
        for name in set(gone) - self.outputs.keys():
            upstream = self.outputs.keys() & self.earlier[name].made_from
            if upstream and upstream <= unchanged and self._is_of_this_source(name):
                self._move_back(name)
                self._ledger.origins[name] = self.earlier[name]
                gone.remove(name)
        remove(self._bin)
        write_ledger(self._study, self._ledger)
        paths = (self._study.data / name for name in gone)
        return [path for path in paths if not self._study.is_working_file(path)]

    def undo(self) -> None:
        """Leave the study as it was. Results that replaced none stay, such as a first velocity."""
        saved = [self._study.data / name for name in self._saved]
        if not self.earlier and not all(map(self._study.is_working_file, saved)):
            self.finish()
            return
        for name in self._saved:
            for file in self._unedited(self._ledger.origins[name]):
                file.unlink()
            _remove_if_empty(self._study.data / name)
        if self._moves:
            ledger_path(self._study).unlink(missing_ok=True)
        for name in reversed(self._moves):
            self._move_back(name)
        remove(self._bin)

    def _is_of_this_source(self, name: str) -> bool:
        return all(map(self.earlier[name].shares_source, self.outputs.values()))

    def _unedited(self, origin: Origin) -> list[Path]:
        files = {self._study.data / name: sha for name, sha in origin.contents.items()}
        return [
            file for file, sha in files.items() if file.is_file() and sha in (None, digest(file))
        ]

    def _set_aside(self, name: str) -> None:
        study, origin = self._study, self._ledger.origins.pop(name)
        result, kept = study.data / name, self._ledger.superseded
        for file in self._unedited(origin):
            sha = origin.contents[key(study, file)]
            if sha and study.is_working_file(file):
                self._move(name, file, self._bin / key(study, file))
                continue
            place = study.superseded / f"{result.name}.old" / file.relative_to(result)
            if place.is_file() and kept.get(key(study, place)) == digest(place):
                self._move(name, place, free_name(self._bin / place.name))
            place = free_name(place)
            self._move(name, file, place)
            kept[key(study, place)] = sha
        _remove_if_empty(result)

    def _move(self, name: str, start: Path, end: Path) -> None:
        if start.exists():
            end.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(start, end)
            self._moves.setdefault(name, []).append((start, end))

    def _move_back(self, name: str) -> None:
        for start, end in reversed(self._moves.get(name, [])):
            start.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(end, free_name(start))
            _remove_if_empty(end.parent)


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()

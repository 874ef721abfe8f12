"""origins.json: which files flowfit wrote in a study, with what content, and from what."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from flowfit.datasets.source import Source
from flowfit.fields.errors import FlowfitError
from flowfit.project.study.folders import Study
from flowfit.runtime.files import atomic

BUILT_IN = "the built-in data"
UNKNOWN = "an unknown source"

MEASURED = ("velocity", "mean_", "piv", "flow", "viscosity", "pressure", "forces")
"""A result with no full record is taken for a measurement's if its name begins so."""

Digests = dict[str, str | None]
"""Each file's SHA-256 by its path under data/. A file with None may be moved, but not deleted."""


@dataclass(frozen=True)
class Origin:
    """What one result, a file or a folder, came from.

    `files` is a digest of the source's listing, `made_from` the study's results upstream, and
    `params` the run's `--params`. A `measurement` is any result that is not a surrogate's.
    """

    source: str = BUILT_IN
    files: str = ""
    made_from: tuple[str, ...] = ()
    measurement: bool = True
    run: str = ""
    params: dict[str, Any] = field(default_factory=dict)
    contents: Digests = field(default_factory=dict)

    @classmethod
    def of(cls, source: Source | None) -> Origin:
        """Return the origin of whatever is made from `source`."""
        files = [str(path.resolve()) for path in source.files] if source else []
        listing = hashlib.sha256(json.dumps(files).encode()).hexdigest()
        return cls(str(source.path) if source else BUILT_IN, listing)

    def shares_source(self, other: Origin) -> bool:
        """A source is the same if it is named alike, or if another name lists the same files."""
        return self.source == other.source or self.files == other.files != ""


@dataclass
class Ledger:
    """Each result's origin by its path under data/, the latest last, and what was set aside."""

    origins: dict[str, Origin]
    superseded: Digests = field(default_factory=dict)
    format_version: int = 2


_LEDGER = TypeAdapter(Ledger)


def ledger_path(study: Study) -> Path:
    """Return where the study's ledger is."""
    return study.scratch / "origins.json"


def write_ledger(study: Study, ledger: Ledger) -> None:
    """Store `ledger`."""
    with atomic(ledger_path(study)) as partial:
        partial.write_text(json.dumps(_LEDGER.dump_python(ledger), indent=1, default=str))


def read_ledger(study: Study, catalogued: Iterable[Path]) -> Ledger:
    """Return the record of what still exists. With no file, that is all that is `catalogued`."""
    path = ledger_path(study)
    if not path.exists():
        pages = (study.data / "08_reporting" / study.name).glob("*.html")
        built_in = {b"<dd>built-in data</dd>" in page.read_bytes() for page in pages} == {True}
        found = (key(study, result) for result in catalogued if study.holds(result))
        ledger = Ledger(dict.fromkeys(found, Origin(BUILT_IN if built_in else UNKNOWN)), {}, 1)
    else:
        try:
            ledger = _LEDGER.validate_python(json.loads(path.read_bytes()))
        except ValueError as error:
            raise FlowfitError(
                f"{path} is damaged. It records where the study's results came from. Delete it and "
                "run again: no result is lost by that."
            ) from error
    return Ledger(
        {
            name: _completed(study, name, origin) if ledger.format_version < 2 else origin
            for name, origin in ledger.origins.items()
            if (study.data / name).exists()
        },
        {name: sha for name, sha in ledger.superseded.items() if (study.data / name).exists()},
    )


def _completed(study: Study, name: str, origin: Origin) -> Origin:
    """Return what can be told of a result of which no more than the source is on record."""
    path = study.data / name
    measurement = path.name.startswith(MEASURED)
    root = "03_primary/{}/velocity.nc" if measurement else "06_models/{}/surrogate.safetensors"
    # Users keep their own files in the other folders.
    ours = files_of(path) if path.is_file() or path.name.endswith("_figures") else []
    contents: Digests = dict.fromkeys(key(study, file) for file in ours)
    made_from = (root.format(study.name),)
    return replace(origin, made_from=made_from, measurement=measurement, contents=contents)


def key(study: Study, path: Path) -> str:
    """Return the name of `path` in the ledger."""
    return path.relative_to(study.data).as_posix()


def files_of(path: Path) -> list[Path]:
    """Return the file at `path`, or all those in the folder."""
    return [found for found in (path, *sorted(path.rglob("*"))) if found.is_file()]


def digest(file: Path) -> str:
    """Return the SHA-256 of `file`. Its date would not do: copying a project changes that."""
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()

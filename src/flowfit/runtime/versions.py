"""Which code makes the numbers: flowfit's own source, and the libraries under it."""

import hashlib
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from flowfit import __version__

LIBRARIES = ("torch", "pytorch-optimizer", "openpiv", "numba", "numpy", "scipy", "xarray")
"""A new version of one of these libraries can change a number, so it outdates checkpoints."""

ABOVE_THE_NUMBERS = ("project", "pipelines", "datasets", "reports")
"""The digest leaves these packages out, so that a report's fix does not cost a training."""


def source_digest(package: Path) -> str:
    """Return a digest of the modules that compute, whatever their folder, dates and line ends."""
    digest = hashlib.sha256()
    for module in sorted(path.relative_to(package).parts for path in package.glob("*/**/[!.]*.py")):
        if module[0] not in ABOVE_THE_NUMBERS:
            digest.update(package.joinpath(*module).read_text("utf-8").encode())
    return digest.hexdigest()[:10]


# Taken at import: a process goes on running its old code when a `git pull` changes the files.
VERSION = f"{__version__}+{source_digest(Path(__file__).parents[1])}"


@cache
def versions() -> dict[str, str]:
    """Return the version of flowfit and of each of `LIBRARIES` that is installed."""
    found = {"flowfit": VERSION}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found

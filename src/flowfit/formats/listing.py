"""From a `source` to its files."""

import glob
import os
import re
from pathlib import Path

from natsort import natsorted, ns

from flowfit.fields.errors import FlowfitError
from flowfit.formats.faults import listed

TIFF = (".tif", ".tiff", ".btf")
STILL = (".png", ".bmp", ".jpg", ".jpeg", ".pgm", ".ppm")
VIDEO = (".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv")
ND2 = (".nd2",)

JUNK = re.compile(
    r"\..*|~\$.*|.*~|thumbs\.db|desktop\.ini|icon\r"
    r"|(readme|licen[cs]e|copying|copyright)([._ -].*)?",
    re.IGNORECASE,
)
"""Names of files that operating systems, editors and publishers leave beside the data."""


def list_source(source: str | Path) -> tuple[Path, ...]:
    """Return the files of a file, folder or glob in natural order; an OpenFOAM case is one."""
    path = Path(os.path.abspath(os.path.expanduser(source)))  # noqa: PTH100, PTH111
    try:
        if path.suffix.lower() in (".foam", ".openfoam") and path.is_file():
            return (path.parent,)
        if path.is_file() or is_foam_case(path):
            return (path,)
        found = list(path.iterdir()) if path.is_dir() else _matches(path)
    except OSError as error:
        raise FlowfitError(f"source={source} cannot be opened: {error.strerror}.") from error
    found = natsorted((p for p in found if not JUNK.fullmatch(p.name)), alg=ns.PATH | ns.IGNORECASE)
    if files := tuple(p for p in found if not p.is_dir() or is_foam_case(p)):
        return files
    if found:
        raise FlowfitError(f"source={source} holds only folders ({listed(found)}). Name one.")
    if path.is_dir():
        raise FlowfitError(f"source={source} holds no data files.")
    problem = "matches no file" if glob.has_magic(str(source)) else "does not exist"
    raise FlowfitError(f"source={source} {problem} (looked for {path}).")


def _matches(pattern: Path) -> list[Path]:
    """Expand only the part that does not exist, since a folder's name may hold brackets."""
    root = next((parent for parent in pattern.parents if parent.is_dir()), pattern.parent)
    if pattern.suffix[1:].isalnum():  # *.tif also means *.TIF, as it does on Windows.
        either = "".join(f"[{c.lower()}{c.upper()}]" for c in pattern.suffix[1:])
        pattern = pattern.with_suffix(f".{either}")
    names = glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    return [root / name for name in names]


def is_foam_case(path: Path) -> bool:
    """Say whether `path` is the folder of an OpenFOAM case."""
    return (path / "system" / "controlDict").is_file() or (path / "constant" / "polyMesh").is_dir()


def is_image(path: Path) -> bool:
    """Say whether `path` is named as an image, a video or an ND2 file."""
    return path.suffix.lower() in TIFF + STILL + VIDEO + ND2

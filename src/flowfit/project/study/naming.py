"""The names of studies, which become folders under data/."""

import re
from pathlib import Path

from flowfit.fields.errors import FlowfitError

DEMO = "demo"
"""A run on the built-in data writes to this study, unless another is named."""

MAX_NAME_BYTES = 200
"""A study's name may be this long, which leaves room under the 255 bytes of a file system."""

# What separates folders, what Windows refuses in a name, and what OmegaConf would expand.
_FORBIDDEN = re.compile(r'[/\\<>:"|?*\x00-\x1f]|\$\{')


def checked_name(setting: str, name: str) -> str:
    """Return `name` if it is one plain folder name, which cannot lead out of data/."""
    if _FORBIDDEN.search(name) or name != name.strip(". ") or len(name.encode()) > MAX_NAME_BYTES:
        raise FlowfitError(
            f"{setting}={name} cannot name a folder under data/. Use at most {MAX_NAME_BYTES} "
            'characters, none of / \\ < > : " | ? * ${, and no dot at either end.'
        )
    return name


def study_of_result(source: Path) -> str | None:
    """Return the study that wrote `source`, if that is a study's velocity.nc or its folder."""
    folder = source.parent if source.name == "velocity.nc" else source
    return folder.name if folder.parent.name == "03_primary" else None


def default_study(source: Path | None, example: object = None) -> str:
    """Return a folder's name, a file's stem, a glob's folder or a velocity.nc's study."""
    if source is None:
        return "microchannel" if example == "microchannel" else DEMO
    if source.is_file() or not (source.exists() or re.search(r"[*?[]", str(source))):
        name = study_of_result(source) or source.stem
    else:
        name = next(folder for folder in (source, *source.parents) if folder.exists()).name
    name = (
        _FORBIDDEN.sub("_", name).encode(errors="replace")[:MAX_NAME_BYTES].decode(errors="ignore")
    )
    return name.strip(". ") or "study"

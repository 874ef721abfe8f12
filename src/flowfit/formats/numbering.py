"""What file names say about a sequence: which files belong to it, their order, and its gaps."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.formats.faults import listed

NUMBER = re.compile(r"(?:(?<![^_=/\\])-)?\d+(?:\.\d+)?(?:e[-+]\d+)?")
"""A number in a file's name. It may have decimals, since solvers put the time there.

A dash is a sign only where it separates nothing, as in `shot_-12`: a frame before the trigger.
"""
SIGNED = re.compile(r"-?\d+")
MINUS_ZERO = re.compile(r"(?<![^_=/\\])-0+\D*$")
"""No camera counts so, which shows that the dash only separates."""
ZEROTH = re.compile(r"(.*[^\d.])0+")
WHOLE = re.compile(r"\d+")
NINTH = re.compile(r"(?<=\d)\.9(?=\D*$)")

GAP = 1.5
"""A step in numbers or times that is this many times the usual one means a missing frame."""


def families(files: Sequence[Path]) -> dict[str, list[Path]]:
    """Group files whose names differ only in their numbers, each group in numerical order."""
    root = len(os.path.commonpath([path.parent for path in files]))
    groups = defaultdict(list)
    names = [_split(str(path)[root:].lstrip("/\\")) for path in files]
    number = SIGNED if _through_zero([stem for stem, _ in names]) else NUMBER
    for path, (stem, suffix) in zip(files, names, strict=True):
        groups[number.sub("*", stem) + suffix].append(path)
    return {
        pattern: [path for _, path in sorted(zip(_numbered(group), group, strict=True))]
        for pattern, group in groups.items()
    }


def without_strays(groups: dict[str, list[Path]], notes: list[str]) -> dict[str, list[Path]]:
    """Leave out unnumbered files, such as a mask or a mean, that lie beside numbered ones."""
    numbered = {pattern: group for pattern, group in groups.items() if "*" in pattern}
    if sum(map(len, numbered.values())) < 2 or len(numbered) == len(groups):
        return groups
    strays = [group[0] for pattern, group in groups.items() if pattern not in numbered]
    notes.append(f"Not part of the numbered sequence, and not used: {listed(strays)}.")
    return numbered


def several_sequences(groups: dict[str, list[Path]]) -> FlowfitError:
    """Return the error for files that do not look like one sequence."""
    sets = [
        group[0].name
        if len(group) == 1
        else f"{group[0].name} to {group[-1].name} ({len(group):,} files)"
        for group in groups.values()
    ]
    return FlowfitError(
        f"{next(iter(groups.values()))[0].parent} holds {len(sets)} sets of files that are not "
        f"named as one sequence: {'; '.join(sets[:6])}{'; ...' if len(sets) > 6 else ''}. "
        "Choose one, with its name or a glob as the source."
    )


def check_numbering(files: Sequence[Path], *, in_pairs: bool = False) -> None:
    """Refuse a family of files unless one of the numbers in their names rises in even steps.

    `in_pairs` also allows 1, 2, 11, 12, ... and 1_1, 1_2, 2_1, 2_2, ...
    """
    counters = _counters(files)
    if len(files) > 1 and counters and all(counter[-1] == -1 for counter in counters):
        raise FlowfitError(
            f"{files[-1].name} may be the first of {len(files):,} files or, if its dash is a minus "
            "sign, the last. Rename them so that they count up without that dash."
        )
    if len(files) < 2 or any(s.max() <= GAP * s.min() for s in map(np.diff, counters)):
        return
    if in_pairs and _evenly_paired(files):
        return
    if not counters:
        raise FlowfitError(
            f"The numbers in {listed(files)} do not count through one sequence. Choose one "
            "sequence with a glob as the source, or use sequencing=pairs if they count pairs."
        )
    steps = np.diff(counters[0])
    index = int(np.argmax(steps > GAP * steps.min()))
    raise FlowfitError(
        f"The numbering has a gap between {files[index].name} and {files[index + 1].name}: it "
        f"steps by {steps[index]:g} there and by {steps.min():g} elsewhere. Restore what is "
        "missing, or choose one file or an unbroken run as the source."
    )


def file_numbers(path: Path) -> tuple[float, ...]:
    """Return the numbers in a file's name."""
    return _numbered([Path(path.name)])[0]


def _split(name: str) -> tuple[str, str]:
    """Return stem and extension. Fluent's `flow-0.25` has none."""
    stem, suffix = os.path.splitext(name.lower())  # noqa: PTH122
    return (stem, suffix) if suffix[1:2].isalpha() else (name.lower(), "")


def _numbered(files: Sequence[Path]) -> list[tuple[float, ...]]:
    """Return the numbers in each path. In run1.9, run1.10 the point only separates two."""
    stems = [_split(str(path))[0] for path in files]
    names = set(stems)
    counts = any(NINTH.sub(".10", stem) in names for stem in stems if NINTH.search(stem))
    number = SIGNED if _through_zero(stems) else WHOLE if counts else NUMBER
    sign = "-" if any(map(MINUS_ZERO.search, stems)) else ""
    return [tuple(float(n.lstrip(sign)) for n in number.findall(stem)) for stem in stems]


def _through_zero(stems: list[str]) -> bool:
    """Say whether the names run as img-1, img0, img1, which shows that the dash is a sign."""
    heads = {zeroth[1] for stem in stems if (zeroth := ZEROTH.fullmatch(stem))}
    parts = (stem.rpartition("-") for stem in stems)
    return any(head in heads and tail.isdecimal() for head, _, tail in parts)


def _columns(files: Sequence[Path]) -> list[tuple[float, ...]]:
    """Return each number in the paths as it runs through the files."""
    return list(zip(*_numbered(files), strict=False))


def _counters(files: Sequence[Path]) -> list[tuple[float, ...]]:
    return [column for column in _columns(files) if all(a < b for a, b in pairwise(column))]


def _evenly_paired(files: Sequence[Path]) -> bool:
    """Say whether all pairs are numbered alike. Three are needed to tell that from a gap."""
    columns = _columns(files)
    within = {tuple(c[i + 1] - c[i] for c in columns) for i in range(0, len(files) - 1, 2)}
    if len(files) % 2 or len(within) > 1 or (len(files) < 6 and _counters(files)):
        return False
    check_numbering(files[::2])
    return True

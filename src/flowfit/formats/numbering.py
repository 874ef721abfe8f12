"""What file names say about a sequence: which files belong to it, their order, and its gaps."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.formats.faults import listed

NUMBER = r"(?P<doubled>(?<=[_=])(?=-))?-?\d+(?:\.\d+)?(?:e[-+]\d\d?)?"
"""A number in a file's name. It may have decimals, since solvers put the time there."""

CAMERA = r"(?<![a-z])(?:cam(?:era)?[_ -]?0?\d|ch0?\d)(?!\d)|c\d{3}(?=h\d{3})"
"""The number of a camera or a channel, which tells recordings apart and does not count frames."""

PART = re.compile(f"(?P<camera>{CAMERA})|{NUMBER}")
NINTH = re.compile(r"(?<=\d)\.9(?=\D*$)")

CLOCK = re.compile(
    r".*(?:20\d\d\D?\d\d\D?\d\d\D*|(?<!\d)(?!\d{6}\D*$))"
    r"([01]\d|2[0-3])\D?([0-5]\d)\D?([0-5]\d)\D?(\d{6}|\d{3}|)\D*"
)
"""A name that ends in a time of day: hours, minutes, seconds and their decimals."""

GAP = 1.5
"""A step in numbers or times that is this many times the usual one means a missing frame."""


def families(files: Sequence[Path]) -> dict[str, list[Path]]:
    """Group files whose names differ only in their numbers, each group in numerical order."""
    root = len(os.path.commonpath([path.parent for path in files]))
    groups = defaultdict(list)
    for path in files:
        stem, suffix = _split(str(path)[root:].lstrip("/\\"))
        groups[PART.sub(lambda part: part["camera"] or "*", stem) + suffix].append(path)
    return {
        pattern: [row[-1] for row in sorted(zip(*_columns(group), group, strict=True))]
        for pattern, group in groups.items()
    }


def without_strays(groups: dict[str, list[Path]], notes: list[str]) -> dict[str, list[Path]]:
    """Leave out unnumbered files, such as a mask or a mean, that lie beside numbered ones."""
    numbered = {pattern: group for pattern, group in groups.items() if "*" in pattern}
    if sum(map(len, numbered.values())) < 2 or len(numbered) == len(groups):
        return groups
    strays = [groups[pattern][0] for pattern in sorted(groups.keys() - numbered)]
    notes.append(f"Not part of the numbered sequence, and not used: {listed(strays)}.")
    return numbered


def several_sequences(groups: dict[str, list[Path]]) -> FlowfitError:
    """Return the error for files that do not look like one sequence."""
    sets = (
        " to ".join(dict.fromkeys((group[0].name, group[-1].name))) for group in groups.values()
    )
    return FlowfitError(
        f"{next(iter(groups.values()))[0].parent} holds {len(groups)} sets of files that are not "
        f"named as one sequence: {listed(sets)}. Choose one, with its name or a glob as the source."
    )


def check_numbering(files: Sequence[Path], *, in_pairs: bool = False) -> None:
    """Refuse a family of files unless one of the numbers in their names rises in even steps.

    `in_pairs` also allows 1, 2, 11, 12, ... and 1_1, 1_2, 2_1, 2_2, ...
    """
    if _is_even(files):
        return
    counters = _counters(files)
    # Three pairs are needed to tell a pause between pairs from a gap.
    paired = in_pairs and len(files) % 2 == 0 and (len(files) >= 6 or not counters)
    if paired and _is_even(files[::2]) and _is_even(files[1::2]):
        return
    if not counters:
        raise FlowfitError(
            f"The numbers in {listed(files)} do not count through one sequence. Choose one "
            "sequence with a glob as the source, or use sequencing=pairs if they count pairs."
        )
    steps = counters[0]
    index = int(np.argmax(steps > GAP * steps.min()))
    raise FlowfitError(
        f"The numbering has a gap between {files[index].name} and {files[index + 1].name}: it "
        f"steps by {steps[index]:g} there and by {steps.min():g} elsewhere. Restore what is "
        "missing, or choose one file or an unbroken run as the source."
    )


def _split(name: str) -> tuple[str, str]:
    """Return stem and extension. Fluent's `flow-0.25` has none."""
    stem, suffix = os.path.splitext(name.lower())  # noqa: PTH122
    return (stem, suffix) if suffix[1:2].isalpha() else (name.lower(), "")


def _columns(files: Sequence[Path]) -> list[list[Decimal]]:
    """Return each number in the paths as it runs through the files."""
    stems = [_split(str(path))[0] for path in files]
    if set(stems) & {NINTH.sub(".10", stem) for stem in filter(NINTH.search, stems)}:
        stems = [stem.replace(".", " ") for stem in stems]  # In run1.9, run1.10 it separates two.
    parts = ([part for part in PART.finditer(stem) if not part["camera"]] for stem in stems)
    return [_signed(column) for column in zip(*parts, strict=False)]


def _signed(column: Sequence[re.Match[str]]) -> list[Decimal]:
    """A dash is a sign if only some files have it (img-1, img0), or if it separates nothing."""
    numbers = [Decimal(part[0]) for part in column]
    if all(number.is_signed() for number in numbers) and (
        column[0]["doubled"] is None or 0 in numbers
    ):
        return [-number for number in numbers]
    return numbers


def _counters(files: Sequence[Path]) -> list[np.ndarray]:
    """Return the steps of each number that rises from file to file, a time of day first."""
    steps = [np.array([b - a for a, b in pairwise(column)], float) for column in _columns(files)]
    clocks = [CLOCK.fullmatch(_split(path.name)[0]) for path in files]
    if all(clocks):
        parts = [(c[1], c[2], f"{c[3]}.{c[4]}") for c in filter(None, clocks)]
        steps.insert(0, np.diff(np.array(parts, float) @ [3600, 60, 1]) % (24 * 3600))
    return [step for step in steps if np.all(step > 0)]


def _is_even(files: Sequence[Path]) -> bool:
    return len(files) < 2 or any(s.max() <= GAP * s.min() for s in _counters(files))

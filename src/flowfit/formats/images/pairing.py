"""The order of a recording's files, and which frames make a pair."""

import re
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

import numpy as np
from natsort import natsorted, ns

from flowfit.fields.errors import FlowfitError
from flowfit.formats.faults import listed
from flowfit.formats.numbering import (
    GAP,
    check_numbering,
    families,
    several_sequences,
    without_strays,
)

DASHED = re.compile(r"[^-]*--?0*[1-9]\d*")
"""A name whose only dash may be a minus sign, as high-speed cameras count up to their trigger."""


def order_files(
    files: Sequence[Path],
    sequencing: str | None,
    notes: list[str],
    frame_order: str | None = "ascending",
) -> tuple[list[Path], bool]:
    """Return the files of the one sequence among `files`, and whether they are named A and B.

    With `frame_order=None` it is asked for where the names leave it open.
    """
    groups = without_strays(families(files), notes)
    step = -1 if frame_order == "descending" else 1
    if len(groups) == 1:
        (ordered,) = groups.values()
        check_numbering(ordered, in_pairs=sequencing in (None, "pairs"))
        if len(ordered) > 1 and all(DASHED.fullmatch(path.stem) for path in ordered):
            ordered = _as_asked(ordered, frame_order, "the dash may be a minus sign")
        return ordered[::step], False
    spare = int("*" not in "".join(groups))  # A mask may lie beside one unnumbered pair.
    for a, b in permutations(list(groups) * (len(groups) <= 2 + spare), 2):
        if len(a) == len(b) and [c + d for c, d in zip(a, b, strict=True) if c != d] == ["ab"]:
            notes += [f"Not named A or B, and not used: {name}." for name in groups.keys() - {a, b}]
            return [path for pair in _pairs(groups[a], groups[b])[::step] for path in pair], True
    if len(files) == 2 and files[0].suffix.lower() == files[1].suffix.lower():
        return _as_asked(files, frame_order, "the names do not count")[::step], False
    raise several_sequences(groups)


def _as_asked(files: Sequence[Path], frame_order: str | None, doubt: str) -> list[Path]:
    """Return files in the order that `frame_order=ascending` means, once that is set."""
    ordered = natsorted(files, alg=ns.PATH | ns.IGNORECASE)
    if frame_order is None:
        raise FlowfitError(
            f"{ordered[0].name} may be the first frame or the last, since {doubt}. Set "
            f"frame_order=ascending if it is the first, or frame_order=descending if "
            f"{ordered[-1].name} is."
        )
    return ordered


def _pairs(first: list[Path], second: list[Path]) -> list[tuple[Path, Path]]:
    def numbers(path: Path) -> tuple[int, ...]:
        return tuple(map(int, re.findall(r"-?\d+", path.name)))

    for these, those, letter in ((first, second, "B"), (second, first, "A")):
        partners = set(map(numbers, those))
        if lone := [path for path in these if numbers(path) not in partners]:
            raise FlowfitError(
                f"{listed(lone)} has no {letter} frame. Restore it, or remove the unpaired frame."
            )
    check_numbering(first)
    return list(zip(first, second, strict=True))


def settle_sequencing(
    name: str, given: str | None, evidence: str | None, frames: int, notes: list[str]
) -> str:
    """Return the sequencing. `evidence` is what shows that the frames come in pairs, if any."""
    if given is not None:
        if evidence and given != "pairs":
            notes.append(f"sequencing={given} was used, although {evidence}.")
        return given
    if evidence or frames == 2:
        notes.append(f"sequencing is pairs, because {evidence or 'there are two frames'}.")
        return "pairs"
    raise FlowfitError(
        f"{name} holds {frames:,} image{'s' * (frames != 1)}, and nothing says which make a pair. "
        "Set sequencing=consecutive (1-2, 2-3), sequencing=pairs (1-2, 3-4) or "
        "sequencing=stacked (A above B in each image)."
    )


def intervals(name: str, times: Sequence[float], starts: range) -> tuple[float, float | None]:
    """Return the time within a pair and between pairs, from the frames' time stamps."""
    first, second = np.take(times, starts), np.take(times[1:], starts)
    between = np.diff(first)
    for steps in (second - first, between)[: 1 + bool(len(between))]:
        usual = np.median(steps)
        # A stamp that is merely late is made up for by the next; a dropped frame is not.
        excess = np.convolve(steps - usual, np.ones(3))[1:-1]
        if len(gaps := np.flatnonzero((steps > GAP * usual) & (excess > (GAP - 1) * usual))):
            raise FlowfitError(
                f"{name} has a gap near frame {starts[gaps[0]] + 2}: its time stamps step by "
                f"{steps[gaps[0]]:.4g} s there and by {usual:.4g} s elsewhere. Use an unbroken "
                "part of the recording, or sequencing=pairs if it was taken in bursts of two."
            )
    return float(np.mean(second - first)), float(between.mean()) if len(between) else None

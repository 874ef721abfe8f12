"""The order of a recording's files, and which frames make a pair."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.formats.faults import listed
from flowfit.formats.numbering import (
    GAP,
    check_numbering,
    families,
    file_numbers,
    several_sequences,
    without_strays,
)

EARLIER = re.compile(r"before|first|initial|start|ref|orig|pre|old", re.IGNORECASE)
LATER = re.compile(r"after|end|last|final|deformed|next|post", re.IGNORECASE)
"""Words that order two unnumbered frames. The alphabet would often reverse the flow."""


def order_files(
    files: Sequence[Path], sequencing: str | None, notes: list[str]
) -> tuple[list[Path], bool]:
    """Return the files of the one sequence among `files`, and whether they are named A and B."""
    groups = without_strays(families(files), notes)
    if len(groups) == 1:
        (ordered,) = groups.values()
        check_numbering(ordered, in_pairs=sequencing in (None, "pairs"))
        return ordered, False
    for a in groups:
        for b in groups:
            others = [group for pattern, group in groups.items() if pattern not in (a, b)]
            differences = [(c, d) for c, d in zip(a, b, strict=False) if c != d]
            strays = not others or not any("*" in pattern for pattern in groups)
            if len(a) == len(b) and differences == [("a", "b")] and strays and len(others) < 2:
                if others:
                    notes.append(f"Not named A or B, and not used: {listed(others[0])}.")
                return _interleave(groups[a], groups[b]), True
        if len(groups) > 3:
            break
    if len(files) == 2 and files[0].suffix.lower() == files[1].suffix.lower():
        first, second = sorted(files, key=_lateness)
        notes.append(f"{first.name} is taken to come before {second.name}.")
        return [first, second], False
    raise several_sequences(groups)


def _lateness(path: Path) -> int:
    """Count the words, so that one in both names, as the `old` in `manifold`, decides nothing."""
    return len(LATER.findall(path.stem)) - len(EARLIER.findall(path.stem))


def _interleave(first: list[Path], second: list[Path]) -> list[Path]:
    for these, those, letter in ((first, second, "B"), (second, first, "A")):
        partners = set(map(file_numbers, those))
        if lone := [path for path in these if file_numbers(path) not in partners]:
            raise FlowfitError(
                f"{listed(lone)} has no {letter} frame. Restore it, or remove the unpaired frame."
            )
    check_numbering(first)
    return [path for pair in zip(first, second, strict=True) for path in pair]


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

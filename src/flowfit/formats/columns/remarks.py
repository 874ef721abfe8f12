"""Units that a file gives outside its columns' labels: in comments, titles and attributes."""

import re
from dataclasses import astuple

from flowfit.fields.units import PIXEL, factor
from flowfit.formats.export import Export
from flowfit.formats.settings import Units

SI = {"length": "m", "time": "s", "velocity": "m/s", "pressure": "Pa"}

SUBJECTS = {
    "length": "lengths|length(?=[ _]unit)|positions?|coordinates?|distances|x|y",
    "time": "times?|t",
    "velocity": "velocity|velocities|speeds|u|v|vx|vy",
    "pressure": "pressures?|p",
}

STATEMENT = (
    r"(?i)(?<![\w/])(?:{})(?:[ _]units?)?(?: +(?:are |is |given )*in +| *[:=] *| *[\[(] *)"
    r"([^\W\d][\w/^]*+)(?! per| [a-z]+\^?-)(?![\])]?[ \t:=,;]*[-+.]?\d)"
)
"""A subject with its unit, as in `lengths in mm`. With a number after it, it is one quantity's."""

ALL_SI = re.compile(r"(?<!non-)(?<!not )(?<!not in )\b(?:SI units|[Uu]nits:? SI)\b")
"""Says that all is in SI, which leaves open whether a pressure is divided by the density."""

LENGTH = (
    r"[kcmuµμ]m(?!/dd)|(?:milli|centi|micro)met(?:er|re)s?|microns?|inch(?:es)?|ft|feet|px|pixels?"
    r"|cgs|lattice units"
)
NOT_SI = {
    "length": LENGTH,
    "velocity": LENGTH,
    "time": r"ms(?![-^⁻])|[µμ]s|(?:milli|micro)sec\w*|minutes|hours",
    "pressure": r"[hkm]pa|m?bar|psi|mmhg|atm",
}
"""For each kind of quantity, the units whose mention in a file forbids assuming SI."""


def stated_unit(remarks: str, kind: str) -> str:
    """Return the one unit that `remarks` state for a kind of quantity; empty if there is none."""
    units = {
        unit
        for unit in re.findall(STATEMENT.format(SUBJECTS[kind]), remarks)
        if factor(PIXEL.sub("m", unit).replace("frame", "s"), SI[kind])
    }
    units = units or {SI[kind] for _ in ALL_SI.findall(remarks) if kind != "pressure"}
    return units.pop() if len(units) == 1 else ""


def other_unit(export: Export, settings: Units, kind: str) -> str:
    """Return a unit other than SI that a file or the settings name for a kind of quantity."""
    names = (re.sub("(mm|px)$", r" \1", column.name) for column in export.columns)
    units = (*(column.unit for column in export.columns), *map(str, astuple(settings)))
    file = re.sub(r"\d_?[a-z]+", "", export.name)  # The 10mm of pipe_10mm is no column's unit.
    text = " ".join((*units, *names, export.remarks, file))
    return "".join(re.findall(rf"(?i)(?<![a-z:])(?:{NOT_SI[kind]})(?![a-z:])", text)[:1])

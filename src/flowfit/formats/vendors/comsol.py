"""COMSOL's spreadsheet export, as text or CSV, with times and parameters across the columns."""

import re
from dataclasses import replace

from flowfit.fields.errors import FlowfitError
from flowfit.formats.export import Column, Export, clean_unit, constant
from flowfit.formats.faults import check_rows
from flowfit.formats.tables.layout import SPACE, Head, split
from flowfit.formats.tables.table import TextTable, read_table

PROGRAM = "COMSOL"

# Labels hold blanks and unquoted commas, and a long one is followed by a single blank.
_NAME = r"[^\s@]+(?: \([^@\s]*\))?"
_SETTING = rf"[\w.]+=[^\s,;]+(?: (?!{_NAME} @|[\w.]+=)[^\s,;@]+)?"
LABEL = re.compile(rf"{_NAME}(?: @ (?:\d+: )?{_SETTING}(?:[,;] ?{_SETTING})*)?")
SETTING = re.compile(r"([\w.]+)=([-+]?[\d.]+(?:[eE][-+]?\d+)?) ?\[?([^\s,;\]]*)")

TIME = re.compile(r"t|(?i:time)")
"""The names of a parameter that is the time."""


def matches(head: Head) -> bool:
    """Say whether the file starts with COMSOL's header."""
    return any(re.match(r'"?%.*(Version\W+COMSOL| @ .*=)', line) for line in head.lines[:20])


def read(head: Head) -> list[Export]:
    """Return one export for each time and set of parameters."""
    if any(re.match(r"% (Grid|Coordinates|Elements)\b", line) for line in head.lines):
        raise FlowfitError(
            f"{head.path.name} is a COMSOL export in the Grid or Sectionwise format. "
            "Export it again with the data format Spreadsheet."
        )
    table = read_table(head)
    lines = [line.replace('"', "") for line in table.preamble]
    entries = (re.match(r"%\s*([\w ]+?)[:,;\t]+\s*([^\s,;]*)", line) for line in lines[:-1])
    stated = {entry[1]: entry[2] for entry in entries if entry}
    check_rows(head.path.name, len(table.cells), int(stated.get("Nodes", 0)))
    labels = [label.partition(" @ ") for label in _labels(table)]
    columns = list(table.columns([quantity for quantity, _, _ in labels]))
    length = clean_unit(stated.get("Length unit", ""))
    for index, column in enumerate(columns):
        if index < int(stated.get("Dimension", 0)) or column.name in ("x", "y", "z"):
            columns[index] = replace(column, unit=column.unit or length)
    solutions: dict[str, list[Column]] = {}
    for column, (_, _, at) in zip(columns, labels, strict=True):
        solutions.setdefault(at, []).append(column)
    shared = solutions.pop("", [])
    return [_export(head, at, shared + own) for at, own in (solutions or {"": []}).items()]


def _labels(table: TextTable) -> list[str]:
    line, separator = table.preamble[-1], table.layout.separator
    line = re.sub(r'^("?)%\s*', r"\1", line)
    if separator == SPACE or separator not in line:
        pieces = re.split(r"\s{2,}|\t", line)
        return pieces if len(pieces) == table.cells.shape[1] else LABEL.findall(line)
    labels: list[str] = []
    for piece in filter(None, split(line, separator)):
        open_bracket = labels and labels[-1].count("(") > labels[-1].count(")")
        if open_bracket or (labels and re.fullmatch(r"[\w.]+=[^@]*", piece)):
            labels[-1] += f", {piece}"
        else:
            labels.append(piece)
    return labels


def _export(head: Head, at: str, columns: list[Column]) -> Export:
    settings = {name: (float(value), unit) for name, value, unit in SETTING.findall(at)}
    if at.count("=") != len(settings):
        raise FlowfitError(
            f"{head.path.name} has columns at '{at}', which is not a list of name=number. "
            "Export it again with numeric parameters."
        )
    if name := next(filter(TIME.fullmatch, settings), None):
        time, unit = settings.pop(name)
        columns = [*columns, constant("t", unit, time, len(columns[0].values))]
    return Export(head.path.name, PROGRAM, tuple(columns), parameters=settings)

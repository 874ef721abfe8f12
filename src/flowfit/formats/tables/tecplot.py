"""Tecplot ASCII. VTK's reader drops solution times and accepts a file that is cut off, so values
at nodes are read here, and only cell-centred ones through it."""

import math
import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from flowfit.fields.errors import FlowfitError
from flowfit.formats.export import Export, Values, constant, labelled
from flowfit.formats.faults import cut_off
from flowfit.formats.limits import check_points
from flowfit.formats.meshes import vtk
from flowfit.formats.tables.layout import Head

KEYWORD = r"\b(?:ZONE|TITLE|FILETYPE|DATASETAUXDATA|VARAUXDATA|TEXT|GEOMETRY)\b"
VARIABLES = re.compile(rf'\bVARIABLES\s*=((?:"[^"]*"|(?!{KEYWORD})[^"])*)', re.IGNORECASE)
ZONE = re.compile(r"^\s*ZONE\b", re.IGNORECASE | re.MULTILINE)
FIRST_NUMBERS = re.compile(r"^[ \t]*(?:[-+.\d]|nan)", re.IGNORECASE | re.MULTILINE)
PIV_PROGRAM = re.compile(r"pivlab|pivview|dantec|openpiv", re.IGNORECASE)
WORDS = re.compile(r'^[ \t]*(?!nan|inf)[a-z#"].*', re.IGNORECASE | re.MULTILINE)
NODAL = re.compile(r"\[[^\]]*\]\s*=\s*NODAL\s*,?\s*|,\s*\[[^\]]*\]\s*=\s*NODAL", re.IGNORECASE)
CORNERS = {"LINESEG": 2, "TRIANGLE": 3, "QUADRILATERAL": 4, "TETRAHEDRON": 4, "BRICK": 8}

BYTES_PER_NUMBER = 16
"""The room that a number takes in Tecplot's text, by which a file's size gives their count."""


def matches(head: Head) -> bool:
    """Say whether the header lists variables as Tecplot does."""
    return any(re.match(r"\s*(TITLE.*)?VARIABLES\s*=", line, re.I) for line in head.lines[:50])


def _variables(header: str) -> list[str]:
    """Return the names in the VARIABLES record."""
    record = VARIABLES.search(re.sub(r'(?i)TITLE\s*=\s*"[^"]*"', "", header))
    names = re.findall(r'"([^"]*)"|([^\s,"]+)', record[1] if record else "")
    return [quoted or bare for quoted, bare in names]


def _zone_size(record: str) -> int:
    """Return the number of nodes that a ZONE record announces, or 0."""
    if nodes := _entry(record, "N|NODES"):
        return int(nodes)
    sizes = [int(size) for axis in "IJK" if (size := _entry(record, axis))]
    return math.prod(sizes) if sizes else 0


def read(head: Head) -> list[Export]:
    """Return the zones: joined if they are parts of one field, else one export each."""
    path = head.path
    check_points(path.name, 0, path.stat().st_size // BYTES_PER_NUMBER)
    text = path.read_text("utf-8-sig")
    remarks = "\n".join(WORDS.findall(text))
    blank = Export(path.name, "Tecplot", (), "piv" if PIV_PROGRAM.search(remarks) else "cfd")
    header, *zones = ZONE.split(re.sub(r"(?m)^\s*#.*$", "", text))
    if not zones:  # The record may be left out, or share the line of the variables.
        start = found.start() if (found := FIRST_NUMBERS.search(header)) else len(header)
        header, zones = header[:start], [header[:start].partition("ZONE")[2] + header[start:]]
    if re.search(r"CELLCENTERED|FEPOLY", remarks, re.IGNORECASE):
        return [_cell_centred(path, text, remarks)]
    names = _variables(header)
    blocks: list[Values] = []
    times = []
    for zone in zones:
        if not (first := FIRST_NUMBERS.search(zone)):
            raise cut_off(path, f"zone {len(blocks) + 1} holds no numbers")
        record = zone[: first.start()]
        blocks.append(_values(path, record, zone[first.start() :], len(names), blocks))
        times.append(float(_entry(record, "SOLUTIONTIME") or "nan"))
    exports = []
    for time, parts in _fields(blocks, times):
        columns = [labelled(*pair) for pair in zip(names, np.hstack(parts), strict=True)]
        if not math.isnan(time):
            columns.append(constant("t", "", time, len(columns[0].values)))
        exports.append(replace(blank, columns=tuple(columns), remarks=remarks))
    return exports


def _entry(record: str, name: str) -> str:
    bare = re.sub(r'"[^"]*"', '""', record)
    found = re.search(rf"\b(?:{name})\s*=\s*(\([^)]*\)|[^\s,]+)", bare, re.IGNORECASE)
    return found[1].upper() if found else ""


def _fields(blocks: list[Values], times: list[float]) -> list[tuple[float, list[Values]]]:
    """Zones at one time are parts of a field, unless they all repeat the first one's points."""
    fields: dict[object, tuple[float, list[Values]]] = {}
    repeated = all(np.array_equal(block[:2], blocks[0][:2]) for block in blocks)
    for number, (time, block) in enumerate(zip(times, blocks, strict=True)):
        fields.setdefault(number if repeated else str(time), (time, []))[1].append(block)
    return list(fields.values())


def _values(path: Path, record: str, text: str, count: int, earlier: list[Values]) -> Values:
    """Return a zone as variables x nodes."""
    nodes = _zone_size(record)
    check_points(path.name, nodes)
    text = re.split(rf"(?i){KEYWORD}", text, maxsplit=1)[0] if re.search("[TGtg]", text) else text
    if "*" in text:
        check_points(path.name, 0, sum(map(int, re.findall(r"(\d+)\*", text))))
        text = re.sub(r"(\d+)\*([^\s,]+)", lambda run: f"{run[2]} " * int(run[1]), text)
    numbers = np.fromstring(text.translate(str.maketrans(",Dd", " ee")), sep=" ")
    shared = _shared(record, earlier)
    own = count - len(shared)
    nodes = nodes or math.ceil(len(numbers) / own)
    element = _entry(record, "ET|ZONETYPE").removeprefix("FE")
    links = int(_entry(record, "E|ELEMENTS") or 0) * CORNERS.get(element, 0)
    expected = nodes * own + (0 if _entry(record, "CONNECTIVITYSHAREZONE|D") else links)
    if len(numbers) < expected:
        raise cut_off(path, f"a zone holds {len(numbers):,} of {expected:,} numbers")
    if len(numbers) > expected:
        raise FlowfitError(
            f"{path.name} has a zone of {len(numbers):,} numbers where its header announces "
            f"{expected:,}. Export it again, with decimal points."
        )
    packing = _entry(record, "F|DATAPACKING")
    first_line = text.partition("\n")[0].replace(",", " ").split()
    by_point = "POINT" in packing if packing else len(first_line) == own
    numbers = numbers[: nodes * own]
    rows = iter(numbers.reshape(nodes, own).T if by_point else numbers.reshape(own, nodes))
    return np.array([shared[i] if i in shared else next(rows) for i in range(count)])


def _shared(record: str, earlier: list[Values]) -> dict[int, Values]:
    """Return the variables that `VARSHARELIST=([1-2]=1)` takes from an earlier zone."""
    shared = {}
    for ranges, zone in re.findall(r"\[(.*?)\](?:\s*=\s*(\d+))?", _entry(record, "VARSHARELIST")):
        for low, high in re.findall(r"(\d+)(?:-(\d+))?", ranges):
            for index in range(int(low) - 1, int(high or low)):
                shared[index] = earlier[int(zone or 0) - 1][index]
    return shared


def _cell_centred(path: Path, text: str, remarks: str) -> Export:
    times = {float(time) for time in re.findall(r"(?i)SOLUTIONTIME\s*=\s*([^\s,]+)", remarks)}
    if len(times) > 1:
        raise FlowfitError(
            f"{path.name} holds cell-centred values at several times. Write one file for each "
            "time, or write the values at the nodes."
        )
    with TemporaryDirectory() as folder:  # VTK fails on variables that are listed as NODAL.
        (copy := Path(folder, path.name)).write_text(NODAL.sub("", text), "utf-8")
        return replace(vtk.read_tecplot(copy, min(times, default=None)), remarks=remarks)

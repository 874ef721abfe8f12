"""TSI Insight's .vec: Tecplot's point format with the header on one line. y points up."""

import re

from flowfit.formats.export import Export
from flowfit.formats.tables.layout import Head
from flowfit.formats.tables.table import read_table
from flowfit.formats.tables.tecplot import variables, zone_size


def matches(head: Head) -> bool:
    """Say whether the header names Insight's flag."""
    return any(
        re.search(r'VARIABLES.*"CHC".*ZONE', line, re.IGNORECASE) for line in head.lines[:10]
    )


def read(head: Head) -> list[Export]:
    """Return the field. Its units are those of VARIABLES; TimeUnit contradicts them."""
    table = read_table(head)
    header = " ".join(table.preamble)
    table.check_rows(zone_size(header.rpartition("ZONE")[2]) or 0)
    stated = dict(re.findall(r'DATASETAUXDATA (Micro\w+)="([\d.]+)"', header))
    export = Export(
        head.path.name,
        "Insight",
        table.columns(variables(header)),
        kind="piv",
        dt=float(stated.get("MicrosecondsPerDeltaT", 0)) * 1e-6 or None,
        pixel_size=float(stated.get("MicrometersPerPixelX", 0)) * 1e-6 or None,
    )
    return [export]

"""TSI Insight's .vec, a Tecplot file with y up, and OpenPIV for MATLAB's copy of it with y down."""

import re
from dataclasses import replace

from flowfit.formats.export import Export, descends

MARK = re.compile(r'VARIABLES.*"CHC"', re.IGNORECASE)
MICRO = re.compile(r'DATASETAUXDATA (Micro\w+)="([\d.]+)"')


def interpret(export: Export) -> Export:
    """Return the field. Its units are those of VARIABLES; TimeUnit contradicts them."""
    stated = {name: float(value) * 1e-6 or None for name, value in MICRO.findall(export.remarks)}
    own = "DATASETAUXDATA" in export.remarks or descends(export.columns[1].values)
    return replace(
        export,
        program="Insight",
        kind="piv",
        y_axis="up" if own else "down in pixels",
        dt=stated.get("MicrosecondsPerDeltaT"),
        pixel_size=stated.get("MicrometersPerPixelX"),
    )

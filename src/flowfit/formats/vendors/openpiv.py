"""OpenPIV's text. It marks an invalid or masked vector with 1, and writes the top row first."""

import re
from dataclasses import replace

from flowfit.formats.export import Export, descends

MARK = re.compile(
    r"^\W*x\W+y\W+u\W+v\W+(flags\W+mask|(\w+\W+)?s(ig)?2n(oise)?)\b|^#\s*x\W+y\W+u\W+v\W+mask\s*$",
    re.IGNORECASE | re.MULTILINE,
)
FLAGS = {"flags": "invalid", "mask": "masked"}


def interpret(export: Export) -> Export:
    """Return the field."""
    return replace(
        export,
        program="OpenPIV",
        columns=tuple(replace(c, name=FLAGS.get(c.name.lower(), c.name)) for c in export.columns),
        kind="piv",
        y_axis="down" if descends(-export.columns[1].values) else "up",
    )

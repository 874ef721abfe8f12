"""Lengths and speeds in the metres, millimetres or micrometres that a reader would use."""

PREFIXES = {"": 1.0, "m": 1e-3, "µ": 1e-6}


def prefixed(size: float, unit: str) -> tuple[float, str]:
    """Return the factor and the unit in which `size` is 1 or more. Pixels stay as they are."""
    if unit.partition("/")[0] != "m" or not size > 0:
        return 1.0, unit
    prefix = next((name for name, scale in PREFIXES.items() if size >= scale), "µ")
    return 1 / PREFIXES[prefix], prefix + unit

"""The range check that all settings share."""

from math import inf

from flowfit.fields.errors import FlowfitError


def check_ranges(settings: object, group: str, **ranges: tuple[float, float]) -> None:
    """Refuse a setting of `group` outside its `(low, high)`, ends included; `high` may be `inf`.

    Each number of a tuple is checked. A setting that is `None` was left out, and passes.
    """
    for name, (low, high) in ranges.items():
        value = getattr(settings, name)
        if value is None:
            continue
        numbers = value if isinstance(value, tuple) else (value,)
        if not all(low <= number <= high and number < inf for number in numbers):
            given = " ".join(map(str, numbers))
            wanted = "values" if isinstance(value, tuple) else "a value"
            span = f"of {low:,} or more" if high == inf else f"from {low:,} to {high:,}"
            setting = f"{group}.{name}" if group else name
            raise FlowfitError(f"{setting}={given} is out of range. Give {wanted} {span}.")

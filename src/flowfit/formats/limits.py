"""The largest inputs that are read. Each is checked from headers, before memory is spent."""

from flowfit.fields.errors import FlowfitError

MAX_PIXELS = 150_000_000
"""The most pixels in one image: more than a double frame from a 65-megapixel camera."""

MAX_FRAMES = 1_000_000
"""The most frames in one recording: more than a high-speed camera's memory holds."""

MAX_POINTS = 100_000_000
"""The most rows or grid points over all times: twice 3,000 fields of 128 x 128 vectors."""

MAX_VALUES = 600_000_000
"""The most numbers in one file. So many take 4.8 GB."""


def check_pixels(name: str, rows: int, columns: int) -> None:
    """Refuse an image that is too large."""
    _check(name, rows * columns, MAX_PIXELS, "pixels", "Crop or bin the images.")


def check_frames(name: str, frames: int) -> None:
    """Refuse a recording that is too long."""
    _check(name, frames, MAX_FRAMES, "frames", "Use a part of it.")


def check_points(name: str, points: int, values: int = 0) -> None:
    """Refuse a table, grid or series that is too large."""
    way_out = "Export fewer times or quantities, or a smaller region."
    _check(name, points, MAX_POINTS, "points", way_out)
    _check(name, values, MAX_VALUES, "numbers", way_out)


def _check(name: str, count: int, limit: int, what: str, way_out: str) -> None:
    if count > limit:
        raise FlowfitError(
            f"{name} holds about {count:,} {what}, above the limit of {limit:,}. {way_out}"
        )

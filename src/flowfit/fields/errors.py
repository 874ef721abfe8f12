"""The error that a user sees."""

from collections.abc import Sequence
from difflib import get_close_matches


class FlowfitError(Exception):
    """A fault in the input or the settings, shown without a traceback.

    The message gives the fact, the number and the way out.
    """


def suggestion(given: str, known: Sequence[str]) -> str:
    """Return the sentence that helps with a mistyped name: the nearest known one, or all."""
    nearest = get_close_matches(given.lower(), known, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(known)}."

"""The table that a benchmark prints."""

import sys
from collections.abc import Callable, Iterable

Row = tuple[str, str, str]


def run(rows: dict[str, Callable[[], Iterable[Row]]]) -> None:
    """Print the rows that the command line names, or else all but the slow `thorough` ones."""
    print("| Measure | Result | Target |\n|---|---|---|")
    for name in sys.argv[1:] or [name for name in rows if not name.startswith("thorough")]:
        for row in rows[name]():
            print("| " + " | ".join(row) + " |", flush=True)

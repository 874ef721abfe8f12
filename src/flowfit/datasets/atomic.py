"""The one thing that is added to every dataset of kedro-datasets: its file appears whole."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path, PurePosixPath
from typing import Any

from flowfit.runtime.files import atomic


@contextmanager
def diverted(dataset: Any) -> Iterator[Any]:
    """Yield a twin of `dataset` whose file takes the dataset's place if the block succeeds."""
    with atomic(Path(dataset._get_save_path())) as partial:
        twin = copy(dataset)
        twin._filepath, twin._version = PurePosixPath(partial.as_posix()), None
        yield twin

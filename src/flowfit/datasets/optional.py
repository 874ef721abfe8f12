"""A result that only some runs have, such as the outputs of a sweep that names none."""

from typing import Any

from kedro.io import AbstractDataset


class OptionalDataset(AbstractDataset[list[Any], list[Any]]):
    """A list of one item for `dataset`, or an empty one, for which no file is written."""

    def __init__(self, dataset: dict[str, Any], metadata: dict[str, Any] | None = None) -> None:
        self._dataset, self.metadata = AbstractDataset.from_config("optional", dataset), metadata

    def load(self) -> list[Any]:
        return [self._dataset.load()] if self._dataset.exists() else []

    def save(self, data: list[Any]) -> None:
        for item in data:
            self._dataset.save(item)

    def _exists(self) -> bool:
        return True  # With no file it is an empty list.

    def _describe(self) -> dict[str, Any]:
        return self._dataset._describe()

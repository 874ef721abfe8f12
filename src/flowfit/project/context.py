"""Kedro's context, with the MLflow store opened only when something asks for it."""

from functools import cached_property
from typing import Any

from kedro.framework.context import KedroContext

from flowfit.project.config.validation import GROUPS
from flowfit.project.store import connect


class Context(KedroContext):
    """The project, as `kedro run`, `kedro viz` and `kedro mlflow ui` see it."""

    @property
    def params(self) -> dict[str, Any]:
        """Return the settings as given, the top-level ones as the group `setup`.

        They are validated when a run starts. Kedro's own validation knows no units.
        """
        given = self.config_loader["parameters"]
        groups = {group: given.get(group) or {} for group in GROUPS}
        return {"setup": {key: value for key, value in given.items() if key not in GROUPS}} | groups

    @cached_property
    def mlflow(self) -> Any:
        """Return kedro-mlflow's configuration, connected to its store."""
        return connect(self)

"""Kedro's context, with the MLflow store opened only when something asks for it."""

import os
from functools import cached_property
from typing import Any

from filelock import FileLock
from kedro.framework.context import KedroContext

from flowfit.project.validation import GROUPS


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
        from kedro_mlflow.config.kedro_mlflow_config import KedroMlflowConfig

        config = KedroMlflowConfig.model_validate(self.config_loader["mlflow"])
        folder = self.project_path / "data" / "mlflow"
        folder.mkdir(parents=True, exist_ok=True)
        if not (config.server.mlflow_tracking_uri or os.environ.get("MLFLOW_TRACKING_URI")):
            config.server.mlflow_tracking_uri = f"sqlite:///{(folder / 'mlflow.db').as_posix()}"
            creation = config.tracking.experiment.create_experiment_kwargs
            creation.artifact_location = creation.artifact_location or str(folder / "artifacts")
        # Two first runs would both create the tables.
        with FileLock(folder / "setup.lock"):
            config.setup(self)
        return config

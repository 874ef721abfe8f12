"""Kedro's context, with the MLflow store opened only when something asks for it."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

from filelock import FileLock
from kedro.framework.context import KedroContext

from flowfit.project.validation import GROUPS

TRACKING_URI = "MLFLOW_TRACKING_URI"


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
        embedded = not (config.server.mlflow_tracking_uri or os.environ.get(TRACKING_URI))
        if embedded:
            config.server.mlflow_tracking_uri = f"sqlite:///{(folder / 'mlflow.db').as_posix()}"
            creation = config.tracking.experiment.create_experiment_kwargs
            creation.artifact_location = creation.artifact_location or str(folder / "artifacts")
        # Two first runs would both create the tables.
        with FileLock(folder / "setup.lock"):
            if embedded:
                _retire_if_moved(config)
            config.setup(self)
        if embedded:  # MLflow exports it, and the next project in this process would follow it.
            os.environ.pop(TRACKING_URI, None)
        return config


def _retire_if_moved(config: Any) -> None:
    """An experiment keeps its files' absolute path, so a project that has moved needs a new one."""
    from mlflow import MlflowClient
    from mlflow.utils.file_utils import local_file_uri_to_path

    client, wanted = MlflowClient(config.server.mlflow_tracking_uri), config.tracking.experiment
    found = client.get_experiment_by_name(wanted.name)
    if found and found.lifecycle_stage == "active":
        locations = (found.artifact_location, wanted.create_experiment_kwargs.artifact_location)
        if len({Path(local_file_uri_to_path(location)) for location in locations}) > 1:
            name = f"{wanted.name} {found.experiment_id}, before the project moved"
            client.rename_experiment(found.experiment_id, name)

"""The MLflow store: the one that is configured, or else a SQLite file in data/mlflow."""

import os
from pathlib import Path
from typing import Any

from filelock import FileLock
from kedro.framework.context import KedroContext

from flowfit.fields.errors import FlowfitError
from flowfit.runtime.files import require_room

TRACKING_URI = "MLFLOW_TRACKING_URI"

STORE_BYTES = 5e6
"""The store is opened only with this much room, as MLflow retries for minutes on a full disk."""


def connect(context: KedroContext) -> Any:
    """Return kedro-mlflow's configuration, with its store and experiment made ready."""
    from kedro_mlflow.config.kedro_mlflow_config import KedroMlflowConfig
    from mlflow.exceptions import MlflowException

    config = KedroMlflowConfig.model_validate(context.config_loader["mlflow"])
    try:
        if config.server.mlflow_tracking_uri or os.environ.get(TRACKING_URI):
            config.setup(context)
        else:
            _connect_embedded(config, context, context.project_path / "data" / "mlflow")
    except MlflowException as error:
        raise FlowfitError(
            f"The MLflow store cannot be used: {error}\n"
            f"Check {TRACKING_URI} and conf/local/mlflow.yml, or move data/mlflow away."
        ) from error
    return config


def _connect_embedded(config: Any, context: KedroContext, folder: Path) -> None:
    store, unfinished = folder / "mlflow.db", folder / "unfinished"
    config.server.mlflow_tracking_uri = f"sqlite:///{store.as_posix()}"
    creation = config.tracking.experiment.create_experiment_kwargs
    creation.artifact_location = creation.artifact_location or str(folder / "artifacts")
    folder.mkdir(parents=True, exist_ok=True)
    require_room(folder, STORE_BYTES)
    # MLflow makes the tables one by one: a second run must wait, and a killed one start again.
    with FileLock(folder / "setup.lock"):
        if unfinished.exists() or not store.exists():
            unfinished.touch()
            for part in folder.glob(f"{store.name}*"):
                part.unlink()
        _retire_if_moved(config)
        config.setup(context)
        unfinished.unlink(missing_ok=True)
    # MLflow exports it, and the next project in this process would follow it.
    os.environ.pop(TRACKING_URI, None)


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

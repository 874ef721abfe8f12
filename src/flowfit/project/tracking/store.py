"""The MLflow store: the one that is configured, or else a SQLite file in data/mlflow."""

import os
import re
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock
from kedro.framework.context import KedroContext

from flowfit.fields.errors import FlowfitError
from flowfit.project.failures import explain
from flowfit.runtime.files import require_room

TRACKING_URI = "MLFLOW_TRACKING_URI"

AS_TRAINING = "?workflowType=machine_learning"
"""An address that ends so opens MLflow's pages for trainings, not those for language models."""

STORE_BYTES = 5e6
"""The store is opened only with this much room, as MLflow retries for minutes on a full disk."""

BUSY_SECONDS = 60
"""A run waits this long for another one that is writing to the store."""


def connect(context: KedroContext) -> Any:
    """Return kedro-mlflow's configuration, with its store and experiment made ready."""
    from kedro_mlflow.config.kedro_mlflow_config import KedroMlflowConfig

    config = KedroMlflowConfig.model_validate(context.config_loader["mlflow"])
    try:
        if config.server.mlflow_tracking_uri or os.environ.get(TRACKING_URI):
            config.setup(context)
        else:
            _connect_embedded(config, context, context.project_path / "data" / "mlflow")
    except Exception as error:
        if message := explain(error):
            raise FlowfitError(message) from error
        raise
    return config


def runs_address(config: Any) -> str:
    """Return the address of the table of runs. MLflow's first page leads to its tracing instead."""
    server = config.server.mlflow_tracking_uri
    if server.startswith("http"):
        root = re.sub("//[^/]*@", "//", server).rstrip("/")  # With no password.
    else:
        root = f"http://{config.ui.host}:{config.ui.port}"
    experiment = config.tracking.experiment._experiment.experiment_id
    return f"{root}/#/experiments/{experiment}/runs{AS_TRAINING}"


def _connect_embedded(config: Any, context: KedroContext, folder: Path) -> None:
    store, unfinished = folder / "mlflow.db", folder / "unfinished"
    escaped = re.sub("[%?#]", lambda sign: quote(sign[0]), store.as_posix())
    config.server.mlflow_tracking_uri = f"sqlite:///{escaped}"
    creation = config.tracking.experiment.create_experiment_kwargs
    creation.artifact_location = creation.artifact_location or str(folder / "artifacts")
    folder.mkdir(parents=True, exist_ok=True)
    require_room(folder, STORE_BYTES)
    # MLflow makes the tables one by one: a second run must wait, and a killed one start again.
    with FileLock(folder / "setup.lock"):
        if unfinished.exists() or not store.exists():
            unfinished.touch()
            for ending in ("", "-journal", "-wal", "-shm"):
                store.with_name(store.name + ending).unlink(missing_ok=True)
            _create(store, config.server.mlflow_tracking_uri)
        _try_writing(store)
        _retire_if_moved(config)
        config.setup(context)
        unfinished.unlink(missing_ok=True)
    # MLflow exports it, and the next project in this process would follow it.
    os.environ.pop(TRACKING_URI, None)


def _create(store: Path, uri: str) -> None:
    """Have MLflow make its tables, and wait for the disk once, not after each of its migrations."""
    from mlflow import MlflowClient
    from sqlalchemy import Pool, event

    listeners = {
        "checkout": lambda database, *_: database.execute("PRAGMA synchronous = OFF"),
        "checkin": lambda database, *_: database and database.execute("PRAGMA synchronous = FULL"),
    }
    with ExitStack() as stack:
        for moment, listener in listeners.items():
            event.listen(Pool, moment, listener)
            stack.callback(event.remove, Pool, moment, listener)
        MlflowClient(uri).search_experiments()
    with store.open("r+b") as file:
        os.fsync(file.fileno())


def _try_writing(store: Path) -> None:
    """Raise at once what MLflow would retry for minutes, if the file is damaged or read-only."""
    with closing(sqlite3.connect(store, timeout=BUSY_SECONDS)) as database:
        database.execute("BEGIN IMMEDIATE")
        database.execute("CREATE TABLE never_committed (x)")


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

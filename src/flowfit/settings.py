"""Kedro's project settings."""

import logging
import os
import re
import sysconfig

from flowfit.project.config.loader import ConfigLoader
from flowfit.project.context import Context
from flowfit.project.hooks import RUN_HOOKS

_ENVIRONMENT = {
    "DO_NOT_TRACK": "true",
    "KEDRO_DISABLE_TELEMETRY": "true",
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_LOGGING_LEVEL": "WARNING",
    # Its UI would otherwise start a dozen processes for one reader.
    "MLFLOW_WORKERS": "1",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
}
for name, value in _ENVIRONMENT.items():
    os.environ.setdefault(name, value)

# `kedro mlflow ui` looks for `mlflow` on the PATH, also when the environment is not activated.
os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])

# What these libraries say of one another is nothing that a user can act on. MLflow overrides
# `warnings.filterwarnings`, so their warnings are dropped on the way out.
_FRAMEWORK = re.compile(r"[/\\](kedro|kedro_mlflow|mlflow|omegaconf)[/\\]\S*\.py:\d+: ")
logging.captureWarnings(True)
logging.getLogger("py.warnings").addFilter(lambda line: not _FRAMEWORK.search(line.getMessage()))

HOOKS = (RUN_HOOKS,)
CONTEXT_CLASS = Context
CONFIG_LOADER_CLASS = ConfigLoader
CONFIG_LOADER_ARGS = {"base_env": "base", "default_run_env": "base"}

# kedro-mlflow's hook would open the store before the settings are checked, log each group as one
# string and call an interrupted run finished: project/tracking.py keeps the run instead.
# Kedro-Viz's hooks have every run write to the same file, and two studies may run at once.
DISABLE_HOOKS_FOR_PLUGINS = ("kedro_mlflow", "kedro-mlflow", "kedro-telemetry", "kedro-viz")

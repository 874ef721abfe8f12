"""Kedro's project settings."""

import logging
import os
import re

from flowfit.project.config_loader import ConfigLoader
from flowfit.project.context import Context
from flowfit.project.hooks import RUN_HOOKS

for switch in ("DO_NOT_TRACK", "KEDRO_DISABLE_TELEMETRY", "MLFLOW_DISABLE_TELEMETRY"):
    os.environ.setdefault(switch, "true")
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")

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
# string and call an interrupted run finished: pipelines/tracking.py keeps the run instead.
# Kedro-Viz's hooks have every run write to the same file, and two studies may run at once.
DISABLE_HOOKS_FOR_PLUGINS = ("kedro_mlflow", "kedro-mlflow", "kedro-telemetry", "kedro-viz")

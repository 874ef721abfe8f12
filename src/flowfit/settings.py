"""Kedro's project settings."""

from flowfit.project.process import prepare_project

prepare_project()

from flowfit.project.config.loader import ConfigLoader  # noqa: E402
from flowfit.project.context import Context  # noqa: E402
from flowfit.project.hooks import RUN_HOOKS  # noqa: E402
from flowfit.project.tracking.workflow import WorkflowHooks  # noqa: E402

HOOKS = (WorkflowHooks(), RUN_HOOKS)
CONTEXT_CLASS = Context
CONFIG_LOADER_CLASS = ConfigLoader
CONFIG_LOADER_ARGS = {"base_env": "base", "default_run_env": "base"}

# kedro-mlflow's hook would open the store before the settings are checked, log each group as one
# string and call an interrupted run finished. Kedro-Viz's hooks write their files in place, and
# two studies may run at once. project/tracking/ keeps both records instead.
DISABLE_HOOKS_FOR_PLUGINS = ("kedro_mlflow", "kedro-mlflow", "kedro-telemetry", "kedro-viz")

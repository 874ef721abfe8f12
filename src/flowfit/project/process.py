"""What the process needs before any large library is imported."""

import atexit
import gc
import logging
import os
import re
import signal
import sys
import sysconfig
from pathlib import Path
from typing import Any

from flowfit.runtime.tuning import collect_rarely

INTERRUPTED = 130
"""The exit status that shells expect after Ctrl-C."""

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

_FRAMEWORK = re.compile(r"[/\\](kedro|kedro_mlflow|mlflow|omegaconf)[/\\]\S*\.py:\d+: ")


def prepare_project() -> None:
    """Quieten the libraries, whether a command or a notebook opens the project."""
    for name, value in _ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    # `kedro mlflow ui` looks for `mlflow` on the PATH, also when the environment is not activated.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    # What these libraries say of one another is nothing that a user can act on. MLflow overrides
    # `warnings.filterwarnings`, so their warnings are dropped on the way out.
    logging.captureWarnings(True)
    logging.getLogger("py.warnings").addFilter(
        lambda line: not _FRAMEWORK.search(line.getMessage())
    )
    # It logs a traceback of each error that it goes on to raise, such as a full disk.
    logging.getLogger("mlflow.store.db.utils").addFilter(lambda line: not line.exc_info)
    if Path(sys.argv[0]).stem in ("kedro", "python -m kedro") and sys.argv[1:2] == ["run"]:
        prepare_command()


def prepare_command() -> None:
    """Start and end quickly, and let Ctrl-C end the imports without a traceback."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, quit_at_once)
    collect_rarely()
    atexit.register(_leave_memory_to_the_system)


def _leave_memory_to_the_system() -> None:
    """Spare the exit a second's search for cycles. Triton would list what is left as leaks."""
    gc.freeze()
    sys.stderr.flush()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def quit_at_once(*_: Any) -> None:
    """End a command that has nothing open yet. An import can turn an exception into another."""
    os.write(2, b"Interrupted.\n")
    os._exit(INTERRUPTED)

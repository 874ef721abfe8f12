"""The last run, for the Workflow tab of Kedro-Viz."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from kedro.framework.hooks import hook_impl
from kedro_viz.integrations.kedro.hooks_utils import EVENTS_DIR, EVENTS_FILE
from kedro_viz.integrations.kedro.run_hooks import PipelineRunStatusHook

from flowfit.runtime.files import atomic


class WorkflowHooks(PipelineRunStatusHook):
    """Kedro-Viz's own hook, for every run and safe when two studies run at once."""

    @hook_impl
    def before_pipeline_run(self, run_params: dict, pipeline: Any) -> None:
        """Start a new record, where there is a Kedro project to show it."""
        project = Path(run_params["project_path"])
        self._file = project / EVENTS_DIR / EVENTS_FILE
        self._events: list[dict[str, Any]] = []
        self._should_collect_events = False
        if (project / "pyproject.toml").exists():
            super().before_pipeline_run({}, pipeline)

    def _add_event(self, event: dict[str, Any], flush: bool = False) -> None:
        self._events.append(event)
        if flush:
            # A run does not fail for want of its picture.
            with suppress(OSError), atomic(self._file) as partial:
                partial.write_text(json.dumps(self._events, indent=2))

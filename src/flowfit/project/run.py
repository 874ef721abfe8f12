"""The run that a node is part of. It is no dataset, so the graph shows only the method."""

import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flowfit.fields.errors import FlowfitError
from flowfit.project.config.setup import Setup
from flowfit.project.failures import explain
from flowfit.project.terminal import Terminal
from flowfit.project.tracking.tracker import Tracker
from flowfit.reports.page import Provenance
from flowfit.runtime.context import IN_PROCESS, Runtime


@dataclass(frozen=True)
class Run:
    """By default a silent stand-in, for a node that is called outside Kedro.

    `resumes` is the MLflow run that stored the inputs, if this one starts within a pipeline.
    """

    runtime: Runtime = IN_PROCESS
    terminal: Terminal = field(default_factory=lambda: Terminal(quiet=True))
    tracker: Tracker | None = None
    pipeline: str = ""
    env: str = "base"
    settings: dict[str, Any] = field(default_factory=dict)
    scratch: Path | None = None
    resumes: str | None = None
    answers: list[str] = field(default_factory=list)

    def say(self, text: str) -> None:
        """Print `text` now."""
        self.terminal.say(text)

    def answer(self, text: str) -> None:
        """Print `text` when the run has succeeded."""
        self.answers.append(text)

    def log(self, results: Mapping[str, Any]) -> None:
        """Record nested results in MLflow: numbers as metrics and text as tags."""
        if self.tracker:
            self.tracker.log_results(results)

    def used(self, settings: Mapping[str, Any]) -> None:
        """Record the values that settings took from a file, an example or a rule, in SI."""
        known = {name: value for name, value in settings.items() if value is not None}
        self.settings.update(known)
        if self.tracker:
            self.tracker.log_settings(known)

    def log_cell(self, name: str, *parts: Mapping[str, Any]) -> None:
        """Record a study's cell as a nested MLflow run: its settings, results and curves."""
        if self.tracker:
            self.tracker.log_cell(name, *parts)

    def state_cost(self, hours: float, gigabytes: float) -> None:
        """Say what long work will take, and refuse it if the disk is too small."""
        folder = self.scratch or Path.cwd()
        kept = sum(path.stat().st_size for path in folder.rglob("*")) if self.scratch else 0
        free = (shutil.disk_usage(folder).free + kept) / 1e9
        self.say(
            f"This takes about {hours:,.1f} hours on 2 cores, and {gigabytes:,.1f} GB of disk."
        )
        if gigabytes > free:
            raise FlowfitError(
                f"This run needs {gigabytes:,.0f} GB in {folder}, but {free:,.0f} GB are free. "
                "Run it on a larger disk, or with less data."
            )

    def provenance(
        self, inputs: Mapping[str, object] | None = None, without: Sequence[str] = ()
    ) -> Provenance:
        """Return what closes a report: the source and `inputs`, then the settings.

        `without` names the groups of settings that had no part in it. A top-level setting is left
        out at its default, as each pipeline reads only a few of them.
        """
        settings = {
            name: value
            for name, value in self.settings.items()
            if name.partition(".")[0] not in ("source", *without)
            and value not in (None, {}, ())
            and (name == "seed" or value != getattr(Setup, name, None))
        }
        own = {
            "Source": self.settings.get("source") or "built-in data",
            "Pipeline": self.pipeline,
            "Environment": self.env,
        }
        tracked = {"MLflow run": self.tracker.run_id} if self.tracker else {}
        if self.resumes:
            tracked["Stored inputs"] = f"made by the MLflow run {self.resumes}, with its settings"
        return Provenance({**own, **(inputs or {}), **tracked}, settings)


_current: list[Run] = []


def current_run() -> Run:
    """Return the run in progress."""
    return _current[-1] if _current else Run()


@contextmanager
def running(run: Run) -> Iterator[None]:
    """Make `run` the current one, and at its end have its record say what came of it."""
    _current.append(run)
    try:
        yield
    except BaseException as error:
        with suppress(Exception):  # The first error is the one to report.
            _describe(run, "failure", [explain(error) or repr(error)])
        raise
    else:
        _describe(run, "answer", run.answers)
    finally:
        _current.pop()


def _describe(run: Run, outcome: str, sentences: list[str]) -> None:
    if (tracker := run.tracker) is None:
        return
    tracker.log_results({outcome: sentences})
    paragraphs = [re.sub(r"([\\`*_<\[\]~$])", r"\\\1", sentence) for sentence in sentences]
    made, reused = run.runtime.checkpoints_used()
    makers = ", ".join(map(tracker.link, tracker.log_checkpoints(made, reused)))
    if reused:
        work = ", ".join(sorted({name.rpartition("-")[0] for name in reused}))
        paragraphs.append(
            f"This run took up earlier work from checkpoints ({work}), and has no curves of the "
            f"steps that it did not repeat. They are in the run {makers or 'that did them'}."
        )
    if run.resumes:
        paragraphs.append(
            f"This run started from the stored results of the run {tracker.link(run.resumes)}, "
            "which holds their settings and curves."
        )
    tracker.describe(paragraphs)

"""One run's record in MLflow: settings, curves, results, files, and how it ended."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from numbers import Real
from pathlib import Path
from typing import Any

from flowfit.project.study.folders import Study
from flowfit.project.tracking.store import AS_TRAINING
from flowfit.runtime.versions import VERSION

FLUSH_INTERVAL = 5.0
"""Points of curves are written every this many seconds, as one write costs a training step."""

MAX_COPIED_BYTES = 200e6
"""A larger file is not copied to MLflow, or a few reruns of a long recording would fill a disk."""

IN_READABLE_UNITS = {
    "kinematic_viscosity": ("mm2_per_s", 1e6),
    "interval": ("mm2_per_s", 1e6),
    "dynamic_viscosity": ("mPa_s", 1e3),
    "dynamic_interval": ("mPa_s", 1e3),
    "diffusivity": ("um2_per_s", 1e12),
}
"""These results are also logged in a smaller unit, as MLflow's charts would label them 0.00."""

MAX_TEXT = 5000
"""A parameter or tag is cut to this many characters, which every MLflow store takes."""

KEY_DIGITS = 8
"""A run lists the checkpoints that it worked on by the last this many digits of their digests."""


class Tracker:
    """Writes to one run by its id, so that it works from any thread."""

    def __init__(self, client: Any, experiment: str, name: str, tags: Mapping[str, str]) -> None:
        self._client, self._experiment = client, experiment
        self.run_id: str = client.create_run(experiment, run_name=name, tags=dict(tags)).info.run_id
        self._tags: dict[str, str] = {}
        self._settings: dict[str, Any] = {}
        self._points: list[tuple[str, float, int, int]] = []
        self._flushed_at = time.monotonic()

    def log_settings(self, settings: Mapping[str, Any]) -> None:
        """Record each setting by itself, so that runs can be compared by any of them.

        MLflow keeps a parameter's first value. So None waits for the run's end, and a value that
        overrides a given one is logged as `<name>.used`.
        """
        new = {}
        for key, value in _leaves(settings):
            if self._settings.get(key) is not None and self._settings[key] != value:
                key = f"{key}.used"
            if self._settings.get(key) is None:
                self._settings[key] = new[key] = value
        self._log_params({key: value for key, value in new.items() if value is not None})

    def log_curves(self, task: str, step: int, curves: Mapping[str, float]) -> None:
        """Add a point to each of the curves of `task`."""
        for name, value in curves.items():
            self._points.append((_key(f"{task}/{name}"), float(value), _now(), step))
        if time.monotonic() - self._flushed_at > FLUSH_INTERVAL:
            self._flush()

    def log_results(self, results: Mapping[str, Any]) -> None:
        """Record numbers as metrics and all else as tags."""
        for key, value in _leaves(results):
            value = value.tolist() if hasattr(value, "tolist") else value
            if isinstance(value, Real) and not isinstance(value, bool):
                self._log_number(key, "", float(value))
            elif isinstance(value, list | tuple) and len(value) == 2 and "interval" in key:
                self._log_number(key, ".low", value[0])
                self._log_number(key, ".high", value[1])
            elif value not in (None, [], ()):
                items = value if isinstance(value, list | tuple) else [value]
                self._tag(key, " ".join(map(str, items)))
        self._flush()

    def log_files(self, result: Path, files: Sequence[Path]) -> None:
        """Keep a copy of the `files` that were written as `result`, a file or a folder."""
        if sum(file.stat().st_size for file in files) > MAX_COPIED_BYTES:
            self._tag(_key(f"too large to copy.{result.name}"), str(result))
            return
        for file in files:
            folder = "/".join(file.parent.relative_to(result.parent).parts)
            self._client.log_artifact(self.run_id, str(file), folder or None)

    def log_checkpoints(self, made: Sequence[str], reused: Sequence[str]) -> list[str]:
        """Record the checkpoints that were `made`, and return the runs that made those `reused`."""
        makers = []
        # One of each kind of work is enough to find a run by, and PIV keeps hundreds.
        for name in {name.rpartition("-")[0]: name for name in reused}.values():
            query = f"tags.checkpoints LIKE '%{name[-KEY_DIGITS:]}%'"
            makers += [
                run.info.run_id for run in self._client.search_runs([self._experiment], query)
            ]
        if made:
            self._tag("checkpoints", " ".join(name[-KEY_DIGITS:] for name in reversed(made)))
        return list(dict.fromkeys(makers))

    def link(self, run_id: str) -> str:
        """Return a link to another run, as Markdown."""
        return f"[{run_id[:8]}](#/experiments/{self._experiment}/runs/{run_id}{AS_TRAINING})"

    def describe(self, paragraphs: Sequence[str]) -> None:
        """Set the description that heads the run's page, which is Markdown."""
        self._tag("mlflow.note.content", "\n\n".join(paragraphs))

    def log_cell(
        self,
        name: str,
        settings: Mapping[str, Any],
        results: Mapping[str, Any],
        curves: Mapping[str, Sequence[float]],
    ) -> None:
        """Record a finished run inside this one."""
        cell = Tracker(self._client, self._experiment, name, {"mlflow.parentRunId": self.run_id})
        cell.log_settings(settings)
        for curve, values in curves.items():
            cell._points += [(_key(curve), float(v), _now(), step) for step, v in enumerate(values)]
        cell.log_results(results)
        cell.end("FINISHED")

    def end(self, status: str) -> None:
        """Close the run as FINISHED, FAILED or KILLED."""
        self._flush()
        self._log_params({key: None for key, value in self._settings.items() if value is None})
        self._client.set_terminated(self.run_id, status)

    def _log_number(self, key: str, end: str, value: float | None) -> None:
        if value is None:
            return
        self._points.append((f"{key}{end}", float(value), _now(), 0))
        if readable := IN_READABLE_UNITS.get(key.rpartition(".")[2]):
            unit, factor = readable
            self._points.append((f"{key}_{unit}{end}", float(value) * factor, _now(), 0))

    def _tag(self, key: str, text: str) -> None:
        self._tags[key] = _storable(text)

    def _log_params(self, settings: Mapping[str, Any]) -> None:
        from mlflow.entities import Param

        if params := [Param(key, _storable(str(value))) for key, value in settings.items()]:
            self._client.log_batch(self.run_id, params=params)

    def _flush(self) -> None:
        from mlflow.entities import Metric, RunTag

        points, self._points, self._flushed_at = self._points, [], time.monotonic()
        tags, self._tags = [RunTag(*tag) for tag in self._tags.items()], {}
        if points or tags:
            self._client.log_batch(self.run_id, [Metric(*point) for point in points], tags=tags)


@contextmanager
def tracked(
    config: Any, study: Study, tags: Mapping[str, str], settings: Mapping[str, Any]
) -> Iterator[Tracker]:
    """Yield a new run in the store that kedro-mlflow's `config` has connected to.

    A process that is killed outright, or whose disk is full, cannot say so. A note in the study
    lets the study's next run, which holds its lock, close the record.
    """
    from mlflow import MlflowClient
    from mlflow.exceptions import MlflowException

    client = MlflowClient(config.server.mlflow_tracking_uri)
    for note in study.scratch.glob("open-run-*"):
        with suppress(MlflowException):  # The store may have been deleted or changed since.
            client.set_terminated(note.stem.removeprefix("open-run-"), note.suffix[1:] or "KILLED")
        note.unlink()
    experiment = client.get_experiment_by_name(config.tracking.experiment.name).experiment_id
    tracker = Tracker(client, experiment, study.name, {**tags, "flowfit": VERSION})
    note = study.scratch / f"open-run-{tracker.run_id}"
    note.touch()
    try:
        tracker.log_settings(settings)
        yield tracker
    except BaseException as error:
        status = "FAILED" if isinstance(error, Exception) else "KILLED"
        with suppress(Exception):  # The first error is the one to report.
            note = note.rename(note.with_suffix(f".{status}"))
            tracker.end(status)
            note.unlink()
        raise
    tracker.end("FINISHED")
    note.unlink()


def _leaves(nested: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in nested.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield _key(f"{prefix}{name}"), value


def _key(name: str) -> str:
    """MLflow refuses other characters, and names that read as a path to somewhere else."""
    parts = (re.sub(r"[^\w.\- ]", "_", part).strip(".") or "_" for part in name[:250].split("/"))
    return "/".join(parts)


def _storable(text: str) -> str:
    return text[:MAX_TEXT].encode(errors="replace").decode()


def _now() -> int:
    return round(time.time() * 1000)

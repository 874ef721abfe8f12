"""The life of one run: check the request, claim the study, track the work, give the answer."""

import threading
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from kedro.framework.hooks import hook_impl
from kedro.io import DataCatalog
from kedro.pipeline import Node, Pipeline

from flowfit.datasets.source import SourceDataset
from flowfit.fields.errors import FlowfitError
from flowfit.project.config.validation import flatten
from flowfit.project.failures import explain
from flowfit.project.request import Request
from flowfit.project.run import Run, current_run, running
from flowfit.project.study.folders import Study
from flowfit.project.study.origins import BUILT_IN, UNKNOWN, Origin, files_of, read_ledger
from flowfit.project.terminal import Terminal, shortened
from flowfit.project.tracking.store import connect, runs_address
from flowfit.project.tracking.tracker import tracked
from flowfit.runtime.context import Runtime
from flowfit.runtime.executor import open_executor, preload

PIV_MODULE, PIV_WORKERS = "flowfit.piv.measure", 8
"""While MLflow opens, up to this many workers load PIV's code. Other work may need no worker."""


class RunHooks:
    """Whatever `before_pipeline_run` opens, `end` closes, in reverse order."""

    def __init__(self) -> None:
        self._open = ExitStack()
        self._turn = threading.Lock()  # Under --async, several results are saved at once.

    @hook_impl
    def after_context_created(self, context: Any) -> None:
        """Keep the context, which later hooks are not given."""
        self._context = context

    @hook_impl
    def before_pipeline_run(
        self, run_params: dict[str, Any], pipeline: Pipeline, catalog: DataCatalog
    ) -> None:
        """Stop at any mistake, and else make the run current."""
        self.end(KeyboardInterrupt())  # In a notebook, an interrupted run may still be open.
        config, names = self._context.config_loader, run_params["pipeline_names"] or ["__default__"]
        self._study = Study(self._context.project_path / "data", config["parameters"]["study"])
        request = Request(sorted(names), pipeline, catalog, config, self._study)
        self._outputs = request.paths(pipeline.all_outputs())
        try:
            self._start(request, *self._claim(request))
        except BaseException as error:
            self.end(error)
            raise

    @hook_impl
    def before_node_run(self, node: Node) -> None:
        """Show what the run is doing."""
        current_run().terminal.step(node.name.replace("_", " ").replace(".", ": "))

    @hook_impl
    def before_dataset_saved(self, dataset_name: str) -> None:
        """Make way for a result."""
        if (path := self._outputs.get(dataset_name)) and self._study.holds(path):
            with self._turn:
                self._replacement.before_save(path)

    @hook_impl
    def after_dataset_saved(self, dataset_name: str, data: Any) -> None:
        """Record a result, and copy it to MLflow, with a JSON file its numbers too."""
        path, tracker = self._outputs.get(dataset_name), current_run().tracker
        if path is None or tracker is None:
            return
        with self._turn:
            files = (
                self._replacement.after_save(path) if self._study.holds(path) else files_of(path)
            )
            if not self._study.is_working_file(path):
                tracker.log_files(path, files)
            if path.suffix == ".json" and isinstance(data, dict):
                tracker.log_results(data)

    @hook_impl
    def after_pipeline_run(self) -> None:
        """End with the answer and where to see it."""
        run = current_run()
        run.runtime.prune_checkpoints()
        self.end(None)
        results = [path for path in self._outputs.values() if not self._study.is_working_file(path)]
        run.terminal.conclude(run.answers, list(filter(Path.exists, results)), self._address)

    @hook_impl
    def on_pipeline_error(self, error: Exception) -> None:
        """Mark the run as failed."""
        self.end(error)

    def end(self, error: BaseException | None) -> None:
        """Close the run, if one is open."""
        if error is None:
            self._open.close()
        else:
            self._open.__exit__(type(error), error, error.__traceback__)

    def _claim(self, request: Request) -> tuple[dict[str, Any], Origin | None]:
        """Check all that can be checked, and lock the study. No result is touched yet."""
        config, study = request.config, self._study
        catalogued = [self._context.project_path / path for path in config.catalog_paths()]
        if resumed := request.resumed(read_ledger(study, catalogued)):
            if resumed.source == UNKNOWN and not config["parameters"]["source"]:
                raise FlowfitError(
                    f"The study {study.name} has no record of its source. Give source=..."
                )
            known = {} if resumed.source in (BUILT_IN, UNKNOWN) else {"source": resumed.source}
            config.carry_over(known | resumed.params)
            request.catalog["source"] = SourceDataset(config["parameters"]["source"])
        settings = request.settings()
        # The files themselves may be gone, if they were all read by the nodes before.
        source = request.source() if config.source_is_given or not resumed else None
        self._open.enter_context(study.lock())
        self._replacement = request.replacement(read_ledger(study, catalogued), source, resumed)
        self._open.push(self._settle)
        for name in request.parameters:
            request.catalog[f"params:{name}"] = attrgetter(name)(SimpleNamespace(**settings))
        return settings, resumed

    def _settle(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        """Put the earlier results back after a refusal, and else say where any have gone."""
        replacement, study = self._replacement, self._study
        with suppress(OSError) if error else nullcontext():  # The first error is the one to report.
            if error and explain(error):
                replacement.undo()
                if replacement.earlier:
                    Terminal().say(f"The study {study.name} still holds its earlier results.")
            elif gone := replacement.finish():
                names = ", ".join(path.name for path in gone)
                Terminal().say(f"Outdated, and moved to {shortened(study.superseded)}: {names}.")

    def _start(self, request: Request, settings: dict[str, Any], resumed: Origin | None) -> None:
        setup, env, study = settings["setup"], self._context.env or "base", self._study
        flat = flatten(setup) | flatten({k: v for k, v in settings.items() if k != "setup"})
        label = "+".join(request.names).replace("__default__", "piv_viscosity+fluidgan")
        terminal = self._open.enter_context(Terminal())
        terminal.step("find the workers")
        executor, workers = self._open.enter_context(open_executor(setup.executor))
        if executor and "piv" in settings:
            preload(executor, PIV_MODULE, min(workers, PIV_WORKERS))
        terminal.step("open MLflow")
        mlflow = connect(self._context)
        self._address = runs_address(mlflow)
        tags = {"pipeline": label, "env": env, "mlflow.source.name": label}
        tracker = self._open.enter_context(tracked(mlflow, study, tags, flat))
        outputs = self._replacement.outputs
        outputs |= {name: replace(origin, run=tracker.run_id) for name, origin in outputs.items()}

        def progress(task: str, done: int, total: int, **curves: float) -> None:
            terminal.progress(task, done, total)
            tracker.log_curves(task, done, curves)

        runtime = Runtime(progress, executor, workers, study.scratch / "checkpoints")
        resumes = (resumed.run or "unknown") if resumed else None
        run = Run(runtime, terminal, tracker, label, env, flat, study.scratch, resumes)
        self._open.enter_context(running(run))


RUN_HOOKS = RunHooks()

"""The life of one run: claim the study, check the settings, track the work, give the answer."""

from contextlib import ExitStack
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from kedro.framework.hooks import hook_impl
from kedro.framework.project import pipelines
from kedro.io import DataCatalog, MemoryDataset
from kedro.pipeline import Node, Pipeline

from flowfit.datasets.source import open_source
from flowfit.datasets.stored import local_path
from flowfit.fields.errors import FlowfitError
from flowfit.project.config.validation import GROUPS, flatten, validate
from flowfit.project.failures import explain
from flowfit.project.run import Run, current_run, running
from flowfit.project.study import WORKING_LAYERS, Study, check_apart
from flowfit.project.terminal import Terminal, shortened
from flowfit.project.tracking import tracked
from flowfit.runtime.context import Runtime
from flowfit.runtime.executor import open_executor


class RunHooks:
    """Whatever `before_pipeline_run` opens, `end` closes, in reverse order."""

    def __init__(self) -> None:
        self._open = ExitStack()
        self._moved_to: Path | None = None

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
        names = sorted(run_params["pipeline_names"] or ["__default__"])
        datasets = {name: catalog.get(name) for name in sorted(pipeline.all_outputs())}
        self._outputs = {n: path for n, d in datasets.items() if (path := local_path(d))}
        self._paths = list(self._outputs.values())
        try:
            _check_inputs(pipeline, catalog)
            self._claim(names)
            settings = self._validate(names, pipeline)
            for name in _parameters(pipeline):
                catalog[f"params:{name}"] = attrgetter(name)(SimpleNamespace(**settings))
            self._start(names, settings)
        except BaseException as error:
            self.end(error)
            raise

    @hook_impl
    def before_node_run(self, node: Node) -> None:
        """Show what the run is doing."""
        current_run().terminal.step(node.name.replace("_", " ").replace(".", ": "))

    @hook_impl
    def after_dataset_saved(self, dataset_name: str, data: Any) -> None:
        """Copy a result to MLflow, and with a JSON file its numbers."""
        path, tracker = self._outputs.get(dataset_name), current_run().tracker
        if path is None or tracker is None:
            return
        self._study.record(path, self._source)
        if path.parent.parent.name not in WORKING_LAYERS:
            tracker.log_file(path)
        if path.suffix == ".json" and isinstance(data, dict):
            tracker.log_results(data)

    @hook_impl
    def after_pipeline_run(self) -> None:
        """End with the answer and where to see it."""
        run = current_run()
        run.runtime.prune_checkpoints()
        run.log({"answer": run.answers})
        self.end(None)
        pages = [path for path in self._paths if path.suffix == ".html"]
        run.terminal.conclude(run.answers, pages, self._paths)

    @hook_impl
    def on_pipeline_error(self, error: Exception) -> None:
        """Mark the run as failed."""
        self.end(error)

    def end(self, error: BaseException | None) -> None:
        """Close the run, if one is open."""
        moved_to, self._moved_to = self._moved_to, None
        if error is None:
            self._open.close()
            return
        if (tracker := current_run().tracker) is not None:
            tracker.failure = explain(error) or repr(error)
        self._open.__exit__(type(error), error, error.__traceback__)
        if moved_to:
            note = f"The study's earlier results were moved to {shortened(moved_to)}."
            Terminal().say(note, wrap=False)

    def _claim(self, names: list[str]) -> None:
        """Lock the study and set its earlier results aside, before anything else can fail."""
        given = self._context.params["setup"]
        location = Path(given["source"]) if given["source"] else None
        if location and (len(names) > 1 or names == ["__default__"]):
            raise FlowfitError(
                "A source needs one named pipeline. Add --pipeline=piv_viscosity for images, "
                "--pipeline=viscosity for vectors or an export, or --pipeline=fluidgan for a sweep."
            )
        if location and "source" not in pipelines[names[0]].inputs():
            raise FlowfitError(f"{names[0]} repeats a paper on built-in data. Leave source out.")
        study = self._study = Study(self._context.project_path / "data", given["study"])
        named = self._context.config_loader.study_is_named
        if not (named or location):
            # The demo's results stay if the user meant a source or a study, and mistyped its key.
            validate(self._context.params, ["setup"])
        try:
            self._source = open_source(location)
        except FlowfitError:
            if named and study.scratch.exists():
                with study.lock():
                    self._set_aside()
            raise
        if self._source:
            check_apart(self._source, [*self._paths, study.superseded, study.data / "mlflow"])
        self._open.enter_context(study.lock())
        if not named:
            study.check_free_for(self._source, self._paths)
        self._set_aside()

    def _set_aside(self) -> None:
        if self._study.set_aside(self._paths):
            self._moved_to = self._study.superseded

    def _validate(self, names: list[str], pipeline: Pipeline) -> dict[str, Any]:
        """Return the settings that the pipeline takes. Any that the user gave are checked too."""
        used = sorted({"setup", *(name.partition(".")[0] for name in _parameters(pipeline))})
        given = [group for group in GROUPS if group in self._context.config_loader.given_by_user]
        settings = validate(self._context.params, [*used, *given])
        if "fluidgan_predict" in names and self._source and not settings["setup"].model:
            raise FlowfitError(
                "fluidgan_predict needs the setting model: the study that trained the surrogate."
            )
        return {group: settings[group] for group in used}

    def _start(self, names: list[str], settings: dict[str, Any]) -> None:
        setup, env = settings["setup"], self._context.env or "base"
        flat = flatten(setup) | flatten({k: v for k, v in settings.items() if k != "setup"})
        label = "+".join(names).replace("__default__", "piv_viscosity+fluidgan")
        terminal = self._open.enter_context(Terminal())
        terminal.step("open MLflow")
        tracker = self._open.enter_context(
            tracked(
                self._context.mlflow,
                self._study.name,
                self._study.scratch,
                {"pipeline": label, "env": env, "mlflow.source.name": label},
                flat,
            )
        )

        def progress(task: str, done: int, total: int, **curves: float) -> None:
            terminal.progress(task, done, total)
            tracker.log_curves(task, done, curves)

        terminal.step("find the workers")
        executor, workers = self._open.enter_context(open_executor(setup.executor))
        runtime = Runtime(progress, executor, workers, self._study.scratch / "checkpoints")
        run = Run(
            runtime=runtime,
            terminal=terminal,
            tracker=tracker,
            pipeline=label,
            env=env,
            settings=flat,
            scratch=self._study.scratch,
        )
        self._open.enter_context(running(run))


def _parameters(pipeline: Pipeline) -> list[str]:
    return [name[7:] for name in pipeline.inputs() if name.startswith("params:")]


def _check_inputs(pipeline: Pipeline, catalog: DataCatalog) -> None:
    """Refuse a part of a pipeline that starts from what only an earlier node holds in memory."""
    for name in sorted(pipeline.inputs()):
        if not name.startswith("params:") and isinstance(catalog.get(name), MemoryDataset):
            raise FlowfitError(
                f"The chosen nodes need {name}, which is not stored. Run the whole pipeline: "
                "it reuses by itself whatever is still valid."
            )


RUN_HOOKS = RunHooks()

"""`kedro run`, with settings read as typed and the user's mistakes shown without a traceback."""

import copy
import signal
import sys
from typing import Any

import click
from kedro.framework.cli.project import run as kedro_run
from kedro.framework.project import pipelines as registered
from kedro.runner import AbstractRunner
from kedro.utils import load_obj

from flowfit import __version__
from flowfit.fields.errors import FlowfitError, suggestion
from flowfit.pipeline_registry import PARTS
from flowfit.project.config.given import split_params
from flowfit.project.failures import explain
from flowfit.project.hooks import RUN_HOOKS
from flowfit.project.process import INTERRUPTED, quit_at_once

NAMES = [name for name in PARTS if name != "__default__"]


class _Params(click.Option):
    """Stays a string until it reaches the setting, whose type says how to read it."""

    def type_cast_value(self, ctx: click.Context, value: Any) -> Any:
        # The file that --config names holds a mapping.
        return value if isinstance(value, dict) else super().type_cast_value(ctx, value)


@click.group(name="flowfit")
def cli() -> None:
    """The commands that take the place of Kedro's."""


def _kedro_options() -> list[click.Parameter]:
    options: dict[Any, Any] = {option.name: copy.copy(option) for option in kedro_run.params}
    del options["params"]
    options["env"].help = "The effort: thorough, paper or test. conf/local applies under each."
    options["only_missing_outputs"].hidden = True
    return [options.pop("pipeline"), options.pop("env"), *options.values()]


@cli.command(
    help=f"Run one of: {', '.join(NAMES)}. With none named, run the demo on built-in data.",
    params=_kedro_options(),
    context_settings={"allow_extra_args": True},
)
@click.option(
    "--params",
    cls=_Params,
    multiple=True,
    help='Settings, as in "source=runs/tank,dt=5 ms,pinn.steps=2000". May be given more than once.',
)
@click.version_option(__version__)
def run(params: Any, pipeline: str | None, pipelines: list[str], **options: Any) -> None:
    """Check the options, and hand them to Kedro."""
    names = [pipeline, *pipelines] if pipeline else pipelines
    # Slurm and `timeout` stop a job with SIGTERM.
    stops = [signal.SIGTERM] + [signal.SIGINT] * (signal.getsignal(signal.SIGINT) is quit_at_once)
    before = {stop: signal.signal(stop, signal.default_int_handler) for stop in stops}
    try:
        _check(names, options)
        names = names or _pipeline_with(options)
        given = params if isinstance(params, dict) else split_params(params)
        assert kedro_run.callback is not None
        kedro_run.callback(params=given, pipeline=None, pipelines=names, **options)
    except BaseException as error:
        # Kedro tells its hooks neither of Ctrl-C nor of an error in a hook.
        RUN_HOOKS.end(error)
        if isinstance(error, KeyboardInterrupt):
            click.echo("Interrupted. The same command goes on from the last checkpoint.", err=True)
            sys.exit(INTERRUPTED)
        message = explain(error)
        if message is None:
            raise
        raise click.ClickException(message) from None
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler)


def _pipeline_with(options: dict[str, Any]) -> list[str]:
    """Return the pipeline of the nodes or outputs asked for: Kedro-Viz's commands name none."""
    selections = ("node_names", "to_nodes", "from_nodes", "to_outputs")
    wanted = {name for option in selections for name in options[option]}
    for name in PARTS if wanted else ():
        pipeline = registered[name]
        if wanted <= {node.name for node in pipeline.nodes} | pipeline.all_outputs():
            return [name]
    return []


def _check(names: list[str], options: dict[str, Any]) -> None:
    if stray := click.get_current_context().args:
        raise FlowfitError(
            f"{' '.join(stray)} belongs to no option. Name the pipeline with --pipeline, and put "
            'all settings in one pair of quotes: --params="source=runs/tank,dt=5 ms".'
        )
    for name in names:
        if name not in PARTS:
            raise FlowfitError(f"There is no pipeline {name}. {suggestion(name, NAMES)}")
    if options["only_missing_outputs"]:
        raise FlowfitError(
            "--only-missing-outputs would keep results of other settings or inputs. Leave it out: "
            "a run reuses by itself whatever is still valid."
        )
    runner = options["runner"] or "SequentialRunner"
    try:
        is_runner = issubclass(load_obj(runner, "kedro.runner"), AbstractRunner)
    except ImportError, AttributeError, TypeError, ValueError:
        is_runner = False
    if not is_runner or runner.endswith("AbstractRunner"):
        raise FlowfitError(f"There is no --runner={runner}. Leave it out, or give ThreadRunner.")
    if runner.endswith("ParallelRunner"):
        raise FlowfitError(
            "ParallelRunner cannot share a run's progress and checkpoints between processes. "
            "Leave --runner out: each long step already uses all cores."
        )

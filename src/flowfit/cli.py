"""`kedro run`, with settings read as typed and the user's mistakes shown without a traceback."""

import copy
import re
import signal
import sys
from typing import Any

import click
from kedro.framework.cli.project import run as kedro_run

from flowfit import __version__
from flowfit.fields.errors import FlowfitError, suggestion
from flowfit.pipeline_registry import PARTS
from flowfit.project.failures import explain
from flowfit.project.hooks import RUN_HOOKS

INTERRUPTED = 130
"""The exit status that shells expect after Ctrl-C."""

_BEFORE_KEY = re.compile(r",\s*(?=[A-Za-z_][\w.-]*\s*=)")


def split_params(given: tuple[str, ...]) -> dict[str, str]:
    """Return the `key=value` items of each `--params`. Only a comma before `key=` ends a value."""
    settings: dict[str, str] = {}
    for text in filter(None, (text.strip().removesuffix(",") for text in given)):
        for item in _BEFORE_KEY.split(text):
            key, equals, value = (part.strip() for part in item.partition("="))
            if not (key and equals):
                raise FlowfitError(f'--params takes "key=value,key=value", but got "{item}".')
            if key in settings:
                raise FlowfitError(f"--params gives {key} twice. Keep one.")
            quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
            settings[key] = value[1:-1] if quoted else value
    return settings


class _Params(click.Option):
    """Stays a string until it reaches the setting, whose type says how to read it."""

    def type_cast_value(self, ctx: click.Context, value: Any) -> Any:
        # The file that --config names holds a mapping.
        return value if isinstance(value, dict) else super().type_cast_value(ctx, value)


@click.group(name="flowfit")
def cli() -> None:
    """The commands that take the place of Kedro's."""


@cli.command(params=[copy.copy(option) for option in kedro_run.params if option.name != "params"])
@click.option(
    "--params",
    cls=_Params,
    multiple=True,
    help='Settings, as in "source=runs/tank,dt=5 ms,pinn.steps=2000". May be given more than once.',
)
@click.version_option(__version__)
def run(params: Any, pipeline: str | None, pipelines: list[str], **options: Any) -> None:
    """Run piv, viscosity, piv_viscosity, fluidgan, fluidgan_predict, viscosity_studies or
    fluidgan_studies. With none named, run piv_viscosity and fluidgan on built-in data.
    """
    names = [pipeline, *pipelines] if pipeline else pipelines
    # Slurm and `timeout` stop a job with SIGTERM.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        _check(names, options)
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
        signal.signal(signal.SIGTERM, before)


def _check(names: list[str], options: dict[str, Any]) -> None:
    known = [name for name in PARTS if name != "__default__"]
    for name in names:
        if name not in PARTS:
            raise FlowfitError(f"There is no pipeline {name}. {suggestion(name, known)}")
    if options["only_missing_outputs"]:
        raise FlowfitError(
            "--only-missing-outputs would keep results of other settings or inputs. Leave it out: "
            "a run reuses by itself whatever is still valid."
        )
    if (options["runner"] or "").endswith("ParallelRunner"):
        raise FlowfitError(
            "ParallelRunner cannot share a run's progress and checkpoints between processes. "
            "Leave --runner out: each long step already uses all cores."
        )

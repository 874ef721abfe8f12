"""Kedro's context, with the MLflow store opened only when something asks for it."""

from functools import cached_property
from typing import Any

import click
from kedro.framework.context import KedroContext

from flowfit.fields.errors import FlowfitError
from flowfit.project.config.validation import grouped
from flowfit.project.tracking.store import connect, runs_address


class Context(KedroContext):
    """The project, as `kedro run`, `kedro viz` and `kedro mlflow ui` see it."""

    @property
    def params(self) -> dict[str, Any]:
        """Return the settings as given, the top-level ones as the group `setup`.

        They are validated when a run starts. Kedro's own validation knows no units.
        """
        return grouped(self.config_loader["parameters"])

    @cached_property
    def mlflow(self) -> Any:
        """Return kedro-mlflow's configuration, connected to its store."""
        command = click.get_current_context(silent=True)
        if command is None or command.info_name != "ui":
            return connect(self)
        try:
            config = connect(self)
        except FlowfitError as error:
            raise click.ClickException(str(error)) from None
        config.ui.port = command.params["port"] or config.ui.port
        config.ui.host = command.params["host"] or config.ui.host
        click.echo(f"The runs are at {runs_address(config)}")
        return config

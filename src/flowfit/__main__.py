"""The `flowfit` command: `kedro run` in any folder."""

import os

from flowfit.project.config.folders import SHIPPED_CONF
from flowfit.project.process import prepare_command


def main() -> None:
    """Run the pipeline that the command line names."""
    prepare_command()
    # Kedro reads this as it is imported.
    os.environ.setdefault("KEDRO_LOGGING_CONFIG", str(SHIPPED_CONF / "logging.yml"))
    from kedro.framework.project import configure_project

    from flowfit.cli import run

    configure_project("flowfit")
    run(prog_name="flowfit")


if __name__ == "__main__":
    main()

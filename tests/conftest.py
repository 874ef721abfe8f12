"""What the tests share: other people's data, and the command in a project of its own."""

import os
import shutil
import subprocess
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest
from jaxtyping import install_import_hook

# Shapes in the trainings' signatures are checked on every call. An int passes for a float.
install_import_hook(
    ["flowfit.pinn", "flowfit.inference.viscosity", "flowfit.surrogates"],
    "beartype.beartype(conf=beartype.BeartypeConf(is_pep484_tower=True))",
)

ROOT = Path(__file__).parents[1]

os.environ["KEDRO_LOGGING_CONFIG"] = str(ROOT / "conf" / "logging.yml")
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
# A developer's own store and environment must neither see nor steer the tests.
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ.pop("KEDRO_ENV", None)

# Chromium calls home at every start unless it is told not to.
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@dataclass(frozen=True)
class Outcome:
    exit_code: int
    output: str
    data: Path


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("Other people's data files are not at ../shared/data.")
    return folder


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    """An MLflow store to copy: making its tables takes longer than most runs here."""
    from mlflow import MlflowClient

    with warnings.catch_warnings(record=True):  # MLflow warns of this plugin past every filter.
        import kedro_mlflow.framework.hooks  # noqa: F401

    path = tmp_path_factory.mktemp("store") / "mlflow.db"
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path.parent)
        MlflowClient(f"sqlite:///{path.as_posix()}").search_experiments()
    return path


@pytest.fixture(scope="session")
def run_in(empty_store):
    """Return a function that runs the command in this process, in a given folder."""
    from click.testing import CliRunner
    from kedro.framework.project import configure_project

    from flowfit.cli import run

    def command(project, *arguments, check=True):
        store = project / "data" / "mlflow" / "mlflow.db"
        if not store.exists():
            store.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(empty_store, store)
        if not any(argument.startswith("--env") for argument in arguments):
            arguments = (*arguments, "--env=test")
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(project)
            patch.setenv("LOKY_MAX_CPU_COUNT", "1")  # Workers would each import torch again.
            configure_project("flowfit")
            result = CliRunner().invoke(run, arguments, catch_exceptions=False)
        assert result.exit_code == 0 or not check, result.output
        return Outcome(result.exit_code, result.output, project / "data")

    return command


@pytest.fixture
def flowfit(run_in, tmp_path):
    """Return the command, in an empty project and with `--env=test` unless another is given."""
    project = tmp_path / "project"
    project.mkdir()
    return lambda *arguments, check=True: run_in(project, *arguments, check=check)


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
    if program is None:
        pytest.skip("Chromium is not on the PATH.")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE)


@pytest.fixture
def dask_cluster(tmp_path):
    """A scheduler on loopback, and two workers in processes of their own."""
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 0, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**options) as cluster:
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "dask", "worker", address, "--nthreads=1", "--no-nanny"]
        command += ["--host=127.0.0.1", "--no-dashboard", f"--local-directory={tmp_path}"]
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        workers = [subprocess.Popen(command, cwd=tmp_path, env=environment) for _ in range(2)]
        try:
            cluster.wait_for_workers(2, timeout=120)
            yield SimpleNamespace(address=address, workers=workers)
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()

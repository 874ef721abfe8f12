"""A project folder in which `piv` is the toy pipeline."""

import json
import subprocess
import sys
import time

import pytest
import toy_pipeline
from mlflow import MlflowClient


class Toy:
    def __init__(self, folder, run_in):
        self.folder, self.data, self._run_in = folder, folder / "data", run_in
        self.write("conf/local/catalog.yml", toy_pipeline.CATALOG)

    def write(self, name, text="fine"):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
        return path

    def run(self, params="", *more, check=True):
        return self._run_in(self.folder, "--pipeline=piv", f"--params={params}", *more, check=check)

    def refusal(self, params="", *more):
        outcome = self.run(params, *more, check=False)
        assert outcome.exit_code != 0
        assert "Traceback" not in outcome.output
        return outcome.output

    def start(self, params):
        command = [sys.executable, toy_pipeline.__file__, "--pipeline=piv", f"--params={params}"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(command, cwd=self.folder, **pipes)

    def wait_for(self, process, study):
        while not (self.data / "02_intermediate" / study / "waiting").exists():
            assert process.poll() is None, process.stdout.read()
            time.sleep(0.05)

    def answer(self, study="demo", name="toy.json"):
        path = self.data / "08_reporting" / study / name
        return json.loads(path.read_text()) if path.exists() else None

    def files(self):
        """Return all under data/ that a refused run must leave alone."""
        found = [path for path in self.data.glob("0*/**/*") if path.is_file()]
        return {
            p: p.read_bytes()
            for p in found
            if p.parent.name != "checkpoints" and p.name != "run.lock"
        }

    @property
    def client(self):
        return MlflowClient(f"sqlite:///{(self.data / 'mlflow' / 'mlflow.db').as_posix()}")

    def runs(self, cells=False):
        experiment = self.client.get_experiment_by_name("flowfit").experiment_id
        found = self.client.search_runs([experiment], order_by=["start_time"])
        return [run for run in found if ("mlflow.parentRunId" in run.data.tags) == cells]


@pytest.fixture
def toy(tmp_path, run_in, monkeypatch):
    monkeypatch.setitem(sys.modules, toy_pipeline.PLACE, toy_pipeline)
    return Toy(tmp_path / "my [lab] é", run_in)

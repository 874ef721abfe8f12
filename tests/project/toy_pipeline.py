"""A pipeline that takes no time, in the place of `piv`, for testing what surrounds a run.

The text of its source says how it behaves. Run as a script, it is the `flowfit` command.
"""

import errno
import sys
import time
from pathlib import Path

import xarray as xr
from kedro.pipeline import Node, Pipeline

from flowfit.fields.errors import FlowfitError
from flowfit.project.run import current_run

PLACE = "flowfit.pipelines.piv.pipeline"

CATALOG = """
toy_answer:
  type: flowfit.datasets.text.JSONDataset
  filepath: data/08_reporting/${globals:study}/toy.json
"""


def work(source, setup, piv):
    run = current_run()
    order = source.files[0].read_bytes()[:20] if source else b""
    run.runtime.checkpoint("toy", setup.dt).save({"done": 1})
    run.runtime.progress("Toy [m/s] [/a/b]", 1, 2, loss=0.5)
    run.runtime.progress("Toy [m/s] [/a/b]", 2, 2, loss=0.25)
    run.log_cell("cell", {"noise": 0.1}, {"error": 0.02}, {"loss": [3, 2, 1]})
    if order == b"refuse":
        raise FlowfitError("The toy refuses.")
    if order == b"crash":
        raise ZeroDivisionError
    if order == b"interrupt":
        raise KeyboardInterrupt
    if order == b"fill":
        raise OSError(errno.ENOSPC, "No space left on device")
    if order == b"wait":
        (run.scratch / "waiting").touch()
        while not Path("go").exists():
            time.sleep(0.05)
    run.answer("The answer is 42 [m/s].")
    answer = {"dt": setup.dt, "passes": piv.passes, "source": source and str(source.path)}
    return xr.Dataset({"u": ("x", [1.0])}), answer


def create_pipeline():
    inputs = ["source", "params:setup", "params:piv"]
    return Pipeline([Node(work, inputs, ["velocity", "toy_answer"])])


if __name__ == "__main__":
    from flowfit.__main__ import main

    sys.modules[PLACE] = sys.modules[__name__]
    main()

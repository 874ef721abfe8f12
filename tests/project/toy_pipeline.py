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
toy_folder:
  type: flowfit.datasets.figures.FiguresDataset
  filepath: data/06_models/${globals:study}/questions
toy_stock:
  type: json.JSONDataset
  filepath: data/08_reporting/${globals:study}/stock.json
"""


def work(source, setup, piv):
    run = current_run()
    order = source.files[0].read_bytes()[:20] if source else b""
    if not (checkpoint := run.runtime.checkpoint("toy", setup.dt)).load():
        checkpoint.save({"done": 1})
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
    run.used({"density": 998.0, "seed": 7})
    return xr.Dataset({"u": ("x", [setup.dt or 1.0])}, attrs={"order": repr(order)}), answer


def judge(velocity, setup):
    if "late" in velocity.order:
        raise FlowfitError("The toy refuses late.")
    found = {"source": str(setup.source), "u": velocity.u.item(), "kinematic_viscosity": 1e-6}
    found["dynamic_interval"] = (1e-3, 2e-3)
    return found, {"template.csv": f"{setup.dt}".encode()}


def create_pipeline():
    inputs = ["source", "params:setup", "params:piv"]
    second = Node(
        judge,
        ["velocity", "params:setup"],
        ["toy_stock", "toy_folder"],
        name="judge",
        namespace="toy",
    )
    return Pipeline([Node(work, inputs, ["velocity", "toy_answer"], name="work"), second])


if __name__ == "__main__":
    from flowfit.__main__ import main

    sys.modules[PLACE] = sys.modules[__name__]
    main()

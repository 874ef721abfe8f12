"""The viscosity's commands beside an earlier version of them, each in a new folder.

    FLOWFIT_RELEASE=<a checkout> python -m benchmarks.bench_release [wake] [cavities] [images]

Without a checkout only this version is run. A checkout compiles its kernels in its first run,
so run each once before you time it.
"""

import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import tifffile

from benchmarks.command import FLOWFIT, measure
from benchmarks.table import Row, run
from flowfit.examples import decaying_water

ROOT = Path(__file__).parents[1]
CFD = ROOT.parent / "shared" / "data" / "cfd"
CHECKOUTS = [ROOT, *map(Path, filter(None, [os.environ.get("FLOWFIT_RELEASE")]))]


def timed(checkout: Path, pipeline: str, settings: str) -> tuple[float, dict]:
    """Return the command's seconds, and its `viscosity.json`."""
    command = ["env", f"PYTHONPATH={checkout.resolve() / 'src'}", *FLOWFIT]
    with tempfile.TemporaryDirectory() as folder:
        ran = measure([*command, f"--pipeline={pipeline}", f"--params={settings}"], Path(folder))
        (answer,) = Path(folder).glob("data/08_reporting/*/viscosity.json")
        return ran.seconds, json.loads(answer.read_text("utf-8"))


def race(name: str, pipeline: str, settings: str, truth: float, target: str) -> Row:
    seconds, results = [], []
    for checkout in CHECKOUTS:
        took, answer = timed(checkout, pipeline, settings)
        result = answer["verdict"]
        if value := answer["kinematic_viscosity"]:
            result = f"{value / truth - 1:+.2%} ± {answer['interval'][1] / value - 1:.1%}"
        seconds.append(took)
        results.append(f"{result} in {took:.0f} s")
    ratio = f": {seconds[1] / seconds[0]:.1f} times" if len(seconds) > 1 else ""
    return name, " beside ".join(results) + ratio, target


def wake() -> Iterator[Row]:
    source = f"source={CFD / 'cylinder_wake/NSexternel_sample.csv'},density=1"
    if CFD.is_dir():
        yield race("The wake", "viscosity", source, 0.01, "Twice")
        yield race("Without pressure", "viscosity", f"{source},use_pressure=false", 0.01, "Twice")


def cavities() -> Iterator[Row]:
    for reynolds, speed in [(50, 2), (800, 32)] * CFD.is_dir():
        source = f"source={CFD / f'comsol_cavity/lid_driven_a{speed}.dat'},density=1"
        yield race(f"COMSOL's cavity at Re {reynolds}", "viscosity", source, 0.01, "Twice")


def images() -> Iterator[Row]:
    """A flow and a viscosity that no setting was chosen on."""
    with tempfile.TemporaryDirectory() as folder:
        for number, frame in enumerate(decaying_water.frames(8501, 64, 1.4e-6)):
            tifffile.imwrite(Path(folder, f"{number:03}.tif"), frame)
        settings = f"source={folder},sequencing=consecutive,dt=8 ms,pixel_size=40 um"
        yield race("64 frames of 512²", "piv_viscosity", settings, 1.4e-6, "2.5 times")


if __name__ == "__main__":
    run({"wake": wake, "cavities": cavities, "images": images})

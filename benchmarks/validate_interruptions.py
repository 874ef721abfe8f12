"""Is a run that is killed at ten random moments, and started again each time, still the same run?

    python -m benchmarks.validate_interruptions [piv_viscosity] [fluidgan]

The steps are fewer than the default's, but enough for training to pass several checkpoints.
"""

import json
import random
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
import xarray as xr
from safetensors.numpy import load_file

from benchmarks.command import FLOWFIT, measure

KILLS = 10
SETTINGS = {
    "piv_viscosity": "piv.max_pairs=23,pinn.train=always,pinn.steps=600",
    "fluidgan": "fluidgan.cases=100,fluidgan.test_cases=20,fluidgan.steps=500",
}


def results(data: Path) -> dict[str, object]:
    """Return every stored number. It fails on a file that is not whole."""
    found: dict[str, object] = {}
    for path in data.glob("0[3-8]_*/demo/[!.]*"):
        if path.suffix == ".nc":
            found[path.name] = {name: v.values for name, v in xr.load_dataset(path).items()}
        elif path.suffix == ".safetensors":
            found[path.name] = load_file(path)
        elif path.suffix == ".json":
            found[path.name] = json.loads(path.read_text())
        elif path.suffix == ".html":
            found[path.name] = path.read_text("utf-8").rstrip().endswith("</html>")
    return found


def row(pipeline: str, folder: Path) -> str:
    """Compare an undisturbed run with a disturbed one."""
    command = [*FLOWFIT, f"--pipeline={pipeline}", f"--params={SETTINGS[pipeline]}"]
    whole = measure(command, folder / "whole")
    data, chance, moments = folder / "killed" / "data", random.Random(0), []
    while len(moments) < KILLS:
        # Moments up to half a run leave each start time to get past the last checkpoint.
        moment = chance.uniform(0.02, 0.5) * whole.seconds
        attempt = measure(command, data.parent, kill_after=moment, check=False)
        study = results(data)
        if attempt.status == 0:  # It has got through: compare, and begin again from nothing.
            np.testing.assert_equal(study, results(folder / "whole" / "data"))
            data = folder / f"killed {len(moments)} {moment}" / "data"
        elif "Error" in attempt.output:
            raise RuntimeError(attempt.output)
        else:
            moments.append(moment)
            last = ["the start", *re.findall(r".*: [\d,]+ of [\d,]+", attempt.output)][-1]
            print(f"  killed after {moment:.0f} s, at: {last[:70]}", file=sys.stderr)
    measure(command, data.parent)
    np.testing.assert_equal(results(data), results(folder / "whole" / "data"))
    assert not list(data.rglob(".partial-*"))
    return f"| `{pipeline}` | `{SETTINGS[pipeline]}` | {KILLS} | identical | identical |"


if __name__ == "__main__":
    print("| Pipeline | Settings | Kills | Results beside an undisturbed run | Target |")
    print("|---|---|---|---|---|")
    for name in sys.argv[1:] or SETTINGS:
        with tempfile.TemporaryDirectory() as scratch:
            print(row(name, Path(scratch)), flush=True)
